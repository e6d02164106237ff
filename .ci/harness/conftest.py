import tempfile
from pathlib import Path

import pytest

from claude_agent import Claude
from codex_agent import Codex
from copilot_agent import Copilot
from gemini_agent import Gemini
from pi_agent import Pi
from world import World


@pytest.fixture
def world():
    # pytest's own folders are too deep for the sockets that tmux and Codex put under HOME.
    with tempfile.TemporaryDirectory(prefix="odx-") as home:
        world = World(Path(home).resolve())
        yield world
        world.close()


@pytest.fixture
def claude(world):
    return Claude(world)


@pytest.fixture
def codex(world):
    return Codex(world)


@pytest.fixture
def copilot(world):
    return Copilot(world)


@pytest.fixture
def gemini(world):
    return Gemini(world)


@pytest.fixture
def pi(world):
    return Pi(world)

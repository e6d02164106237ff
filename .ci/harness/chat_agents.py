"""How Gemini CLI, Copilot CLI and pi are all driven."""

import json
import time

from mock_chat import ChatHandler
from terminals import wait_until

REPLY = "Mock reply."


class ChatAgent:
    """Subclasses give `harness`, `configure`, `delete_history`, `undo` and the text when `idle`."""

    compact_command = "/compact"
    keeps_recent_turns = True
    """Its summary may stand before the last turns, and not after them all."""
    fork_command = None
    """What forks the open session, and what the agent then shows."""
    subagent_words = ()
    """What only a subagent's own transcript holds."""
    unattended = ()
    handler = ChatHandler

    def __init__(self, world):
        self.world, self.mock = world, world.mock(self.handler)
        world.install(self.harness)
        self.configure()

    def sessions(self):
        return self.world.sessions("--harness", self.harness)

    def headless(self, prompt, *arguments):
        """Hold one turn with no terminal, and return the newest session."""
        self.world.run(self.harness, *self.unattended, *arguments, "-p", prompt)
        return self.sessions()[0]

    def start(self):
        return self.ready(self.world.terminal(self.harness))

    def ready(self, terminal):
        terminal.wait_for(self.idle)
        time.sleep(1.5)  # The prompt is drawn before the session has loaded.
        return terminal

    def ask(self, terminal, *prompts):
        """Send each prompt, wait until its reply is on disk, and return the newest session."""

        def answered(prompt):
            found = self.sessions()
            if not self.mock.requests_with(prompt):
                terminal.press("Enter")  # A busy agent takes the first for part of a paste.
            ending = [("user", prompt), ("assistant", REPLY)]
            return found and self.said(found[0])[-2:] == ending and found[0]

        for prompt in prompts:
            terminal.say(prompt)
            session = wait_until(lambda prompt=prompt: answered(prompt), terminal.screen)
            time.sleep(0.5)
        return session

    def said(self, session):
        exported = self.world.omnidevx("sessions", "export", session["id"], "--format", "json")
        messages = json.loads(exported.stdout)["messages"]
        return [
            (message.get("name") or message["role"], message["content"]) for message in messages
        ]

    def outline(self, session):
        """Return the prompts, with the word `compaction` where a summary stands among them."""
        kinds = ("user", "compaction")
        return [
            text if kind == "user" else kind for kind, text in self.said(session) if kind in kinds
        ]

    def compact(self, terminal, session):
        terminal.say(self.compact_command)
        wait_until(lambda: "compaction" in self.outline(session), terminal.screen)
        time.sleep(1)

    def fork(self, terminal):
        command, confirmation = self.fork_command
        terminal.say(command)
        terminal.wait_for(confirmation)
        return self.ready(terminal)

    def output_tokens(self):
        rows = json.loads(self.world.omnidevx("usage", "--by", "session", "--json").stdout)
        return sorted(row["outputTokens"] for row in rows)

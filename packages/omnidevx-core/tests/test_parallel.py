"""Each case runs in a fresh process, because a process with other threads never forks."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="workers are forked")

PRELUDE = """
import os, signal, time, warnings, psutil
from omnidevx_core import parallel
parallel.available_workers = lambda: 2
parent = os.getpid()

def slowly(function):
    return parallel.ordered_map(lambda n: time.sleep(0.002) or function(n), range(100))
"""


def run(script):
    code = PRELUDE + textwrap.dedent(script)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.strip()


def test_slow_work_is_shared_out_and_comes_back_in_order():
    script = """
    numbers, pids = zip(*slowly(lambda n: (n, os.getpid())))
    print(numbers == tuple(range(100)), len(set(pids)))
    """
    assert run(script) == "True 3"


def test_stopping_early_leaves_no_worker():
    script = """
    results = slowly(str)
    [next(results) for _ in range(50)]
    before = len(psutil.Process().children())
    del results
    print(before, len(psutil.Process().children()))
    """
    assert run(script) == "2 0"


def test_a_killed_worker_loses_nothing():
    script = """
    def fatal(n):
        if n == 60 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return n
    print(list(slowly(fatal)) == list(range(100)))
    """
    assert run(script) == "True"


def test_errors_and_warnings_reach_the_caller():
    script = """
    def troubled(n):
        if n == 50:
            warnings.warn("fifty")
        return 1 / (n - 90)
    with warnings.catch_warnings(record=True) as caught:
        try:
            list(slowly(troubled))
        except ZeroDivisionError:
            print("raised", *[warning.message for warning in caught])
    """
    assert run(script) == "raised fifty"


def test_a_worker_stopped_as_it_starts_runs_no_handler_of_its_parents():
    script = """
    signal.signal(signal.SIGTERM, lambda *_: 1 / 0)
    os.register_at_fork(after_in_child=lambda: signal.raise_signal(signal.SIGTERM))
    print(list(slowly(int)) == list(range(100)))
    """
    assert run(script) == "True"


def test_a_program_whose_children_are_reaped_for_it_can_share_out_work():
    script = """
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print(list(slowly(int)) == list(range(100)), psutil.Process().children())
    """
    assert run(script) == "True []"


def test_a_copy_of_the_process_that_drops_the_results_stops_no_worker():
    script = """
    results = slowly(lambda n: os.getpid())
    [next(results) for _ in range(30)]
    if (copy := os.fork()) == 0:
        del results
        os._exit(0)
    os.waitpid(copy, 0)
    print(parent in list(results)[-2:])
    """
    assert run(script) == "False"


def test_one_item_that_takes_long_holds_up_no_later_one():
    script = """
    reading, writing = os.pipe()
    signal.alarm(60)

    def work(n):
        if n == 50:
            for _ in range(51, 100):
                os.read(reading, 1)
        elif n > 50:
            os.write(writing, b".")
        return n

    parallel._BATCH_SECONDS = 0
    print(list(slowly(work)) == list(range(100)))
    """
    assert run(script) == "True"


def test_more_items_than_there_are_tickets_all_come_back():
    script = """
    parallel._PATIENCE_SECONDS = parallel._BATCH_SECONDS = 0
    print(list(parallel.ordered_map(str, range(70_000))) == list(map(str, range(70_000))))
    """
    assert run(script) == "True"

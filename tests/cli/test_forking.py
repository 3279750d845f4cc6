"""Spreading jobs over processes changes nothing but the time."""

import multiprocessing
import os
import select
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from stratomics._base.log import log
from stratomics.cli._forking import forked

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
forks = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def logged(number):
    log.warning(f"job {number}")
    return np.full(50_000, 12 // number)


@pytest.mark.parametrize("n_processes", [0, 2])
def test_results_and_the_log_keep_their_order(n_processes, caplog):
    with forked([partial(logged, number) for number in range(1, 7)], n_processes) as results:
        assert [values[-1] for values in results()] == [12, 6, 4, 3, 2, 2]
    assert caplog.messages == [f"job {number}" for number in range(1, 7)]


@pytest.mark.parametrize("n_processes", [0, 2])
def test_the_first_error_is_raised_after_the_log_that_precedes_it(n_processes, caplog):
    jobs = [partial(logged, number) for number in (1, 0, "text", 2)]
    with pytest.raises(ZeroDivisionError), forked(jobs, n_processes) as results:
        results()
    assert caplog.messages == ["job 1", "job 0"]


@forks
@pytest.mark.parametrize("dies", [False, True])
def test_a_job_runs_beside_the_block_and_is_done_here_if_its_process_dies(dies):
    here, begun = os.getpid(), multiprocessing.Event()

    def job():
        begun.set()
        return os._exit(1) if dies and os.getpid() != here else os.getpid()

    with forked([job], 1) as results:
        assert begun.wait(30)
        assert (results() == [here]) == dies


@forks
def test_an_inner_block_takes_no_core_that_an_outer_one_is_using():
    begun, free = multiprocessing.Event(), multiprocessing.Event()
    with forked([lambda: (begun.set(), free.wait(30))], 1):
        assert begun.wait(30)
        begun.clear()
        with forked([os.getpid] * 2, 1) as results:
            assert results() == [os.getpid()] * 2
        with forked([begun.set], 1):
            assert not begun.wait(0.1)
            free.set()
            assert begun.wait(30)


@forks
def test_no_process_outlives_an_interrupted_block():
    before = multiprocessing.active_children()
    with pytest.raises(KeyboardInterrupt), forked([signal.pause] * 2, 2):
        raise KeyboardInterrupt
    assert multiprocessing.active_children() == before


ENDLESS = """
import os, signal
from stratomics.cli._forking import forked
with forked([lambda: (os.write(1, b"begun\\n"), signal.pause())] * 2, 2):
    signal.pause()
"""


@forks
def test_no_process_outlives_a_run_that_is_killed():
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE) as run:
        assert [run.stdout.readline() for _ in range(2)] == [b"begun\n"] * 2
        run.kill()
        # The pipe ends only when all who share it have.
        assert select.select([run.stdout], [], [], 30)[0]
        assert run.stdout.read() == b""

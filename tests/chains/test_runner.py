import io
import logging
import os
import sys
import threading

import numba
import numpy as np
import pytest

from stratomics import InputError, chains
from stratomics.chains import Chain, _cores, _progress
from toy_chains import DATA, Walk, assert_same, calls_in, interrupt_when, wait_until, walk


def test_result_is_the_plain_loop_at_any_thread_count():
    expected = []
    for stream in range(3):
        sampler, rng = Walk(), Chain(Walk(), 1, (stream,)).generator()
        state = sampler.start(DATA, rng)
        for begin in range(0, 40, 3):
            state = sampler.advance(DATA, state, rng, begin, min(begin + 3, 40))
        expected.append(sampler.finish(DATA, state, rng))
    assert len({result["draws"][-1] for result in expected}) == 3
    for n_jobs in (1, 2, 7, -1):
        assert_same(walk(n_jobs=n_jobs), expected)


def test_an_error_in_a_chain_reaches_the_caller():
    with pytest.raises(ZeroDivisionError, match="as asked"):
        walk(Walk(fails_at=9))


def test_ctrl_c_stops_the_threads_and_loses_no_work(tmp_path):
    diary = tmp_path / "diary"
    sampler = Walk(n_sweeps=300, nap=0.005, diary=str(diary))
    threads = set(threading.enumerate())
    interrupt_when(lambda: len(calls_in(diary)) > 5)
    with pytest.raises(KeyboardInterrupt):
        walk(sampler, n_jobs=2, checkpoint=tmp_path / "kept")
    assert len(calls_in(diary)) < 300
    wait_until(lambda: set(threading.enumerate()) <= threads)

    assert_same(walk(sampler, n_jobs=3, checkpoint=tmp_path / "kept"), walk(Walk(n_sweeps=300)))
    assert len(calls_in(diary)) == 300


def test_ctrl_c_stops_a_thread_that_is_compiling():
    compiled = []

    class Compiling(Walk):
        def start(self, data, rng):
            for step in range(200):
                compiled.append(numba.njit(lambda x, step=step: x + step)(1))
            return super().start(data, rng)

    interrupt_when(lambda: compiled)
    with pytest.raises(KeyboardInterrupt):
        walk(Compiling(), n_chains=1)
    assert len(compiled) < 200


class Terminal(io.StringIO):
    def isatty(self):
        return True


class NotebookStream(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream", "forced", "level", "drawn"),
    [
        (Terminal, None, logging.INFO, True),
        (NotebookStream, None, logging.INFO, True),
        (io.StringIO, None, logging.INFO, False),
        (io.StringIO, True, logging.INFO, True),
        (Terminal, False, logging.INFO, False),
        (Terminal, None, logging.WARNING, False),
    ],
)
def test_the_bar_is_drawn_only_for_someone_watching(monkeypatch, caplog, stream, forced, level, drawn):
    caplog.set_level(level, "stratomics")
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(_progress, "BAR_AFTER", 0)
    monkeypatch.setattr(_progress, "_forced", None)
    chains.show_progress(forced)
    threads = set(threading.enumerate())
    walk()
    assert set(threading.enumerate()) <= threads
    shown = sys.stderr.getvalue()
    assert "/120" in shown if drawn else shown == ""
    assert "\n" not in shown


def test_a_log_gets_a_line_each_time_the_wait_doubles(monkeypatch, caplog):
    clock = iter(range(0, 3600, 10))
    monkeypatch.setattr(_progress, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    progress = _progress.Progress("walk")
    progress.total = 1000
    for done in range(1, 300):
        progress.update(done)
    assert len(caplog.messages) == 6
    assert caplog.messages[1] == "walk: 12 of 1,000 sweeps after 2 min."


@pytest.mark.parametrize(
    ("granted", "expected"),
    [
        ({}, 64),
        ({"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "16"}, 4),
        ({"NSLOTS": "8"}, 8),
        ({"LSB_DJOB_NUMPROC": "128"}, 64),
        ({"NCPUS": "", "NSLOTS": "0", "PBS_NUM_PPN": "all"}, 64),
    ],
)
def test_a_scheduler_s_grant_limits_the_cores(monkeypatch, granted, expected):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    for name in _cores._GRANTS:
        monkeypatch.delenv(name, raising=False)
    for name, value in granted.items():
        monkeypatch.setenv(name, value)
    assert chains.granted_cores() == chains.Runner("walk").n_jobs == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no CPU affinity")
def test_affinity_limits_the_cores():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert chains.granted_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    "options", [{"n_jobs": 0}, {"n_jobs": 1.5}, {"checkpoint": True}, {"checkpoint": ""}, {"client": np.pi}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        walk(**options)

import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stratomics import InputError
from stratomics.chains import Chain, Runner, _cluster
from toy_chains import DATA, Walk, assert_same, calls_in, interrupt_when, wait_until, walk

distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def short_legs(monkeypatch):
    monkeypatch.setattr(_cluster, "TASK_SECONDS", 0.02)


def test_a_client_an_address_and_a_cluster_all_give_the_local_result(client, tmp_path):
    sampler = Walk(nap=0.005, diary=str(tmp_path / "diary"))
    for given in (client, client.scheduler.address, client.cluster):
        assert_same(walk(sampler, client=given), walk())
    assert os.getpid() not in {process for process, _ in calls_in(tmp_path / "diary")}
    assert client.status == "running"
    wait_until(lambda: not client.cluster.scheduler.tasks)


def test_the_data_are_sent_once(client, monkeypatch):
    sizes = []

    def submit(function, *arguments, submit=client.submit, **options):
        sizes.append(sum(len(argument) for argument in arguments if isinstance(argument, bytes)))
        return submit(function, *arguments, **options)

    monkeypatch.setattr(client, "submit", submit)
    data = (*DATA, np.ones(12_000_000, np.int8))
    with Runner("walk", client=client) as runner:
        results = [runner.run(data, [Chain(Walk(nap=0.005), 1, (chain,))])[0] for chain in range(3)]
    assert_same(results, walk())
    assert len(sizes) > 6
    assert 12e6 < sum(sizes) < 12.5e6


def test_two_runs_at_once_do_not_disturb_each_other(client):
    with ThreadPoolExecutor() as pool:
        short, long = (pool.submit(walk, Walk(nap=0.005), n_chains=n, client=client) for n in (1, 4))
    assert_same(short.result(), walk(n_chains=1))
    assert_same(long.result(), walk(n_chains=4))


def test_ctrl_c_frees_the_cluster_and_the_run_resumes_locally(client, tmp_path):
    diary = tmp_path / "diary"
    sampler = Walk(n_sweeps=300, nap=0.005, diary=str(diary))
    interrupt_when(lambda: any(begin > 45 for _, begin in calls_in(diary)))
    with pytest.raises(KeyboardInterrupt):
        walk(sampler, client=client, checkpoint=tmp_path / "kept")
    wait_until(lambda: not client.cluster.scheduler.tasks)
    assert_same(walk(sampler, checkpoint=tmp_path / "kept"), walk(Walk(n_sweeps=300)))
    assert sum(process == os.getpid() for process, _ in calls_in(diary)) < 290


def test_an_error_in_a_chain_reaches_the_caller(client):
    with pytest.raises(ZeroDivisionError, match="as asked"):
        walk(Walk(fails_at=9), client=client)


def test_workers_of_another_version_are_refused(client, monkeypatch):
    monkeypatch.setattr(_cluster, "__version__", "0.0.0")
    with pytest.raises(InputError, match=r"this process has 0\.0\.0"):
        walk(client=client)


@pytest.mark.parametrize("n_killed", [1, 2])
def test_killed_workers_change_nothing(client, tmp_path, n_killed):
    """Killing both loses every worker's copy of the data."""
    diary = tmp_path / "diary"
    client.wait_for_workers(2)
    killed = list(client.run(os.getpid).values())[:n_killed]

    def kill():
        wait_until(lambda: any(process == killed[0] and begin > 15 for process, begin in calls_in(diary)))
        for process in killed:
            os.kill(process, signal.SIGKILL)

    killer = threading.Thread(target=kill)
    killer.start()
    results = walk(Walk(n_sweeps=180, nap=0.005, diary=str(diary)), n_chains=4, client=client)
    killer.join()
    assert_same(results, walk(Walk(n_sweeps=180), n_chains=4))
    assert calls_in(diary)[-1][0] not in killed
    assert len(calls_in(diary)) < 4 * 60 + 20


def test_an_absent_scheduler_is_named():
    import dask

    # A port that this test holds and does not listen on.
    with socket.socket() as held, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        held.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"Cannot reach the Dask scheduler '127\.0\.0\.1"):
            walk(client=f"127.0.0.1:{held.getsockname()[1]}")


@pytest.mark.parametrize(
    "address", ["nonsense://x", "127.0.0.1", "tcp://127.0.0.1:port", "tls://127.0.0.1:0"]
)
def test_a_malformed_address_is_refused_before_any_client_is_made(address, monkeypatch):
    monkeypatch.setattr(distributed.Client, "__init__", lambda *_, **__: pytest.fail("a client was made"))
    with pytest.raises(InputError, match="Cannot reach"):
        walk(client=address)


def test_a_closed_client_is_refused(client):
    closed = distributed.Client(client.cluster, set_as_default=False)
    closed.close()
    with pytest.raises(InputError, match="closed"):
        walk(client=closed)

import multiprocessing
import resource
import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stratomics import InputError
from stratomics.chains import Chain, _checkpoint
from stratomics.chains._fingerprint import fingerprint
from stratomics.chains._position import proceed
from toy_chains import DATA, Walk, assert_same, calls_in, wait_until, walk, walk_saving_always


@pytest.fixture(scope="module")
def processes():
    """Starts processes from one that has done the slow imports already."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["stratomics.chains._threads", "stratomics.io._write", "joblib"])
    return context


def test_twenty_kills_at_random_moments_change_nothing(tmp_path, processes):
    diary, folder = tmp_path / "diary", tmp_path / "kept"
    sampler = Walk(n_sweeps=900, nap=0.002, diary=str(diary))
    for delay in np.random.default_rng(0).uniform(0, 0.03, size=20):
        n_calls = len(calls_in(diary))
        process = processes.Process(target=walk_saving_always, args=(sampler, folder))
        process.start()
        wait_until(lambda n_calls=n_calls: len(calls_in(diary)) > n_calls + 2)
        time.sleep(delay)
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL

    assert_same(walk(sampler, checkpoint=folder), walk(Walk(n_sweeps=900)))
    # Each kill cost at most the call that each of the two threads was making or saving.
    assert 900 <= len(calls_in(diary)) <= 900 + 20 * 2


def test_two_runs_at_once_share_a_folder(tmp_path, processes):
    sampler = Walk(n_sweeps=150, nap=0.002)
    runs = [processes.Process(target=walk_saving_always, args=(sampler, tmp_path)) for _ in range(2)]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    assert [run.exitcode for run in runs] == [0, 0]
    assert len(list(tmp_path.glob("chain-*.finished.npz"))) == 3
    assert_same(walk(sampler, checkpoint=tmp_path), walk(Walk(n_sweeps=150)))


@given(pauses=st.sets(st.integers(0, 40)))
def test_a_chain_is_the_same_wherever_it_is_put_down(tmp_path_factory, pauses):
    checkpoint, chain = _checkpoint.Checkpoint(tmp_path_factory.mktemp("kept")), Chain(Walk(), 1, (0,))
    position = None
    while position is None or not position.finished:
        checkpoint.save("data", chain, proceed(DATA, chain, position, pauses.__contains__))
        position = checkpoint.load("data", chain)
    assert_same([position.state], walk(n_chains=1))
    assert position.state["file"].flags.f_contiguous
    assert len(list(checkpoint.folder.iterdir())) == 1


def test_more_chains_reuse_the_stored_ones(tmp_path, caplog):
    sampler = Walk(diary=str(tmp_path / "diary"))
    walk(sampler, n_chains=2, checkpoint=tmp_path / "kept")
    assert not caplog.messages
    assert_same(walk(sampler, n_chains=5, checkpoint=tmp_path / "kept"), walk(n_chains=5))
    assert len(calls_in(tmp_path / "diary")) == 5 * 14
    assert "Resuming" in caplog.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": (DATA[0] + np.eye(4, 3) * 1e-15, DATA[1])}, "data"),
        ({"sampler": Walk(n_sweeps=41)}, "settings"),
        ({"seed": 2}, "seed"),
    ],
)
def test_another_run_s_checkpoint_is_refused_and_left_alone(tmp_path, change, cause):
    walk(checkpoint=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=rf"differs in {cause}\)"):
        walk(checkpoint=tmp_path, **change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_fingerprints_tell_apart_what_has_the_same_bytes():
    zeros = np.zeros(4, np.int16)
    values = [zeros, zeros.reshape(2, 2), zeros.view(np.uint16), (zeros,), (1, (2,)), ((1,), 2), "1", 1, None]
    assert len(set(map(fingerprint, values))) == len(values)
    assert fingerprint(np.asfortranarray(DATA[0])) == fingerprint(DATA[0])
    assert fingerprint(np.int64(3)) == fingerprint(3)


def test_damaged_files_are_run_again_and_pickles_are_never_loaded(tmp_path, caplog):
    walk(checkpoint=tmp_path)
    cut, flipped, pickled = sorted(tmp_path.glob("chain-*"))
    cut.write_bytes(cut.read_bytes()[:500])
    content = bytearray(flipped.read_bytes())
    content[220] ^= 1
    flipped.write_bytes(content)
    with np.load(pickled) as stored:
        arrays = {**stored, "state/draws": np.array([{}], dtype=object)}
    np.savez(pickled, **arrays)

    assert_same(walk(checkpoint=tmp_path), walk())
    assert caplog.text.count("cannot be read") == 3


@contextmanager
def files_no_larger_than(size):
    """Writes then fail half-way, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_neither_ends_the_run_nor_damages_the_folder(tmp_path, caplog):
    walk(n_chains=1, checkpoint=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with files_no_larger_than(600):
        results = walk(n_jobs=1, checkpoint=tmp_path)
    assert_same(results, walk())
    assert caplog.text.count("The run goes on") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_unusable_folder_is_refused_before_any_sampling(tmp_path):
    (tmp_path / "file").touch()
    sampler = Walk(diary=str(tmp_path / "diary"))
    for folder in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(InputError, match="file"):
            walk(sampler, checkpoint=folder)
    assert not calls_in(tmp_path / "diary")

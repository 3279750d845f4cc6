"""Each `Installation.run` imports a small package afresh, as a new process does."""

import importlib
import os
import re
import sys
import tempfile

import numba
import pytest

from stratomics.kernels import jit
from stratomics.kernels.compiler import cache

KERNEL = """
from stratomics.kernels.jit import entry
from .middle import scaled

@entry
def kernel(x):
    return scaled(x)
"""
MIDDLE = """
from stratomics.kernels.jit import inner
from . import constants

@inner
def scaled(x):
    return x * constants.FACTOR
"""


@numba.njit
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


class Installation:
    def __init__(self, root):
        self.root = root
        self.package = root / "toy_kernels"
        self.package.mkdir()
        for name, text in {
            "__init__": "",
            "top": KERNEL,
            "middle": MIDDLE,
            "constants": "FACTOR = 2",
        }.items():
            (self.package / f"{name}.py").write_text(text)

    def run(self, x=3):
        """The kernel's result, and whether it came from the cache."""
        for function in (cache._read_module, cache.source_stamp, cache._say_once):
            function.cache_clear()
        importlib.invalidate_caches()
        try:
            kernel = importlib.import_module("toy_kernels.top").kernel
            return kernel(x), kernel.stats.cache_hits.total() == 1
        finally:
            for name in [name for name in sys.modules if name.startswith("toy_kernels")]:
                del sys.modules[name]

    def block(self, *folders):
        """A file in a folder's place stops even root from writing there."""
        for folder in folders:
            (self.root / folder).touch()

    def kept(self):
        return list(self.root.rglob("*.kernel"))


@pytest.fixture
def installation(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    return Installation(tmp_path)


def test_compiles_once_and_says_so_once(installation, caplog):
    assert [installation.run(), installation.run()] == [(6, False), (6, True)]
    assert caplog.text.count("Compiling") == 1
    assert [installation.run(1.25), installation.run(1.25), installation.run()] == [
        (2.5, False),
        (2.5, True),
        (6, True),
    ]


def test_a_kernel_calls_only_its_own_copies_of_others(monkeypatch):
    """The linker may swap a shared definition for another copy, which rounds differently."""
    monkeypatch.setattr(jit, "cached", lambda dispatcher: dispatcher)
    # Recursion keeps it from being inlined.
    kernel = jit.entry(lambda n: fibonacci(n))
    assert kernel(10) == 55
    definitions = re.findall(r"^define (\w+) .*fibonacci", kernel.inspect_llvm(kernel.signatures[0]), re.M)
    assert definitions == ["private"]


def test_a_change_two_imports_away_is_noticed(installation):
    installation.run()
    (installation.package / "constants.py").write_text("FACTOR = 5")
    assert installation.run() == (15, False)
    assert len(installation.kept()) == 1


@pytest.mark.parametrize(
    ("blocked", "used"),
    [(["toy_kernels/__pycache__"], "home"), (["toy_kernels/__pycache__", "home"], "temp")],
)
def test_read_only_folders_are_passed_over(installation, blocked, used):
    installation.block(*blocked)
    assert [installation.run(), installation.run()] == [(6, False), (6, True)]
    assert installation.kept()[0].is_relative_to(installation.root / used)


def test_runs_where_nothing_is_writable(installation, caplog):
    installation.block("toy_kernels/__pycache__", "home", "temp")
    assert installation.run() == (6, False)
    assert "set NUMBA_CACHE_DIR" in caplog.text


def test_the_user_s_folder_is_written_first_but_an_image_s_cache_is_read(installation, monkeypatch):
    installation.run()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(installation.root / "chosen"))
    assert [installation.run(), installation.run(0.5)] == [(6, True), (1, False)]
    assert len(list((installation.root / "chosen").rglob("*.kernel"))) == 1


@pytest.mark.parametrize("mode", [0o775, 0o757])
def test_a_folder_that_others_can_write_is_neither_read_nor_written(installation, mode):
    installation.run()
    (installation.package / "__pycache__").chmod(mode)
    assert [installation.run(), installation.run()] == [(6, False), (6, True)]
    assert len(list((installation.root / "home").rglob("*.kernel"))) == 1


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_another_user_s_file_is_not_loaded(installation):
    installation.run()
    os.chown(installation.kept()[0], 54321, -1)
    assert installation.run() == (6, False)


def test_a_damaged_file_is_replaced(installation):
    installation.run()
    (path,) = installation.kept()
    path.write_bytes(path.read_bytes()[:-100])
    assert [installation.run(), installation.run()] == [(6, False), (6, True)]

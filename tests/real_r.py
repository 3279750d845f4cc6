"""Real R for tests: ``from real_r import require_r, run_r``.

A missing R or package skips the test on a user's machine, and fails it where CI=true.
"""

import functools
import importlib.util
import os
import shutil
import subprocess

import pytest


@functools.cache
def _libraries():
    if not shutil.which("Rscript"):
        return None
    command = ["Rscript", "--default-packages=NULL", "-e", "writeLines(list.files(.libPaths()))"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def has_r_package(name):
    return name in (_libraries() or ())


def require_r(*packages, rpy2=False):
    """Call at the start of a test or fixture that needs R, these R packages, and perhaps rpy2."""
    missing = ["R"] if _libraries() is None else [name for name in packages if not has_r_package(name)]
    if rpy2 and not importlib.util.find_spec("rpy2"):
        missing.append("rpy2")
    if missing:
        stop = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        stop(f"not installed: {', '.join(missing)}")
    if rpy2:
        from stratomics.r._engine import start

        start()


def run_r(code, *, cwd=None, packages=()):
    """Run R code in a process of its own, with `packages` attached, and return what it printed."""
    require_r(*packages)
    attach = "".join(f"suppressPackageStartupMessages(library({name}))\n" for name in packages)
    done = subprocess.run(["Rscript", "-"], input=attach + code, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout

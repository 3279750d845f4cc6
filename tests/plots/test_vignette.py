import os
import subprocess
import sys
from pathlib import Path

import mudata
import pytest

ROOT = Path(__file__).parents[2]
# A fresh umap-learn compiles for a minute as it is imported. Interpreted, it embeds this cohort in seconds.
RUN_WITH_UMAP_UNCOMPILED = """
import runpy, sys, numba
numba.config.DISABLE_JIT = True
import umap
numba.config.DISABLE_JIT = False
runpy.run_path(sys.argv[1], run_name="__main__")
"""


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["vignettes", "tests/stored/format1/programs"])
def test_the_scanpy_vignette_runs(tmp_path, folder):
    environment = os.environ | {"MPLBACKEND": "agg"}
    command = [sys.executable, "-c", RUN_WITH_UMAP_UNCOMPILED, ROOT / folder / "scanpy_workflow.py"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    for name in ("heatmap.pdf", "umap.png", "survival.pdf", "report.html"):
        assert (tmp_path / name).stat().st_size > 5000
    saved = mudata.read_h5mu(tmp_path / "result.h5mu")
    assert saved.obs["psdf"].nunique() > 1
    assert "age" in list(saved.uns["psdf"]["survival"]["cox"]["variable"])
    assert len(saved.uns["psdf"]["markers"]) > 100

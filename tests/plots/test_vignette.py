import os
import subprocess
import sys
from pathlib import Path

import mudata

VIGNETTE = Path(__file__).parents[2] / "vignettes" / "scanpy_workflow.py"


def test_the_scanpy_vignette_runs(tmp_path):
    environment = os.environ | {"MPLBACKEND": "agg"}
    subprocess.run([sys.executable, VIGNETTE], cwd=tmp_path, env=environment, check=True)
    for name in ("heatmap.pdf", "umap.png", "survival.pdf", "report.html"):
        assert (tmp_path / name).stat().st_size > 5000
    saved = mudata.read_h5mu(tmp_path / "result.h5mu")
    assert saved.obs["psdf"].nunique() > 1
    assert "age" in list(saved.uns["psdf"]["survival"]["cox"]["variable"])
    assert len(saved.uns["psdf"]["markers"]) > 100

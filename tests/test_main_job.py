"""The whole job once, through each layer. It also runs on the oldest dependencies that are allowed."""

import pandas as pd
import pytest

import stratomics as stx
from stratomics.cli import main

pytestmark = pytest.mark.slow


def test_from_files_to_validated_subtypes(tmp_path, caplog):
    acc = stx.datasets.tcga_acc()
    acc.obs.assign(batch=["a", "b"] * 46).rename_axis("patient").to_csv(tmp_path / "clinical.csv")
    files = ["--clinical", str(tmp_path / "clinical.csv")]
    for name, view in acc.mod.items():
        view.to_df().T.rename_axis("gene").to_csv(tmp_path / f"{name}.tsv", sep="\t")
        files += ["--view", f"{name}={tmp_path / name}.tsv"]
    options = ["--adjust", "batch", "--n-subtypes", "3", "--debug"]
    assert main(["run", *files, *options, "--out", str(tmp_path / "run")]) == 0
    assert "The report lacks" not in caplog.text
    signature = str(tmp_path / "run" / "signature.json")
    for command in ("predict", "validate"):
        assert main([command, signature, *files, "--debug", "--out", str(tmp_path / command)]) == 0
    fitted, carried = (
        pd.read_csv(tmp_path / name / "subtypes.tsv", sep="\t", index_col=0) for name in ("run", "predict")
    )
    assert (fitted["subtype"] == carried["subtype"].reindex(fitted.index)).mean() > 0.85

    saved = stx.io.read_cohort(tmp_path / "run" / "result.h5mu")
    assert saved.uns["psdf"]["survival"]["test"]["p_value"] < 0.01
    assert stx.tl.diagnostics(saved)["table"]["r_hat"].notna().any()
    stx.tl.guided_subtypes(saved)
    assert saved.obs["guided"].nunique() > 1

"""Results and programs of the first release still work. The files are never made again."""

import runpy
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import stratomics as stx

FOLDER = Path(__file__).parent / "format1"
MODELS = ["psdf", "mixed_factor", "product_multinomial", "simplex_factor", "two_stage"]
FINDINGS = ["survival", "associations", "markers", "network_modules", "enrichment"]


def datasets(path):
    names = set()
    with h5py.File(path) as file:
        file.visit(names.add)
    # A column of text is one dataset or a group of two, by the version of anndata that wrote it.
    return {name for name in names if not name.endswith(("/values", "/mask", "/codes", "/categories"))}


@pytest.mark.parametrize("model", MODELS)
def test_a_result_opens_whole_and_is_saved_whole(model, tmp_path):
    mdata = stx.io.read_cohort(FOLDER / f"{model}.h5mu")
    assert mdata.uns[model]["format"] == 1
    assert set(FINDINGS) <= set(mdata.uns[model])
    stx.io.write(mdata, tmp_path / "again.h5mu")
    assert datasets(FOLDER / f"{model}.h5mu") <= datasets(tmp_path / "again.h5mu")


@pytest.mark.parametrize("model", MODELS)
def test_a_result_predicts_as_it_did(model):
    mdata = stx.io.read_cohort(FOLDER / f"{model}.h5mu")
    then = pd.read_csv(FOLDER / f"{model}.tsv", sep="\t", index_col=0, dtype={"subtype": str})
    now = stx.tl.predict(mdata, mdata).loc[then.index]
    assert set(then.columns) <= set(now.columns)
    labelled = mdata.obs[model].reindex(then.index).dropna()
    assert np.mean(now["subtype"][labelled.index].astype(str) == labelled.astype(str)) > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_a_result_has_its_report_and_keeps_its_labels_and_findings(model, tmp_path):
    mdata = stx.io.read_cohort(FOLDER / f"{model}.h5mu")
    labels, survival = mdata.obs[model].copy(), mdata.uns[model]["survival"]
    page = stx.report.write(mdata, tmp_path / "report.html").read_text("utf-8")
    assert "Left out of this report" not in page
    assert all(f'id="{anchor}"' in page for anchor in ("survival", "markers", "modules", "pathways"))
    assert mdata.uns[model]["survival"] is survival
    pd.testing.assert_series_equal(mdata.obs[model], labels)


def test_a_stale_finding_whose_arguments_were_not_stored_is_refused():
    mdata = stx.io.read_cohort(FOLDER / "psdf.h5mu")
    mdata.obs["os_days"] += 1
    with pytest.raises(stx.InputError, match="run it again"):
        stx.pl.survival(mdata)


def test_renamed_subtypes_keep_their_names():
    mdata = stx.io.read_cohort(FOLDER / "psdf.h5mu")
    mdata.obs["psdf"] = mdata.obs["psdf"].cat.rename_categories(["c", "a", "b"])
    assert (
        np.mean(stx.tl.predict(mdata, mdata)["subtype"].astype(str) == mdata.obs["psdf"].astype(str)) > 0.85
    )


def test_the_readmes_program_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mdata = runpy.run_path(str(FOLDER / "programs" / "readme.py"))["mdata"]
    assert stx.io.read_cohort("result.h5mu").obs["psdf"].nunique() == mdata.obs["psdf"].nunique() > 1


@pytest.mark.slow
def test_the_mixed_factor_vignette_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mdata = runpy.run_path(str(FOLDER / "programs" / "mixed_factor.py"))["mdata"]
    assert mdata.obs[["mixed_factor", "two_stage"]].notna().any().all()
    assert (tmp_path / "comparison.png").stat().st_size > 5000

"""A result and a signature of version 0.2.0 still work. The files are never made again."""

from pathlib import Path

import pandas as pd
import pytest

import stratomics as stx

FOLDER = Path(__file__).parent / "format2"
KEYS = ["guided", "mixed_factor", "psdf"]


@pytest.fixture
def mdata():
    return stx.io.read_cohort(FOLDER / "result.h5mu")


def assert_predicts_as_it_did(now, key):
    then = pd.read_csv(FOLDER / f"{key}.tsv", sep="\t", index_col=0, dtype={"subtype": str})
    assert list(now.loc[then.index, "subtype"]) == list(then["subtype"])
    shared = now.select_dtypes(float).columns
    pd.testing.assert_frame_equal(
        now.loc[then.index, shared], then[shared], atol=0.01, check_names=False, check_index_type=False
    )


@pytest.mark.parametrize("key", KEYS)
def test_a_result_predicts_as_it_did(mdata, key):
    assert_predicts_as_it_did(stx.tl.predict(mdata, mdata, key=key), key)


def test_a_signature_predicts_as_it_did(mdata):
    assert_predicts_as_it_did(
        stx.tl.predict(stx.io.read_signature(FOLDER / "signature.json"), mdata), "signature"
    )


@pytest.mark.slow
@pytest.mark.parametrize("key", KEYS)
def test_a_result_has_its_report_and_keeps_its_findings(mdata, key, tmp_path):
    found = {name: mdata.uns[key][name] for name in ("survival", "markers")}
    page = stx.report.write(mdata, tmp_path / "report.html", key=key).read_text("utf-8")
    assert "Left out of this report" not in page
    assert all(mdata.uns[key][name] is finding for name, finding in found.items())


def test_a_refit_sets_aside_what_is_now_known_to_lie_on_x(mdata):
    stx.pp.discretize(mdata)
    stx.tl.psdf(mdata, n_chains=2)
    assert mdata["methylation"].var["psdf_weight"].isna().tolist() == [True] + [False] * 19

"""What is stored is redone with its own arguments, or refused, once what it read has changed."""

import itertools

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import stratomics as stx
from stratomics._core import answers, provenance
from stratomics._models.registry import fitted
from stratomics.report.analyses import complete


@pytest.fixture
def mdata(acc_fit):
    return acc_fit.copy()


def rename(mdata):
    names = {label: f"type {chr(ord('Z') - at)}" for at, label in enumerate(mdata.obs["psdf"].cat.categories)}
    mdata.obs["psdf"] = mdata.obs["psdf"].cat.rename_categories(names)
    return names


def refresh(mdata):
    assert complete(fitted(mdata, None), None, None) == []
    return mdata.uns["psdf"]


def test_survival_is_redone_with_its_event_values_and_reference(mdata, tmp_path):
    mdata.obs["censored"] = 1 - mdata.obs["os_event"]
    before = stx.tl.survival(mdata, event="censored", event_values=0, reference="2", n_permutations=99)
    stx.io.write(mdata, tmp_path / "fit.h5mu")
    mdata = stx.io.read_cohort(tmp_path / "fit.h5mu")
    names = rename(mdata)
    after = refresh(mdata)["survival"]
    assert after["test"]["n_events"] == 34
    assert after["test"]["p_value"] == pytest.approx(before["test"]["p_value"])
    assert set(after["cox"]["reference"]) == {names["2"]}


def test_modules_and_enrichment_are_redone_after_their_files_are_gone(mdata, tmp_path):
    genes = list(mdata.mod["expression"].var_names[:40])
    network, sets = tmp_path / "network.tsv", tmp_path / "sets.gmt"
    pd.DataFrame(itertools.pairwise(genes), columns=["gene_a", "gene_b"]).to_csv(
        network, sep="\t", index=False
    )
    sets.write_text("".join("\t".join([f"set{n}", "", *genes[n::3]]) + "\n" for n in range(3)))
    modules = stx.tl.network_modules(mdata, network, groups="2")["nodes"]
    enriched = stx.tl.enrichment(mdata, sets, min_size=3)["table"]
    network.unlink(), sets.unlink()
    names = rename(mdata)
    fit = refresh(mdata)
    assert list(fit["network_modules"]["modules"].index) == [names["2"]]
    assert list(fit["network_modules"]["nodes"]["gene"]) == list(modules["gene"])
    assert set(fit["enrichment"]["table"]["group"]) == {names[group] for group in enriched["group"]}
    np.testing.assert_allclose(sorted(fit["enrichment"]["table"]["p_value"]), sorted(enriched["p_value"]))


def test_a_fit_is_refused_and_markers_are_redone_after_the_values_change(mdata, tmp_path):
    before = stx.tl.markers(mdata, views="expression", transform="none")
    mdata.mod["expression"].X = np.log1p(mdata.mod["expression"].X)
    for use in (lambda: stx.tl.predict(mdata, mdata), lambda: stx.report.write(mdata, tmp_path / "r.html")):
        with pytest.raises(stx.InputError, match=r"view 'expression'.*fit it again"):
            use()
    after = answers.fresh(mdata, "psdf", stx.tl.markers)
    assert set(after["view"]) == {"expression"}
    assert after["mean"].max() < 20 < before["mean"].max()


@pytest.mark.parametrize("own", [{"model": "mine"}, "notes", {"threshold": 3}])
def test_the_users_own_entry_is_no_fit_and_is_not_overwritten(own):
    mdata = stx.datasets.tcga_acc()
    stx.pp.prepare(mdata)
    mdata.uns["psdf"] = own
    with pytest.raises(stx.InputError, match="holds no fit"):
        stx.report.summary(mdata)
    with pytest.raises(stx.InputError, match="key_added"):
        stx.tl.psdf(mdata)
    assert mdata.uns["psdf"] is own


def test_new_names_reach_predictions_and_the_fused_subtypes(mdata):
    numbered, fused = stx.tl.predict(mdata, mdata), mdata.obs["psdf_fused"].astype(object)
    names = rename(mdata)
    mdata.obs["psdf"] = mdata.obs["psdf"].cat.reorder_categories(sorted(names.values()))
    named = stx.tl.predict(mdata, mdata)
    assert list(named["subtype"].astype(object)) == list(numbered["subtype"].astype(object).map(names))
    np.testing.assert_allclose(named[f"p_{names['1']}"], numbered["p_1"], atol=1e-5)
    pd.testing.assert_series_equal(mdata.obs["psdf_fused"].astype(object), fused.map(names).astype(object))

    mdata.obs["psdf"] = mdata.obs["psdf"].cat.rename_categories(str.upper)
    groups = stx.tl.survival(mdata, fused=True, n_permutations=0)["groups"]
    assert set(groups.index) == {names[label].upper() for label in fused.dropna()}


def test_the_summary_says_when_its_evidence_is_of_other_groups(mdata):
    rename(mdata)
    assert "edited" not in " ".join(stx.report.summary(mdata))
    mdata.obs["psdf"] = mdata.obs["psdf"].mask(mdata.obs["age"] > 60, "type Z")
    assert "merged or edited" in stx.report.summary(mdata)[1]


def test_the_levels_are_numbers_after_saving(mdata, tmp_path):
    stx.io.write(mdata, tmp_path / "fit.h5mu")
    assert stx.io.read_cohort(tmp_path / "fit.h5mu").uns["psdf"]["levels"].index.dtype.kind == "i"


def small_cohort(values, rows=slice(None), columns=slice(None), convert=np.asarray):
    obs, var = (
        pd.DataFrame(index=[f"{letter}{n}" for n in range(size)])
        for letter, size in zip("pg", values.shape, strict=True)
    )
    return stx.io.make_cohort(
        {"v": AnnData(convert(values[rows][:, columns]), obs.iloc[rows], var.iloc[columns])}
    )


@given(st.integers(0, 2**32), st.sampled_from([np.asfortranarray, np.float32, sparse.csr_matrix]))
def test_order_and_type_are_no_change_but_any_cell_or_exchange_is(seed, convert):
    rng = np.random.default_rng(seed)
    values = rng.permutation(30).reshape(6, 5) - 9.0
    values[0, 0] = np.nan
    record = provenance.record(small_cohort(values), {}, [provenance.values("v")])

    def changed(*arguments, subset_holds=False):
        return bool(provenance.change(small_cohort(*arguments), record, subset_holds=subset_holds))

    assert not changed(values, rng.permutation(6), rng.permutation(5), convert)
    assert changed(values, slice(1, None))
    assert not changed(values, slice(1, None), subset_holds=True)
    edited = values.copy()
    edited[1 + rng.integers(5), rng.integers(5)] += 0.01
    for other in (edited, -values, values[::-1], values[:, ::-1]):
        assert changed(other, subset_holds=True)

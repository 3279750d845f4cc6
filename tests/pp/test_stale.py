"""Calls and selections follow the values that they were made from."""

import logging
from pathlib import Path

import numpy as np
import pytest

import stratomics as stx
from stratomics._core.views import coded_view


@pytest.fixture
def prepared(cohort, rng):
    mdata = cohort(expression=rng.normal(size=(30, 40)), cn=rng.normal(0, 0.3, size=(30, 40)))
    stx.pp.prepare(mdata, max_features=10, quantiles=(0.2, 0.8), thresholds=(-0.3, 0.3))
    return mdata


def _afresh(cohort, mdata):
    fresh = cohort(**{name: view.to_df() for name, view in mdata.mod.items()})
    stx.pp.prepare(fresh, max_features=10, quantiles=(0.2, 0.8), thresholds=(-0.3, 0.3))
    return fresh


def _assert_same(found, wanted):
    for name, view in wanted.mod.items():
        np.testing.assert_array_equal(found[name].layers["calls"], view.layers["calls"])
        np.testing.assert_array_equal(found[name].var["selected"], view.var["selected"])


def _remade(mdata, change):
    return stx.io.make_cohort({name: change(view).copy() for name, view in mdata.mod.items()})


@pytest.mark.parametrize(
    "before",
    [
        lambda view: view,
        lambda view: view[::-1, ::-1],
        lambda view: view[5:],
        lambda view: view[:, 5:],
    ],
    ids=["whole", "reordered", "fewer patients", "fewer features"],
)
def test_changed_values_are_prepared_again_with_the_same_arguments(prepared, cohort, rng, before):
    mdata = _remade(prepared, before)
    for view in mdata.mod.values():
        view.X = view.X + rng.normal(0, 0.3, view.shape)
    stx.pp.prepare(mdata)
    _assert_same(mdata, _afresh(cohort, mdata))


def test_a_fit_on_stale_calls_is_refused(prepared):
    prepared["cn"].X[3, 7] += 1
    with pytest.raises(stx.InputError, match=r"view 'cn' have changed.*pp\.prepare"):
        stx.tl.psdf(prepared, n_jobs=1)
    stx.pp.prepare(prepared)
    assert coded_view(prepared, "cn").codes.shape == (30, 10)


@pytest.mark.parametrize("model", ["psdf", "product_multinomial"])
def test_a_fit_on_stale_calls_is_refused_after_features_were_dropped(prepared, model):
    fewer = stx.io.make_cohort({name: view[:, 1:].copy() for name, view in prepared.mod.items()})
    getattr(stx.tl, model)(fewer, n_chains=1, n_sweeps=4)
    fewer["cn"].X = -fewer["cn"].X
    with pytest.raises(stx.InputError, match=r"view 'cn' have changed.*pp\.prepare"):
        getattr(stx.tl, model)(fewer, n_chains=1, n_sweeps=4)


def test_leaving_patients_out_reordering_and_saving_are_no_change(prepared, tmp_path, caplog):
    stx.io.write(_remade(prepared, lambda view: view[:4:-1, ::-1]), tmp_path / "part.h5mu")
    part = stx.io.read_cohort(tmp_path / "part.h5mu")
    caplog.clear()
    with caplog.at_level(logging.INFO, "stratomics"):
        stx.pp.prepare(part)
    assert not caplog.records
    assert coded_view(part, "expression").codes.shape == (25, 10)
    _assert_same(part, _remade(prepared, lambda view: view[part.obs_names, ::-1]))


def test_a_view_under_a_new_name_keeps_its_calls(prepared):
    moved = stx.io.make_cohort({"rna": prepared["expression"][3:].copy()})
    stx.pp.prepare(moved)
    np.testing.assert_array_equal(moved["rna"].layers["calls"], prepared["expression"].layers["calls"][3:])


def test_the_users_own_calls_and_selection_are_kept(prepared):
    view = prepared["cn"]
    view.layers["calls"] = own = -view.layers["calls"]
    view.var["selected"] = chosen = np.arange(40) < 5
    view.X = view.X * 2
    stx.pp.prepare(prepared)
    part = _remade(prepared, lambda view: view[:, :30])
    stx.pp.prepare(part)
    np.testing.assert_array_equal(part["cn"].layers["calls"], own[:, :30])
    np.testing.assert_array_equal(part["cn"].var["selected"], chosen[:30])


@pytest.mark.parametrize("from_reader", [False, True])
@pytest.mark.parametrize("prepared_first", [False, True])
def test_a_kind_is_inferred_again(cohort, rng, from_reader, prepared_first):
    mdata = cohort(expression=rng.poisson(200, size=(30, 40)).astype(float))
    view = mdata["expression"]
    if from_reader:
        view.uns["kind"] = "counts"
    if prepared_first:
        stx.pp.prepare(mdata)
    view.X = np.log(view.X / view.X.sum(axis=1, keepdims=True) * 1e4)
    stx.pp.prepare(mdata)
    assert view.uns["kind"] == "continuous"
    assert "typical_count" not in view.var


def test_a_stated_kind_stays(cohort, rng):
    mdata = cohort(expression=rng.poisson(200, size=(30, 40)).astype(float))
    stx.pp.prepare(mdata, kinds="continuous")
    mdata["expression"].X += 1
    stx.pp.prepare(mdata)
    assert mdata["expression"].uns["kind"] == "continuous"


def test_a_selection_of_pairs_follows_either_view(cohort, rng):
    cn = rng.normal(0, 0.4, size=(60, 20))
    mdata = cohort(cn=cn, expression=cn * (np.arange(20) < 10) + rng.normal(0, 0.1, cn.shape))
    stx.pp.select_cis(mdata, n_top=5)
    stx.pp.prepare(mdata)
    assert mdata["expression"].var["selected"][:10].sum() == 5
    mdata["cn"].X = np.hstack([rng.normal(0, 0.4, (60, 10)), mdata["expression"].X[:, 10:]])
    stx.pp.prepare(mdata)
    for view in mdata.mod.values():
        assert view.var["selected"][10:].sum() == view.var["selected"].sum() == 5


def test_calls_of_format_1_are_checked_against_their_rule():
    mdata = stx.io.read_cohort(Path(__file__).parents[1] / "stored" / "format1" / "psdf.h5mu")
    before = {name: view.layers["calls"].copy() for name, view in mdata.mod.items()}
    mdata["expression"].X = mdata["expression"].X[::-1].copy()
    stx.pp.prepare(mdata)
    np.testing.assert_array_equal(mdata["cn"].layers["calls"], before["cn"])
    np.testing.assert_array_equal(mdata["expression"].layers["calls"], before["expression"][::-1])

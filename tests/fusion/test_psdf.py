"""What `tl.psdf` stores and refuses, and what must not change its result."""

import logging

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import stratomics as stx
from stratomics._base import memory
from stratomics._models.psdf import posterior
from stratomics._models.psdf import results as stored

SMALL = {"n_patients": 60, "n_features": 120}
QUICK = {"n_chains": 4, "n_sweeps": 30}


def cohort(scenario="paper", **sizes):
    mdata = stx.datasets.simulate_fusion(scenario, **SMALL | sizes)
    stx.pp.discretize(mdata)
    return mdata


def of_calls(**views):
    mdata = stx.io.make_cohort(
        {name: AnnData(table.rename(columns=str), uns={"kind": "calls"}) for name, table in views.items()}
    )
    stx.pp.discretize(mdata)
    return mdata


def results(mdata):
    return mdata.obs.filter(like="psdf").sort_index()


def test_the_stored_fields_agree_with_each_other(acc_fit):
    obs, fit = acc_fit.obs, acc_fit.uns["psdf"]
    sizes = obs["psdf"].value_counts(sort=False)
    assert list(sizes.index) == [str(k + 1) for k in range(len(sizes))]
    assert sizes.is_monotonic_decreasing
    assert obs["psdf_confidence"].between(0, 1).all()
    assert (obs["psdf_fused"].notna() == (obs["psdf_p_fused"] > 0.5)).all()
    assert (obs["psdf_fine"].astype(str).str.split(".").str[0] == obs["psdf"].astype(str)).all()
    assert fit["n_clusters"]["probability"].sum() == pytest.approx(1)

    levels = pd.DataFrame(acc_fit.obsm["psdf_levels"], obs.index, fit["levels"].index)
    assert levels.nunique().tolist() == list(levels)
    assert (levels[fit["levels"]["chosen"].idxmax()] == obs["psdf"].astype(int)).all()
    for coarse, fine in zip(levels.columns, levels.columns[1:], strict=False):
        assert levels.groupby(fine, observed=True)[coarse].nunique().max() == 1


def test_similarities_are_shares_of_the_draws(fitted):
    mdata = fitted("paper", sizes=SMALL, **QUICK)
    labels = mdata.uns["psdf"]["draws"]["labels"]
    together = labels[:, :, :, None] == labels[:, :, None, :]
    np.testing.assert_allclose(mdata.obsp["psdf_similarity"], together.all(axis=1).mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(mdata["cn"].obsp["psdf_similarity"], together[:, 0].mean(axis=0), atol=1e-6)
    some = stx.tl.similarity(mdata, view="expression", patients=["P09", "P04"])
    assert some.loc["P09", "P04"] == pytest.approx(together[:, 1, 8, 3].mean())


def test_a_large_cohort_gets_the_same_subtypes_without_a_square_matrix(fitted, monkeypatch):
    whole = fitted("paper", sizes=SMALL, **QUICK)
    monkeypatch.setattr(stored, "MAX_STORED_SIMILARITY", 50)
    large = fitted("paper", sizes=SMALL, **QUICK)
    assert "psdf_similarity" not in {*large.obsp, *large["cn"].obsp}
    pd.testing.assert_frame_equal(results(large), results(whole))
    np.testing.assert_array_equal(stx.tl.similarity(large), whole.obsp["psdf_similarity"])


def test_one_seed_gives_one_result_on_any_number_of_threads():
    one, three, other = (
        stx.tl.psdf(cohort("weak"), copy=True, n_jobs=n_jobs, rng=rng, **QUICK)
        for n_jobs, rng in ((1, 0), (3, 0), (1, 1))
    )
    np.testing.assert_equal(one.uns["psdf"]["draws"], three.uns["psdf"]["draws"])
    pd.testing.assert_frame_equal(one.obs, three.obs, check_exact=True)
    assert not one.obs["psdf_p_fused"].equals(other.obs["psdf_p_fused"])


def test_the_order_of_patients_and_features_changes_nothing():
    tables = {name: view.to_df() for name, view in cohort("weak").mod.items()}
    shuffled = {
        name: table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        for seed, (name, table) in enumerate(tables.items())
    }
    fits = [stx.tl.psdf(of_calls(**views), copy=True, **QUICK) for views in (tables, shuffled)]
    pd.testing.assert_frame_equal(*map(results, fits), check_exact=True)


def test_patients_without_a_view_get_a_subtype_and_those_without_data_get_none():
    truth = cohort("concordant")
    cn, expression = (view.to_df() for view in truth.mod.values())
    cn.iloc[0] = np.nan
    mdata = of_calls(cn=cn, expression=expression.iloc[8:])
    stx.tl.psdf(mdata, **QUICK)
    assert mdata.obs["psdf"].isna().tolist() == [True] + [False] * 59
    assert mdata.obs["psdf_p_fused"].isna().tolist() == [True] * 8 + [False] * 52
    assert adjusted_rand_score(truth.obs["true_cn"][1:], mdata.obs["psdf"][1:]) == 1


def test_a_view_of_noise_costs_neither_subtypes_nor_confidence():
    views = {name: view.to_df() for name, view in cohort("concordant").mod.items()}
    noise = pd.DataFrame(np.random.default_rng(0).integers(-1, 2, (60, 120)), views["cn"].index, dtype="f")
    without, with_noise = (
        stx.tl.psdf(of_calls(**views, **more), copy=True, **QUICK).obs for more in ({}, {"noise": noise})
    )
    assert adjusted_rand_score(without["psdf"], with_noise["psdf"]) == 1
    assert with_noise["psdf_confidence"].mean() > without["psdf_confidence"].mean() - 0.1


@pytest.mark.parametrize("n_subtypes", [1, 2, 4])
def test_a_chosen_number_of_subtypes(fitted, n_subtypes):
    obs = fitted("concordant", sizes=SMALL, n_subtypes=n_subtypes, **QUICK).obs
    assert obs["psdf"].nunique() == n_subtypes
    assert obs.groupby("true_cn", observed=True)["psdf"].nunique().max() == 1


@pytest.mark.parametrize("fusion_prior", [0, 1])
def test_a_fusion_prior_at_its_limit_decides_for_everyone(fitted, fusion_prior):
    obs = fitted("paper", sizes=SMALL, fusion_prior=fusion_prior, **QUICK).obs
    assert (obs["psdf_p_fused"] == fusion_prior).all()


def test_copy_and_key_added_leave_other_results_alone():
    mdata = cohort()
    copy = stx.tl.psdf(mdata, copy=True, key_added="mine", views="cn", **QUICK)
    assert not mdata.uns.keys() & {"mine", "psdf"}
    assert "mine_weight" not in mdata["cn"].var
    assert copy.obs["mine"].notna().all()
    assert copy.obs["mine_p_fused"].isna().all()
    assert "mine" not in copy["expression"].obs


def test_a_saved_fit_is_whole(acc_fit, tmp_path):
    mdata = acc_fit.copy()
    table = stx.tl.diagnostics(mdata)["table"]
    assert np.isfinite(table.loc["log_likelihood", ["r_hat", "ess"]].to_numpy(float)).all()
    stx.io.write(mdata, tmp_path / "fit.h5mu")
    back = stx.io.read_cohort(tmp_path / "fit.h5mu")
    assert back.obs["psdf"].astype(str).tolist() == mdata.obs["psdf"].astype(str).tolist()
    np.testing.assert_array_equal(stx.tl.similarity(back), mdata.obsp["psdf_similarity"])
    np.testing.assert_array_equal(stx.tl.diagnostics(back)["table"], table)


def test_chains_are_added_up_to_the_budget_and_disagreement_is_said(monkeypatch, caplog):
    monkeypatch.setattr(posterior, "_AIMED_FLIPS", 1e-9)
    monkeypatch.setattr(posterior, "SWEEP_BUDGET", 48)
    monkeypatch.setattr(posterior, "_FIRST_CHAINS", 8)
    mdata = stx.pp.discretize(stx.datasets.tcga_acc(), copy=True)
    with caplog.at_level(logging.WARNING, "stratomics"):
        stx.tl.psdf(mdata, n_sweeps=4)
    assert mdata.uns["psdf"]["diagnostics"]["n_chains"] == 12
    assert not mdata.uns["psdf"]["diagnostics"]["converged"]
    assert "Raise n_chains" in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"views": "rna"}, "views must be one of"),
        ({"main_views": ["cn"]}, "two views"),
        ({"fusion_prior": 1.5}, "fusion_prior must be a number from 0 to 1"),
        ({"prior_mass": 0}, "prior_mass"),
        ({"prior_mass": {"cn": 1}}, "each of the views"),
        ({"feature_weights": "absent"}, "has no 'absent'"),
        ({"n_subtypes": 61}, "n_subtypes"),
        ({"n_chains": 2.5}, "n_chains must be a whole number"),
        ({"n_sweeps": 1}, "n_sweeps"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"rng": "one"}, "rng"),
        ({"key_added": "a/b"}, "key_added"),
        ({"key_added": "true_cn"}, "already has a column"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(options, cause):
    mdata = cohort()
    with pytest.raises(stx.InputError, match=cause) as error:
        stx.tl.psdf(mdata, **options)
    assert "\n" not in str(error.value)
    assert results(mdata).empty


def test_unfit_cohorts_are_refused_with_the_cause(monkeypatch):
    with pytest.raises(stx.InputError, match="not discretised"):
        stx.tl.psdf(stx.datasets.simulate_fusion(**SMALL))
    calls = cohort()["cn"].to_df()
    with pytest.raises(stx.InputError, match="No patient is in more than one view"):
        stx.tl.psdf(of_calls(cn=calls[:30], expression=calls[30:]))
    with pytest.raises(stx.InputError, match="at most 16 views"):
        stx.tl.psdf(cohort(n_views=17))
    mdata = cohort()
    monkeypatch.setattr(memory, "available_memory", lambda: 1000)
    with pytest.raises(stx.InputError, match=r"needs about .* GB"):
        stx.tl.psdf(mdata)


@given(
    n_patients=st.sampled_from([1, 2, 3, 6, 25]),
    widths=st.lists(st.sampled_from([1, 2, 70]), min_size=1, max_size=3),
    n_levels=st.integers(1, 3),
    gaps=st.sampled_from([0, 0.3, 0.9]),
    n_distinct=st.sampled_from([1, 2, 25]),
    n_subtypes=st.sampled_from([None, 2]),
    seed=st.integers(0, 99),
)
def test_any_shape_gives_a_valid_fit_or_a_clear_error(
    n_patients, widths, n_levels, gaps, n_distinct, n_subtypes, seed
):
    rng, views = np.random.default_rng(seed), {}
    for position, width in enumerate(widths):
        calls = rng.integers(n_levels, size=(n_distinct, width))[np.arange(n_patients) % n_distinct] - 1.0
        calls[rng.random(calls.shape) < gaps] = np.nan
        views[f"view{position}"] = pd.DataFrame(calls, index=[f"P{i}" for i in range(n_patients)])
    try:
        mdata = of_calls(**views)
        stx.tl.psdf(mdata, n_subtypes=n_subtypes, n_chains=1 + seed % 3, n_sweeps=2 + seed % 9)
    except stx.InputError:
        return
    used = [view.to_df().loc[:, view.var["psdf_weight"].notna()] for view in mdata.mod.values()]
    has_data = pd.concat(used, axis=1).notna().any(axis=1)
    assert mdata.obs["psdf"].notna().tolist() == has_data.tolist()
    assert mdata.obs.loc[has_data, "psdf_confidence"].between(0, 1).all()
    assert stx.report.summary(mdata)


@pytest.mark.parametrize("wrong", [-0.1, 10.1, np.nan])
def test_given_weights_are_used_within_their_range_and_refused_outside_it(wrong):
    mdata = stx.datasets.simulate_fusion(n_patients=30, n_features=20)
    stx.pp.discretize(mdata)
    for view in mdata.mod.values():
        view.var["given"] = np.linspace(0, 10, view.n_vars)
    stx.tl.psdf(mdata, feature_weights="given", n_chains=2)
    var = mdata.mod["cn"].var
    np.testing.assert_allclose(var["psdf_weight"], var["given"], rtol=1e-6)

    var.loc[var.index[3], "given"] = wrong
    with pytest.raises(stx.InputError, match=f"from 0 to 10, unlike those of '{var.index[3]}'"):
        stx.tl.psdf(mdata, feature_weights="given")

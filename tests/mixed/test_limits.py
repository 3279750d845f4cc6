"""Cohorts of any shape end in a valid result or a clear error, and work that cannot fit is refused."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import stratomics as stx
from stratomics._base import memory
from stratomics.chains import Runner

pytestmark = pytest.mark.usefixtures("few_resamples")

QUICK = {"phenotypes": ["x", "y"], "n_chains": 2, "n_sweeps": 8}
SIZE_NAMES = {
    "mixed_factor": "n_subgroups",
    "product_multinomial": "n_classes",
    "simplex_factor": "n_factors",
}


@st.composite
def tables(draw):
    """Two phenotypes and then the features, for patients who may be copies of very few."""
    n_patients = draw(st.sampled_from([24, 13, 45, 3, 2, 1]))
    n_distinct = draw(st.sampled_from([n_patients, n_patients, 4, 2, 1]))
    rng, shape = np.random.default_rng(draw(st.integers(0, 1000))), (n_distinct, 2 + draw(st.integers(1, 6)))
    values = rng.integers([draw(st.sampled_from([3, 2, 9])), 4, *[3] * (shape[1] - 2)], size=shape) - 1.0
    values = values[np.arange(n_patients) % n_distinct]
    values[rng.random(values.shape) < draw(st.sampled_from([0, 0.3, 0.8]))] = np.nan
    return values


ONE_PATIENT, IDENTICAL = np.zeros((1, 4)), np.ones((20, 4))
TWO_KINDS_ONE_FEATURE = np.tile([[0.0, 0, -1], [1, 1, 1]], (12, 1))
ONE_OUTLIER = np.vstack([np.zeros((19, 3)), np.ones(3)])


def extremes(test):
    for values in (ONE_PATIENT, IDENTICAL, TWO_KINDS_ONE_FEATURE, ONE_OUTLIER):
        test = example(values=values, size=None)(test)
    return given(values=tables(), size=st.sampled_from([None, "predictive", 1, 2, 20]))(test)


def attempt(cohort, values, tool, **options):
    """The cohort after the tool has run, or None if it was refused in one line."""
    try:
        mdata = cohort({"x": values[:, 0], "y": values[:, 1]}, cn=("calls", values[:, 2:]))
        getattr(stx.tl, tool)(mdata, **QUICK, **options)
    except stx.InputError as error:
        message = str(error)
    else:
        return mdata
    assert "\n" not in message
    assert values is not TWO_KINDS_ONE_FEATURE, message
    return None


@pytest.mark.parametrize("model", SIZE_NAMES)
@extremes
def test_any_cohort_gives_a_valid_fit_or_a_clear_error(cohort, model, values, size):
    if (mdata := attempt(cohort, values, model, **{SIZE_NAMES[model]: size})) is None:
        return
    labelled = mdata.obs[model].notna().to_numpy()
    assert labelled[~np.isnan(values[:, :2]).all(axis=1)].all()
    assert not labelled[np.isnan(values).all(axis=1)].any()
    np.testing.assert_allclose(mdata.obsm[f"{model}_probabilities"][labelled].sum(axis=1), 1)
    assert mdata.obs[f"{model}_confidence"][labelled].between(0, 1).all()
    assert not (mdata.obs[f"{model}_second"] == mdata.obs[model]).any()
    totals = mdata.uns[model]["profiles"].groupby(["variable", "subgroup"])["mean"].sum()
    np.testing.assert_allclose(totals, 1, atol=1e-5)
    assert np.isfinite(stx.tl.mutual_information(mdata)["mean"]).all(axis=None)
    assert (stx.tl.log_predictive(mdata, mdata)["log_likelihood"][labelled] < 1e-5).all()
    if values is TWO_KINDS_ONE_FEATURE:
        assert mdata.obs[model][::2].nunique() == mdata.obs[model][1::2].nunique() == 1


@extremes
def test_any_cohort_gives_a_finite_comparison_or_a_clear_error(cohort, values, size):
    sizes = dict.fromkeys(SIZE_NAMES.values(), size)
    if (mdata := attempt(cohort, values, "compare_models", n_folds=2, n_topics=1, **sizes)) is not None:
        assert np.isfinite(mdata.uns["compare_models"]["table"].drop(columns="size")).all(axis=None)


@extremes
def test_any_cohort_gives_nested_labels_or_a_clear_error(cohort, values, size):
    if (mdata := attempt(cohort, values, "two_stage", n_subgroups=size, min_patients=2)) is None:
        return
    obs = mdata.obs[~np.isnan(values[:, :2]).all(axis=1) & ~np.isnan(values[:, 2:]).any(axis=1)]
    assert [label.split(".")[0] for label in obs["two_stage"]] == list(obs["two_stage_broad"])
    assert obs["two_stage_confidence"].between(0, 1 + 1e-6).all()


@pytest.mark.parametrize(
    ("tool", "options", "room", "what"),
    [
        ("mixed_factor", {}, 10**4, "Coding the views"),
        ("mixed_factor", {"n_subgroups": [2, 256], "n_chains": 1000}, 10**9, "This fit"),
        ("simplex_factor", {"n_sweeps": 10**7}, 10**9, "This fit"),
        ("product_multinomial", {"n_classes": "predictive", "n_chains": 1000}, 10**9, "This fit"),
        ("two_stage", {"n_subgroups": 256, "n_chains": 1000}, 10**9, "This fit"),
        ("compare_models", {"n_folds": 100, "n_sweeps": 10**6}, 10**9, "This comparison"),
    ],
)
def test_work_that_cannot_fit_is_refused_before_any_chain(
    fitted, phenotypes, monkeypatch, tool, options, room, what
):
    monkeypatch.setattr(memory, "available_memory", lambda: room)
    monkeypatch.setattr(Runner, "run", lambda *_: pytest.fail("A chain was started."))
    with pytest.raises(stx.InputError, match=rf"{what} needs about [\d,.]+ \wB of memory"):
        getattr(stx.tl, tool)(fitted, phenotypes=phenotypes, **options)


def test_mutual_information_that_cannot_fit_is_refused(fitted, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**4)
    with pytest.raises(stx.InputError, match="This mutual information needs about"):
        stx.tl.mutual_information(fitted)

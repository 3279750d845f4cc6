"""Predictive probabilities, and that nothing is learned from held-out patients."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy

import stratomics as stx

QUICK = {"n_chains": 2, "n_sweeps": 20}
SIZES = {
    "mixed_factor": {"n_subgroups": 3, "n_topics": 3},
    "product_multinomial": {"n_classes": "predictive"},
    "simplex_factor": {"n_factors": 3},
}


@pytest.fixture(scope="module", params=SIZES)
def tiny(request, cohort):
    """A fit to four variables, and the probability under it of each of the 54 possible patients."""
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=80)
    noisy = np.where(rng.random((4, 80)) < 0.2, rng.integers(3, size=(4, 80)), group)
    clinical = {
        "stage": np.array(["I", "II", "III"])[noisy[0]],
        "age": 40 + 20.0 * (noisy[1] > 0) + rng.random(80),
    }
    mdata = cohort(clinical, cn=("calls", noisy[2:].T - 1))
    settings = {"phenotypes": ["stage", "age"], "bands": {"age": 50}, **SIZES[request.param]}
    getattr(stx.tl, request.param)(mdata, **settings, n_chains=1, n_sweeps=200)
    possible = pd.DataFrame(
        product(["I", "II", "III"], [30, 70], [-1, 0, 1], [-1, 0, 1]), columns=["stage", "age", 0, 1]
    )
    everyone = cohort(possible[["stage", "age"]], cn=("calls", possible[[0, 1]]))
    return mdata, everyone, np.exp(stx.tl.log_predictive(mdata, everyone)["log_likelihood"].to_numpy())


def test_probabilities_sum_to_one_over_all_possible_patients(tiny):
    assert tiny[2].sum() == pytest.approx(1, abs=1e-5)
    assert tiny[2].max() > 20 * tiny[2].min()


def test_what_a_patient_lacks_is_summed_out(tiny):
    mdata, everyone, chances = tiny
    clinical = stx.tl.log_predictive(mdata, everyone.obs.iloc[::9])
    assert (clinical["n_observed"] == 2).all()
    np.testing.assert_allclose(
        np.exp(clinical["log_likelihood"]), chances.reshape(6, 9).sum(axis=1), rtol=0.05
    )


def test_a_patients_answer_does_not_depend_on_the_batch(tiny, copied):
    mdata, everyone, chances = tiny
    alone = stx.tl.log_predictive(mdata, copied(everyone, ["p7"]))
    assert np.exp(alone["log_likelihood"].item()) == pytest.approx(chances[7], rel=1e-6)


def test_mutual_information_is_that_of_each_draws_pair_table(tiny):
    mdata = tiny[0]
    (fit,) = (entry for entry in mdata.uns.values() if "model" in entry)
    draws, rng, values = fit["draws"], np.random.default_rng(0), []
    for draw, (weights, profiles) in enumerate(
        zip(draws["weights"], draws["profiles"].astype(float), strict=True)
    ):
        table = profiles[:3] * weights @ profiles[8:].T
        if "concentration" in draws:
            mixes = rng.dirichlet(draws["concentration"][draw] * weights, 50_000)
            table = (profiles[:3] @ mixes.T) @ (mixes @ profiles[8:].T) / len(mixes)
        joint, first, second = (-xlogy(part, part).sum() for part in (table, table.sum(1), table.sum(0)))
        values.append((first + second - joint) / np.sqrt(first * second))
    found = stx.tl.mutual_information(mdata, interval=0.8)
    expected = [np.mean(values), *np.quantile(values, [0.1, 0.9])]
    assert expected[0] > 0.1
    summaries = [found[name].loc["stage", "cn:g1"] for name in ("mean", "lower", "upper")]
    np.testing.assert_allclose(summaries, expected, atol=5e-3 if "concentration" in draws else 1e-5)
    assert found["mean"].equals(found["mean"].T)
    assert (np.diag(found["lower"]) == 1).all()
    assert len(found["pairs"]) == 6
    assert found["pairs"]["mean"].is_monotonic_decreasing
    some = stx.tl.mutual_information(mdata, variables=["cn:g1", "stage"])["mean"]
    assert some.iloc[0, 1] == pytest.approx(summaries[0], abs=1e-5)


def test_changing_some_held_out_patients_changes_nothing_for_the_others(cohort):
    """If learned from, they would move the bands, levels, cut points, both selections and the search."""
    rng = np.random.default_rng(0)
    age, site = rng.normal(60, 10, 100), rng.choice(["left", "right"], 100).astype(object)
    expression, mutations = rng.normal(size=(100, 40)), rng.random((100, 30)) < 0.15

    def scores():
        views = {"expression": ("continuous", expression), "mutations": ("binary", mutations)}
        mdata = cohort({"age": age, "site": site}, **views)
        stx.pp.select_variable(mdata, views="expression", n_top=15)
        sizes = {"n_subgroups": [1, 2], "n_topics": 1, "n_factors": [1, 2]}
        stx.tl.compare_models(
            mdata, phenotypes=["age", "site"], max_features=12, holdout=0.3, **sizes, **QUICK
        )
        return mdata.uns["compare_models"]["patients"]

    before = scores()
    changed = [int(name[1:]) for name in before.index[:15]]
    age[changed], site[changed] = 90 + rng.random(15), "both"
    expression[changed, 20:], mutations[changed] = 3 + rng.random((15, 20)), np.arange(30) >= 20
    after = scores()
    pd.testing.assert_frame_equal(before[15:], after[15:], check_exact=True)
    assert (before["independence"][:15] != after["independence"][:15]).all()


def test_a_comparison_holds_out_each_patient_once_and_pairs_its_errors(fitted, phenotypes, copied):
    mdata = copied(fitted)
    table = stx.tl.compare_models(
        mdata, phenotypes=phenotypes, n_folds=3, n_subgroups=3, n_topics=3, n_factors=3, **QUICK
    )
    patients = mdata.uns["compare_models"]["patients"]
    assert sorted(patients.index) == sorted(mdata.obs_names)
    assert sorted(patients["fold"].value_counts()) == [66, 67, 67]
    assert table.index[-1] == "independence"
    assert table.loc["mixed_factor", "size"] == "3 subgroups, 3 topics"
    gaps = patients[table.index].sub(patients[table.index[0]], axis=0)
    np.testing.assert_allclose(table["log_likelihood"], patients[table.index].mean())
    np.testing.assert_allclose(table["se"], patients[table.index].sem())
    np.testing.assert_allclose(table[["difference", "difference_se"]].T, [gaps.mean(), gaps.sem()])


def test_a_comparison_scores_as_a_fit_to_the_training_patients_does(fitted, phenotypes, copied):
    mdata, settings = copied(fitted), {"phenotypes": phenotypes, "n_subgroups": 3, "n_topics": 2, **QUICK}
    stx.tl.compare_models(mdata, models="mixed_factor", **settings)
    held = mdata.uns["compare_models"]["patients"]["mixed_factor"]
    assert len(held) == 20
    training = stx.tl.mixed_factor(copied(mdata, ~mdata.obs_names.isin(held.index)), **settings, copy=True)
    scored = stx.tl.log_predictive(training, copied(mdata, held.index), key="mixed_factor")
    np.testing.assert_allclose(scored["log_likelihood"][held.index], held, atol=1e-3)

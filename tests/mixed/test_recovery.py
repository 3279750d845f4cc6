"""What the models find in simulated cohorts, and in TCGA-BRCA."""

import numpy as np
import pandas as pd
import pytest

import mixed_brca as brca
import mixed_recovery
import stratomics as stx
from stratomics.stats.agreement import adjusted_rand

pytestmark = pytest.mark.usefixtures("few_resamples")


def ari(first, second):
    return adjusted_rand(pd.Categorical(first).codes, pd.Categorical(second).codes)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "n_subgroups", "n_topics"), [(10, 3, 2), (11, 4, 3), (12, 7, 4)])
def test_the_predictive_fit_recovers_the_truth(phenotypes, seed, n_subgroups, n_topics):
    mdata = stx.datasets.simulate_mixed_factor(
        700, n_subgroups=n_subgroups, n_topics=n_topics, n_features=60, rng=seed
    )
    stx.tl.mixed_factor(mdata, phenotypes=phenotypes, n_subgroups="predictive", n_chains=4, n_sweeps=300)
    found = mixed_recovery.recovery(mdata)
    assert abs(found["chosen"] - n_subgroups) <= 1
    assert found["ari"] >= min(0.95, found["best_possible_ari"] - 0.03)
    assert found["profile_error"] < 0.05
    assert found["coverage"] > 0.8
    assert mixed_recovery.information_error(mdata) < 0.02
    assert mdata.uns["mixed_factor"]["diagnostics"]["converged"]
    assert mdata.uns["mixed_factor"]["search"].eval("n_topics <= n_subgroups").all()


@pytest.mark.parametrize("n_topics", [3, 0])
def test_every_chain_finds_all_subgroups_when_it_has_none_to_spare(phenotypes, n_topics):
    """Two of these seven subgroups are much alike. A chain that confuses them is 150 nats worse off."""
    mdata = stx.datasets.simulate_mixed_factor(1000, n_subgroups=7, n_topics=3, rng=104)
    settings = {"phenotypes": phenotypes, "n_chains": 16, "n_sweeps": 60, "key_added": "fit"}
    if n_topics:
        stx.tl.mixed_factor(mdata, n_subgroups=7, n_topics=n_topics, **settings)
    else:
        stx.tl.product_multinomial(mdata, n_classes=7, **settings)
    assert np.ptp(mdata.uns["fit"]["draws"]["trace"]["log_likelihood"].mean(axis=1)) < 60


def test_the_search_takes_the_smallest_model_within_a_standard_error_and_widens(phenotypes):
    mdata = stx.datasets.simulate_mixed_factor(600, n_subgroups=12, n_topics=3, n_features=40, rng=1)
    stx.tl.mixed_factor(
        mdata, phenotypes=phenotypes, n_subgroups="predictive", n_topics=3, n_chains=2, n_sweeps=150
    )
    search = mdata.uns["mixed_factor"]["search"]
    best, (chosen,) = search["log_likelihood"].idxmax(), search.index[search["chosen"]]
    assert search["n_subgroups"].min() == 3
    assert search["n_subgroups"].max() > max(8, search["n_subgroups"][best])
    near = search["log_likelihood"] >= search["log_likelihood"][best] - search["difference_se"]
    assert chosen == search.index[near][0]
    assert mdata.uns["mixed_factor"]["params"]["n_subgroups"] == search["n_subgroups"][chosen]


def test_without_structure_one_subgroup_predicts_best(phenotypes):
    mdata = stx.datasets.simulate_mixed_factor(300, n_subgroups=1, n_topics=1, n_features=40)
    stx.tl.mixed_factor(mdata, phenotypes=phenotypes, n_subgroups="predictive", n_chains=2, n_sweeps=150)
    stx.tl.product_multinomial(mdata, phenotypes=phenotypes, n_classes="predictive", n_chains=2)
    assert mdata.obs["mixed_factor"].nunique() == mdata.obs["product_multinomial"].nunique() == 1


@pytest.mark.parametrize("n_classes", [4, 45])
def test_the_dirichlet_process_infers_the_classes_even_past_its_first_truncation(cohort, n_classes):
    rng, truth = np.random.default_rng(0), np.arange(450) % n_classes
    values = (rng.random((n_classes, 120)) < 0.5)[truth] ^ (rng.random((450, 120)) < 0.05)
    mdata = cohort({"truth": truth}, mutations=("binary", values))
    stx.tl.product_multinomial(mdata, n_classes="predictive", n_chains=2, n_sweeps=100)
    assert ari(truth, mdata.obs["product_multinomial"]) > 0.95
    assert abs(np.median(mdata.uns["product_multinomial"]["draws"]["trace"]["n_classes"]) - n_classes) <= 2


def test_the_simplex_model_recovers_each_patients_mix_and_wins_on_its_own_data(cohort):
    rng = np.random.default_rng(0)
    mixes, factors = rng.dirichlet([0.5] * 3, 300), rng.beta(0.3, 0.3, (3, 80))
    mdata = cohort({"x": np.zeros(300)}, mutations=("binary", rng.random((300, 80)) < mixes @ factors))
    effort = {"n_chains": 2, "n_sweeps": 150}
    stx.tl.simplex_factor(mdata, n_factors=[2, 3, 5], **effort)
    assert mdata.uns["simplex_factor"]["params"]["n_factors"] == 3
    shares = mdata.obsm["simplex_factor_probabilities"]
    assert np.corrcoef(mixes.T, shares.T)[:3, 3:].max(axis=1).min() > 0.9
    models = {"models": ["product_multinomial", "simplex_factor"], "n_classes": 3, "n_factors": 3}
    table = stx.tl.compare_models(mdata, phenotypes=None, holdout=0.3, **models, **effort)
    assert list(table.index) == ["simplex_factor", "product_multinomial", "independence"]


def test_two_stages_recover_both_levels_and_leave_a_uniform_subgroup_whole(phenotypes, saved):
    mdata = mixed_recovery.nested_cohort(0)
    stx.tl.two_stage(mdata, phenotypes=phenotypes)
    labels = mdata.obs["two_stage"]
    assert list(labels.cat.categories) == ["1.1", "1.2", "1.3", "2.1", "2.2", "3"]
    assert ari(mdata.obs["broad"], mdata.obs["two_stage_broad"]) > 0.95
    assert ari(mdata.obs["fine"], labels) > 0.95
    assert list(mdata.uns["two_stage"]["stages"]["n_subtypes"]) == [3, 2, 1]
    assert list(labels.index[labels.isna()]) == ["p0"]
    assert mdata.obs["two_stage_broad"]["p0"] == "1"

    predicted = stx.tl.predict(saved(mdata), mdata)
    assert (predicted["subtype"].astype(object) == labels.astype(object)).mean() > 0.98
    np.testing.assert_allclose(predicted.filter(regex=r"^p_\d").sum(axis=1), 1, atol=1e-5)
    assert predicted["confidence"]["p0"] < 0.5
    with pytest.raises(stx.InputError, match="no likelihood"):
        stx.tl.log_predictive(mdata, mdata)


@pytest.mark.slow
def test_brca_beats_independence_and_ties_stage_to_tnm(test_data):
    """The benchmark's cohort at fixed sizes, which the benchmark itself searches."""
    mdata = brca.read_brca(test_data)
    settings = {**brca.VARIABLES, "n_subgroups": 24, "n_topics": 8, "n_chains": 4, "n_sweeps": 300}

    table = stx.tl.compare_models(mdata, models="mixed_factor", n_folds=5, **settings)["log_likelihood"]
    assert table["mixed_factor"] - table["independence"] >= 6

    stx.tl.mixed_factor(mdata, **settings)
    assert mdata.obs["mixed_factor"].count() == 1097
    assert len(mdata.uns["mixed_factor"]["variables"]) == 9 + 70 + 50
    partners = stx.tl.mutual_information(mdata)["mean"]["stage"].drop("stage").nlargest(3)
    assert set(partners.index) <= {"T", "N", "M", "nodes"}

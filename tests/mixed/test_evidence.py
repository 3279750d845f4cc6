"""The default number of subgroups, the evidence for them, and what is recorded of a fit."""

import json
import logging

import numpy as np
import pytest

import mixed_brca
import stratomics as stx
from mixed_recovery import cloud_cohort, nested_cohort
from stratomics._models.mixed.samplers import offsets_of
from stratomics._models.mixed.start import indicators, level_frequencies
from stratomics._models.mixed.twins import draw_twin, fit_copula
from stratomics._models.registry import fitted as fit_of
from stratomics.stats.agreement import adjusted_rand

QUICK = {"n_chains": 4, "n_sweeps": 40}


@pytest.fixture(scope="module")
def three(phenotypes):
    """A default fit to three subgroups and four identical outsiders, who have each feature's rarest call."""
    mdata = stx.datasets.simulate_mixed_factor(200, n_subgroups=3, n_features=30, rng=3)
    view = mdata["genomic"]
    view.X[:4] = view.layers["calls"][:4] = np.argmin([(call == view.X).sum(0) for call in (-1, 0, 1)], 0) - 1
    stx.tl.mixed_factor(mdata, phenotypes=phenotypes, **QUICK)
    return mdata


def test_a_twin_has_the_cohorts_frequencies_correlations_and_gaps():
    """Rare levels too, whose correlations are the easiest to lose, and levels in no meaningful order."""
    rng = np.random.default_rng(0)
    latent = 0.7 * rng.normal(size=(1500, 1)) + 0.7 * rng.normal(size=(1500, 40))
    codes = (latent > 1.7).astype(np.int8)
    codes[:, :5] = np.int8([2, 0, 3, 1])[np.digitize(latent[:, :5], [-0.7, 0, 0.7])]
    codes[:300, 20:] = -1
    offsets = offsets_of(np.repeat([4, 2], [5, 35]))
    copula = fit_copula(codes, offsets)
    twins = np.vstack([draw_twin(copula, codes, rng) for _ in range(20)])
    assert np.array_equal(twins[:1500] < 0, codes < 0)
    frequencies = level_frequencies(codes, offsets)
    np.testing.assert_allclose(level_frequencies(twins, offsets), frequencies, atol=0.01)
    own, twin = (np.corrcoef(indicators(each, offsets, frequencies).T) for each in (codes, twins))
    rare = np.ix_(range(21, 50, 2), range(51, 90, 2))
    assert twin[rare].mean() == pytest.approx(own[rare].mean(), rel=0.05)
    np.testing.assert_allclose(twin[:20, :20], own[:20, :20], atol=0.08)


@pytest.mark.parametrize(
    ("tool", "kind"),
    [("mixed_factor", "binary"), ("product_multinomial", "calls"), ("simplex_factor", "calls")],
)
def test_one_correlated_cloud_is_one_subgroup(phenotypes, tool, kind):
    mdata = cloud_cohort(0, 150, 20, 2, 1.0, kind)
    getattr(stx.tl, tool)(mdata, phenotypes=phenotypes, **QUICK)
    fit = fit_of(mdata, None)
    assert list(fit.sizes) == [150]
    assert fit.record["evidence"]["p_value"] > 0.05
    assert fit.model.headline(fit).startswith("No distinct subgroups")


def test_a_few_outsiders_do_not_make_a_cloud_significant(phenotypes):
    mdata = cloud_cohort(0, 150, 60, 2, 0.7, "calls")
    mdata["genomic"].X = np.where(np.arange(150)[:, None] < 3, np.float32(1), mdata["genomic"].X)
    stx.pp.discretize(mdata)
    stx.tl.product_multinomial(mdata, phenotypes=phenotypes, **QUICK)
    assert mdata.obs["product_multinomial"].nunique() == 1
    assert mdata.obs["product_multinomial_atypical"][:3].all()


@pytest.mark.parametrize(("size", "words"), [(3, "at the user's request"), ([3, 4], "sake of prediction")])
def test_a_cloud_that_is_divided_anyway_says_so(phenotypes, few_resamples, size, words):
    mdata = cloud_cohort(0, 150, 20, 2, 1.0, "calls")
    stx.tl.product_multinomial(mdata, phenotypes=phenotypes, n_classes=size, **QUICK)
    fit = fit_of(mdata, None)
    assert words in fit.model.headline(fit)
    assert fit.model.headline(fit).endswith("show no subgroups.")


def test_true_subgroups_are_found_replicate_and_have_gaps(three):
    evidence, obs = three.uns["mixed_factor"]["evidence"], three.obs[4:]
    assert (
        adjusted_rand(*(obs[name].cat.codes.to_numpy() for name in ("mixed_factor", "true_subgroup"))) > 0.9
    )
    assert evidence["p_value"] == 0.01
    assert evidence["numbers"].loc[3, "overlap"] > 0.8 > 0.5 > evidence["numbers"].loc[4, "overlap"]
    assert evidence["subtypes"]["replicability"].min() > 0.85
    assert evidence["gaps"]["gap"].any()
    second = np.argsort(-three.obsm["mixed_factor_probabilities"], axis=1)[:, 1]
    assert list(three.obs["mixed_factor_second"].cat.codes) == list(second)


def test_outsiders_are_atypical_and_not_confident(three):
    """Their phenotypes differ, and put the third on the border, where the seed decides."""
    atypical = three.obs["mixed_factor_atypical"]
    assert set(np.flatnonzero(atypical)) - {2} == {0, 1, 3}
    assert three.obs.loc[atypical, "mixed_factor_confidence"].max() <= 0.5


def test_the_evidence_is_saved_drawn_and_worded_under_new_names(three, saved):
    mdata = saved(three)
    mdata.obs["mixed_factor"] = mdata.obs["mixed_factor"].cat.rename_categories(["a", "b", "c"])
    fit = fit_of(mdata, None)
    assert set(mdata.obs["mixed_factor_second"]) <= {"a", "b", "c"}
    assert list(stx.pl.data(mdata, "subgroups")["group"].cat.categories) == ["a", "b", "c"]
    assert "3 is the largest number" in " ".join(fit.model.evidence(fit))
    assert "Gaussian copula" in fit.model.method(fit)
    pictures = [
        one for each in fit.model.exhibits(fit) if isinstance(each.content, list) for one in each.content
    ]
    assert [one.plot for one in pictures] == ["subgroups", "replicability", "consensus"]
    assert all(len(stx.pl.data(mdata, one.plot)) for one in pictures)


def test_mutual_information_is_not_limited_by_a_default_fit_of_one_subgroup(phenotypes, few_resamples):
    mdata = cloud_cohort(0, 150, 4, 1, 2.0, "calls")
    stx.tl.product_multinomial(mdata, phenotypes=phenotypes, **QUICK)
    assert mdata.obs["product_multinomial"].nunique() == 1
    assert stx.tl.mutual_information(mdata)["pairs"]["mean"].max() > 0.1


def test_every_argument_is_recorded(cohort, saved, few_resamples):
    mdata = cohort({"size/cm": np.arange(20) / 3, "x": [0, 1] * 10}, cn=("calls", [[0, 1], [1, 0]] * 10))
    given = {"phenotypes": ["size/cm", "x"], "max_features": 1, "topic_prior": 2.0, "rng": 5, **QUICK}
    stx.tl.mixed_factor(mdata, bands={"size/cm": [2, 4]}, n_subgroups=[1, 2], n_topics=1, **given)
    params = saved(mdata).uns["mixed_factor"]["params"]
    np.testing.assert_equal({name: params[name] for name in given}, given)
    assert json.loads(params["bands"]) == {"size/cm": [2, 4]}
    assert list(params["n_subgroups_offered"]) == [1, 2]
    assert params["size_rule"] == "held-out likelihood"


def test_a_comparison_keeps_off_the_users_entries_and_is_refused_once_stale(fitted, phenotypes, copied):
    mdata = copied(fitted)
    settings = {"phenotypes": phenotypes, "models": "mixed_factor", "n_subgroups": 2, "n_topics": 2, **QUICK}
    mdata.uns["notes"] = {"table": "mine", "patients": 3}
    for key in ("notes", "truth", "mixed_factor", "true_subgroup"):
        with pytest.raises(stx.InputError, match="choose another key_added"):
            stx.tl.compare_models(mdata, key_added=key, **settings)
    assert mdata.uns["notes"] == {"table": "mine", "patients": 3}
    for _ in range(2):
        table = stx.tl.compare_models(mdata, **settings)
    assert list(stx.pl.data(mdata, "model_comparison", key="compare_models")["model"]) == list(table.index)
    mdata.obs["phenotype_1"] = mdata.obs["phenotype_1"].to_numpy()[::-1]
    with pytest.raises(stx.InputError, match="run it again"):
        stx.pl.model_comparison(mdata, key="compare_models")


def test_two_stages_pass_on_the_warnings_of_the_second(phenotypes, few_resamples, caplog):
    stx.tl.two_stage(nested_cohort(0), phenotypes=phenotypes, n_subgroups=3, **QUICK)
    (warning,) = (record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING)
    assert warning.startswith("In subgroup 1: ")
    assert "'p0'" in warning


@pytest.mark.slow
def test_brca_has_a_few_sizeable_subgroups_on_which_the_chains_agree(test_data):
    mdata = mixed_brca.read_brca(test_data)
    stx.tl.mixed_factor(mdata, **mixed_brca.VARIABLES)
    labels, params = mdata.obs["mixed_factor"].cat.codes.to_numpy(), mdata.uns["mixed_factor"]["params"]
    assert 3 <= params["n_subgroups"] <= 10
    assert np.bincount(labels).min() >= 50
    assert mdata.uns["mixed_factor"]["diagnostics"]["chain_agreement"] >= 0.9

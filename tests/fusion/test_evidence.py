"""The evidence for subtypes, on points whose truth is known, and as a fit stores and words it."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx
from stratomics._models.evidence.cloud import one_cloud_p_value
from stratomics._models.evidence.gaps import gaps_between
from stratomics._models.evidence.replication import best_number, replicate
from stratomics._models.registry import fitted
from stratomics.chains import Runner
from stratomics.stats.agreement import adjusted_rand, matched_to
from stratomics.stats.similarity import point_estimate

QUICK = {"n_chains": 2, "n_sweeps": 4, "n_jobs": 1}


@pytest.fixture
def runner():
    with Runner("test", n_jobs=1) as running:
        yield running


def blobs(sizes, distance, seed=0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    points = np.random.default_rng(seed).standard_normal((len(labels), 8)) + distance * np.eye(8)[labels]
    return (points - points.mean(axis=0)).astype("f"), labels


def cohort(latent, n_features=60):
    """Two views that show the same few coordinates through noise."""
    rng, views = np.random.default_rng(1), {}
    for name in ("rna", "protein"):
        values = latent @ rng.standard_normal((latent.shape[1], n_features))
        values += rng.standard_normal(values.shape)
        views[name] = AnnData(pd.DataFrame(values).rename(index="P{:03}".format, columns=str).astype("f"))
    return stx.pp.discretize(stx.io.make_cohort(views), copy=True)


def headline(mdata):
    fit = fitted(mdata, None)
    return fit.model.headline(fit)


def test_the_test_holds_its_level_and_has_power(runner):
    rng = np.random.default_rng(0)
    clouds = rng.standard_normal((40, 40, 8), dtype="f") * np.geomspace(4, 1, 8, dtype="f")
    p_values = np.array([one_cloud_p_value(cloud, runner) for cloud in clouds])
    assert (p_values <= 0.05).sum() <= 5
    assert 0.35 < p_values.mean() < 0.65
    assert one_cloud_p_value(blobs([30, 30], 4)[0], runner) == 0.01


def test_squashing_a_cloud_does_not_divide_it(runner):
    cloud = np.random.default_rng(0).standard_normal((200, 3), dtype="f")
    assert one_cloud_p_value(np.tanh(3 * cloud), runner) == 0.01
    assert one_cloud_p_value(np.tanh(3 * cloud), runner, cloud) > 0.05


def test_the_planted_number_replicates_best(runner):
    replication = replicate(blobs([30] * 4, 6)[0], runner)
    assert best_number(replication) == 4
    assert replication.table.loc[4, "replicability"] > 0.95 > 0.6 > replication.table.loc[4, "chance"]


def test_slices_of_a_line_have_no_gap_and_separate_groups_do():
    points = blobs([600], 0)[0]
    points[:, 0] = np.linspace(-10, 10, 600)
    slices = gaps_between(points, np.arange(600) // 200)
    assert slices[["first", "second", "gap"]].to_numpy().tolist() == [[1, 2, False], [2, 3, False]]
    assert gaps_between(*blobs([40, 40, 8], 8))["gap"].tolist() == [True, True]


def test_groups_are_matched_one_to_one():
    reference, finer = np.array([0, 0, 0, 1, 1]), np.array([[2, 2, 0, 1, 1]])
    assert matched_to(reference, finer, 3).tolist() == [[-1, 1, 0]]


def test_the_point_estimate_mends_draws_that_each_split_a_cluster():
    rng, truth = np.random.default_rng(0), np.arange(60) % 3
    draws = [np.where((truth == draw % 3) & (rng.random(60) < 0.4), 3, truth) for draw in range(30)]
    assert adjusted_rand(point_estimate(np.array(draws)), truth) == 1


def test_one_cloud_stays_whole_unless_the_user_divides_it():
    mdata = cohort(blobs([120], 0)[0][:, :3])
    stx.tl.psdf(mdata, **QUICK)
    assert not mdata.uns["psdf"]["evidence"]["structure"]
    assert headline(mdata).startswith("No distinct subtypes")
    level = mdata.obsm["psdf_levels"][:, mdata.uns["psdf"]["levels"].index.get_loc(3)]
    stx.tl.psdf(mdata, n_subtypes=3, **QUICK)
    np.testing.assert_array_equal(mdata.obs["psdf"].astype(int), level)
    assert "at the user's request; the data themselves show no subtypes" in headline(mdata)


@pytest.mark.parametrize(("n_outsiders", "n_subtypes"), [(1, 1), (3, 1), (8, 2)])
def test_a_few_outsiders_do_not_divide_a_cloud(n_outsiders, n_subtypes):
    mdata = stx.datasets.simulate_fusion("concordant", n_patients=350, n_features=200)
    cluster = mdata.obs["true_cn"]
    kept = mdata.obs_names[(cluster == "1") | ((cluster == "2") & ((cluster == "2").cumsum() <= n_outsiders))]
    mdata = stx.io.make_cohort({name: view[kept].copy() for name, view in mdata.mod.items()})
    stx.pp.discretize(mdata)
    stx.tl.psdf(mdata, **QUICK)
    assert mdata.obs["psdf"].nunique() == n_subtypes


@pytest.mark.parametrize(("difference", "n_subtypes"), [(0, 1), (0.6, 2)])
def test_mutations_make_subtypes_only_if_they_go_together(difference, n_subtypes):
    rng, noise = np.random.default_rng(0), cohort(np.zeros((100, 1)))["rna"]
    chances = np.linspace(0.01, 0.15, 60) + difference * (np.arange(100)[:, None] % 2 == np.arange(60) % 2)
    mutations = AnnData((rng.random((100, 60)) < chances).astype("f"), obs=noise.obs[[]])
    mdata = stx.pp.discretize(stx.io.make_cohort({"rna": noise.copy(), "mutations": mutations}), copy=True)
    stx.tl.psdf(mdata, **QUICK)
    assert mdata.obs["psdf"].nunique() == n_subtypes


def test_a_gradient_is_called_a_continuum():
    mdata = cohort(np.random.default_rng(0).uniform(-1, 1, (300, 1)))
    stx.tl.psdf(mdata, **QUICK)
    assert "strata of a continuum" in headline(mdata)


@pytest.mark.parametrize("n_outsiders", [1, 3, 8])
def test_outsiders_are_atypical_or_with_five_a_subtype(n_outsiders):
    points, truth = blobs([60, 60, n_outsiders], 12)
    mdata = cohort(points / 4)
    stx.tl.psdf(mdata, **QUICK)
    outsiders, others = mdata.obs[truth == 2], mdata.obs[truth < 2]
    assert adjusted_rand(truth[truth < 2], others["psdf"].cat.codes.to_numpy()) == 1
    assert others["psdf_atypical"].sum() <= 1
    if n_outsiders < 5:
        assert mdata.obs["psdf"].nunique() == 2
        assert outsiders["psdf_atypical"].all()
        assert (outsiders["psdf_confidence"] <= 0.5).all()
    else:
        assert set(outsiders["psdf"]) == {"3"}


def test_a_patient_midway_is_unsure_and_each_view_has_its_part():
    points = blobs([50, 50], 8)[0]
    points[0] = 0
    mdata = cohort(points / 4)
    stx.tl.psdf(mdata, **QUICK)
    obs, views = mdata.obs, mdata.uns["psdf"]["evidence"]["views"]
    assert obs["psdf_confidence"].idxmin() == "P000"
    assert obs["psdf_confidence"].median() > 0.95
    assert (obs["psdf_second"] != obs["psdf"]).all()
    assert views["contribution"].tolist() == pytest.approx([0.5, 0.5], abs=0.1)

    obs["psdf"] = obs["psdf"].cat.rename_categories(["cold", "hot"])
    fit = fitted(mdata, None)
    assert set(obs["psdf_second"]) == set(obs["psdf_by_rna"]) == {"cold", "hot"}
    assert fit.model.exhibits(fit)[2].content.iloc[0, :2].tolist() == ["cold and hot", "a gap"]


def test_the_plots_numbers_are_the_stored_ones(acc_fit):
    found = acc_fit.uns["psdf"]["evidence"]
    numbers = stx.pl.data(acc_fit, "replicability").set_index("n_subtypes")
    pd.testing.assert_frame_equal(numbers.drop(columns="chosen"), found["numbers"])
    one, two = found["resampled_patients"][[0, 5]]
    consensus = stx.pl.data(acc_fit, "consensus").set_index(["patient", "other"])["consensus"]
    assert consensus[one, two] == pytest.approx(np.equal(*found["resampled_labels"].T[[0, 5]]).mean())
    assert (stx.pl.data(acc_fit, "levels").groupby("n_subtypes")["n_patients"].sum() == acc_fit.n_obs).all()


def test_new_patients_are_fused_if_their_views_agree():
    mdata = stx.datasets.simulate_fusion("paper", n_patients=200, n_features=200, n_views=3)
    old, new = (
        stx.io.make_cohort({name: view[start::2].copy() for name, view in mdata.mod.items()})
        for start in (0, 1)
    )
    stx.pp.discretize(old)
    stx.tl.psdf(old, n_chains=4)
    p_fused, truth = stx.tl.predict(old, new)["p_fused"], mdata.obs.loc[new.obs_names]
    assert p_fused[truth["true_shared"]].mean() > 0.9
    assert p_fused[truth["true_cn"] != truth["true_expression"]].mean() < 0.05

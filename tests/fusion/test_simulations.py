"""Default fits recover what was simulated, and find nothing where there is nothing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import stratomics as stx
from stratomics._models.psdf import space

pytestmark = pytest.mark.slow


def recovery(mdata, column="psdf"):
    shared = mdata.obs[mdata.obs["true_shared"]]
    return adjusted_rand_score(shared["true_cn"], shared[column].cat.codes)


def test_the_papers_simulation(fitted):
    counts = []
    for seed in range(5):
        mdata = fitted("paper", rng=seed)
        obs, var = mdata.obs, pd.concat([view.var for view in mdata.mod.values()])
        fused, selected = obs["psdf_p_fused"] > 0.5, var["psdf_p_selected"] > 0.5
        disagree = obs["true_cn"] != obs["true_expression"]
        groups = (obs["true_shared"], disagree, var["true_signal"], ~var["true_signal"])
        counts.append(
            [(x & group).sum() for x, group in zip([fused] * 2 + [selected] * 2, groups, strict=True)]
        )
        assert obs["psdf"].nunique() == obs["psdf_fused"].nunique() == 5
        assert recovery(mdata) == 1
    signal_fused, wrongly_fused, signal_selected, noise_selected = np.mean(counts, axis=0)
    assert signal_fused >= 105
    assert wrongly_fused <= 2
    assert signal_selected >= 392
    assert noise_selected <= 1


def test_a_weak_signal(fitted):
    assert np.mean([recovery(fitted("weak", rng=seed, n_chains=1)) for seed in range(4)]) >= 0.95


@pytest.mark.parametrize("seed", range(2))
def test_a_discordant_group_is_its_own_unfused_subtype(fitted, seed):
    obs = fitted("hidden", rng=seed).obs
    truth = obs["true_cn"].astype(str) + obs["true_expression"].astype(str)
    assert adjusted_rand_score(truth, obs["psdf"]) == 1
    assert (obs.loc[~obs["true_shared"], "psdf_p_fused"] < 0.5).all()


def test_subtypes_that_only_one_view_shows(fitted):
    obs = fitted("blatant").obs
    assert adjusted_rand_score(obs["true_cn"], obs["psdf"]) == 1


@pytest.mark.parametrize("scenario", ["null", "null_correlated"])
def test_noise_has_one_subtype(fitted, scenario):
    assert fitted(scenario).obs["psdf"].nunique() == 1


@pytest.mark.parametrize("n_views", [2, 4])
def test_concordant_patients_are_fused(fitted, n_views):
    mdata = fitted("concordant", sizes={"n_views": n_views})
    assert mdata.obsm["psdf_p_fused"].shape[1] == n_views * (n_views - 1) // 2
    assert (mdata.obsm["psdf_p_fused"] > 0.5).mean(axis=0).min() >= 0.98
    assert recovery(mdata) == 1


def test_views_that_disagree_by_chance_make_no_subtypes_however_many_patients_they_have(fitted):
    mdata = fitted("paper", sizes={"n_patients": 1500, "n_views": 3}, n_chains=2)
    assert mdata.obs["psdf"].nunique() == 5
    assert recovery(mdata) == 1
    for view in mdata.mod:
        assert adjusted_rand_score(mdata.obs[f"true_{view}"], mdata.obs[f"psdf_by_{view}"]) > 0.99


def test_a_rare_subtype_survives():
    mdata = stx.datasets.simulate_fusion("concordant", n_patients=500)
    rare = mdata.obs["true_cn"] == "5"
    kept = mdata.obs_names[~rare | (rare.cumsum() <= 7)]
    mdata = stx.io.make_cohort({name: view[kept].copy() for name, view in mdata.mod.items()}, mdata.obs)
    stx.pp.discretize(mdata)
    stx.tl.psdf(mdata)
    assert recovery(mdata) == 1


def test_a_large_cohort_whose_clusters_repeat_along_its_ids(fitted, monkeypatch):
    """Samples of patients must not fall in step with the order of the ids, and the rest are assigned."""
    monkeypatch.setattr(space, "_MAX_DEFINING", 1000)
    mdata = fitted("paper", sizes={"n_patients": 5000, "n_features": 150}, n_chains=4)
    assert mdata.obs["psdf"].nunique() == 5
    assert recovery(mdata) > 0.99

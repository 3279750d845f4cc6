import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import stratomics as stx
from stratomics import InputError
from stratomics.pp.relearn import relearn


def selected(view):
    return list(np.flatnonzero(view.var["selected"]))


def test_ranking_follows_neither_outliers_nor_unlogged_means(cohort, rng):
    logged = rng.normal(0, 0.3, (80, 40))
    logged[:40, :5] += 2
    spiked = logged.copy()
    spiked[:3, 10:20] = 30_000
    for values in (spiked, 2 ** (logged + np.linspace(4, 14, 40))):
        mdata = cohort(expression=values)
        stx.pp.select_variable(mdata, n_top=5)
        assert selected(mdata["expression"]) == [0, 1, 2, 3, 4]
        assert mdata["expression"].n_vars == 40


def test_ranking_of_counts_does_not_follow_depth(cohort, rng):
    depth = np.geomspace(1, 30, 60)[:, None]
    means = np.full((60, 50), 200.0)
    means[:, :3] *= 5 / depth  # Constant in raw counts, and so the only genes that vary.
    mdata = cohort(expression=rng.poisson(depth * means))
    stx.pp.select_variable(mdata, n_top=3)
    assert selected(mdata["expression"]) == [0, 1, 2]


def test_rare_mutations_rank_by_frequency_and_a_selection_is_replaced(cohort):
    mdata = cohort(mutations=np.arange(100)[:, None] < [1, 4, 0, 2])
    stx.pp.select_variable(mdata, n_top=2)
    assert selected(mdata["mutations"]) == [1, 3]
    stx.pp.select_variable(mdata, n_top=10)
    assert selected(mdata["mutations"]) == [0, 1, 3]


def test_whole_genome_copy_number_is_thinned_along_every_chromosome(cohort, rng):
    chromosomes = rng.permutation(np.repeat(["1", "2", "3", "4", "X"], 20))
    values = rng.normal(size=(40, 100)) * np.where(np.isin(chromosomes, ["1", "X"]), 1, 0.3)
    mdata = cohort(cn=values, expression=values, few=values[:, :8])
    mdata["cn"].var["chromosome"], mdata["cn"].var["start"] = chromosomes, np.arange(100)
    stx.pp.prepare(mdata, max_features=8)
    assert sorted(chromosomes[selected(mdata["cn"])]) == ["1", "1", "2", "2", "3", "3", "4", "4"]
    assert set(chromosomes[selected(mdata["expression"])]) == {"1"}
    assert "selected" not in mdata["few"].var


def test_prepare_keeps_the_users_own_calls_and_selection(cohort, rng):
    mdata = cohort(expression=rng.normal(size=(40, 30)))
    stx.pp.discretize(mdata, quantiles=0.5)
    mdata["expression"].var["selected"] = np.arange(30) < 20
    stx.pp.prepare(mdata, max_features=5)
    assert len(mdata["expression"].uns["levels"]) == 2
    assert selected(mdata["expression"]) == list(range(20))


@pytest.fixture
def dosage(cohort, rng):
    """Genes 0-9 follow their copy number and 10-14 oppose it; the views differ in order and patients."""
    genes, patients = [f"g{j}" for j in range(40)], [f"p{i}" for i in range(70)]
    cn = pd.DataFrame(rng.normal(size=(70, 40)).round(1), patients, genes)
    expression = np.exp(cn * np.repeat([1, -1, 0], [10, 5, 25]) + rng.normal(0, 0.7, cn.shape))
    expression = expression.mask(rng.random(cn.shape) < 0.05)
    return cohort(cn=cn.iloc[5:, ::-1], expression=expression.iloc[-3::-1].copy())


def test_cis_statistics_equal_scipys(dosage):
    stx.pp.select_cis(dosage, fdr=0.001)
    cn, expression = dosage["cn"].to_df().align(dosage["expression"].to_df(), join="inner")
    var = dosage["expression"].var
    tests = [
        stats.spearmanr(cn[g], expression[g], nan_policy="omit", alternative="greater") for g in var.index
    ]
    p_values = [test.pvalue for test in tests]
    assert_allclose(var["cis_correlation"], [test.statistic for test in tests], atol=1e-9)
    assert_allclose(var["cis_p_value"], p_values, rtol=1e-6)
    assert_allclose(var["cis_p_adjusted"], stats.false_discovery_control(p_values), rtol=1e-6)
    for view in dosage.mod.values():
        assert set(view.var_names[view.var["selected"]]) == {f"g{j}" for j in range(10)}


def test_cis_top_n_takes_the_smallest_p_values(dosage):
    stx.pp.select_cis(dosage, n_top=3)
    var = dosage["expression"].var
    assert set(var.index[var["selected"]]) == set(var["cis_p_value"].nsmallest(3).index)


def test_cis_says_why_it_cannot_select(dosage):
    with pytest.raises(InputError, match="none of 40 tested genes"):
        stx.pp.select_cis(dosage, fdr=0)
    with pytest.raises(InputError, match="expression must be one of"):
        stx.pp.select_cis(dosage, expression="rna")
    dosage["cn"].var_names = "probe_" + dosage["cn"].var_names
    with pytest.raises(InputError, match=r"share no gene.*match_probes"):
        stx.pp.select_cis(dosage)
    assert "selected" not in dosage["cn"].var


def place(view, *rows):
    view.var[["chromosome", "start", "end"]] = pd.DataFrame(rows, index=view.var_names)


def test_probes_pair_with_the_nearest_on_their_own_chromosome(cohort, rng):
    cn = rng.normal(size=(30, 4))
    mdata = cohort(cn=cn, expression=np.c_[cn[:, [1, 0, 2]], rng.normal(size=(30, 2))])
    place(mdata["cn"], ("1", 1001, 1010), ("1", 1, 1000), ("2", 500, 500), ("3", 2000, 2000))
    place(
        mdata["expression"],
        ("1", 999, 1001),
        ("chr1", 1990, 2010),
        ("2", 2000, 2000),
        ("4", 1, 2),
        ("", None, None),
    )
    stx.pp.match_probes(mdata)
    var = mdata["expression"].var
    assert list(var["cn_probe"]) == ["g1", "g0", "g2", "", ""]
    assert_array_equal(var["cn_distance"], [0, 980, 1500, np.nan, np.nan])
    stx.pp.match_probes(mdata, max_distance=1000)
    stx.pp.select_cis(mdata)
    assert selected(mdata["expression"]) == selected(mdata["cn"]) == [0, 1]


def test_probes_need_positions_on_one_build(cohort, rng):
    mdata = cohort(cn=rng.normal(size=(9, 1)), expression=rng.normal(size=(9, 1)))
    with pytest.raises(InputError, match="'cn' has no positions"):
        stx.pp.match_probes(mdata)
    mdata["cn"].uns["build"], mdata["expression"].uns["build"] = "hg18", "hg19"
    with pytest.raises(InputError, match=r"hg18 and .* hg19"):
        stx.pp.match_probes(mdata)


def test_genes_take_the_median_copy_number_and_the_best_correlated_probe(cohort, rng):
    cn, expression = rng.normal(size=(40, 6)), rng.normal(size=(40, 6)) * [9, 1, 1, 1, 3, 1]
    cn[0, 0] = np.nan
    medians = np.c_[np.nanmedian(cn[:, [0, 2, 5]], axis=1), np.median(cn[:, [1, 3]], axis=1)]
    expression[:, 2] += 3 * medians[:, 0]
    mdata = cohort(cn=cn, expression=expression, mutations=np.eye(40, 2))
    mdata.obs["age"] = np.arange(40.0)
    mdata["cn"].var["gene"] = ["A", "B", "A", "B", None, "A"]
    place(mdata["cn"], *[("1", 10 * j, 10 * j + 5) for j in range(6)])
    mdata["expression"].var["gene"] = ["A", "---", "A", "C", "C", "B"]
    genes = stx.pp.aggregate_genes(mdata)
    assert_allclose(genes["cn"].to_df()[["A", "B"]], medians, atol=1e-6)
    assert genes["cn"].var.loc["A"].to_dict() == {"n_probes": 3, "chromosome": "1", "start": 0, "end": 55}
    assert genes["expression"].var["probe"].to_dict() == {"A": "g2", "C": "g4", "B": "g5"}
    assert_allclose(genes["expression"].X, expression[:, [2, 4, 5]], rtol=1e-6)
    assert list(genes.mod) == list(mdata.mod)
    assert list(genes.obs["age"]) == list(range(40))


def test_a_median_between_two_calls_is_the_one_nearer_to_neutral(cohort, rng):
    mdata = cohort(cn=[[0, 1], [-1, 0], [1, 2], [-1, -1]], expression=rng.normal(size=(4, 1)))
    mdata["cn"].var["gene"] = "g0"
    assert_array_equal(stx.pp.aggregate_genes(mdata)["cn"].X[:, 0], [0, 0, 1, -1])


@pytest.mark.parametrize("select", [stx.pp.select_cis, stx.pp.select_variable])
def test_relearning_equals_preparing_the_training_patients_alone(cohort, dosage, select):
    training = dosage.obs_names[:40]
    alone = cohort(**{name: view[view.obs_names.isin(training)].copy() for name, view in dosage.mod.items()})
    for mdata in (dosage, alone):
        stx.pp.discretize(mdata, quantiles=(0.3, 0.6))
        select(mdata, n_top=6)
    result = relearn(dosage, ["cn", "expression"], training)
    assert list(result.obs_names) == list(dosage.obs_names)
    for name, view in alone.mod.items():
        assert selected(result[name]) == selected(view)
        assert_array_equal(result[name][view.obs_names].layers["calls"], view.layers["calls"])


def test_relearning_keeps_a_selection_that_the_user_wrote(dosage):
    stx.pp.prepare(dosage, max_features=5)
    dosage["expression"].var["selected"] = np.arange(40) >= 38
    assert selected(relearn(dosage, ["expression"], dosage.obs_names[:40])["expression"]) == [38, 39]

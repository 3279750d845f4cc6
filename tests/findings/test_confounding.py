import re

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats

import stratomics as stx
from stratomics._models.factors import learn_projections, project
from stratomics.stats.contingency import random_tables
from stratomics.stats.dependence import rv_test
from stratomics.stats.kmeans import kmeans
from stratomics.stats.separation import separation

GROUP = np.repeat(["A", "B", "C"], [90, 70, 20])
N = len(GROUP)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check(cohort_of, clinical=None, *, options=None, **views):
    views = views or {"expression": np.random.default_rng(1).normal(size=(N, 5))}
    mdata = cohort_of({"group": GROUP, **(clinical or {})}, **views)
    return stx.tl.confounding(mdata, "group", **(options or {}))


def test_numeric_batch_ids_are_levels_and_the_simplest_culprit_is_named(cohort_of, rng):
    # As a quantity, these ids say nothing: B has the lowest and the highest.
    batch = np.where(GROUP == "B", rng.choice([1, 99], N), rng.integers(40, 50, N))
    clinical = {
        "batch": batch,
        "seq platform": np.where(GROUP == "B", "old", "new"),
        "site": rng.integers(40, size=N),
    }
    answer = check(cohort_of, clinical)

    assert answer["links"]["strong"].to_dict() == {"batch": True, "seq platform": True, "site": False}
    (warning,) = answer["warnings"]
    assert "100% of subtype B are “old”, against 0% of the others" in warning
    assert "pp.adjust(mdata, 'seq platform')" in warning
    assert "--adjust 'seq platform'" in warning


def test_biology_is_a_remark_and_no_warning(cohort_of, rng):
    cn = rng.normal(0, np.where(GROUP == "A", 0.4, 0.1)[:, None], (N, 50))
    mutations = (rng.random((N, 50)) < np.where(GROUP == "C", 0.5, 0.05)[:, None]).astype(float)
    answer = check(cohort_of, {"purity": rng.random(N) / 2 + (GROUP == "B") / 2}, cn=cn, mutations=mutations)

    assert answer["warnings"] == []
    assert answer["links"]["subtype"].to_dict() == {"cn_altered": "A", "purity": "B", "mutations_burden": "C"}
    assert "the share of the genome altered in cn" in answer["remarks"][0]


def test_a_clinical_column_that_explains_as_much_is_named(cohort_of):
    tissue = np.where(GROUP == "A", "eye", "lung")
    (warning,) = check(cohort_of, {"plate": GROUP == "A", "tissue": tissue})["warnings"]
    assert "But “tissue” sets the same patients apart" in warning


@pytest.mark.parametrize(("depth", "is_strong"), [(0.1, True), (0.8, False)])
def test_library_size_matters_only_if_it_differs_much(cohort_of, rng, depth, is_strong):
    counts = rng.poisson(np.where(GROUP == "C", depth, 1)[:, None] * rng.uniform(50, 500, 40)).astype(float)
    row = check(cohort_of, rna=counts)["links"].loc["rna_library_size"]
    assert (row["subtype"], row["strong"]) == ("C", is_strong)
    assert row["strength"] > 0.9


def test_missing_cells_and_views_are_found(cohort_of, rng):
    protein, mirna = rng.normal(size=(2, N, 40))
    protein[(GROUP == "C")[:, None] & (rng.random((N, 40)) < 0.4)] = np.nan
    mirna[GROUP == "B"] = np.nan
    warnings = " ".join(check(cohort_of, protein=protein, mirna=mirna)["warnings"])
    assert "--adjust protein_missing" in warnings
    assert "views=['protein']" in warnings


@pytest.mark.parametrize("share_male", [0.5, 0])
def test_sex_is_read_from_expression_only_if_both_are_there(cohort_of, rng, share_male):
    is_male = (GROUP == "A") & (share_male > 0)
    values = rng.normal(size=(N, 3)) + 6 * is_male[:, None] * np.array([-1, 1, 1])
    view = AnnData(
        values, pd.DataFrame(index=[f"P{i}" for i in range(N)]), pd.DataFrame(index=["XIST", "UTY", "DDX3Y"])
    )
    links = check(cohort_of, expression=view)["links"]
    assert list(links["pattern"]) == ["100% of subtype A are “male”, against 0% of the others"] * (
        share_male > 0
    )


@pytest.mark.parametrize(("is_binary", "remedy"), [(False, "--adjust lane"), (True, "views=['other']")])
def test_a_batch_in_a_view_is_named_although_no_subtype_follows_it(cohort_of, rng, is_binary, remedy):
    lane, (marked, other) = rng.integers(2, size=N), rng.normal(size=(2, N, 60))
    marked += lane[:, None] * rng.normal(size=60)
    answer = check(
        cohort_of,
        {"lane": lane, "plate": rng.integers(9, size=N)},
        other=other,
        marked=1.0 * (marked > 0) if is_binary else marked,
    )
    (warning,) = answer["warnings"]
    assert warning.startswith("The view marked carries a technical effect")
    assert remedy in warning
    assert answer["links"].at["plate", "imprint"] < 0.05


def test_any_column_can_be_named(cohort_of):
    clinical = {"wave": np.where(GROUP == "A", "first", "second")}
    assert check(cohort_of, clinical)["warnings"] == []
    assert "--adjust wave" in check(cohort_of, clinical, options={"columns": "wave"})["warnings"][0]
    with pytest.raises(stx.InputError, match="columns must be one of"):
        check(cohort_of, clinical, options={"columns": "wafe"})


def test_the_fused_share_is_given_by_quartile_and_a_batch_in_it_is_a_warning(cohort_of, rng):
    purity, batch = rng.random(N), rng.choice(["x", "y"], N)
    clinical = {"purity": purity, "batch": batch, "group_p_fused": np.where(batch == "x", purity, 0)}
    answer = check(cohort_of, clinical)

    expected = pd.Series(clinical["group_p_fused"] > 0.5).groupby(pd.qcut(purity, 4, labels=False)).mean()
    np.testing.assert_allclose(answer["fusion"].query("variable == 'purity'")["fused_share"], expected)
    kruskal = stats.kruskal(*(clinical["group_p_fused"][batch == level] for level in "xy"))
    assert answer["links"].at["batch", "fusion_p_value"] == pytest.approx(kruskal.pvalue, rel=1e-8, abs=0)
    assert "views agree may be technical" in answer["warnings"][0]


def test_views_of_mismatched_patients_are_called_independent(cohort_of, rng):
    shared = rng.normal(size=(N, 2))
    one, two = (shared @ rng.normal(size=(2, 30)) + 2 * rng.normal(size=(N, 30)) for _ in range(2))
    assert "depend on each other" in check(cohort_of, one=one, two=two)["remarks"][-1]
    assert "show no dependence" in check(cohort_of, one=one, two=rng.permutation(two))["remarks"][-1]


def test_rv_of_single_columns_is_the_squared_correlation(rng):
    first, second = rng.normal(size=(2, 40, 1))
    rv, by_chance, p_value = rv_test(first, second, 4000, 0)
    pearson = stats.pearsonr(first.ravel(), second.ravel())
    assert (rv, by_chance, p_value) == pytest.approx((pearson[0] ** 2, 1 / 39, pearson[1]), rel=0.1)


def test_random_tables_follow_the_hypergeometric_law(rng):
    table = np.array([[5, 0, 2], [1, 3, 1], [0, 4, 9]])
    drawn = random_tables(table, 20_000, rng)
    assert (drawn.sum(axis=1) == table.sum(axis=0)).all()
    assert (drawn.sum(axis=2) == table.sum(axis=1)).all()
    law = stats.hypergeom(25, 7, 5).pmf(range(6))
    np.testing.assert_allclose(np.bincount(drawn[:, 1, 1], minlength=6) / 20_000, law, atol=0.01)


def test_many_small_batches_are_no_link(rng):
    tables = random_tables(rng.poisson(0.5, (4, 30)) + np.eye(4, dtype=int)[:, np.arange(30) % 4], 100, rng)
    found = [separation(table, 199, seed, ordered=False) for seed, table in enumerate(tables)]
    assert np.mean([one.p_value.min() <= 0.05 for one in found]) <= 0.1
    assert np.mean([one.strength for one in found]) < 0.15


def test_a_fit_is_checked_saved_and_drawn(acc_fit, tmp_path):
    mdata = acc_fit.copy()
    answer = stx.tl.confounding(mdata)
    stx.io.write(mdata, tmp_path / "fit.h5mu")
    saved = stx.io.read_cohort(tmp_path / "fit.h5mu")

    assert list(saved.uns["psdf"]["confounding"]["remarks"]) == answer["remarks"]
    bars, shares = stx.pl.confounding(saved).child_axes
    np.testing.assert_allclose([bar.get_width() for bar in bars.patches], answer["links"]["strength"])
    assert shares.collections
    saved.obs["sex"] = saved.obs["sex"].to_numpy()[::-1]
    with pytest.raises(stx.InputError, match="run it again"):
        stx.pl.confounding(saved)


@pytest.mark.parametrize("culprit", ["rna_plate", "tcga_site"])
def test_the_printed_command_removes_a_batch_that_only_the_barcodes_show(rng, culprit):
    biology, batch = np.arange(N) % 2, np.arange(N) % 3 == 0
    sites, plates = (np.where(batch & (culprit == name), "B2", "A1") for name in ("tcga_site", "rna_plate"))
    barcodes = [f"TCGA-{site}-{i:04}-01A-11R-00{plates[i]}-07" for i, site in enumerate(sites)]
    barcodes[-1] = "TCGA-ZZ-9999-01A-11R-ZZZZ-07"
    values = rng.normal(size=(60, N)) + rng.normal(size=(60, 2)) @ [biology, 3 * batch]
    mdata = stx.io.read_cohort({"rna": pd.DataFrame(values, [f"G{i}" for i in range(60)], barcodes)})

    def warnings():
        stx.pp.prepare(mdata)
        scores = project(mdata, learn_projections(mdata, ["rna"])).scores
        mdata.obs["group"] = kmeans(scores, 2)
        return stx.tl.confounding(mdata, "group")["warnings"]

    (warning,) = warnings()
    named = re.search(r"pp\.adjust\(mdata, '(\w+)'\)", warning)[1]
    assert named == culprit
    stx.pp.adjust(mdata, named)
    assert warnings() == []
    assert abs(np.corrcoef(mdata.obs["group"], mdata.obs_names.str[-4:].astype(int) % 2)[0, 1]) > 0.9

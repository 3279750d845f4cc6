import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import stratomics as stx
from real_r import run_r
from stratomics._base.errors import InputError
from stratomics.stats.moderated import two_sided_log_p

R_LIMMA = """
moderate <- function(fit) {
  if ("legacy" %in% names(formals(eBayes))) eBayes(fit, legacy = TRUE) else eBayes(fit)
}
covariates <- read.csv("groups.csv", na.strings = "")
covariates <- covariates[!is.na(covariates$group), ]
group <- read.csv("groups.csv", na.strings = "")$group
for (file in Sys.glob("*.in")) {
  x <- t(as.matrix(read.csv(file)))[, !is.na(group), drop = FALSE]
  if (file == "ranks.in") {
    x <- t(apply(x, 1, function(v) qnorm((rank(v, na.last = "keep") - 0.5) / sum(!is.na(v)))))
  }
  tables <- lapply(c("a", "b", "z"), function(g) {
    design <- cbind(1, na.omit(group) == g)
    if (file == "covariates.in") design <- cbind(design, model.matrix(~ batch + age, covariates)[, -1])
    fit <- suppressWarnings(moderate(lmFit(x, design)))
    top <- topTable(fit, 2, number = Inf, sort.by = "none")
    data.frame(effect = top$logFC, t = top$t, p_value = top$P.Value, p_adjusted = top$adj.P.Val)
  })
  write.csv(do.call(rbind, tables), paste0(file, ".out"), row.names = FALSE)
}
"""
GROUPS = np.array(["a"] * 14 + ["b"] * 9 + ["z", None, None], dtype=object)
CLINICAL = {"group": GROUPS, "batch": np.resize(["x", "y", "w"], 26), "age": 40 + np.arange(26.0) ** 2 % 31}


def matrices():
    rng = np.random.default_rng(0)
    plain = rng.normal(8, np.sqrt(4 / rng.chisquare(4, 200)), (len(GROUPS), 200))
    plain[GROUPS == "a", :20] += 3
    gappy = np.where(rng.random(plain.shape) < 0.15, np.nan, plain.round(1))
    gappy[:, 50] = gappy[GROUPS == "a", 51] = gappy[GROUPS != "a", 52] = gappy[1:14, 53] = np.nan
    gappy[15:, 53] = np.nan
    constant = plain.copy()
    constant[:, :5] = 3
    return {
        "plain": plain,
        "gappy": gappy,
        "ranks": np.exp(np.delete(gappy, [50, 51, 52, 53], axis=1) / 2),
        "constant": constant,
        "covariates": np.delete(gappy, [50, 51, 52, 53], axis=1)[:, :120],
        "equal_variances": (plain[:, 20:] - 8) / plain[:, 20:].std(axis=0),
        "one_feature": plain[:, :1],
    }


@pytest.fixture(scope="module")
def limma_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limma")
    pd.DataFrame(CLINICAL).to_csv(folder / "groups.csv")
    for name, values in matrices().items():
        pd.DataFrame(values).to_csv(folder / f"{name}.in", index=False)
    run_r(R_LIMMA, cwd=folder, packages=["limma"])
    return folder


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", matrices())
def test_statistics_equal_limmas(case, limma_folder, cohort_of):
    mdata = cohort_of(CLINICAL, expression=matrices()[case])
    covariates = ["batch", "age"] * (case == "covariates")
    ours = stx.tl.markers(
        mdata, "group", transform="ranks" if case == "ranks" else "none", covariates=covariates
    )
    ours = ours.assign(column=ours["feature"].str[1:].astype(int)).sort_values(["group", "column"])
    theirs = pd.read_csv(limma_folder / f"{case}.in.out")
    np.testing.assert_allclose(ours[["effect", "t"]], theirs[["effect", "t"]], rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(ours[["p_value", "p_adjusted"]], theirs[["p_value", "p_adjusted"]], rtol=1e-6)


def test_p_values_beyond_a_float_follow_r(tmp_path):
    code = "cat(format(log(2) + pt(-c(3, 45, 300, 1e4), c(10, 1e5, 1e3, 200), log.p = TRUE), digits = 15))"
    theirs = np.array(run_r(code, cwd=tmp_path).split(), dtype=float)
    ours = two_sided_log_p(np.array([3, 45, -300, 1e4]), np.array([10, 1e5, 1e3, 200]))
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


def test_planted_markers_lead_in_each_view(planted):
    table = stx.tl.markers(planted[0], "group")
    top = table[table["group"] == "A"].groupby("view", observed=True).head(10).set_index("view")
    assert set(top.loc["cn", "gene"]) == {f"G{gene}" for gene in range(10)}
    assert set(top.loc["expression", "gene"]) == {f"G{gene}" for gene in range(5, 15)}
    assert (top.loc["cn", "effect"] > 0).all()
    assert (top["mean"] - top["mean_rest"])["expression"].mean() == pytest.approx(-2.5, abs=0.2)


def test_a_missing_log_changes_no_statistic(planted):
    mdata = planted[0]
    logged = stx.tl.markers(mdata, "group", views="expression")
    mdata["expression"].X = np.exp(3 * mdata["expression"].X)
    unlogged = stx.tl.markers(mdata, "group", views="expression")
    pd.testing.assert_frame_equal(logged[["feature", "t"]], unlogged[["feature", "t"]])


def test_library_size_makes_no_markers(cohort_of):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.outer(np.repeat([1, 4], 30), rng.uniform(100, 900, 300)))
    table = stx.tl.markers(cohort_of({"group": np.repeat(["a", "b"], 30)}, expression=counts), "group")
    assert table["p_adjusted"].min() > 0.05


def test_sparse_reordered_partial_views_are_matched_by_patient(cohort_of):
    rng = np.random.default_rng(0)
    values, groups = (rng.random((40, 30)) < 0.3).astype(np.float32), rng.choice(["a", "b"], 40)
    rows = rng.permutation(30)
    whole = cohort_of({"group": groups[:30]}, mutations=values[:30])
    part = AnnData(sparse.csr_matrix(values[rows]), obs=whole.obs.iloc[rows, :0], var=whole["mutations"].var)
    mixed = cohort_of({"group": groups}, cn=values, mutations=part)
    ours, expected = (stx.tl.markers(mdata, "group", views="mutations") for mdata in (mixed, whole))
    np.testing.assert_allclose(ours["t"].abs(), expected["t"].abs(), atol=1e-12)


def test_constant_features_are_not_tested_and_change_nothing(cohort_of):
    values = matrices()["constant"]
    padded, bare = (
        stx.tl.markers(cohort_of({"group": GROUPS}, expression=x), "group") for x in (values, values[:, 5:])
    )
    assert padded["t"].isna().sum() == 3 * 5
    np.testing.assert_allclose(padded["p_adjusted"].dropna(), bare["p_adjusted"])


def test_unordered_categories_are_not_averaged(planted):
    mdata = planted[0]
    mdata["cn"].uns["kind"] = "categorical"
    assert set(stx.tl.markers(mdata, "group")["view"]) == {"expression"}
    with pytest.raises(InputError, match="unordered"):
        stx.tl.markers(mdata, "group", views="cn")


def test_a_gene_is_not_gained_because_others_lost_it(cohort_of):
    calls = np.zeros((90, 3))
    calls[:30, 0], calls[30:50, 1], calls[50:56, 1], calls[60:, 2] = -1, 1, -1, np.tile([1, 0], 15)
    table = stx.tl.markers(cohort_of({"group": np.repeat(["a", "b", "c"], 30)}, cn=calls), "group")
    found = table[table["direction"] != "none"]
    assert found[["group", "gene", "direction"]].to_numpy().tolist() == [
        ["a", "G0", "loss"],
        ["b", "G1", "gain"],
        ["c", "G2", "gain"],
    ]
    np.testing.assert_allclose(found["effect"], [-1, 2 / 3, 1 / 2])
    assert (table.loc[table["direction"] == "none", ["effect", "p_adjusted"]] == [0, 1]).all(axis=None)


@given(st.integers(0, 999))
def test_copy_number_effects_are_excesses_of_the_named_event(cohort_of, seed):
    rng = np.random.default_rng(seed)
    groups, calls = rng.choice(["a", "b", "c"], 30), rng.choice([-2, -1, 0, 0, 1, np.nan], (30, 8))
    table = stx.tl.markers(cohort_of({"group": groups}, cn=calls), "group")
    assert table.groupby("group", observed=True)["effect"].agg(lambda e: e.abs().diff().max() < 1e-9).all()
    for row in table[table["direction"] != "none"].itertuples():
        sign, values = 1 if row.direction == "gain" else -1, calls[:, int(row.gene[1:])]
        inside, rest = (
            (sign * values[side & ~np.isnan(values)] > 0).mean()
            for side in (groups == row.group, groups != row.group)
        )
        assert inside > rest
        assert (row.share, row.share_rest, row.effect) == pytest.approx(
            (inside, rest, sign * (inside - rest))
        )


def test_features_set_aside_are_left_out(planted):
    mdata = planted[0]
    mdata["expression"].var_names = ["XIST", *mdata["expression"].var_names[1:]]
    mdata.update()
    assert "XIST" in set(stx.tl.markers(mdata, "group")["gene"])
    stx.pp.discretize(mdata)
    stx.tl.enrichment(mdata, groupby="group")
    assert "XIST" not in set(mdata.uns["group"]["markers"]["gene"])


def test_the_covariates_of_an_adjustment_are_the_default(cohort_of):
    rng = np.random.default_rng(0)
    groups, batch = np.repeat(["a", "b"], 50), np.repeat(["x", "y", "x", "y"], [40, 10, 10, 40])
    values = rng.normal(size=(100, 50))
    values[:, 0] += 5 * (batch == "x")
    values[:, 1] += 1.5 * (groups == "a")
    mdata = cohort_of({"group": groups, "batch": [None, *batch[1:]]}, expression=values)
    assert stx.tl.markers(mdata, "group")["gene"].iloc[0] == "G0"
    mdata["expression"].uns["adjustment"] = {"covariates": ["batch"]}
    assert stx.tl.markers(mdata, "group")["gene"].iloc[0] == "G1"
    assert stx.tl.markers(mdata, "group", covariates=[])["gene"].iloc[0] == "G0"


def test_a_covariate_that_is_the_grouping_leaves_no_marker(planted, caplog):
    mdata = planted[0]
    mdata.obs["twin"] = mdata.obs["group"]
    assert set(stx.tl.markers(mdata, "group", covariates="twin")["direction"]) == {"none"}
    assert "'twin' can stand for it" in caplog.text


def test_numbers_that_an_adjustment_took_for_batches_are_levels():
    mdata = stx.datasets.tcga_acc()
    mdata.obs["wave"] = np.arange(mdata.n_obs) % 4
    mdata.obs["named"] = mdata.obs["wave"].map("wave {}".format)
    stx.pp.adjust(mdata, "wave", views="expression")
    by_default = stx.tl.markers(mdata, "COC", views="expression")
    as_levels = stx.tl.markers(mdata, "COC", views="expression", covariates="named")
    pd.testing.assert_frame_equal(by_default, as_levels)

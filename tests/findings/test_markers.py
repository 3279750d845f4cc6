import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import stratomics as stx
from real_r import run_r
from stratomics._base.errors import InputError
from stratomics.stats.moderated import two_sided_log_p

R_LIMMA = """
group <- read.csv("groups.csv", na.strings = "")$group
for (file in Sys.glob("*.in")) {
  x <- t(as.matrix(read.csv(file)))[, !is.na(group), drop = FALSE]
  if (file == "ranks.in") {
    x <- t(apply(x, 1, function(v) qnorm((rank(v, na.last = "keep") - 0.5) / sum(!is.na(v)))))
  }
  tables <- lapply(c("a", "b", "z"), function(g) {
    fit <- suppressWarnings(eBayes(lmFit(x, cbind(1, na.omit(group) == g))))
    top <- topTable(fit, 2, number = Inf, sort.by = "none")
    data.frame(effect = top$logFC, t = top$t, p_value = top$P.Value, p_adjusted = top$adj.P.Val)
  })
  write.csv(do.call(rbind, tables), paste0(file, ".out"), row.names = FALSE)
}
"""
GROUPS = np.array(["a"] * 14 + ["b"] * 9 + ["z", None, None], dtype=object)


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
        "equal_variances": (plain[:, 20:] - 8) / plain[:, 20:].std(axis=0),
        "one_feature": plain[:, :1],
    }


@pytest.fixture(scope="module")
def limma_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limma")
    pd.DataFrame({"group": GROUPS}).to_csv(folder / "groups.csv")
    for name, values in matrices().items():
        pd.DataFrame(values).to_csv(folder / f"{name}.in", index=False)
    run_r(R_LIMMA, cwd=folder, packages=["limma"])
    return folder


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", matrices())
def test_statistics_equal_limmas(case, limma_folder, cohort_of):
    mdata = cohort_of({"group": GROUPS}, expression=matrices()[case])
    ours = stx.tl.markers(mdata, "group", transform="ranks" if case == "ranks" else "none")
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

import anndata
import mudata
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import stratomics as stx
from stratomics import InputError
from stratomics._core import blocks
from stratomics._core.views import coded_view
from stratomics.pp.values import rank_normal, ranks

NAN = np.nan
QUANTILES = (0.2, 0.8)
gappy_matrices = arrays(
    np.float32,
    array_shapes(min_dims=2, max_dims=2, max_side=12),
    elements=st.sampled_from([0.0, -0.0, 1.0, 2.0, NAN]) | st.floats(-1e6, 1e6, width=32),
)


def calls(mdata, **options):
    stx.pp.discretize(mdata, **options)
    return next(iter(mdata.mod.values())).layers["calls"]


def column(*values):
    return np.array(values, dtype=float)[:, None]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("mutations", [0, 1, 1, NAN], "binary"),
        ("cn", [-2, -1, 0, 2], "calls"),
        ("anything", [-1, 0, 0, 1], "calls"),
        ("cn", [-0.6, 0.01, 0.0, 0.4], "log_ratio"),
        ("Copy number", [-0.6, 0.01, 0.0, 0.4], "log_ratio"),
        ("cn", [1.1, 2.0, 2.1, 3.4], "absolute"),
        ("cna_ascat", [1, 2, 2, 2], "absolute"),
        ("cn", [2, 4, 4, 7], "absolute"),
        ("expression", [0, 12, 300, 41000], "counts"),
        ("expression", [0.5, 12.1, 300.7, 41000.2], "continuous"),
        ("lncrna", [-0.6, 0.01, 0.0, 0.4], "continuous"),
    ],
)
def test_kind_is_inferred(cohort, name, values, kind):
    mdata = cohort(**{name: column(*values)})
    stx.pp.discretize(mdata)
    assert mdata[name].uns["kind"] == kind


def test_a_stated_kind_overrides_the_readers_and_leaves_nothing_of_the_old_rule(cohort):
    mdata = cohort(acgh=column(-0.5, 0.1, 0.0, 0.3, 0.15))
    stx.pp.discretize(mdata, kinds="continuous")
    assert_array_equal(calls(mdata, kinds={"acgh": "log_ratio"}), column(-1, 0, 0, 1, 0))
    assert "cut_points" not in mdata["acgh"].varm
    assert "quantiles" not in mdata["acgh"].uns


def test_calls_fold_unless_five_levels_are_asked_for(cohort):
    mdata = cohort(cn=column(-2, -1, 0, 1, 2, NAN))
    assert_array_equal(calls(mdata), column(-1, -1, 0, 1, 1, NAN))
    assert_array_equal(calls(mdata, five_levels=True), column(-2, -1, 0, 1, 2, NAN))
    assert_array_equal(mdata["cn"].uns["levels"], [-2, -1, 0, 1, 2])


def test_calls_have_three_levels_even_if_one_never_occurs(cohort):
    mdata = cohort(cn=column(0, 0, -1))
    stx.pp.discretize(mdata)
    assert_array_equal(mdata["cn"].uns["levels"], [-1, 0, 1])


def test_ratios_are_cut_at_fixed_thresholds(cohort):
    mdata = cohort(cn=column(-1.5, -0.21, -0.2, 0, 0.2, 0.21, 1.5))
    assert_array_equal(calls(mdata), column(-1, -1, 0, 0, 0, 1, 1))
    assert_array_equal(calls(mdata, thresholds=(-0.3, 0.1)), column(-1, 0, 0, 0, 1, 1, 1))
    assert_array_equal(calls(mdata, five_levels=True), column(-2, -1, 0, 0, 0, 1, 2))


def test_a_quiet_genome_stays_quiet(cohort, rng):
    assert not calls(cohort(cn=rng.normal(0, 0.03, (50, 40)))).any()


def test_absolute_copies_are_called_against_the_samples_own_ploidy(cohort):
    mdata = cohort(cn=[[2, 2, 2, 1, 3, 0], [4, 4, 4, 2, 6, 4]])
    assert_array_equal(calls(mdata), [[0, 0, 0, -1, 1, -1], [0, 0, 0, -1, 1, 0]])


@pytest.mark.parametrize(
    ("quantiles", "levels", "sizes"),
    [
        ((0.2, 0.8), [-1, 0, 1], [20, 60, 20]),
        (0.5, [-1, 1], [50, 50]),
        ((0.25, 0.5, 0.75), [-2, -1, 1, 2], [25, 25, 25, 25]),
        ((0.1, 0.3, 0.7, 0.9), [-2, -1, 0, 1, 2], [10, 20, 40, 20, 10]),
    ],
)
def test_any_number_of_quantiles(cohort, rng, quantiles, levels, sizes):
    mdata = cohort(expression=rng.normal(size=(100, 1)))
    assert_array_equal(np.unique(calls(mdata, quantiles=quantiles), return_counts=True), [levels, sizes])
    assert_array_equal(mdata["expression"].uns["levels"], levels)


@pytest.mark.parametrize(("n_zeros", "sizes"), [(25, [25, 55, 20]), (70, [0, 80, 20]), (93, [0, 93, 7])])
def test_the_zeros_of_a_gene_stay_together(cohort, rng, n_zeros, sizes):
    values = column(*np.zeros(n_zeros), *rng.lognormal(size=100 - n_zeros))
    called = calls(cohort(expression=values), quantiles=QUANTILES)
    assert [(called == level).sum() for level in (-1, 0, 1)] == sizes


def test_a_logarithm_or_an_outlier_changes_no_call(cohort, rng):
    logged = rng.normal(size=(60, 30))
    skewed = np.exp(logged)
    skewed[skewed == skewed.max(axis=0)] = 30_000
    assert_array_equal(calls(cohort(expression=logged)), calls(cohort(expression=skewed)))


def test_calls_do_not_follow_library_size(cohort, rng):
    depth = np.geomspace(0.1, 10, 120)
    means = rng.lognormal(2, 3, 2000) * rng.gamma(6, 1 / 6, (120, 2000))
    mdata = cohort(expression=rng.poisson(depth[:, None] * means))
    stx.pp.discretize(mdata, quantiles=QUANTILES)
    codes = coded_view(mdata, "expression").codes
    assert codes.shape[1] > 300
    for level in range(3):
        assert abs((codes[:30] == level).mean() - (codes[-30:] == level).mean()) < 0.05


def test_one_huge_gene_does_not_set_the_library_size(cohort, rng):
    counts = rng.poisson(rng.lognormal(6, 1, 200) * rng.gamma(10, 0.1, (60, 200)))
    swamped = counts.copy()
    swamped[:30, 0] = counts.sum(axis=1)[:30] * 3
    assert (calls(cohort(rna=counts)) == calls(cohort(rna=swamped))).mean() > 0.98


def test_categories_are_kept(cohort):
    mdata = cohort(marks=[[3, 7], [5, 3], [NAN, 7]])
    assert_array_equal(calls(mdata, kinds="categorical"), mdata["marks"].X)
    assert_array_equal(mdata["marks"].uns["levels"], [3, 5, 7])


def test_unusable_features_are_set_aside_with_a_count_and_examples(cohort, rng, caplog):
    values = rng.normal(size=(20, 7))
    values[:, 1], values[:, 2], values[0, 3], values[5] = 4.2, NAN, -np.inf, NAN
    mdata = cohort(expression=values)
    mdata["expression"].var["chromosome"] = ["1", "1", "1", "1", "X", "chrY", None]
    stx.pp.discretize(mdata)
    reasons = ["", "constant", "all missing", "infinite", "sex chromosome", "sex chromosome", ""]
    assert list(mdata["expression"].var["set_aside"]) == reasons
    assert "set aside 2 of 7 features (sex chromosome: 'g4', 'g5')" in caplog.text
    assert "no usable value for 1 of 20 patients ('p5')" in caplog.text
    stx.pp.discretize(mdata, keep_sex_chromosomes=True)
    assert list(coded_view(mdata, "expression").columns) == [0, 4, 5, 6]


def test_sex_genes_are_known_from_other_views_but_their_mutations_are_kept(cohort, rng):
    mdata = cohort(cn=rng.normal(size=(20, 3)), rna=rng.normal(size=(20, 3)), mutations=np.eye(20, 3))
    for view in mdata.mod.values():
        view.var_names = ["TP53", "ATRX", "XIST"]
    mdata["cn"].var["chromosome"] = ["17", "X", ""]
    stx.pp.discretize(mdata)
    assert list(mdata["rna"].var["set_aside"]) == ["", "sex chromosome", "sex chromosome"]
    assert list(mdata["mutations"].var["set_aside"]) == ["", "", ""]


@pytest.mark.parametrize("kind", ["counts", "continuous", "absolute"])
@pytest.mark.parametrize("layout", [np.asfortranarray, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("backed", [False, True])
def test_storage_and_block_size_change_nothing(cohort, rng, tmp_path, monkeypatch, kind, layout, backed):
    values = rng.poisson(rng.lognormal(3, 2, 150), (30, 150))
    expected = cohort(rna=values)
    stx.pp.prepare(expected, kinds=kind, max_features=20)
    view = cohort(rna=layout(values))["rna"]
    if backed:
        view.write_h5ad(tmp_path / "view.h5ad")
        view = anndata.read_h5ad(tmp_path / "view.h5ad", backed="r")
    monkeypatch.setattr(blocks, "CELLS_PER_BLOCK", 1000)
    mdata = cohort(rna=view)
    stx.pp.prepare(mdata, kinds=kind, max_features=20)
    assert_array_equal(mdata["rna"].layers["calls"], expected["rna"].layers["calls"])
    assert_array_equal(mdata["rna"].var["selected"], expected["rna"].var["selected"])


def test_x_is_untouched_and_copy_leaves_the_original(cohort, rng):
    values = rng.poisson(100, (20, 30)).astype(np.float32)
    values.setflags(write=False)
    mdata = cohort(rna=values)
    result = stx.pp.discretize(mdata, copy=True)
    assert "calls" not in mdata["rna"].layers
    assert_array_equal(result["rna"].X, values)


@pytest.mark.filterwarnings("ignore:::mudata")
def test_the_rules_survive_a_file(cohort, rng, tmp_path):
    mdata = cohort(cn=rng.normal(size=(20, 30)), rna=rng.poisson(100, (20, 30)))
    stx.pp.prepare(mdata, max_features=10)
    stx.io.write(mdata, tmp_path / "cohort.h5mu")
    again = stx.pp.conform(mudata.read_h5mu(tmp_path / "cohort.h5mu"), mdata)
    for name in mdata.mod:
        assert_array_equal(coded_view(again, name).codes, coded_view(mdata, name).codes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": {"rna": "calls"}}, "'rna' is of the kind 'calls'.* holds"),
        ({"kinds": {"rna": "counts"}}, "cannot be negative"),
        ({"kinds": {"rna": "categorical"}}, "over 100 levels"),
        ({"kinds": {"RNA": "counts"}}, "must be one of 'cn', 'rna'"),
        ({"kinds": "ratios"}, "kinds must be one of"),
        ({"quantiles": (20, 80)}, "rising numbers between 0 and 1"),
        ({"quantiles": "0.2"}, "rising numbers"),
        ({"thresholds": (0.2, -0.2)}, "rising numbers"),
        ({"quantiles": {"cn": QUANTILES}}, "takes no quantiles"),
    ],
)
def test_bad_arguments_are_named_and_change_nothing(cohort, rng, options, message):
    mdata = cohort(cn=rng.normal(size=(20, 10)), rna=rng.normal(size=(20, 10)))
    with pytest.raises(InputError, match=message):
        stx.pp.discretize(mdata, **options)
    assert not any(view.uns for view in mdata.mod.values())


def test_text_and_oversized_views_are_refused(cohort):
    with pytest.raises(InputError, match="holds text"):
        stx.pp.discretize(cohort(cn=np.array([["Gain"], ["Loss"]], dtype=object)))
    with pytest.raises(InputError, match="would take 14 GB"):
        stx.pp.discretize(cohort(rna=sparse.csr_matrix((60_000, 60_000))))


@given(gappy_matrices)
def test_quantile_calls_keep_order_ties_and_gaps(cohort, values):
    mdata = cohort(rna=values)
    called = calls(mdata, kinds="continuous", quantiles=QUANTILES)
    assert_array_equal(np.isnan(called), np.isnan(values))
    assert not ((values[:, None] <= values[None]) & (called[:, None] > called[None])).any()
    varies = (values[:, None] < values[None]).any(axis=(0, 1))
    assert_array_equal(mdata["rna"].var["set_aside"] == "", varies)
    assert_array_equal(calls(cohort(rna=values[::-1]), kinds="continuous", quantiles=QUANTILES), called[::-1])


@given(gappy_matrices)
def test_ranks_and_normal_scores_equal_scipys(values):
    expected = stats.rankdata(values, axis=0, nan_policy="omit").astype(float)
    assert_array_equal(ranks(values), expected)
    n = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    assert_allclose(rank_normal(values), stats.norm.ppf((expected - 0.5) / n), atol=1e-12)

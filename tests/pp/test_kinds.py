"""Values are taken for what they are."""

import numpy as np
import pytest

import stratomics as stx
from stratomics.pp.values import logged_values


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(1)
    means = np.outer(rng.lognormal(0, 0.5, 40), rng.lognormal(4.5, 1.8, 300))
    return rng.poisson(means * rng.gamma(10, 0.1, means.shape)).astype(float)


def _averaged(counts):
    logs = np.log2(counts + 1)
    logs[:3] = (logs[:3] + np.log2(counts[:3] * 1.1 + 1)) / 2
    return logs


FORMS = {
    "fractions": lambda x: x * np.random.default_rng(0).uniform(0.98, 1, x.shape),
    "log2": lambda x: np.log2(x + 1).round(3),
    "ln": lambda x: np.log1p(x).round(2),
    "log10": lambda x: np.log10(x + 1).round(3),
    "half a count added": lambda x: np.log2(x + 0.5),
    "averaged aliquots": _averaged,
    "logged fractions": lambda x: np.log2(1 + x * 0.937),
}


@pytest.mark.parametrize("form", FORMS)
def test_counts_in_any_form_lose_their_depth(cohort, counts, form):
    mdata = cohort(whole=counts, other=FORMS[form](counts))
    stx.pp.discretize(mdata)
    whole, other = mdata.mod.values()
    used = (whole.var["set_aside"] == "").to_numpy()
    assert (whole.layers["calls"] == other.layers["calls"])[:, used].mean() > 0.96
    assert (whole.var["set_aside"] == other.var["set_aside"]).mean() > 0.97
    assert np.abs(logged_values(whole) - logged_values(other))[:, used].mean() < 0.12


def test_normalised_values_and_genes_that_rise_together_are_no_counts(cohort, counts, rng):
    per_million = counts / counts.sum(axis=1, keepdims=True) * 1e6
    panel = rng.normal(8, 0.5, (40, 60)) + rng.normal(size=(40, 1))
    mdata = cohort(rpm=per_million, logged=np.log2(per_million + 1), panel=panel)
    stx.pp.discretize(mdata)
    assert {view.uns["kind"] for view in mdata.mod.values()} == {"continuous"}
    np.testing.assert_allclose(logged_values(mdata["rpm"]), logged_values(mdata["logged"]), atol=1e-4)


def _programme(rng, slopes):
    """A logged panel whose genes are all higher in the second half of the patients."""
    return rng.normal(8, 1.5, 80) + np.outer(np.arange(60) >= 30, slopes) + rng.normal(0, 0.5, (60, 80))


@pytest.mark.parametrize("form", [np.asarray, np.exp2], ids=["logged", "unlogged"])
def test_a_panel_of_one_programme_keeps_its_signal(cohort, rng, form):
    mdata = cohort(expression=form(_programme(rng, rng.uniform(0.8, 2.5, 80))))
    stx.pp.prepare(mdata)
    calls = mdata["expression"].layers["calls"].mean(axis=1)
    assert calls[:30].max() < -0.3 < 0.3 < calls[30:].min()


@pytest.mark.parametrize("is_raw", [False, True], ids=["one slope in two groups", "raw counts"])
def test_a_rise_that_may_be_depth_or_biology_has_to_be_settled(cohort, rng, is_raw):
    logs = _programme(rng, rng.uniform(0.8, 2.5, 80) if is_raw else np.full(80, 2.0))
    mdata = cohort(rna=rng.poisson(2**logs).astype(float) if is_raw else logs)
    with pytest.raises(stx.InputError, match=r"depth or biology.*kinds=\{'rna'"):
        stx.pp.prepare(mdata)
    stx.pp.prepare(mdata, kinds={"rna": "continuous"})
    assert mdata["rna"].layers["calls"][30:].mean() > 0.5


@pytest.mark.parametrize("form", ["fractions", "log2", "logged fractions"])
@pytest.mark.parametrize("design", ["markers", "factors", "two depths"])
def test_a_panel_with_biology_beside_its_depth_loses_the_depth(cohort, rng, design, form):
    depths = rng.choice([-1, 1], 200) if design == "two depths" else rng.normal(0, 0.6, 200)
    logs = rng.normal(7, 1.5, 150) + depths[:, None] + rng.normal(0, 0.4, (200, 150))
    if design == "markers":
        logs[::2, :40] += 3
    elif design == "factors":
        logs += (rng.normal(size=(200, 1)) + 0.3 * depths[:, None]) * rng.normal(0, 0.3, 150)
    mdata = cohort(rna=FORMS[form](rng.poisson(2**logs).astype(float)))
    stx.pp.prepare(mdata)
    assert np.abs(np.corrcoef(depths, logged_values(mdata["rna"])[:, 40:].T)[0, 1:]).mean() < 0.2


def test_a_shift_of_thousands_of_genes_is_not_silently_divided_out(cohort, rng):
    logs = rng.normal(7, 1.5, 2000) + 2.0 * (np.arange(60) % 2)[:, None] + rng.normal(0, 0.5, (60, 2000))
    with pytest.raises(stx.InputError, match="depth or biology"):
        stx.pp.prepare(cohort(rna=logs))


def test_a_logged_panel_without_low_counts_is_known_by_its_whole_numbers(cohort, rng):
    depths = np.where(np.arange(60) < 30, 1, 3)
    counts = rng.poisson(np.outer(depths, rng.uniform(40, 900, 80)) * rng.gamma(20, 0.05, (60, 80)))
    mdata = cohort(expression=np.log1p(counts).round(3))
    stx.pp.prepare(mdata)
    assert abs(mdata["expression"].layers["calls"][30:].mean()) < 0.05


def test_new_patients_with_logged_counts_are_sized_by_the_reference(cohort, counts):
    mdata = cohort(expression=np.log1p(counts))
    stx.pp.discretize(mdata)
    new = stx.pp.conform(mdata, cohort(expression=np.log1p(counts[:2])))
    np.testing.assert_array_equal(new["expression"].layers["calls"], mdata["expression"].layers["calls"][:2])


def test_every_scale_of_copy_number_gives_the_same_calls(cohort, rng):
    ratios = rng.choice([-1.5, -0.6, 0.17, 0.61, 1.5] + [0] * 10, size=(20, 40))
    copies = 2 * 2**ratios
    slightly_negative = np.where(ratios == -1.5, -0.02, copies)
    mdata = cohort(
        cn=ratios, cn_ratio=2**ratios, cn_copies=slightly_negative, cn_gistic=(copies - 2).round(3)
    )
    stx.pp.discretize(mdata, five_levels=True)
    kinds = [view.uns["kind"] for view in mdata.mod.values()]
    assert kinds == ["log_ratio", "absolute", "absolute", "copies_minus_2"]
    for view in mdata.mod.values():
        np.testing.assert_array_equal(view.layers["calls"], mdata["cn"].layers["calls"])


def test_a_code_for_missing_among_copies_is_named(cohort, rng):
    with pytest.raises(stx.InputError, match="holds -9"):
        stx.pp.discretize(cohort(cn=rng.choice([-9.0, 1, 2, 2, 2, 2, 3, 4], size=(20, 20))))


def test_the_logarithm_of_calls_is_refused(cohort, rng):
    with pytest.raises(stx.InputError, match=r"-1022.*logTransform"):
        stx.pp.discretize(cohort(cn=rng.choice([-1022.0, -1022, 0, 1], size=(20, 20))))


@pytest.mark.parametrize("form", [np.asarray, np.log1p], ids=["counts", "logged"])
def test_expression_is_not_taken_for_copy_number(cohort, counts, form):
    mdata = cohort(cn=form(counts / counts.mean(axis=1, keepdims=True) * 400))
    with pytest.raises(stx.InputError, match=r"named as copy number.*nearly every patient"):
        stx.pp.prepare(mdata)
    stx.pp.prepare(mdata, kinds="absolute")
    assert mdata["cn"].uns["kind"] == "absolute"


@pytest.mark.parametrize("form", [np.asarray, lambda ratios: 2 ** (ratios + 1)], ids=["ratios", "copies"])
def test_copy_number_may_have_a_large_aberration_in_everyone(cohort, rng, form):
    ratios = rng.normal(0, 0.1, (40, 300))
    ratios[:, :100] += 0.8
    mdata = cohort(cn=form(ratios))
    stx.pp.prepare(mdata)
    assert (mdata["cn"].layers["calls"][:, :100] == 1).all()


def test_genotypes_keep_three_levels(cohort, rng):
    mdata = cohort(snp=rng.integers(0, 3, size=(20, 10)).astype(float))
    stx.pp.prepare(mdata)
    np.testing.assert_array_equal(mdata["snp"].layers["calls"], mdata["snp"].X)


def test_methylation_in_percent_is_neither_counts_nor_logged(cohort, rng):
    percent = rng.integers(0, 101, size=(30, 40)).astype(float)
    mdata = cohort(methylation=percent, methylation_beta=percent / 100)
    stx.pp.prepare(mdata, max_features=10)
    first, second = mdata.mod.values()
    np.testing.assert_array_equal(first.layers["calls"], second.layers["calls"])
    np.testing.assert_array_equal(first.var["selected"], second.var["selected"])

"""Batches, slopes and purity leave the values that the models see, and the biology stays."""

import numpy as np
import pandas as pd
import pytest

import stratomics as stx
from stratomics._core.views import coded_view
from stratomics.pp.relearn import relearn
from stratomics.pp.values import logged_values, values_of
from stratomics.stats.shrinkage import shrink

N, G = 120, 200
LATE = np.arange(N) % 3 == 0


@pytest.fixture
def clean(rng):
    return rng.normal(size=(N, G))


@pytest.fixture
def batched(cohort):
    def make(batch=None, **views):
        mdata = cohort(**views)
        labels = np.where(LATE, "late", "early") if batch is None else batch
        mdata.obs["batch"] = pd.Series(labels).set_axis([f"p{i}" for i in range(len(labels))])
        return mdata

    return make


def _values(mdata, name="expression", **options):
    return logged_values(mdata[name], name, **options)


def _error(found, wanted):
    """Apart from each feature's level, which no adjustment can know."""
    return np.nanstd(found - wanted, axis=0).mean()


def _batch_gap(values):
    return np.abs(np.nanmean(values[LATE], axis=0) - np.nanmean(values[~LATE], axis=0)).mean()


def test_a_batchs_shift_and_stretch_are_removed_and_x_stays(batched, clean, rng):
    raw = np.where(LATE[:, None], 1.6 * clean + rng.normal(size=G), clean)
    raw[rng.random(raw.shape) < 0.1] = np.nan
    mdata = batched(expression=raw, mutations=(clean > 1).astype(float))
    stx.pp.adjust(mdata, "batch")
    values = _values(mdata)
    assert _batch_gap(values) < 0.12
    assert np.nanstd(values[LATE], 0).mean() / np.nanstd(values[~LATE], 0).mean() == pytest.approx(
        1, abs=0.08
    )
    np.testing.assert_array_equal(np.isnan(values), np.isnan(raw))
    np.testing.assert_allclose(_values(mdata, adjusted=False), raw, rtol=1e-6)
    assert "adjustment" not in mdata["mutations"].uns


def test_a_meaningless_batch_changes_almost_nothing_despite_outliers(batched, clean):
    skewed = np.exp(2 * clean) - 3
    plain, adjusted = batched(expression=skewed), batched(expression=skewed)
    stx.pp.adjust(adjusted, "batch")
    for mdata in (plain, adjusted):
        stx.pp.prepare(mdata)
    assert (plain["expression"].layers["calls"] == adjusted["expression"].layers["calls"]).mean() > 0.98


def test_undetected_genes_do_not_tell_the_batches_apart(batched, clean, rng):
    mostly_zero = np.maximum(clean - 0.3, 0)
    mdata = batched(expression=mostly_zero + np.outer(LATE, rng.normal(size=G)))
    mdata.obs["age"] = rng.normal(60, 10, N)
    stx.pp.adjust(mdata, ["batch", "age"])
    stx.pp.prepare(mdata)
    assert _batch_gap(mdata["expression"].layers["calls"]) < 0.12


def test_counts_and_beta_values_are_adjusted_on_their_own_scales(batched, clean, rng):
    shifted = clean + np.outer(LATE, rng.normal(size=G))
    counts = rng.poisson(200 * 2**shifted * rng.lognormal(0, 0.5, (N, 1))).astype(float)
    mdata = batched(expression=counts, methylation=1 / (1 + np.exp(-2 * shifted)))
    stx.pp.adjust(mdata, "batch")
    beta = values_of(mdata["methylation"], "methylation", np.arange(G))
    assert 0 < beta.min() < beta.max() < 1
    assert _error(np.log(beta / (1 - beta)) / 2, clean) < 0.15
    assert _error(_values(mdata), clean) < 0.25


def test_a_slope_is_removed_and_numbered_batches_are_batches(batched, clean, rng):
    plates, age = rng.integers(0, 3, N), rng.normal(60, 10, N)
    raw = clean + np.outer(age, rng.normal(0, 0.1, G)) + rng.normal(size=(3, G))[plates]
    mdata = batched(np.array([39, 304, 120])[plates], expression=raw)
    mdata.obs["age"] = pd.Series(age, index=mdata["expression"].obs_names)
    stx.pp.adjust(mdata, ["batch", "age"])
    assert _error(_values(mdata), clean) < 0.2


def test_a_kept_effect_survives_batches_that_differ_in_it(batched, clean, rng):
    mutant = rng.random(N) < np.where(LATE, 0.85, 0.15)
    biology = clean + np.outer(mutant, rng.normal(0, 2, G))
    mdata = batched(expression=biology + np.outer(LATE, rng.normal(size=G)))
    mdata.obs["idh"] = pd.Series(mutant, index=mdata["expression"].obs_names)
    kept, lost = (stx.pp.adjust(mdata, "batch", keep=keep, copy=True) for keep in ("idh", None))
    assert _error(_values(kept), biology) < 0.15 < 0.4 < _error(_values(lost), biology)
    assert "adjustment" not in mdata["expression"].uns


@pytest.mark.parametrize("moved", [LATE, ~LATE], ids=["the smaller", "the larger"])
def test_neutral_copy_number_stays_at_zero_whichever_batch_is_off(batched, clean, rng, moved):
    ratios = 0.05 * clean + rng.choice([-0.6, 0.5] + [0] * 8, size=(N, G))
    mdata = batched(cn=ratios + np.outer(moved, rng.normal(0, 0.3, G)))
    stx.pp.adjust(mdata, "batch")
    assert np.abs(_values(mdata, "cn") - ratios).mean() < 0.02


@pytest.mark.parametrize("unit", [1, 100])
def test_purity_undoes_the_dilution_of_copy_number(cohort, rng, unit):
    ratios, purity = rng.choice([-1, 0, 0, 0.58], size=(20, 30)), rng.uniform(0.2, 1, (20, 1))
    mdata = cohort(cn=np.log2(purity * 2**ratios + 1 - purity))
    mdata.obs["Tumor_Purity"] = pd.Series(unit * purity.ravel(), index=mdata["cn"].obs_names)
    stx.pp.adjust(mdata, "Tumor_Purity")
    np.testing.assert_allclose(_values(mdata, "cn"), ratios, atol=1e-4)


def test_a_batch_of_one_is_left_alone_and_named(batched, clean, rng, caplog):
    batch = np.where(LATE, "late", "early").astype(object)
    batch[:2] = "alone", None
    raw = clean + np.outer(LATE, rng.normal(size=G))
    mdata = batched(batch, expression=raw)
    stx.pp.adjust(mdata, "batch")
    np.testing.assert_allclose(_values(mdata)[:2], raw[:2], atol=1e-5)
    assert "have one patient" in caplog.text
    assert "'alone'" in caplog.text


@pytest.mark.parametrize(
    ("covariates", "keep", "message"),
    [
        ("absent", None, "no column 'absent'"),
        ("id", None, "one patient each"),
        ("same", None, "No view can be adjusted for 'same'"),
        ("batch", "copy", "cannot be told from 'copy'"),
        ("batch", "batch", "both adjusted for and kept"),
        ("purity", None, "from 0 to 1"),
        ("age", None, "holds '>89'"),
    ],
)
def test_what_cannot_be_adjusted_for_is_refused(batched, clean, covariates, keep, message):
    mdata = batched(expression=clean)
    mdata.obs = mdata.obs.assign(id=mdata.obs_names, same="a", copy=mdata.obs["batch"], purity=-1.0)
    mdata.obs["age"] = [*map(str, range(51, 90)), ">89"] * 3
    with pytest.raises(stx.InputError, match=message):
        stx.pp.adjust(mdata, covariates, keep=keep)
    assert "adjustment" not in mdata["expression"].uns


def test_an_adjustment_goes_stale_and_is_redone(batched, clean, rng, tmp_path):
    mdata = batched(expression=clean + np.outer(LATE, rng.normal(size=G)))
    stx.pp.prepare(mdata)
    plain = mdata["expression"].layers["calls"].copy()

    def refused_until_prepared():
        with pytest.raises(stx.InputError, match=r"pp\.prepare"):
            coded_view(mdata, "expression")
        stx.pp.prepare(mdata)
        coded_view(mdata, "expression")
        return mdata["expression"].layers["calls"]

    stx.pp.adjust(mdata, "batch")
    assert _batch_gap(refused_until_prepared()) < 0.12 < _batch_gap(plain)
    stx.io.write(mdata, tmp_path / "adjusted.h5mu")
    mdata = stx.io.read_cohort(tmp_path / "adjusted.h5mu")
    coded_view(mdata, "expression")
    raw = mdata["expression"].X.copy()
    mdata["expression"].X = -raw
    assert _batch_gap(refused_until_prepared()) < 0.12
    mdata["expression"].X = raw
    stx.pp.prepare(mdata)
    mdata.obs["batch"] = rng.choice(["a", "b"], N)
    assert _batch_gap(refused_until_prepared()) > 0.3
    stx.pp.adjust(mdata, [])
    np.testing.assert_array_equal(refused_until_prepared(), plain)


def test_new_patients_of_a_known_and_of_a_new_batch_are_adjusted(batched, clean, rng, caplog):
    raw = clean + np.outer(LATE, rng.normal(size=G))
    mdata = batched(expression=raw)
    stx.pp.adjust(mdata, "batch")
    stx.pp.prepare(mdata)
    one = stx.pp.conform(mdata, batched(["late"], expression=raw[:1]))
    np.testing.assert_array_equal(one["expression"].layers["calls"], mdata["expression"].layers["calls"][:1])

    fresh = rng.normal(size=(60, G))
    new = batched(["third"] * 60, expression=1.4 * fresh + rng.normal(0, 2, G))
    moved, centre = _values(stx.pp.conform(mdata, new)), _values(mdata).mean(axis=0)
    assert np.abs(moved - centre - fresh).mean() < 0.2
    stx.pp.conform(mdata, batched(["third"] * 3, expression=fresh[:3]), scale="trust")
    assert "3 patients are not adjusted for 'batch'" in caplog.text


def test_a_new_batch_of_one_subtype_keeps_its_subtype(batched, clean, rng):
    profile, signs = rng.normal(0, 0.7, G), rng.choice([-1, 1], (N, 1))
    mdata = batched(expression=clean + signs * profile)
    stx.pp.adjust(mdata, "batch")
    stx.pp.prepare(mdata)
    new = batched(["third"] * 30, expression=rng.normal(size=(30, G)) + profile + rng.normal(size=G))
    moved = _values(stx.pp.conform(mdata, new, scale="trust"))
    assert moved.mean(axis=0) @ profile / (profile @ profile) == pytest.approx(1, abs=0.35)


def test_cross_validation_keeps_the_adjustment(batched, clean, rng):
    mdata = batched(expression=clean + np.outer(LATE, rng.normal(size=G)))
    stx.pp.adjust(mdata, "batch")
    stx.pp.prepare(mdata, max_features=50)
    view = relearn(mdata, ["expression"], mdata.obs_names[:80])["expression"]
    assert _batch_gap(view[mdata["expression"].obs_names].layers["calls"]) < 0.12


@pytest.mark.parametrize(("share", "size"), [(0, 0), (0.05, 20), (1, 1), (1, 30)])
def test_shrinkage_is_nearly_as_good_as_knowing_the_prior(rng, share, size):
    truth = rng.normal(0, size, 3000) * (rng.random(3000) < share)
    least = share * size**2 / (1 + size**2)
    error = np.mean((shrink(truth + rng.normal(size=3000), np.ones(3000)) - truth) ** 2)
    assert error < 1.1 * least + 0.04

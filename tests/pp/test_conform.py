import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

import stratomics as stx
from stratomics import InputError
from stratomics._core.kinds import KINDS

N_GENES = 200


@pytest.fixture(scope="module")
def tumours():
    """Logged expression and copy-number ratios of 240 patients; patient i has subtype i % 4."""
    rng = np.random.default_rng(1)
    subtype = np.arange(240) % 4
    index, columns = [f"p{i}" for i in range(240)], [f"g{j}" for j in range(N_GENES)]
    expression = rng.normal(8, 1.5, N_GENES) + rng.normal(size=(4, N_GENES))[subtype]
    cn = rng.choice([-0.5, 0, 0.4], (4, N_GENES), p=[0.15, 0.7, 0.15])[subtype]
    return {
        "cn": pd.DataFrame(cn + rng.normal(0, 0.1, cn.shape), index, columns),
        "expression": pd.DataFrame(expression + rng.normal(0, 0.7, cn.shape), index, columns),
    }


@pytest.fixture(scope="module")
def reference(cohort, tumours):
    return stx.pp.discretize(cohort(**{name: table[:160] for name, table in tumours.items()}), copy=True)


def test_the_references_own_patients_get_their_own_calls(cohort, tumours, reference):
    shuffled = {name: table.iloc[159::-1, ::-1].assign(extra=1.0) for name, table in tumours.items()}
    result = stx.pp.conform(reference, cohort(**shuffled))
    for name, view in reference.mod.items():
        assert_array_equal(result[name].layers["calls"], view.layers["calls"][::-1])


def test_one_patient_or_one_subtype_gets_the_calls_that_it_has_in_any_batch(cohort, tumours, reference):
    batch = stx.pp.conform(reference, cohort(**{name: table[160:] for name, table in tumours.items()}))
    for rows in (slice(0, 1), slice(3, 6), slice(1, None, 4)):
        part = stx.pp.conform(
            reference, cohort(**{name: table[160:][rows] for name, table in tumours.items()})
        )
        for name in tumours:
            assert_array_equal(part[name].layers["calls"], batch[name].layers["calls"][rows])
            assert not np.isnan(part[name].layers["calls"]).any()


def test_absent_views_and_genes_are_missing_and_clinical_data_are_kept(cohort, tumours, reference, caplog):
    new = cohort(expression=tumours["expression"].iloc[200:202, :50])
    new.obs["age"] = [50.0, 60.0]
    result = stx.pp.conform(reference, new)
    assert np.isnan(result["cn"].layers["calls"]).all()
    assert_array_equal(np.isnan(result["expression"].layers["calls"][0]), np.arange(N_GENES) >= 50)
    assert list(result.obs["age"]) == [50, 60]
    assert "lacks 150 of the fit's 200 features" in caplog.text
    assert list(stx.pp.conform(reference, new.obs, views=[]).obs["age"]) == [50, 60]


def test_a_new_library_is_sized_whatever_its_depth_and_genes(cohort, tumours):
    counts = np.rint(2 ** tumours["expression"])
    reference = stx.pp.discretize(cohort(expression=counts[:160]), copy=True)
    whole = stx.pp.conform(reference, cohort(expression=counts[200:201]))["expression"].layers["calls"]
    deep = stx.pp.conform(reference, cohort(expression=counts.iloc[200:201, :150] * 40))
    assert (deep["expression"].layers["calls"] == whole)[:, :150].mean() > 0.9
    with pytest.raises(InputError, match="not on the scale"):
        stx.pp.conform(reference, cohort(expression=np.log2(counts[200:201] + 1)))


@pytest.mark.parametrize("n_patients", [1, 80])
@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("expression", lambda x: 2**x, "outside the range"),
        ("expression", lambda x: x - 8, "outside the range"),
        ("expression", lambda x: x + 1.5, "outside the range|higher"),
        ("cn", lambda x: 2 * 2**x, "absolute copy numbers"),
        ("cn", lambda x: np.rint(2 * x), "holds calls"),
        ("cn", lambda x: 5 * x, "far larger"),
    ],
)
def test_another_scale_is_refused_with_its_cause(cohort, tumours, reference, n_patients, name, change, cause):
    new = cohort(**{name: change(tumours[name][160 : 160 + n_patients])})
    with pytest.raises(
        InputError, match=f"'{name}' is not on the scale of the fit: .*({cause}).*recalibrate"
    ):
        stx.pp.conform(reference, new)


def test_another_platform_is_refused(cohort, tumours, reference, rng):
    new = cohort(expression=tumours["expression"][160:] + rng.normal(0, 0.55, N_GENES))
    with pytest.raises(InputError, match="another platform"):
        stx.pp.conform(reference, new)
    assert not np.isnan(stx.pp.conform(reference, new, scale="trust")["expression"].layers["calls"]).any()


def test_scores_standardised_within_the_new_batch_are_refused(cohort, tumours):
    def standardised(table):
        return cohort(expression=(table - table.mean()) / table.std())

    reference = stx.pp.discretize(standardised(tumours["expression"][:160]), copy=True)
    with pytest.raises(InputError, match="centred within the new patients"):
        stx.pp.conform(reference, standardised(tumours["expression"][160::4]))


def test_a_stray_patient_is_left_out_by_name(cohort, tumours, reference, caplog):
    table = tumours["expression"][160:].copy()
    table.loc["p170"] = 2 ** table.loc["p170"]
    calls = stx.pp.conform(reference, cohort(expression=table))["expression"].layers["calls"]
    assert_array_equal(np.isnan(calls).any(axis=1), table.index == "p170")
    assert "left out for 1 of 80 patients ('p170')" in caplog.text


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("expression", lambda x: 2 ** (x * 0.5 + np.arange(N_GENES) % 7)),
        ("cn", lambda x: 2 * 2**x),
        ("cn", lambda x: 4 * x + 0.3),
        ("cn", lambda x: np.sign(x) * (x.abs() > 0.2)),
    ],
)
def test_recalibrating_recovers_the_calls(cohort, tumours, reference, name, change):
    clean = stx.pp.conform(reference, cohort(**{name: tumours[name][160:]}))
    result = stx.pp.conform(reference, cohort(**{name: change(tumours[name][160:])}), scale="recalibrate")
    assert (result[name].layers["calls"] == clean[name].layers["calls"]).mean() > 0.9


def test_what_cannot_be_conformed_is_named(cohort, tumours, reference):
    table = tumours["expression"][160:170]
    with pytest.raises(InputError, match="at least 30 patients, not 10"):
        stx.pp.conform(reference, cohort(expression=2**table), scale="recalibrate")
    with pytest.raises(InputError, match="no view 'rna'; its views are 'cn', 'expression'"):
        stx.pp.conform(reference, cohort(rna=table))
    with pytest.raises(InputError, match=r"none of the fit's features: it has 'ENSg0'.* the fit 'g0'"):
        stx.pp.conform(reference, cohort(expression=table.add_prefix("ENS")))


@pytest.mark.slow
def test_each_real_subtype_passes_alone_and_logged_values_do_not(cohort, lgg):
    cn, expression, clinical = lgg
    reference = stx.pp.discretize(cohort(cn=cn[::2], expression=expression[::2]), copy=True)
    for _, group in clinical[1::2].groupby("subtype"):
        result = stx.pp.conform(
            reference, cohort(cn=cn.loc[group.index], expression=expression.loc[group.index])
        )
        assert all(np.isfinite(view.layers["calls"]).any(axis=1).all() for view in result.mod.values())
    with pytest.raises(InputError, match="not on the scale"):
        stx.pp.conform(reference, cohort(expression=np.log2(expression[1:2] - expression.min().min() + 1)))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scale", ["check", "recalibrate"])
@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data(), n_features=st.sampled_from([1, 25]))
def test_any_small_cohorts_end_in_levels_or_a_clear_error(cohort, scale, kind, data, n_features):
    cells = st.sampled_from([0, 1, np.nan, np.inf, *([2] if kind != "binary" else [])])
    old, new = (
        data.draw(arrays(float, (data.draw(st.sampled_from([1, 2, 9, 31])), n_features), elements=cells))
        for _ in range(2)
    )
    reference = cohort(view=old)
    stx.pp.prepare(reference, kinds=kind, max_features=5)
    try:
        calls = stx.pp.conform(reference, cohort(view=new), scale=scale)["view"].layers["calls"]
    except InputError:
        return
    assert np.isin(calls[~np.isnan(calls)], reference["view"].uns["levels"]).all()
    assert np.isnan(calls[~np.isfinite(new)]).all()


def test_one_patients_raw_counts_are_not_taken_for_normalised_values(cohort, tumours):
    normalised = 2 ** tumours["expression"]
    reference = stx.pp.discretize(cohort(expression=normalised[:160]), kinds="continuous", copy=True)
    with pytest.raises(InputError, match="holds raw counts"):
        stx.pp.conform(reference, cohort(expression=np.rint(1.2 * normalised[200:201])))

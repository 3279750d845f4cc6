from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from sklearn.metrics import adjusted_rand_score

import stratomics as stx
from stratomics import InputError
from stratomics.pp.values import logged_values
from stratomics.stats.logrank import logrank


@pytest.fixture(scope="module")
def own(acc_fit):
    return stx.tl.predict(acc_fit, acc_fit)


def test_the_table_holds_labels_and_probabilities(acc_fit, own):
    labels = list(acc_fit.obs["psdf"].cat.categories)
    chances = [f"p_{label}" for label in labels]
    assert list(own.columns) == ["subtype", "confidence", "p_fused", *chances, "atypical"]
    assert list(own.index) == list(acc_fit.obs_names)
    probabilities = own[chances]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert list(probabilities.idxmax(axis=1)) == [f"p_{label}" for label in own["subtype"]]
    assert own["confidence"].equals(probabilities.max(axis=1))
    has_both = own.index.isin(acc_fit["cn"].obs_names.intersection(acc_fit["expression"].obs_names))
    assert list(own["p_fused"].notna()) == list(has_both)


def test_one_patient_gets_the_same_answer_from_a_saved_fit(cohort, acc_fit, own, tmp_path):
    stx.io.write(acc_fit, tmp_path / "fit.h5mu")
    patient = own.dropna().index.intersection(acc_fit["mutations"].obs_names)[[3]]
    new = cohort(**{name: view.to_df().loc[patient] for name, view in acc_fit.mod.items()})
    alone = stx.tl.predict(stx.io.read_cohort(tmp_path / "fit.h5mu"), new)
    pd.testing.assert_frame_equal(
        alone, own.loc[patient], atol=1e-5, check_index_type=False, check_names=False
    )


def test_a_patient_without_data_gets_no_subtype(cohort, acc_fit, caplog):
    expression = acc_fit["expression"].to_df()[:3].copy()
    expression.iloc[1] = np.nan
    table = stx.tl.predict(acc_fit, cohort(expression=expression))
    assert list(table["subtype"].isna()) == [False, True, False]
    assert "1 of 3 new patients have no usable data" in caplog.text
    with pytest.raises(InputError, match="none of the data"):
        stx.tl.predict(acc_fit, cohort(expression=expression[1:2]))


def test_a_cohort_without_a_fit_is_refused():
    raw = stx.datasets.tcga_acc()
    with pytest.raises(InputError, match="holds no fit"):
        stx.tl.predict(raw, raw)


@pytest.mark.slow
def test_held_out_gliomas_get_prognostic_subtypes(cohort, lgg):
    cn, expression, clinical = lgg
    held_out = np.random.default_rng(0).permutation(len(cn)) < 0.3 * len(cn)
    everyone, training, new = (
        cohort(cn=cn[rows], expression=expression[rows]) for rows in (held_out | True, ~held_out, held_out)
    )
    for mdata in (everyone, training):
        stx.pp.prepare(mdata)
        stx.tl.psdf(mdata)
    predicted = stx.tl.predict(training, new)["subtype"]
    assert adjusted_rand_score(predicted, everyone.obs["psdf"][predicted.index]) >= 0.7
    survival = clinical.loc[predicted.index, ["os_days", "os_event"]].dropna()
    codes = pd.factorize(predicted[survival.index])[0]
    assert logrank(survival["os_days"].to_numpy(float), survival["os_event"].to_numpy(bool), codes)[2] < 1e-4
    assert (
        stx.tl.predict(training, training)["subtype"].astype(str) == training.obs["psdf"].astype(str)
    ).mean() >= 0.95


def test_a_fit_and_its_signature_agree_on_a_small_panel_in_other_units(cohort):
    acc = stx.datasets.tcga_acc()
    stx.pp.prepare(acc)
    stx.tl.psdf(acc, n_subtypes=2, n_chains=2, n_sweeps=20)
    panel = cohort(expression=np.log2(acc["expression"].to_df().iloc[:, ::6] + 1))
    table = stx.tl.predict(acc, panel)
    assert (table["subtype"] == acc.obs["psdf"][table.index]).mean() > 0.8
    assert (table["subtype"] == stx.tl.predict(stx.tl.signature(acc), panel)["subtype"]).mean() > 0.95


def test_a_model_with_phenotypes_takes_other_units_and_flags_strangers(cohort, rng):
    fit = stx.io.read_cohort(Path(__file__).parents[1] / "stored" / "format1" / "mixed_factor.h5mu")
    values = fit["expression"].to_df()
    strangers = values * rng.lognormal(0, 1, values.shape)
    same, logged, phenotypes, strange = (
        stx.tl.predict(fit, stx.io.make_cohort({"expression": AnnData(table)}, fit.obs))
        for table in (values, np.log2(values + 1), values * np.nan, strangers.astype("float32"))
    )
    labels = fit.obs["mixed_factor"][values.index]
    assert (logged["subtype"] == labels).mean() >= (same["subtype"] == labels).mean() - 0.05
    assert logged["confidence"].mean() > phenotypes["confidence"].mean()
    assert same["atypical"].mean() < 0.05 < 0.5 < strange["atypical"].mean()


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 2)], ids=["mixed", "one subtype"])
@pytest.mark.parametrize("name", ["z", "x"], ids=["new name", "a known batch's name"])
def test_a_new_batch_meets_an_adjusted_fit(cohort, rng, rows, name):
    subtype, batch = np.arange(180) % 2, np.arange(180) // 60
    values = rng.normal(8, 2, 80) + rng.normal(0, 0.6, (2, 80))[subtype] + rng.normal(0, 0.5, (3, 80))[batch]
    table = cohort(expression=values + rng.normal(0, 0.6, values.shape))["expression"].to_df()
    old, new = cohort(expression=table[:120]), cohort(expression=table[120:][rows])
    old.obs["batch"], new.obs["batch"] = np.array(["x", "y"])[batch[:120]], name
    stx.pp.adjust(old, "batch")
    stx.pp.prepare(old)
    stx.tl.psdf(old, n_subtypes=2, n_chains=2, n_sweeps=20)
    found = stx.tl.predict(old, new)
    assert list(found["subtype"]) == list(old.obs["psdf"][:60][rows])
    assert found["atypical"].mean() < 0.1
    if rows == slice(None):
        adjusted = logged_values(stx.pp.conform(old, new)["expression"])
        assert np.abs(adjusted.mean(axis=0) - logged_values(old["expression"]).mean(axis=0)).max() < 0.25


def test_batches_under_any_name_may_be_numbered(cohort, rng):
    code = np.arange(90) % 3
    mdata = cohort(expression=rng.normal(size=(90, 40)) + 3 * (code == 1)[:, None])
    mdata.obs["Charge"] = code
    stx.pp.adjust(mdata, "Charge")
    values = logged_values(mdata["expression"])
    assert abs(values[code == 1].mean() - values[code != 1].mean()) < 0.2


def test_a_count_with_rare_values_is_adjusted_for_as_a_slope(cohort, rng):
    nodes = np.r_[np.arange(90) % 5, 6, 7, 7, 9, 12]
    mdata = cohort(expression=rng.normal(size=(95, 40)) + nodes[:, None] * rng.choice([-1, 1], 40))
    mdata.obs["nodes"] = nodes
    stx.pp.adjust(mdata, "nodes")
    values = logged_values(mdata["expression"])
    assert np.abs(values[-1] - values.mean(axis=0)).mean() < 1

"""Results stay with their patients when a cohort is sliced, reordered, copied or edited."""

import mudata
import numpy as np
import pandas as pd
import pytest

import stratomics as stx

pytestmark = pytest.mark.filterwarnings("ignore:::mudata")

QUICK = {"n_chains": 2, "n_sweeps": 20}


def by_age(mdata):
    """A slice in which those who lack a view are spread among the rest."""
    return mdata[mdata.obs.sort_values("age").index]


@pytest.fixture
def cohort():
    mdata = stx.datasets.tcga_acc()
    stx.pp.discretize(mdata)
    return mdata


@pytest.fixture
def analysed(acc_fit):
    mdata = acc_fit.copy()
    stx.tl.survival(mdata, covariates="age", n_permutations=0)
    stx.tl.associations(mdata, n_permutations=0)
    return mdata


@pytest.mark.parametrize("copy", [False, True])
def test_a_reordered_slice_gets_the_same_subtypes(cohort, copy):
    part = by_age(cohort)
    order = part.obs_names
    fitted = stx.tl.psdf(part, copy=copy, **QUICK) or part
    assert "psdf" not in {*cohort.obs, *cohort.uns}
    stx.tl.psdf(cohort, **QUICK)
    assert fitted.obs_names.equals(order)
    pd.testing.assert_frame_equal(fitted.obs, cohort.obs.loc[order])
    np.testing.assert_array_equal(fitted.obsm["psdf_levels"], cohort[order].obsm["psdf_levels"])
    pd.testing.assert_series_equal(
        fitted["cn"].obs["psdf"].sort_index(), cohort["cn"].obs["psdf"].sort_index()
    )


@pytest.mark.parametrize("copy", [False, True])
def test_a_reordered_slice_gets_its_own_patients_subgroups(cohort, copy):
    cohort.obs["older"] = np.where(cohort.obs["age"] > 50, "yes", "no")
    twins = {f"twin{n}": cohort.obs["older"] for n in range(8)}
    cohort.obs = cohort.obs.assign(**twins)
    part, options = by_age(cohort), {"phenotypes": list(twins), "views": [], "n_classes": 2, **QUICK}
    fitted = stx.tl.product_multinomial(part, copy=copy, key_added="fit", **options) or part
    assert (fitted.obs.groupby("older")["fit"].nunique() == 1).all()


def test_a_fit_survives_mudatas_own_reordering(acc_fit, tmp_path):
    stx.io.write(by_age(acc_fit), tmp_path / "fit.h5mu")
    for moved in (by_age(acc_fit).copy(), mudata.read_h5mu(tmp_path / "fit.h5mu")):
        rows = acc_fit.obs_names.get_indexer(moved.obs_names)
        np.testing.assert_array_equal(moved.obsm["psdf_levels"], acc_fit.obsm["psdf_levels"][rows])
        assert moved.obs["psdf"].tolist() == acc_fit.obs["psdf"].iloc[rows].tolist()


def test_an_answer_about_a_slice_leaves_the_cohorts_alone(analysed):
    part = analysed[analysed.obs["age"] > 50]
    assert stx.tl.survival(part)["test"]["n_patients"] == part.n_obs < 92
    assert analysed.uns["psdf"]["survival"]["test"]["n_patients"] == 92


@pytest.mark.parametrize("change", ["subset", "times", "covariate", "labels"])
def test_an_outdated_answer_is_refused_by_a_plot_and_redone_by_the_summary(analysed, change):
    before = analysed.uns["psdf"]["survival"]
    if change == "subset":
        analysed = analysed[analysed.obs["age"] > 50]
    elif change == "labels":
        analysed.obs["psdf"] = (
            analysed.obs["psdf"].where(analysed.obs["psdf"] != "2", "1").mask(analysed.obs["age"] > 60, "2")
        )
    else:
        column = "os_days" if change == "times" else "age"
        analysed.obs[column] = analysed.obs[column].to_numpy()[::-1]
    with pytest.raises(stx.InputError, match="have changed"):
        stx.pl.survival(analysed)
    assert "log-rank" in " ".join(stx.report.summary(analysed))
    after = analysed.uns["psdf"]["survival"]
    assert list(after["params"]["covariates"]) == ["age"]
    assert list(after["cox"]["coef"]) != list(before["cox"]["coef"])


def test_answers_hold_after_saving_and_reordering(analysed, tmp_path):
    stx.io.write(by_age(analysed), tmp_path / "fit.h5mu")
    assert stx.report.summary(stx.io.read_cohort(tmp_path / "fit.h5mu")) == stx.report.summary(analysed)


def test_a_path_or_a_cohort_out_of_step_gets_a_clear_error(cohort, tmp_path):
    with pytest.raises(stx.InputError, match="Expected a MuData"):
        stx.tl.diagnostics("result.h5mu")
    for name in cohort.mod:
        cohort.mod[name] = cohort[name][:60].copy()
    with pytest.raises(stx.InputError, match="in no view"):
        stx.io.write(cohort, tmp_path / "fit.h5mu")

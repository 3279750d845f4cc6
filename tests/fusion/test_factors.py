"""A view's factors are its principal components, and new patients land where the cohort's did."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx
from stratomics._models.factors import learn_projections, project


def cohort(values, kind="continuous", **layers):
    view = AnnData(values.astype("f"), layers=layers, uns={"kind": kind})
    view.obs_names = pd.Index([f"P{row:03}" for row in range(len(values))])
    mdata = stx.io.make_cohort({"a": view})
    stx.pp.discretize(mdata)
    return mdata


def scores(mdata):
    return project(mdata, learn_projections(mdata, ["a"])).scores


@pytest.fixture
def planted():
    rng = np.random.default_rng(0)
    latent = rng.standard_normal(80)
    return latent, np.outer(latent, rng.standard_normal(200)) + 0.3 * rng.standard_normal((80, 200))


def test_the_first_factor_is_the_planted_one_and_the_variances_sum_to_one(planted):
    found = scores(cohort(planted[1]))
    assert abs(np.corrcoef(found[:, 0], planted[0])[0, 1]) > 0.99
    assert found.var(axis=0).sum() == pytest.approx(1, abs=1e-3)


def test_the_order_of_patients_and_features_does_not_matter(planted):
    mdata = cohort(planted[1])
    reversed_ = stx.io.make_cohort({"a": mdata.mod["a"][::-1, ::-1].copy()})
    again = pd.DataFrame(scores(reversed_), index=reversed_.obs_names).loc[mdata.obs_names]
    np.testing.assert_allclose(again, scores(mdata), atol=1e-5)


def test_missing_cells_do_not_shrink_a_new_patient(planted):
    mdata = cohort(planted[1])
    gappy = planted[1].copy()
    gappy[:, ::2], gappy[0] = np.nan, np.nan
    new = project(cohort(gappy), learn_projections(mdata, ["a"]))
    assert not new.present[0, 0]
    assert not new.scores[0].any()
    np.testing.assert_allclose(new.scores[1:, 0], scores(mdata)[1:, 0], atol=0.15)


def test_call_probabilities_are_used_in_place_of_calls(planted):
    latent, values = planted
    gain = 1 / (1 + np.exp(-values))
    calls = np.random.default_rng(1).integers(-1, 2, values.shape)
    found = scores(cohort(calls, "calls", probgain=gain, probloss=1 - gain))
    assert abs(np.corrcoef(found[:, 0], latent)[0, 1]) > 0.95

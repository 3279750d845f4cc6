import warnings

import matplotlib as mpl
import mudata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx
from stratomics._core.container import separate_views
from stratomics._models.mixed import refits, structure

mpl.use("agg")

PHENOTYPES = [f"phenotype_{number}" for number in range(1, 7)]


@pytest.fixture(autouse=True)
def no_warnings():
    """The product prints neither mudata's warnings nor those of arithmetic."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="mudata")
        warnings.filterwarnings("error", category=RuntimeWarning)
        yield


@pytest.fixture
def few_resamples(monkeypatch):
    """For tests of many fits, whose subject is not the evidence. 19 twins are the fewest that can reject."""
    monkeypatch.setattr(structure, "CONSTANTS", structure.CONSTANTS._replace(n_twins=19))
    monkeypatch.setattr(structure, "N_SPLITS", 2)
    monkeypatch.setattr(refits, "N_REFITS", 2)


@pytest.fixture(scope="session")
def copied():
    """Copies a cohort, or some of its patients, without the warnings of mudata's own ``copy``."""

    def copy(mdata, patients=None):
        with separate_views():
            return (mdata if patients is None else mdata[patients]).copy()

    return copy


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Writes a cohort, and reads it back with mudata itself."""

    def write_and_read(mdata):
        path = tmp_path_factory.mktemp("saved") / "fit.h5mu"
        stx.io.write(mdata, path)
        with separate_views():
            return mudata.read_h5mu(path)

    return write_and_read


@pytest.fixture(scope="session")
def phenotypes():
    return PHENOTYPES


@pytest.fixture(scope="session")
def fitted():
    """A small simulated cohort with a fit of each model. Shared: copy it before changing it."""
    mdata = stx.datasets.simulate_mixed_factor(200, n_subgroups=3, n_features=30, rng=3)
    effort = {"phenotypes": PHENOTYPES, "n_chains": 2, "n_sweeps": 100}
    stx.tl.mixed_factor(mdata, n_subgroups=[2, 3], n_topics=[2, 3], **effort)
    stx.tl.product_multinomial(mdata, n_classes="predictive", **effort)
    stx.tl.simplex_factor(mdata, n_factors=3, **effort)
    return mdata


@pytest.fixture(scope="session")
def cohort():
    """Makes a discretised cohort from clinical columns and ``name=(kind, matrix)`` views."""

    def make(clinical, **views):
        obs = pd.DataFrame(clinical)
        obs.index = pd.Index([f"p{row}" for row in range(len(obs))], dtype=object)
        modalities = {}
        for name, (kind, matrix) in views.items():
            matrix = np.asarray(matrix, np.float32)
            features = pd.Index([f"g{column}" for column in range(matrix.shape[1])], dtype=object)
            modalities[name] = AnnData(pd.DataFrame(matrix, obs.index, features), uns={"kind": kind})
        if not views:
            modalities["clinical"] = AnnData(np.empty((len(obs), 0), np.float32), obs[[]])
        mdata = stx.io.make_cohort(modalities, obs)
        if views:
            stx.pp.discretize(mdata)
        return mdata

    return make

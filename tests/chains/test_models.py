"""The real models keep the promises that the toy sampler tests."""

import numpy as np
import pandas as pd
import pytest

import stratomics as stx
from stratomics.chains import _checkpoint


def psdf(**options):
    mdata = stx.datasets.simulate_fusion("weak", n_patients=40, n_features=30)
    stx.pp.discretize(mdata)
    stx.tl.psdf(mdata, **{"n_chains": 2, "n_sweeps": 60, "key_added": "fit", **options})
    return mdata


def mixed_factor(**options):
    mdata = stx.datasets.simulate_mixed_factor(60, n_features=8, n_phenotypes=2)
    sizes = {"n_subgroups": [2, 3], "n_topics": 2, "n_chains": 2, "n_sweeps": 40}
    stx.tl.mixed_factor(mdata, phenotypes=["phenotype_1", "phenotype_2"], key_added="fit", **sizes | options)
    return mdata


def assert_same_fit(ours, theirs):
    pd.testing.assert_frame_equal(ours.obs, theirs.obs, check_exact=True)
    np.testing.assert_equal(ours.uns["fit"]["draws"], theirs.uns["fit"]["draws"])


models = pytest.mark.parametrize("fit", [psdf, mixed_factor])


@models
def test_a_fit_on_dask_is_the_local_one(fit, client):
    local = fit(n_jobs=1)
    assert_same_fit(fit(client=client), local)


@models
def test_a_fit_resumes_in_mid_chain_and_grows_by_more_chains(fit, tmp_path, monkeypatch):
    def save_and_stop(self, *arguments, save=_checkpoint.Checkpoint.save):
        save(self, *arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(_checkpoint, "SAVE_EVERY", 0)
        patch.setattr(_checkpoint.Checkpoint, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            fit(checkpoint=tmp_path)
    assert list(tmp_path.glob("*.running.npz"))
    assert_same_fit(fit(checkpoint=tmp_path), fit())

    stored = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    assert_same_fit(fit(checkpoint=tmp_path, n_chains=4), fit(n_chains=4))
    assert len(list(tmp_path.iterdir())) == len(stored) + 2
    assert stored == {path: path.stat().st_mtime_ns for path in stored}
    with pytest.raises(stx.InputError, match="from another run"):
        fit(checkpoint=tmp_path, rng=1)

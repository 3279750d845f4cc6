import pytest

import stratomics as stx


@pytest.fixture(scope="session")
def fitted():
    """Simulate, discretise and fit."""

    def fit(scenario, *, rng=0, sizes=None, **options):
        mdata = stx.datasets.simulate_fusion(scenario, rng=rng, **sizes or {})
        stx.pp.discretize(mdata)
        stx.tl.psdf(mdata, rng=rng, **options)
        return mdata

    return fit

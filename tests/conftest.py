import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A job that a shell starts in the background ignores Ctrl-C, and so would the tests of it and their children.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def test_data():
    """The folder of real cohorts and files, which is too large and too restricted to ship."""
    folder = os.environ.get("STRATOMICS_TEST_DATA")
    if not folder:
        pytest.skip("STRATOMICS_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def acc_fit():
    """The bundled cohort with a default fit. Shared between tests: copy it before changing it."""
    import stratomics as stx

    mdata = stx.datasets.tcga_acc()
    stx.pp.discretize(mdata)
    stx.tl.psdf(mdata)
    return mdata

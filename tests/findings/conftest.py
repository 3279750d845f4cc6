import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx


@pytest.fixture(scope="session")
def cohort_of():
    """Makes a cohort from a clinical table, and views as matrices in the same order (or as AnnData)."""

    def make(clinical, **views):
        obs = pd.DataFrame(clinical).reset_index(drop=True).rename(index=lambda row: f"P{row}")
        for name, view in (views or {"expression": np.zeros((len(obs), 1))}).items():
            if not isinstance(view, AnnData):
                genes = pd.DataFrame(index=[f"G{column}" for column in range(view.shape[1])])
                view = AnnData(view, obs=obs[[]], var=genes)
            views[name] = view
        return stx.io.make_cohort(views, obs=obs)

    return make


@pytest.fixture
def planted(cohort_of):
    """Group A gains G0-G9 and loses expression of G5-G14. The network is a ring of all genes."""
    rng = np.random.default_rng(0)
    group = np.repeat(["A", "B", "C"], 40)
    cn, expression = rng.normal(0, 0.2, (120, 300)), rng.normal(size=(120, 300))
    cn[group == "A", :10] += 0.5
    expression[group == "A", 5:15] -= 2.5
    clinical = {"group": group, "os_days": rng.exponential(500, 120), "os_event": rng.integers(2, size=120)}
    network = pd.DataFrame([(f"G{gene}", f"G{(gene + 1) % 300}") for gene in range(300)])
    return cohort_of(clinical, cn=cn, expression=expression), network

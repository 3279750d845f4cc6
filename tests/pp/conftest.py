import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx


def _cohort(**matrices):
    views = {}
    for name, values in matrices.items():
        if isinstance(values, pd.DataFrame):
            values = AnnData(values)
        elif not isinstance(values, AnnData):
            values = np.array(values, dtype=float) if isinstance(values, list) else values
            values = AnnData(
                values,
                obs=pd.DataFrame(index=[f"p{i}" for i in range(values.shape[0])]),
                var=pd.DataFrame(index=[f"g{j}" for j in range(values.shape[1])]),
            )
        views[name] = values
    return stx.io.make_cohort(views)


@pytest.fixture(scope="session")
def cohort():
    """Builds a cohort from matrices by view name; patients are p0, p1, ... and features g0, g1, ..."""
    return _cohort


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def lgg(test_data):
    """TCGA-LGG's copy number, expression and clinical data, patients in rows."""

    def read(name):
        return pd.read_csv(test_data / "cohorts" / "tcga_lgg" / f"{name}.tsv.gz", sep="\t", index_col=0)

    cn, expression = read("cn_log2_from_seg").T, read("expr_z").T
    both = cn.index.intersection(expression.index)
    return cn.loc[both], expression.loc[both], read("clinical").loc[both]

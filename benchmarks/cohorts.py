"""The TCGA cohorts that the benchmarks and tests share, from the folder in STRATOMICS_TEST_DATA."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData
from scipy.special import ndtri

import stratomics as stx


class Cohort(NamedTuple):
    copy_number: str
    expression: str
    published: str
    """The clinical column that holds the published subtypes."""
    clinical: tuple[str, ...]
    """The clinical labels whose enrichment is counted."""


_ACC_LABELS = ("years_to_birth", "gender", "pathologic_stage", "pathology_T_stage", "pathology_N_stage")
_BRCA_LABELS = ("age", "stage", "histology", "path_t", "path_n", "er_ihc")
COHORTS = {
    "ACC": Cohort("cn_gistic.tsv.gz", "expr_rsem.tsv.gz", "COC", _ACC_LABELS),
    "LGG": Cohort("cn_log2_from_seg.tsv.gz", "expr_z.tsv.gz", "subtype", ("age", "histology", "grade")),
    "BRCA": Cohort("cn_log2.tsv.gz", "expr_z.tsv.gz", "pam50", _BRCA_LABELS),
    "LUAD": Cohort("cn_log2_from_seg.tsv.gz", "expr_z.tsv.gz", "subtype", ("age", "sex", "stage")),
    "GBM": Cohort("cn_hg18.seg.gz", "expr_centered.tsv.gz", "subtype", ("age", "sex", "idh_status")),
}


def read(name: str, **options: Any) -> MuData:
    """The patients who have both views, not yet discretised."""
    folder, cohort = (
        Path(os.environ["STRATOMICS_TEST_DATA"], "cohorts", f"tcga_{name.lower()}"),
        COHORTS[name],
    )
    views = {"cn": folder / cohort.copy_number, "expression": folder / cohort.expression}
    mdata = stx.io.read_cohort(views, clinical=folder / "clinical.tsv.gz", **options)
    return among(
        mdata, mdata.mod["cn"].obs_names.intersection(mdata.mod["expression"].obs_names).sort_values()
    )


def among(mdata: MuData, patients: pd.Index) -> MuData:
    """A copy with these patients only, in this order in every view."""
    return stx.io.make_cohort({name: view[patients].copy() for name, view in mdata.mod.items()}, mdata.obs)


def for_peers(mdata: MuData) -> list[np.ndarray]:
    """Copy number as it is and expression as rank-normal scores, without gaps or constant features."""
    copy_number, expression = (view.to_df().astype(float) for view in mdata.mod.values())
    scores = ndtri((expression.rank() - 0.5) / expression.count())
    filled = [table.fillna(table.mean()) for table in (copy_number, scores)]
    return [table.loc[:, table.std() > 0].to_numpy() for table in filled]


def calls_of(mdata: MuData) -> list[np.ndarray]:
    """Each discretised view's levels, numbered from 0, with a gap as the middle level."""
    return [np.nan_to_num(view.layers["calls"]).astype(np.int8) + 1 for view in mdata.mod.values()]


def agreement(score: Callable[..., float], labels: np.ndarray, published: pd.Series) -> float:
    """A score of scikit-learn's, over the patients who have a published subtype."""
    known = published.notna().to_numpy()
    return float(score(published[known].astype(str), labels[known]))

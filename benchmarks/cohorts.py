"""The cohorts that the benchmarks and tests share, from the folder in STRATOMICS_TEST_DATA."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData
from scipy.special import ndtri

import stratomics as stx
from stratomics._core.views import features_in_use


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
_FURTHER_VIEWS = {view: view for view in ("expression", "methylation", "mirna", "protein", "mutations")} | {
    "mut_binary": "mutations"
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


def scoreboard() -> pd.DataFrame:
    """The scoreboard's cohorts: each one's cancer, two main views and column of published subtypes."""
    return pd.read_csv(
        Path(os.environ["STRATOMICS_TEST_DATA"], "cohorts", "scoreboard.tsv"), sep="\t", index_col=0
    )


def read_scored(name: str, *, all_views: bool = False) -> MuData:
    """A prepared cohort of the scoreboard: those who have both main views, with ``obs["published"]``."""
    row, folder = scoreboard().loc[name], Path(os.environ["STRATOMICS_TEST_DATA"], "cohorts", name)
    views = {"cn": folder / row["cn_file"], row["second_view"]: folder / row["second_file"]}
    for stem, view in _FURTHER_VIEWS.items():
        if all_views and (folder / f"{stem}.tsv.gz").exists():
            views.setdefault(view, folder / f"{stem}.tsv.gz")
    mdata = stx.io.read_cohort(views, clinical=folder / "clinical.tsv.gz")
    both = mdata.mod["cn"].obs_names.intersection(mdata.mod[row["second_view"]].obs_names)
    mdata = among(mdata, both.sort_values())
    mdata.obs["published"] = mdata.obs[row["label"]]
    stx.pp.prepare(mdata)
    return mdata


def among(mdata: MuData, patients: pd.Index) -> MuData:
    """A copy with these patients only, in this order in every view."""
    views = {name: view[patients[patients.isin(view.obs_names)]].copy() for name, view in mdata.mod.items()}
    return stx.io.make_cohort(views, mdata.obs.loc[patients])


def for_peers(mdata: MuData) -> list[np.ndarray]:
    """The features in use that vary: copy number and mutations as they are, the rest as rank-normal scores.

    A gap is filled with the feature's mean, but a patient who lacks the whole view is a row of NaN.
    """
    views = []
    for name, view in mdata.mod.items():
        table = view[:, features_in_use(view)].to_df().astype(float).dropna(how="all")
        if name not in {"cn", "mutations"}:
            if view.uns.get("kind") == "counts":
                table = table.div(view.to_df().sum(axis=1)[table.index], axis=0)
            table = ndtri((table.rank() - 0.5) / table.count())
        table[:] = np.where(table.isna(), table.mean(), table)
        views.append(table.loc[:, table.std() > 0].reindex(mdata.obs_names).to_numpy())
    return views


def calls_of(mdata: MuData) -> list[np.ndarray]:
    """Each discretised view's levels, numbered from 0, with a gap as the middle level."""
    return [np.nan_to_num(view.layers["calls"]).astype(np.int8) + 1 for view in mdata.mod.values()]


def agreement(score: Callable[..., float], labels: np.ndarray, published: pd.Series) -> float:
    """A score of scikit-learn's, over the patients who have a published subtype."""
    known = published.notna().to_numpy()
    return float(score(published[known].astype(str), labels[known]))

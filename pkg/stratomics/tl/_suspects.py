"""The variables that subtypes may merely follow: from the user's columns, and from the data themselves."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._core.blocks import spread_evenly
from .._core.genome import genes_of
from .._core.grouping import clinical_columns, clinical_variable
from .._core.kinds import COPY_NUMBER_KINDS, QUANTILE_KINDS, kind_of, named_like_copy_number
from .._core.levels import clean_levels
from .._core.measures import TCGA_SITE, derived_column, is_batch_like, is_purity, is_technical, words_of
from ..pp.values import logged_blocks, logged_values
from ..stats.kmeans import kmeans

TECHNICAL, BIOLOGICAL = "technical", "biological"
_SEX = re.compile(r"\b(sex|gender)\b")
_Y_GENES = ("RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "USP9Y", "UTY", "ZFY")
_ALTERED_LOG_RATIO = 0.2
_MAX_LOCI = 2000
_TWOFOLD, _A_FEW_CELLS = float(np.log10(2)), 0.05


class Suspect(NamedTuple):
    name: str
    meaning: str
    kind: str
    values: pd.Series
    """Categories or floats, indexed like `obs`."""
    least_difference: float = 0
    """A smaller difference in the median cannot harm, however surely it is there."""
    absent_view: str = ""
    """The view that this says a patient has or lacks, which no adjustment can mend."""


def suspects(mdata: MuData, groupby: str, views: list[str], columns: list[str]) -> list[Suspect]:
    """All that vary. One from the data is dropped where a column of the user's says the same."""
    found = [*_from_columns(mdata, groupby, columns)]
    has_sex = any(_SEX.search(words_of(suspect.name)) for suspect in found)
    for suspect in (*_technical(mdata, views), *_biological(mdata, views, infer_sex=not has_sex)):
        if not any(suspect.name == one.name or _same_levels(suspect.values, one.values) for one in found):
            found.append(suspect)
    return [suspect for suspect in found if suspect.values.nunique() > 1]


def _same_levels(first: pd.Series, second: pd.Series) -> bool:
    if not (first.dtype.name == second.dtype.name == "category"):
        return False
    # A site named "NA" is read as missing, so a few gaps in the column are allowed.
    known = second.notna()
    is_complete = known.sum() >= 0.8 * first.count()
    return is_complete and np.array_equal(pd.factorize(first[known])[0], pd.factorize(second[known])[0])


def _from_columns(mdata: MuData, groupby: str, columns: list[str]) -> Iterator[Suspect]:
    for name in dict.fromkeys([*columns, *clinical_columns(mdata, groupby)]):
        is_biological = bool(_SEX.search(words_of(name))) or is_purity(name)
        if is_biological or is_technical(name) or name in columns:
            values = clinical_variable(mdata.obs[name])
            values = clean_levels(values) if is_batch_like(name, mdata.obs[name]) else values
            yield Suspect(str(name), f"“{name}”", BIOLOGICAL if is_biological else TECHNICAL, values)


def _technical(mdata: MuData, views: list[str]) -> Iterator[Suspect]:
    derived = {TCGA_SITE: ("the hospital in the TCGA barcode", 0.0)}
    for view in views:
        derived[f"{view}_plate"] = (f"the plate in the barcodes of {view}", 0)
        derived[f"{view}_library_size"] = (f"the library size of {view} (log10)", _TWOFOLD)
        derived[f"{view}_missing"] = (f"the share of cells missing in {view}", _A_FEW_CELLS)
    columns = {name: derived_column(mdata, name) for name in derived}
    for name, values in columns.items():
        if values is not None:
            yield Suspect(name, derived[name][0], TECHNICAL, values, derived[name][1])
    for view in views:
        if (missing := columns[f"{view}_missing"]) is not None:
            has = missing.isna().map({False: "measured", True: "not measured"}).astype("category")
            yield Suspect(
                f"{view}_measured", f"whether {view} was measured", TECHNICAL, has, absent_view=view
            )


def _biological(mdata: MuData, views: list[str], *, infer_sex: bool) -> Iterator[Suspect]:
    def suspect(name: str, meaning: str, values: pd.Series) -> Suspect:
        return Suspect(name, meaning, BIOLOGICAL, values.reindex(mdata.obs_names))

    for name in views:
        view = mdata.mod[name]
        kind = kind_of(view, name)
        if kind in COPY_NUMBER_KINDS or (kind == "binary" and named_like_copy_number(name)):
            altered, measured = _count_altered(view, name, spread_evenly(view.var_names.argsort(), _MAX_LOCI))
            yield suspect(f"{name}_altered", f"the share of the genome altered in {name}", altered / measured)
        elif kind == "binary":
            altered, measured = _count_altered(view, name, None)
            yield suspect(
                f"{name}_burden", f"the number of altered genes in {name}", altered.where(measured > 0)
            )
        elif infer_sex and kind in QUANTILE_KINDS and (sex := _expressed_sex(view, name)) is not None:
            infer_sex = False
            yield suspect("expressed_sex", f"sex, as the genes of X and Y in {name} show it", sex)


def _count_altered(view: AnnData, name: str, columns: np.ndarray | None) -> tuple[pd.Series, pd.Series]:
    """For each patient, the features that are gained, lost or mutated, and those that have a value."""
    altered, measured = np.zeros((2, view.n_obs))
    for _, block in logged_blocks(view, name, columns):
        altered += (np.abs(block) > _ALTERED_LOG_RATIO).sum(axis=1)
        measured += (~np.isnan(block)).sum(axis=1)
    return pd.Series(altered, view.obs_names), pd.Series(measured, view.obs_names)


def _expressed_sex(view: AnnData, name: str) -> pd.Series | None:
    """None unless XIST and the genes of Y agree on two clear groups, which in one sex they do not."""
    genes = genes_of(view)
    columns = np.flatnonzero(genes.isin([*_Y_GENES, "XIST"]))
    if len(columns) < 2:
        return None
    values = pd.DataFrame(logged_values(view, name, columns), view.obs_names)
    maleness = ((values - values.mean()) / values.std()) * np.where(genes[columns] == "XIST", -1, 1)
    score = maleness.mean(axis=1).dropna()
    if not score.var() > 0.75:
        return None
    means = score.groupby(kmeans(score.to_numpy()[:, None], 2)).transform("mean")
    # The best cut of one Gaussian explains 64% of its variance.
    is_clear = means.var() > 0.8 * score.var()
    return (means > 0).map({True: "male", False: "female"}).astype("category") if is_clear else None

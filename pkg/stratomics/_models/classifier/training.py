"""A labelled cohort's views as the standardised arrays that the classifier learns from."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from ..._core.blocks import in_row_order, quantile_of_sorted, sort_rows
from ..._core.genome import chromosomes_of, genes_of, has_gene
from ..._core.kinds import COPY_NUMBER_KINDS, QUANTILE_KINDS, RATIO_KINDS, kind_of
from ..._core.signature import View
from ..._core.views import MAX_LEVELS, cohort_rows
from ...pp.values import logged_blocks, scale_of
from .standardising import centre_and_spread, keep_profile, rounded, standardised, unskewed

_RATIO_SCALE = 0.4
_LEAST_SPREAD = 0.25
_LEAST_HIGH_RATIO = 1.5


class Training(NamedTuple):
    """One view of the patients to learn from."""

    view: View
    """Its part of the signature, but for the model and its calibration."""
    z: np.ndarray
    rows: np.ndarray
    """For each row of `z`, a position among those patients."""


def squash(ratios: np.ndarray) -> None:
    """Bend log ratios toward -1 and 1, in place: that a gene is gained says more than by how much."""
    ratios /= _RATIO_SCALE
    np.tanh(ratios, out=ratios)


def ratio_heights(ratios: np.ndarray) -> np.ndarray:
    """Each patient's typical gain or loss, which depends little on how much of the genome is altered."""
    return quantile_of_sorted(*sort_rows(np.abs(ratios)), 0.95)


def _varies(values: np.ndarray, min_group: int) -> np.ndarray:
    """Whether `min_group` patients or more differ from a feature's usual value."""
    ordered, counts = sort_rows(values.T)
    usual = ordered[np.arange(len(ordered)), counts // 2, None]
    return np.asarray((counts - (ordered == usual).sum(axis=1) >= min_group) & (counts >= 2 * min_group))


def _annotation(source: AnnData, kind: str) -> pd.DataFrame:
    """What is needed to find each feature in new files."""
    table = pd.DataFrame({"name": pd.Series(list(source.var_names.astype(str)), dtype=object)})
    genes = genes_of(source)
    if (has_gene(genes) & (genes != source.var_names)).any():
        table["gene"] = genes.where(has_gene(genes), "").astype(str)
    if kind in COPY_NUMBER_KINDS and {"chromosome", "start", "end"} <= set(source.var):
        table["chromosome"] = chromosomes_of(source).to_numpy()
        for end in ("start", "end"):
            table[end] = pd.to_numeric(source.var[end], errors="coerce").astype(float).fillna(-1).to_numpy()
    return table


def _indicators(values: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Categories have no order, so each level of each feature becomes a feature of 0 and 1."""
    levels = np.unique(values[~np.isnan(values)])[:MAX_LEVELS]
    feature, level = np.nonzero(np.array([(values == level).any(axis=0) for level in levels], ndmin=2).T)
    return is_level(values[:, feature], levels[level]), columns[feature], levels[level]


def is_level(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), values, values == levels.astype(np.float32))


def training_view(
    mdata: MuData,
    name: str,
    patients: np.ndarray,
    first: pd.Index,
    limit: int,
    min_group: int,
    adjusted: bool,
) -> Training | None:
    """Up to `limit` features: those named in `first`, then the most variable. None if nothing varies."""
    source = mdata.mod[name]
    kind, rows = kind_of(source, name), pd.Index(patients).get_indexer(cohort_rows(mdata, name))
    taken, is_first = np.flatnonzero(rows >= 0), source.var_names.isin(first)
    usable = ~source.var_names.duplicated(keep=False)
    if "set_aside" in source.var:
        usable &= is_first | (source.var["set_aside"] == "").to_numpy(dtype=bool)
    wanted = np.flatnonzero(is_first & usable if is_first.sum() >= limit else usable)
    if len(taken) < 2 or not len(wanted):
        return None

    parts, heights = [], np.zeros(1)
    for columns, block in logged_blocks(source, name, wanted, adjusted=adjusted):
        values, levels = block if len(taken) == len(block) else block[taken], np.zeros(len(columns))
        if kind == "categorical":
            values, columns, levels = _indicators(values, columns)
        varies = _varies(values, min_group)
        parts.append((values[:, varies], columns[varies], levels[varies]))
    values, columns, levels = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    if not len(columns):
        return None
    if kind in RATIO_KINDS:
        heights = ratio_heights(values)
        squash(values)
    centre, spread = centre_and_spread(values, trimmed=kind in QUANTILE_KINDS)
    # Neighbouring genes share their copy number, so the most variable ones would all lie on a few arms.
    merit = np.random.default_rng(0).random(len(spread)) if kind in COPY_NUMBER_KINDS else spread
    order = np.lexsort((-merit, ~is_first[columns]))
    order = order[spread[order] > 0][:limit]
    if not len(order):
        return None

    features = _annotation(source, kind).iloc[columns[order]].reset_index(drop=True)
    if kind == "categorical":
        features["level"] = levels[order].astype(float)
    spread = np.maximum(spread[order], _LEAST_SPREAD * np.median(spread[order]))
    values = in_row_order(values[:, order])
    scales = pd.DataFrame({"centre": centre[order], "spread": spread})
    if kind in QUANTILE_KINDS and not keep_profile(scales):
        scales = unskewed(values, scales)
    features = features.join(rounded(scales))
    z = standardised(values, features)
    present = ~np.isnan(z).all(axis=1)
    view = View(
        kind=kind,
        unlogged=scale_of(source, name).unlogged,
        build=str(source.uns.get("build", "")),
        highest_ratio=max(_LEAST_HIGH_RATIO, round(2.5 * float(np.nanquantile(heights, 0.9)), 1)),
        ridge=0.0,
        joint_weight=1.0,
        features=features,
        means=np.empty(0),
        loadings=np.empty(0),
        calibration=pd.DataFrame(),
    )
    return Training(view, z[present], rows[taken][present])

"""The calls of every view, with patients by subtype and features by rank."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core.store import fit_of
from .._core.views import cohort_rows, features_in_use, view_names
from ._palette import DIVERGING, FAINT, INK, MISSING, MUTED, NEUTRAL, SEQUENTIAL, nth_color, subtypes
from ._patients import by_subtype, numbers, patients_text, runs, subtype_strip, thin
from .axes import SMALL, axes, inches, notice, plain, side_legend, stack, styled, swatches

_TRACK, _STRIP, _GAP = 0.45, 0.2, 0.09
_INCHES_A_NAME = 0.115
_FEWEST, _MOST, _MOST_UNSELECTED = 12, 200, 25
_MAX_LEVELS_NAMED = 8
_SIGNED_WORDS = {"calls": ("Loss", "Neutral", "Gain"), "other": ("Low", "Middle", "High")}


@styled
def heatmap(
    mdata: MuData,
    *,
    key: str | None = None,
    views: str | Iterable[str] | None = None,
    n_features: int | None = None,
    sort_by: str = "rank",
    ax: Axes | None = None,
) -> Axes:
    """Each view's calls, with patients in columns by subtype, under a track of fusion probabilities.

    Features run from the most surely selected downwards. For a model that selects none, they run by
    the share of their variation that lies between subtypes. Above 1,500 patients, an even sample is drawn.

    Parameters
    ----------
    mdata
        A fitted cohort. Reads ``obs[key]``, ``obs[key + "_p_fused"]``, and each view's
        ``layers["calls"]``, ``var[key + "_p_selected"]`` and ``var[key + "_log_bayes_factor"]``.
    key
        The fit; by default the only one.
    views
        The views to show; by default those of the fit, less any in which it selects no feature.
    n_features
        How many features to show of each view; by default the selected ones, but from 12 to 200,
        and 25 for a model that selects none. They are named where the names fit, up to about 40.
    sort_by
        "rank", or "subtype" to group those same features by the subtype in which they are highest.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes. The tracks and the views' panels are its ``child_axes``, from the top down.

    Raises
    ------
    InputError
        If there is no fit, or a view is not discretised.
    """
    key, labels = subtypes(mdata, key)
    n_features = None if n_features is None else checks.count("n_features", n_features)
    checks.choice("sort_by", sort_by, ("rank", "subtype"))
    names = view_names(mdata, fit_of(mdata, key)["params"].get("views") if views is None else views)
    if views is None:
        names = [name for name in names if _n_selected(mdata.mod[name], key)] or names
    p_fused = numbers(mdata.obs, f"{key}_p_fused")
    # Patients who lack the same view stand together, so that what is missing forms blocks and not stripes.
    has_view = [mdata.obs_names.isin(mdata.mod[name].obs_names).astype(float) for name in names]
    order = by_subtype(labels, p_fused, *has_view, numbers(mdata.obs, f"{key}_confidence"))
    shown = thin(order, labels.codes)
    tables = [_top_calls(mdata, name, key, shown, labels.codes[shown], n_features) for name in names]
    if sort_by == "subtype":
        tables = [_in_blocks(table, labels.codes[shown]) for table in tables]

    has_track = not np.isnan(p_fused[shown]).all()
    heights = [_TRACK] * has_track + [_STRIP] + [_panel_height(len(table)) for table in tables]
    ax = axes(ax, (7, sum(heights) + _GAP * (len(heights) - 1)))
    panels = stack(ax, heights, _GAP)
    if has_track:
        _fusion_track(panels.pop(0), p_fused[shown])
    strip = panels.pop(0)
    subtype_strip(strip, labels[shown])
    strip.set_ylabel("Subtype", rotation=0, ha="right", va="center", fontsize=SMALL)
    edges = [start for start, _ in runs(labels.codes[shown])[1:]]
    for panel, name, table in zip(panels, names, tables, strict=True):
        _calls_panel(panel, name, mdata.mod[name], table)
        panel.vlines(edges, 0, len(table), color=INK, linewidth=0.6)
    panels[-1].set_xlabel(patients_text(len(shown), len(order)))
    return ax


def _n_selected(view: AnnData, key: str) -> int:
    return int((numbers(view.var, f"{key}_p_selected") > 0.5).sum())


def _panel_height(n_rows: int) -> float:
    return max(0.9, n_rows * (_INCHES_A_NAME + 0.015)) if n_rows <= 40 else 2.1


def _top_calls(
    mdata: MuData, name: str, key: str, patients: np.ndarray, groups: np.ndarray, limit: int | None
) -> pd.DataFrame:
    """The calls of a view's best features (rows) for the cohort's given patients (columns)."""
    view = mdata.mod[name]
    if "calls" not in view.layers or "levels" not in view.uns:
        raise InputError(f"View {name!r} is not discretised; run pp.discretize first.")
    rows = pd.Index(cohort_rows(mdata, name)).get_indexer(patients)

    def calls_of(columns: np.ndarray) -> np.ndarray:
        block = view.layers["calls"][np.ix_(rows[rows >= 0], columns)]
        calls = np.full((len(rows), len(columns)), np.nan, dtype=np.float32)
        calls[rows >= 0] = block.toarray() if hasattr(block, "toarray") else block
        return calls

    columns = ranked_features(view, key)
    if len(columns):
        limit = limit or int(np.clip(_n_selected(view, key), _FEWEST, _MOST))
    else:
        limit = limit or _MOST_UNSELECTED
        columns = np.flatnonzero(features_in_use(view))
        shares = _share_between(calls_of(columns), groups, view.uns["levels"])
        columns = columns[np.argsort(-shares, kind="stable")]
    return pd.DataFrame(calls_of(columns[:limit]).T, index=view.var_names[columns[:limit]])


def _in_blocks(calls: pd.DataFrame, groups: np.ndarray) -> pd.DataFrame:
    """The features by the subtype whose mean call is highest, then by the one whose mean is lowest."""
    if calls.empty:
        return calls
    means = calls.T.groupby(groups).mean()
    highest, lowest = means.fillna(-np.inf).to_numpy().argmax(0), means.fillna(np.inf).to_numpy().argmin(0)
    return calls.iloc[np.lexsort((lowest, highest))]


def ranked_features(view: AnnData, key: str) -> np.ndarray:
    """The positions of the features that a fit scored, the most surely selected first."""
    p_selected = numbers(view.var, f"{key}_p_selected")
    # Most probabilities differ only by the chains' noise; the Bayes factor ranks those.
    order = np.lexsort((-numbers(view.var, f"{key}_log_bayes_factor"), -p_selected.round(1)))
    return order[~np.isnan(p_selected[order])]


def _share_between(calls: np.ndarray, groups: np.ndarray, levels: Iterable[float]) -> np.ndarray:
    """Goodman and Kruskal's tau: the share of each feature's Gini variation that the groups explain."""
    members = (np.unique(groups)[:, None] == groups).astype(np.float32)
    counts = np.stack([members @ (calls == level) for level in levels])
    totals = np.maximum(counts.sum(axis=(0, 1)), 1)
    within = ((counts**2).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)).sum(axis=0)
    overall = (counts.sum(axis=1) ** 2).sum(axis=0) / totals
    return (within - overall) / np.maximum(totals - overall, 1e-9)


def _fusion_track(ax: Axes, p_fused: np.ndarray) -> None:
    edges, unknown = np.arange(len(p_fused) + 1), np.isnan(p_fused)
    ax.fill_between(edges, np.append(np.nan_to_num(p_fused), 0), step="post", color=MUTED, linewidth=0)
    if unknown.any():
        ax.fill_between(edges, np.append(unknown, 0), step="post", color=FAINT, linewidth=0)
        side_legend(ax, swatches({"Lacks a view": FAINT}))
    ax.set(xlim=(0, len(p_fused)), ylim=(0, 1), xticks=[], yticks=[0, 1])
    ax.set_ylabel("P(fused)", rotation=0, ha="right", va="center", fontsize=SMALL)


def _level_key(view: AnnData) -> tuple[list[str], list]:
    """A name and a colour for each of a view's levels."""
    levels = np.asarray(view.uns["levels"], dtype=float)
    names = [f"{level:g}" for level in levels]
    kind = view.uns.get("kind")
    if kind == "categorical":
        return names, [nth_color(position) for position in range(len(levels))]
    if names == ["0", "1"]:
        return ["Absent", "Present"], [NEUTRAL, INK]
    if levels.min() >= 0:
        return names, list(SEQUENTIAL(np.linspace(0.05, 1, len(levels))))
    if names == ["-1", "0", "1"]:
        names = list(_SIGNED_WORDS["calls" if kind in {"calls", "log_ratio", "absolute"} else "other"])
    return names, list(DIVERGING(0.5 + levels / (2 * np.abs(levels).max())))


def _calls_panel(ax: Axes, name: str, view: AnnData, table: pd.DataFrame) -> None:
    if table.empty:
        notice(ax, f"No feature of {plain(name)} is in use")
        return
    level_names, colors = _level_key(view)
    levels = pd.Index(np.asarray(view.uns["levels"], dtype=np.float32))
    codes = levels.get_indexer(table.to_numpy().ravel()).reshape(table.shape)
    pixels = (to_rgba_array([*colors, MISSING]) * 255).round().astype(np.uint8)[codes]
    ax.imshow(pixels, extent=(0, table.shape[1], len(table), 0), aspect="auto", interpolation="none")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=MUTED, linewidth=0.5)
    if len(table) * _INCHES_A_NAME <= inches(ax)[1]:
        ax.set_yticks(np.arange(len(table)) + 0.5, [plain(gene, 18) for gene in table.index], fontsize=7)
        ax.tick_params(length=0)
    else:
        ax.set_ylabel(f"Top {len(table):,}\nfeatures", rotation=0, ha="right", va="center", fontsize=SMALL)
    entries = dict(list(zip(level_names, colors, strict=True))[::-1])
    if len(entries) > _MAX_LEVELS_NAMED:
        entries = {}
    side_legend(ax, swatches(entries | ({"Missing": MISSING} if (codes < 0).any() else {})), name)

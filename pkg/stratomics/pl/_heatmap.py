"""The calls of every view, with patients by subtype, under clinical tracks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples
from .._core.blocks import spread_evenly
from .._core.store import fit_keys, fit_of
from .._core.views import view_names
from ..pp import alterations
from . import _tracks
from ._features_shown import features_named, n_selected
from ._genome import with_room
from ._heatmap_rows import MOST_ALL_NAMED, Choice, Panel, panel_of
from ._palette import (
    DIVERGING,
    FAINT,
    INK,
    MISSING,
    MUTED,
    NEUTRAL,
    SEQUENTIAL,
    group_title,
    grouping,
    nth_color,
    subtypes,
)
from ._patients import (
    by_subtype,
    cells,
    in_order,
    named_strip,
    numbers,
    patient_columns,
    patients_text,
    runs,
    thin,
    unnamed_groups,
)
from .axes import SMALL, axes, inches, notice, plain, side_legend, stack, styled, swatches

Names = str | Iterable[str] | None
_WIDTH, _FUSION, _STRIP, _GAP, _UNDER_LABEL = 7, 0.35, 0.2, 0.09, 0.32
_INCHES_A_NAME = 0.115
_MAX_LEVELS_NAMED = 8
_MAX_GENES = 40


class _Content(NamedTuple):
    groupby: str
    patients: pd.DataFrame
    n_patients: int
    p_fused: np.ndarray
    tracks: list[_tracks.Track]
    panels: list[Panel]


@styled
def heatmap(
    mdata: MuData,
    *,
    key: str | None = None,
    views: Names = None,
    n_features: int | None = None,
    sort_by: str | None = None,
    tracks: Names = None,
    genes: Names = None,
    groupby: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each view's calls, with patients in columns by subtype, under their fusion and clinical tracks.

    Copy number runs along the genome, under the names of the chromosomes. Other views show their best
    features in blocks by subtype: those that the fit selected, or else those that vary most between
    subtypes. Above 1,500 patients, an even sample is drawn. `pl.data` gives ``view`` ("" for a track),
    ``row``, ``feature``, ``chromosome``, ``named``, ``patient``, ``group``, ``value``, and for a track of
    categories ``label``.

    Parameters
    ----------
    mdata
        A fitted cohort. Reads ``obs[key]``, ``obs[key + "_p_fused"]``, and each view's
        ``layers["calls"]``, ``var[key + "_p_selected"]`` and ``var[key + "_log_bayes_factor"]``.
    key
        The fit; by default the latest.
    views
        The views to show; by default those of the fit, less any in which it selects no feature.
    n_features
        How many features to show of each view. By default 600 along the genome, and otherwise the selected
        ones, but from 12 to 200, or 25 where none are scored. Up to 40 are all named.
    sort_by
        "genome" for copy number whose genes can be placed, and blocks for the rest; "subtype" for blocks by
        the subtype in which a feature is highest; or "rank". By default "genome", or with
        `n_features` "rank".
    tracks
        Columns of ``obs`` to draw as strips, or ``[]`` for none. By default the four clinical columns that
        follow the subtypes most closely.
    genes
        Up to 40 genes to show and name in every view that has them; by default the best of each stretch.
    groupby
        Any column of ``obs``, to group the patients by in place of a fit.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes. Its ``child_axes`` are the fusion track, the strip of subtypes and the views' panels, from the
    top down; the clinical tracks and their key are children of the strip.

    Raises
    ------
    InputError
        If there is no such fit, column or gene, or a view is not discretised.

    Examples
    --------
    >>> import stratomics as stx
    >>> mdata = stx.datasets.tcga_acc()
    >>> stx.pp.prepare(mdata)
    >>> ax = stx.pl.heatmap(mdata, groupby="COC", tracks=["sex"], genes=["TP53", "EGFR"])
    >>> ax.figure.savefig("heatmap.png")
    """
    content = _content(mdata, key, views, n_features, sort_by, tracks, genes, groupby)
    labels, has_fusion = content.patients["group"].array, not np.isnan(content.p_fused).all()
    strips, keys = _tracks.colored(content.tracks)
    title = group_title(mdata, content.groupby)
    keys = ({title: unnamed} if (unnamed := unnamed_groups(labels, _WIDTH)) else {}) | keys
    # A layout may yet narrow the user's axes, to make room for the labels.
    width = _WIDTH if ax is None else min(_WIDTH, 0.9 * inches(ax)[0])
    entries = _tracks.key_entries(keys, width)
    of_tracks, of_key = _tracks.ROW * len(strips), _tracks.ROW * (entries[-1].line + 1) if entries else 0

    heights = [_FUSION] * has_fusion + [_STRIP, *map(_panel_height, content.panels)]
    gaps = [_GAP] * has_fusion + [_GAP + of_tracks + 0.04 * bool(strips), *[_GAP] * len(content.panels)]
    gaps[-1] = _UNDER_LABEL + of_key if entries else 0
    total = sum(heights) + sum(gaps)
    is_ours = ax is None
    ax = axes(ax, (_WIDTH, total), (2.6, 0.6))
    # A figure of our own gives the axes their height only when it is laid out.
    scale = 1 if is_ours else inches(ax)[1] / total
    panels = stack(ax, heights, gaps)
    if has_fusion:
        _fusion_track(panels.pop(0), content.p_fused)
    strip = panels.pop(0)
    named_strip(strip, labels, title)
    if strips:
        bounds = (0, -(of_tracks + 0.04) / _STRIP, 1, of_tracks / _STRIP)
        _tracks.draw_tracks(strip.inset_axes(bounds), content.tracks, strips)
    if entries:
        _tracks.draw_key(strip.inset_axes((0, 0, 1, of_key / total), transform=ax.transAxes), entries, width)
    edges = [start for start, _ in runs(labels.codes)[1:]]
    for panel_ax, panel in zip(panels, content.panels, strict=True):
        _calls_panel(panel_ax, mdata.mod[panel.view], panel, scale * _panel_height(panel))
        panel_ax.vlines(edges, 0, len(panel.rows), color=INK, linewidth=0.6)
    panels[-1].set_xlabel(patients_text(len(labels), content.n_patients))
    return ax


def heatmap_data(
    mdata: MuData,
    *,
    key: str | None = None,
    views: Names = None,
    n_features: int | None = None,
    sort_by: str | None = None,
    tracks: Names = None,
    genes: Names = None,
    groupby: str | None = None,
) -> pd.DataFrame:
    content = _content(mdata, key, views, n_features, sort_by, tracks, genes, groupby)
    above = [] if np.isnan(content.p_fused).all() else [_tracks.Track("p_fused", pd.Series(content.p_fused))]
    above += content.tracks
    rows = [
        pd.DataFrame({"view": "", "feature": [track.name], "chromosome": "", "named": True})
        for track in above
    ]
    rows += [panel.rows.assign(view=panel.view) for panel in content.panels if len(panel.rows)]
    table = pd.concat(rows, ignore_index=True)
    table["row"] = table.groupby("view").cumcount() + 1
    table = table.assign(**{column: in_order(table[column]) for column in ("view", "feature", "chromosome")})
    values = np.full((len(above), len(content.patients)), np.nan)
    words = np.full((len(table), len(content.patients)), "", dtype=object)
    for row, track in enumerate(above):
        if track.is_measured:
            values[row] = track.values
        else:
            words[row] = track.values.astype(object).where(track.values.notna(), "")
    return cells(
        table[["view", "row", "feature", "chromosome", "named"]],
        content.patients,
        value=np.vstack([values, *(panel.calls for panel in content.panels)]),
        label=words,
    ).astype({"label": "category"})


def _content(
    mdata: MuData,
    key: str | None,
    views: Names,
    n_features: int | None,
    sort_by: str | None,
    tracks: Names,
    genes: Names,
    groupby: str | None,
) -> _Content:
    key, labels = subtypes(mdata, key) if groupby is None else grouping(mdata, groupby)
    wanted = [] if genes is None else [genes] if isinstance(genes, str) else [*map(str, genes)]
    checks.count("The number of genes", len(wanted), low=0, high=_MAX_GENES)
    choice = Choice(
        key,
        None if n_features is None else checks.count("n_features", n_features),
        None if sort_by is None else checks.choice("sort_by", sort_by, ("genome", "subtype", "rank")),
        wanted,
    )
    of_fit = fit_of(mdata, key)["params"].get("views", []) if key in fit_keys(mdata) else []
    names = view_names(mdata, views if views is not None else of_fit if len(of_fit) else None)
    if views is None:
        names = [name for name in names if n_selected(mdata.mod[name], key)] or names
    found = np.any([features_named(mdata.mod[name], wanted) >= 0 for name in names], axis=0)
    if not found.all():
        raise InputError(f"No view that is drawn has the genes {examples(np.array(wanted)[~found])}.")
    p_fused = numbers(mdata.obs, f"{key}_p_fused")
    # Patients who lack the same view stand together, so that what is missing forms blocks and not stripes.
    has_view = [mdata.obs_names.isin(mdata.mod[name].obs_names).astype(float) for name in names]
    order = by_subtype(labels, p_fused, *has_view, numbers(mdata.obs, f"{key}_confidence"))
    if not len(order):
        raise InputError(f"No patient has a value in {key!r}.")
    shown = thin(order, labels.codes)
    groups = labels.codes[shown]
    return _Content(
        key,
        patient_columns(mdata, labels, shown),
        len(order),
        p_fused[shown],
        _tracks.tracks_of(mdata, tracks, key, shown, groups),
        [panel_of(mdata, name, shown, groups, choice) for name in names],
    )


def _panel_height(panel: Panel) -> float:
    names = (_INCHES_A_NAME + 0.02) * panel.rows["named"].sum()
    if len(panel.rows) <= MOST_ALL_NAMED:
        return float(max(0.9, names))
    return float(max(3 if (panel.rows["chromosome"] != "").any() else 2.1, names))


def _fusion_track(ax: Axes, p_fused: np.ndarray) -> None:
    edges, unknown = np.arange(len(p_fused) + 1), np.isnan(p_fused)
    ax.fill_between(edges, np.append(np.nan_to_num(p_fused), 0), step="post", color=MUTED, linewidth=0)
    if unknown.any():
        ax.fill_between(edges, np.append(unknown, 0), step="post", color=FAINT, linewidth=0)
        side_legend(ax, swatches({"Lacks a view": FAINT}))
    ax.set(xlim=(0, len(p_fused)), ylim=(0, 1), xticks=[], yticks=[0, 1])
    ax.set_ylabel("P(fused)", rotation=0, ha="right", va="center", fontsize=SMALL)


def _level_key(view: AnnData, name: str) -> tuple[list[str], list]:
    """A name and a colour for each of a view's levels."""
    levels = np.asarray(view.uns["levels"], dtype=float)
    names = [f"{level:g}" for level in levels]
    measure = alterations.measure_of(view, name)
    if measure == alterations.CATEGORIES:
        return names, [nth_color(position) for position in range(len(levels))]
    if names == ["0", "1"]:
        return ["Absent", "Present"], [NEUTRAL, INK]
    if levels.min() >= 0:
        return names, list(SEQUENTIAL(np.linspace(0.05, 1, len(levels))))
    if names == ["-1", "0", "1"]:
        names = (
            ["Loss", "Neutral", "Gain"] if measure == alterations.COPY_NUMBER else ["Low", "Middle", "High"]
        )
    return names, list(DIVERGING(0.5 + levels / (2 * np.abs(levels).max())))


def _calls_panel(ax: Axes, view: AnnData, panel: Panel, height: float) -> None:
    n_rows, n_patients = panel.calls.shape
    if not n_rows:
        notice(ax, f"No feature of {plain(panel.view)} is in use")
        return
    level_names, colors = _level_key(view, panel.view)
    levels = pd.Index(np.asarray(view.uns["levels"], dtype=np.float32))
    codes = levels.get_indexer(panel.calls.ravel()).reshape(panel.calls.shape)
    pixels = (to_rgba_array([*colors, MISSING]) * 255).round().astype(np.uint8)[codes]
    ax.imshow(pixels, extent=(0, n_patients, n_rows, 0), aspect="auto", interpolation="none")
    ax.set(xticks=[], yticks=[], xlim=(0, n_patients), ylim=(n_rows, 0))
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color=MUTED, linewidth=0.5)
    named = spread_evenly(np.flatnonzero(panel.rows["named"]), int(height / _INCHES_A_NAME))
    rows_a_name = n_rows * _INCHES_A_NAME / height
    names = [plain(gene, 18) for gene in panel.rows["feature"].iloc[named]]
    along_genome = (panel.rows["chromosome"] != "").any()
    if along_genome:
        _chromosomes(ax, in_order(panel.rows["chromosome"]), rows_a_name, has_genes=bool(names))
    if len(named) == n_rows:
        ax.set_yticks(named + 0.5, names, fontsize=7)
    elif names:
        _callouts(ax, named + 0.5, names, rows_a_name, n_rows, indent=0.028 * along_genome)
    entries = dict(list(zip(level_names, colors, strict=True))[::-1])
    if len(entries) > _MAX_LEVELS_NAMED:
        entries = {}
    side_legend(ax, swatches(entries | ({"Missing": MISSING} if (codes < 0).any() else {})), panel.view)


def _chromosomes(ax: Axes, chromosomes: pd.Categorical, rows_a_name: float, *, has_genes: bool) -> None:
    starts, stops = np.array(runs(chromosomes.codes)).T
    shown = with_room((starts + stops) / 2, np.full(len(starts), 0.82 * rows_a_name))
    ax.set_yticks(
        (starts + stops)[shown] / 2, [plain(chromosomes[at], 6) for at in starts[shown]], fontsize=6.5
    )
    ax.hlines(starts[1:], *ax.get_xlim(), MUTED, linewidth=0.3)
    if not has_genes:
        ax.set_ylabel("Chromosome", fontsize=SMALL)


def _callouts(
    ax: Axes, rows: np.ndarray, names: list[str], spacing: float, n_rows: int, indent: float
) -> None:
    """Name some rows on the left, with a line from each name to its row where they would overlap."""
    steps = spacing * np.arange(len(rows))
    # Less the steps, names do not overlap if they rise. Pushing them down, or up, makes them; take the mean.
    free = rows - steps
    free = (np.maximum.accumulate(free) + np.minimum.accumulate(free[::-1])[::-1]) / 2
    places = np.clip(free, spacing / 2, n_rows - steps[-1] - spacing / 2) + steps
    x, beside = -indent - np.array([0, 0.005, 0.022, 0.027]), ax.get_yaxis_transform()
    lines = [np.column_stack([x, [row, row, place, place]]) for row, place in zip(rows, places, strict=True)]
    style = {"colors": MUTED, "linewidths": 0.5, "clip_on": False, "transform": beside}
    ax.add_collection(LineCollection(lines, **style), autolim=False)  # type: ignore[arg-type]
    for place, name in zip(places, names, strict=True):
        ax.text(x[-1] - 0.003, place, name, transform=beside, ha="right", va="center", fontsize=7)

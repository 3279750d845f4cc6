"""The evidence that each feature differs between clusters, along the genome."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from ._heatmap import ranked_features
from ._palette import MISSING, MUTED, SEQUENTIAL, subtypes
from ._patients import numbers
from .axes import SMALL, axes, inches, plain, side_legend, stack, styled

_STATISTICS = {"log_bayes_factor": "log Bayes factor", "p_selected": "P(selected)"}
_PANEL, _GAP = 1.3, 0.75
_MAX_VECTOR_POINTS = 2000
_MIN_SHARE_PLACED = 0.8
_MAX_NAME_CHARACTERS = 56


@styled
def features(
    mdata: MuData,
    *,
    key: str | None = None,
    views: str | Iterable[str] | None = None,
    statistic: str = "log_bayes_factor",
    ax: Axes | None = None,
) -> Axes:
    """For each view, the evidence that its features differ between clusters, along the genome.

    Without base positions, features are spaced evenly in the order of their cytobands.
    A view in which under 80% of the features have a position is drawn by rank instead.

    Parameters
    ----------
    mdata
        A cohort fitted by `tl.psdf`. Reads each view's ``var[key + "_p_selected"]``,
        ``var[key + "_log_bayes_factor"]``, ``var["chromosome"]`` and ``var["start"]`` or ``var["cytoband"]``.
    key
        The fit; by default the only one.
    views
        The views to show; by default those of the fit.
    statistic
        The height of a point: "log_bayes_factor", which still ranks where the probability of selection
        is 1, or "p_selected".
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes. The views' panels are its ``child_axes``.

    Raises
    ------
    InputError
        If there is no fit that selects features.
    """
    key, _ = subtypes(mdata, key)
    checks.choice("statistic", statistic, _STATISTICS)
    scored = [name for name, view in mdata.mod.items() if len(ranked_features(view, key))]
    if not scored:
        raise InputError(f"The fit {key!r} selects no features; tl.psdf does.")
    names = scored if views is None else checks.choices("views", views, scored)
    tables = [_scores(mdata.mod[name], key, statistic) for name in names]
    in_bases = [table for table in tables if _is_placed(table) and table["in_bases"].all()]

    ax = axes(ax, (6.4, _PANEL * len(names) + _GAP * (len(names) - 1)))
    for panel, name, table in zip(stack(ax, [_PANEL] * len(names), _GAP), names, tables, strict=True):
        if _is_placed(table):
            same_scale = pd.concat(in_bases) if table["in_bases"].all() else table
            x = _genome_axis(panel, table, _chromosome_lengths(same_scale))
        else:
            x = _rank_axis(panel, table["height"])
        _points(panel, x, table)
        panel.axhline(0, color=MISSING, linewidth=0.5, zorder=1)
        panel.yaxis.set_major_locator(MaxNLocator(4))
        panel.set_ylabel(_STATISTICS[statistic])
        panel.set_title(plain(name, 20))
        best = _whole_names(table.index[: min(4, table["selected"].sum())])
        panel.set_title(best and f"Strongest: {best}", loc="right", fontsize=SMALL, color=MUTED)
    return ax


def _whole_names(names: pd.Index) -> str:
    """As many names as fit above a panel. A region's name is long, and says nothing once cut."""
    labels = [plain(name, 30) for name in names]
    ends = np.cumsum([len(label) + 2 for label in labels])
    return ", ".join(labels[: int((ends <= _MAX_NAME_CHARACTERS).sum())])


def _scores(view: AnnData, key: str, statistic: str) -> pd.DataFrame:
    """The scored features from best to worst, with their positions where known."""
    var = view.var.iloc[ranked_features(view, key)]
    chromosome = var["chromosome"].astype(object).to_numpy() if "chromosome" in var else None
    table = pd.DataFrame({"chromosome": chromosome, "start": numbers(var, "start")}, index=var.index)
    table["in_bases"] = table["start"].notna().any()
    if not table["in_bases"].all() and "cytoband" in var:
        table["start"] = _band_order(table["chromosome"].to_numpy(), var["cytoband"]).to_numpy()
    table["height"] = numbers(var, f"{key}_{statistic}")
    table["selected"] = numbers(var, f"{key}_p_selected") > 0.5
    table["placed"] = table["chromosome"].notna() & (table["chromosome"] != "") & (table["start"] >= 0)
    table["chromosome"] = table["chromosome"].astype(str)
    return table


def _band_order(chromosomes: np.ndarray, cytobands: pd.Series) -> pd.Series:
    """Each feature's rank on its chromosome. Bands are numbered outwards from the centromere."""
    parts = cytobands.astype(str).str.extract(r"([pq])([0-9]+(?:\.[0-9]+)?)")
    from_centromere = parts[1].astype(float).to_numpy() * np.where(parts[0] == "p", -1, 1)
    return pd.Series(from_centromere).groupby(chromosomes).rank(method="first")


def _is_placed(table: pd.DataFrame) -> bool:
    return bool(table["placed"].mean() >= _MIN_SHARE_PLACED)


def _chromosome_lengths(table: pd.DataFrame) -> pd.Series:
    """The span of each chromosome that the features reach, numbered ones first, so no build is assumed."""
    reach = table[table["placed"]].groupby("chromosome")["start"].max()
    names = sorted(reach.index, key=lambda name: (int(name) if name.isdecimal() else np.inf, name))
    return reach[names] + 0.02 * reach.max() + 1


def _genome_axis(ax: Axes, table: pd.DataFrame, lengths: pd.Series) -> np.ndarray:
    starts = lengths.cumsum() - lengths
    bands = list(zip(starts.iloc[1::2], lengths.iloc[1::2], strict=True))
    ax.broken_barh(bands, (0, 1), transform=ax.get_xaxis_transform(), color="#f1f1f1", linewidth=0)
    ticks, free_from = {}, -np.inf
    for name, middle in (starts + lengths / 2).items():
        label = plain(name, 6)
        half_width = (0.035 * len(label) + 0.015) * lengths.sum() / inches(ax)[0]
        if middle - half_width >= free_from:
            ticks[middle], free_from = label, middle + half_width
    ax.set_xticks(list(ticks), list(ticks.values()), fontsize=7)
    ax.tick_params(axis="x", length=0)
    unplaced = int((~table["placed"]).sum())
    note = "" if table["in_bases"].all() else ", with features in the order of their bands"
    note += f" ({unplaced:,} without a position not drawn)" if unplaced else ""
    ax.set(xlim=(0, lengths.sum()), xlabel="Chromosome" + note)
    return (table["chromosome"].map(starts) + table["start"].where(table["placed"]).to_numpy()).to_numpy(
        float
    )


def _rank_axis(ax: Axes, heights: pd.Series) -> np.ndarray:
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.set_xlabel("Rank of feature")
    return heights.rank(method="first", ascending=False).to_numpy()


def _points(ax: Axes, x: np.ndarray, table: pd.DataFrame) -> None:
    selected, heights = table["selected"].to_numpy(), table["height"].to_numpy()
    style = {"markersize": 3 if len(table) < 500 else 2, "markeredgewidth": 0}
    entries = [
        ax.plot(
            x[chosen],
            heights[chosen],
            "o",
            color=color,
            label=f"{word} ({chosen.sum():,})",
            rasterized=len(table) > _MAX_VECTOR_POINTS,
            **style,  # type: ignore[arg-type]
        )[0]
        for chosen, color, word in (
            (selected, SEQUENTIAL(0.9), "Selected"),
            (~selected, MISSING, "Not selected"),
        )
    ]
    side_legend(ax, entries, markerscale=5 / style["markersize"])

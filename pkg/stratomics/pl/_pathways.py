"""Gene sets by subtypes: which are up and which down."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core.answers import kept
from .._core.gene_sets import set_in_words
from ._enrichment import DIRECTIONS, stored_sets
from ._palette import DIVERGING, FAINT, INK, MISSING, group_title, grouping
from ._patients import in_order
from .axes import SLANTED, SMALL, axes, plain, side_colorbar, side_legend, styled, swatches, text_inches

_ROW, _COLUMN = 0.2, 0.42
_FEWEST_SETS = 10
_STRONGEST = 6  # -log10 p, past which dots grow no more


@styled
def pathways(
    mdata: MuData, *, groupby: str | None = None, max_sets: int = 20, ax: Axes | None = None
) -> Axes:
    """A dot for each gene set and subtype: red for up and blue for down, and larger for a smaller p-value.

    Significant dots are ringed. Each subtype gives its best sets in turn; if fewer than ten are significant,
    the next best fill the picture. `pl.data` gives ``gene_set``, ``name`` (in words), ``group``,
    ``direction``, ``effect``, ``p_adjusted`` and ``significant``.

    Parameters
    ----------
    mdata
        A cohort after `tl.enrichment`. Reads ``uns[groupby]["enrichment"]``.
    groupby
        The grouping; by default the fit's subtypes.
    max_sets
        The most sets to show, up to 100.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes.

    Raises
    ------
    InputError
        If `tl.enrichment` has not been run for this grouping, or had no set to test.
    """
    table = pathways_data(mdata, groupby=groupby, max_sets=max_sets)
    groupby, _ = grouping(mdata, groupby)
    alpha = kept(mdata, groupby, "enrichment")["params"]["alpha"]
    names = [plain(name, 50) for name in table.sort_values("gene_set").drop_duplicates("gene_set")["name"]]
    groups = [plain(group, 24) for group in table["group"].cat.categories]
    size = (_COLUMN * max(len(groups), 2), max(_ROW * len(names), 2.7))
    slanted = max(map(text_inches, groups)) > _COLUMN - 0.05
    margins = (max(map(text_inches, names)) + 1.7, 0.7 + slanted * 0.7 * max(map(text_inches, groups)))
    ax = axes(ax, size, margins)

    has_effect = table["effect"].notna().all()
    limit = max(np.ceil(10 * table["effect"].abs().max()) / 10, 0.1) if has_effect else 1
    fills = (
        DIVERGING(0.5 + table["effect"] / limit / 2)
        if has_effect
        else [DIRECTIONS[way][1] for way in table["direction"]]
    )
    x, y = (table[column].cat.codes for column in ("group", "gene_set"))
    areas, rings = (
        _diameter(table["p_adjusted"].to_numpy()) ** 2,
        np.where(table["significant"], INK, MISSING).tolist(),
    )
    ax.scatter(
        x,
        y,
        areas,
        fills,
        edgecolors=rings,
        linewidths=np.where(table["significant"], 0.9, 0.3).tolist(),
        zorder=2,
    )
    ax.hlines(range(len(names)), -0.5, len(groups) - 0.5, FAINT, linewidth=0.4, zorder=1)
    ax.set_yticks(range(len(names)), names)
    ax.set_xticks(range(len(groups)), groups, fontsize=SMALL, **(SLANTED if slanted else {}))
    ax.set(
        xlim=(-0.5, len(groups) - 0.5),
        ylim=(len(names) - 0.4, -0.6),
        xlabel=plain(group_title(mdata, groupby)),
    )
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)

    keys = {"≤ 1e-6": 1e-6, "0.001": 1e-3, f"< {alpha:g}": alpha * 0.999, "1": 1.0}
    entries: list[Artist] = [
        Line2D(
            [],
            [],
            marker="o",
            ls="",
            ms=_diameter(p),
            mfc="white",
            mec=INK if p < alpha else MISSING,
            label=label,
        )
        for label, p in keys.items()
    ]
    if has_effect:
        side_colorbar(ax, DIVERGING, (-limit, limit), "Mean effect of its genes")
    else:
        entries += swatches(dict(DIRECTIONS[way] for way in DIRECTIONS if way in set(table["direction"])))
    side_legend(ax, entries, "Adjusted p", handleheight=1.5)
    return ax


def pathways_data(mdata: MuData, *, groupby: str | None = None, max_sets: int = 20) -> pd.DataFrame:
    groupby, labels = grouping(mdata, groupby)
    max_sets = checks.count("max_sets", max_sets, high=100)
    table = stored_sets(mdata, groupby).drop_duplicates(["group", "gene_set"])
    if table.empty:
        raise InputError(
            "tl.enrichment tested no gene set: that needs two groups, and features that are genes."
        )
    table = table.assign(turn=table.groupby("group").cumcount())
    best = table.sort_values(["significant", "turn", "p_value"], ascending=[False, True, True])
    best = best.drop_duplicates("gene_set")
    best = best.head(min(max_sets, max(best["significant"].sum(), _FEWEST_SETS)))
    table = table[table["gene_set"].isin(best["gene_set"])]
    present = set(table["group"])
    groups = [group for group in dict.fromkeys([*labels.categories, *table["group"]]) if group in present]
    # In blocks by the subtype in which a set is most surely up, or least surely down.
    table = table.assign(
        group=pd.Categorical(table["group"], pd.Index(groups, dtype=object)),
        signed=np.log(table["p_value"].clip(1e-300)) * np.where(table["direction"] == "down", -1, 1),
    )
    peaks = table.sort_values("signed").drop_duplicates("gene_set").sort_values("group", kind="stable")
    table["gene_set"] = pd.Categorical(table["gene_set"], in_order(peaks["gene_set"]).categories)
    table = table.sort_values(["gene_set", "group"], ignore_index=True)
    words = [set_in_words(name) for name in table["gene_set"]]
    table["name"] = in_order(
        name[:1].upper() + name[1:] if name.split(" ")[0].islower() else name for name in words
    )
    return table[["gene_set", "name", "group", "direction", "effect", "p_adjusted", "significant"]]


def _diameter(p_value: np.ndarray | float) -> np.ndarray:
    """In points. The area grows with -log10 p."""
    return np.sqrt(14 + 22 * -np.log10(np.maximum(p_value, 10.0**-_STRONGEST)))

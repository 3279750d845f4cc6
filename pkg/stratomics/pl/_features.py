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
from ._features_shown import ranked_features
from ._genome import LEAST_PLACED, genome_axis, placed_features
from ._palette import MISSING, MUTED, SEQUENTIAL, subtypes
from ._patients import in_order, numbers
from .axes import SMALL, axes, plain, side_legend, stack, styled

_STATISTICS = {"log_bayes_factor": "log Bayes factor", "p_selected": "P(selected)"}
_PANEL, _GAP = 1.3, 0.75
_MAX_VECTOR_POINTS = 2000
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

    Genes without positions are placed in their band, known from their name. A view in which under 80%
    of the features can be placed is drawn by rank instead. `pl.data` gives ``view``, ``feature``, ``value``,
    ``rank``, ``selected``, ``chromosome`` and ``position`` (Mb).

    Parameters
    ----------
    mdata
        A cohort fitted by `tl.psdf`. Reads each view's ``var[key + "_p_selected"]``,
        ``var[key + "_log_bayes_factor"]``, and any ``var["chromosome"]`` and ``var["start"]``.
    key
        The fit; by default the latest.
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
    table = features_data(mdata, key=key, views=views, statistic=statistic)
    names, placed = table["view"].cat.categories, table[table["position"].notna()]
    ax = axes(ax, (6.4, _PANEL * len(names) + _GAP * (len(names) - 1)))
    for panel, name in zip(stack(ax, [_PANEL] * len(names), _GAP), names, strict=True):
        points = table[table["view"] == name]
        if points["position"].notna().any():
            starts = genome_axis(panel, placed)
            x = (points["chromosome"].astype(str).map(starts) + points["position"]).to_numpy(dtype=float)
            if unplaced := np.isnan(x).sum():
                panel.set_xlabel(f"Chromosome ({unplaced:,} without a position not drawn)")
        else:
            x = points["rank"].to_numpy()
            panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
            panel.set_xlabel("Rank of feature")
        _points(panel, x, points)
        panel.axhline(0, color=MISSING, linewidth=0.5, zorder=1)
        panel.yaxis.set_major_locator(MaxNLocator(4))
        panel.set_ylabel(_STATISTICS[statistic])
        panel.set_title(plain(name, 20))
        best = _whole_names(points["feature"].iloc[: min(4, points["selected"].sum())])
        panel.set_title(best and f"Strongest: {best}", loc="right", fontsize=SMALL, color=MUTED)
    return ax


def features_data(
    mdata: MuData,
    *,
    key: str | None = None,
    views: str | Iterable[str] | None = None,
    statistic: str = "log_bayes_factor",
) -> pd.DataFrame:
    key, _ = subtypes(mdata, key)
    checks.choice("statistic", statistic, _STATISTICS)
    scored = [name for name, view in mdata.mod.items() if len(ranked_features(view, key))]
    if not scored:
        raise InputError(f"The fit {key!r} selects no features; tl.psdf does.")
    names = scored if views is None else checks.choices("views", views, scored)
    table = pd.concat([_scores(mdata.mod[name], name, key, statistic) for name in names], ignore_index=True)
    return table.assign(view=in_order(table["view"]))


def _scores(view: AnnData, name: str, key: str, statistic: str) -> pd.DataFrame:
    """The scored features from best to worst, with their places if most have one."""
    columns = ranked_features(view, key)
    places, var = placed_features(view, columns), view.var.iloc[columns]
    places = places.iloc[: len(places) * (len(places) >= LEAST_PLACED * len(columns))].reindex(columns)
    table = pd.DataFrame({"view": name, "feature": var.index, "value": numbers(var, f"{key}_{statistic}")})
    return table.assign(
        rank=table["value"].rank(method="first", ascending=False),
        selected=numbers(var, f"{key}_p_selected") > 0.5,
        chromosome=places["chromosome"].where(places["chromosome"].notna(), "").to_numpy(dtype=object),
        position=places["position"].to_numpy(dtype=float),
    )


def _whole_names(names: pd.Series) -> str:
    """As many names as fit above a panel. A region's name is long, and says nothing once cut."""
    labels = [plain(name, 30) for name in names]
    ends = np.cumsum([len(label) + 2 for label in labels])
    return ", ".join(labels[: int((ends <= _MAX_NAME_CHARACTERS).sum())])


def _points(ax: Axes, x: np.ndarray, table: pd.DataFrame) -> None:
    selected, heights = table["selected"].to_numpy(), table["value"].to_numpy()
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

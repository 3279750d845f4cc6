"""The course of each chain."""

from collections.abc import Iterable

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from mudata import MuData

from .._base import checks
from .._core.store import fit_of
from ._palette import subtypes
from .axes import SMALL, axes, plain, stack, styled

_PANEL, _GAP = 0.75, 0.3
_MAX_POINTS = 4000


@styled
def trace(
    mdata: MuData,
    *,
    key: str | None = None,
    quantities: str | Iterable[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A panel for each monitored quantity, with a line for each chain. Long chains are thinned.

    Parameters
    ----------
    mdata
        A cohort fitted by any model. Reads ``uns[key]["draws"]["trace"]``.
    key
        The fit; by default the only one.
    quantities
        Names in the trace; by default all of them.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes. The panels are its ``child_axes``.

    Raises
    ------
    InputError
        If there is no fit, or it has no such quantity.
    """
    traces = fit_of(mdata, subtypes(mdata, key)[0])["draws"]["trace"]
    names = checks.choices("quantities", sorted(traces) if quantities is None else quantities, list(traces))

    ax = axes(ax, (6.4, _PANEL * len(names) + _GAP * (len(names) - 1)))
    panels = stack(ax, [_PANEL] * len(names), _GAP)
    longest = max(np.shape(traces[name])[1] for name in names)
    for panel, name in zip(panels, names, strict=True):
        values = np.asarray(traces[name], dtype=float)
        n_chains, n_kept = values.shape
        step = -(-n_kept // max(50, _MAX_POINTS // n_chains))
        draws = np.arange(1, n_kept + 1)[::step]
        lines = [np.column_stack([draws, chain]) for chain in values[:, ::step]]
        # Not the subtypes' colours: a chain is no subtype.
        colors = colormaps["cividis"](np.linspace(0, 0.85, n_chains))
        panel.add_collection(LineCollection(lines, colors=colors, linewidths=0.6, alpha=0.75))
        panel.autoscale_view()
        panel.set_xlim(1, max(2, longest))
        whole = bool((values == values.round()).all())
        panel.yaxis.set_major_locator(MaxNLocator(3, integer=whole, min_n_ticks=1 if whole else 2))
        panel.yaxis.set_major_formatter("{x:,.10g}")
        panel.set_title(plain(name.replace("_", " "), 60), fontsize=SMALL, pad=3)
        if panel is not panels[-1]:
            panel.set_xticks([])
    panels[-1].xaxis.set_major_locator(MaxNLocator(6, integer=True))
    panels[-1].set_xlabel("Kept sweep (a line for each chain)")
    return ax

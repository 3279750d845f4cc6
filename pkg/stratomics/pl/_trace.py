"""The course of each chain."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core.store import fit_of
from ._palette import subtypes
from .axes import SMALL, axes, plain, stack, styled

_PANEL, _GAP = 0.75, 0.3
_MAX_POINTS = 4000


def trace_data(
    mdata: MuData, *, key: str | None = None, quantities: str | Iterable[str] | None = None
) -> pd.DataFrame:
    key = subtypes(mdata, key)[0]
    traces = fit_of(mdata, key).get("draws", {}).get("trace")
    if traces is None:
        raise InputError(f"The fit {key!r} ran no Markov chains, so it has no trace.")
    names = checks.choices("quantities", sorted(traces) if quantities is None else quantities, list(traces))
    tables = []
    for name in names:
        values = np.asarray(traces[name], dtype=float)
        step = -(-values.shape[1] // max(50, _MAX_POINTS // len(values)))
        chain, position = np.indices(values[:, ::step].shape).reshape(2, -1)
        columns = {"chain": chain + 1, "sweep": position * step + 1, "value": values[:, ::step].ravel()}
        tables.append(pd.DataFrame({"quantity": name, **columns}))
    return pd.concat(tables, ignore_index=True).astype({"quantity": pd.CategoricalDtype(names)})


@styled
def trace(
    mdata: MuData,
    *,
    key: str | None = None,
    quantities: str | Iterable[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A panel for each monitored quantity, with a line for each chain. Long chains are thinned.

    `pl.data` gives ``quantity``, ``chain``, ``sweep`` and ``value``.

    Parameters
    ----------
    mdata
        A cohort fitted by any model. Reads ``uns[key]["draws"]["trace"]``.
    key
        The fit; by default the latest.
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
    table = trace_data(mdata, key=key, quantities=quantities)
    names = list(table["quantity"].cat.categories)
    ax = axes(ax, (6.4, _PANEL * len(names) + _GAP * (len(names) - 1)))
    panels = stack(ax, [_PANEL] * len(names), _GAP)
    longest, n_chains = table["sweep"].max(), table["chain"].max()
    for panel, name in zip(panels, names, strict=True):
        lines = table.loc[table["quantity"] == name, ["sweep", "value"]].to_numpy().reshape(n_chains, -1, 2)
        values = lines[..., 1]
        # Not the subtypes' colours: a chain is no subtype.
        colors = colormaps["cividis"](np.linspace(0, 0.85, n_chains))
        panel.add_collection(LineCollection(list(lines), colors=colors, linewidths=0.6, alpha=0.75))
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

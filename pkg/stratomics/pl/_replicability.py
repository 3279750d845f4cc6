"""How well each number of subtypes replicates, beside chance."""

import pandas as pd
from matplotlib.axes import Axes
from mudata import MuData

from .._models.registry import fitted
from ._palette import FAINT, GROUP_COLORS, MUTED
from .axes import axes, notice, side_legend, styled

_SERIES = {"This cohort": ("replicability", GROUP_COLORS[0]), "Without subtypes": ("chance", MUTED)}


def replicability_data(mdata: MuData, *, key: str | None = None) -> pd.DataFrame:
    found = fitted(mdata, key, holding="evidence", source="a model that tests its subtypes").record[
        "evidence"
    ]
    table = found["numbers"].rename_axis("n_subtypes").reset_index()
    return pd.DataFrame(table.assign(chosen=table["n_subtypes"] == len(found["subtypes"])))


@styled
def replicability(mdata: MuData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The agreement between two halves of the patients, each divided on its own, by the number of groups.

    It is drawn beside the same in simulated cohorts that have the cohort's covariance and no subtypes. Bars
    are two standard errors over the splits. `pl.data` gives ``n_subtypes``, ``replicability``, ``chance`` and
    ``excess``, their standard errors (``_se``), ``replicability_sd`` between splits, and ``chosen``.

    Parameters
    ----------
    mdata
        A fitted cohort. Reads ``uns[key]["evidence"]["numbers"]``.
    key
        The fit; by default the latest that has evidence.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes.

    Raises
    ------
    InputError
        If no fit has evidence, as those of version 0.1 do not.
    """
    table = replicability_data(mdata, key=key)
    if table.empty:
        return notice(axes(ax, (3.6, 1)), "No numbers of subtypes were compared")
    ax, numbers = axes(ax, (3.6, 2.4)), table["n_subtypes"]
    for number in numbers[table["chosen"]]:
        ax.axvspan(number - 0.3, number + 0.3, color=FAINT, linewidth=0)
    lines = [
        ax.errorbar(
            numbers, table[name], 2 * table[f"{name}_se"], color=color, marker="o", markersize=4, label=label
        )
        for label, (name, color) in _SERIES.items()
    ]
    names = [
        f"{number}\nchosen" if chosen else str(number)
        for number, chosen in zip(numbers, table["chosen"], strict=True)
    ]
    ax.set_xticks(numbers, names)
    ax.set(
        xlabel="Number of subtypes", ylabel="Agreement of halves (ARI)", ylim=(min(0, ax.get_ylim()[0]), 1.03)
    )
    side_legend(ax, lines, handlelength=1.6)  # type: ignore[arg-type]
    return ax

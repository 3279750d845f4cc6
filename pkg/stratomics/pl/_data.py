"""The numbers behind any plot."""

import inspect
from importlib import import_module
from typing import Any

import pandas as pd
from mudata import MuData

from .._base import checks

_NOT_PLOTS = ("axes", "data", "palette")


def data(mdata: MuData, plot: str, **options: Any) -> pd.DataFrame:
    """The numbers that a plot draws, as one tidy table for seaborn, ggplot2 or a supplement.

    Parameters
    ----------
    mdata
        What the plot takes first: a cohort, for all but `pl.validation`.
    plot
        The name of a plot, such as "heatmap" or "survival".
    **options
        The plot's own options. Those that change only its look are ignored.

    Returns
    -------
    DataFrame
        A row for each mark drawn. The subtype is in ``group``, categories are in the order of drawing, and
        each plot's documentation names the other columns.

    Raises
    ------
    InputError
        If there is no such plot or option, or the plot itself would.

    Examples
    --------
    >>> import stratomics as stx
    >>> stx.pl.data(stx.datasets.tcga_acc(), "agreement", groupby="COC", labels="sex").columns.tolist()
    ['group', 'label', 'n_patients', 'share']
    """
    plots = import_module("..", __name__)
    draw = getattr(
        plots, checks.choice("plot", plot, [name for name in plots.__all__ if name not in _NOT_PLOTS])
    )
    for option in options:
        checks.choice(f"Each option of pl.{plot}", option, list(inspect.signature(draw).parameters)[1:])
    # Each plot draws from the function of this name beside it.
    numbers = getattr(import_module(draw.__module__), f"{plot}_data")
    taken = inspect.signature(numbers).parameters
    table: pd.DataFrame = numbers(mdata, **{name: value for name, value in options.items() if name in taken})
    return table

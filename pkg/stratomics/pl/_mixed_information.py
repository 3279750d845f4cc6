"""The heatmap of mutual information."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from mudata import MuData

from .._base import checks
from .._core import answers
from .._models.mixed.family import family_fit
from ._palette import FAINT, MUTED, SEQUENTIAL
from .axes import SMALL, axes, plain, side_colorbar, styled

MAX_VARIABLES = 150


def mutual_information_data(
    mdata: MuData,
    *,
    key: str | None = None,
    variables: str | Iterable[str] | None = None,
    n_variables: int = 30,
) -> pd.DataFrame:
    _, key, fit, _ = family_fit(mdata, key)
    stored = answers.kept(mdata, key, "mutual_information")
    names = [str(name) for name in stored["variables"]]
    views = fit["variables"].set_index("variable").loc[names, "view"].to_numpy(dtype=object)
    if variables is None:
        shown = _most_tied(
            stored["mean"], views, checks.count("n_variables", n_variables, high=MAX_VARIABLES)
        )
    else:
        shown = np.array([names.index(name) for name in checks.choices("variables", variables, names)])
        checks.count("The number of variables", len(shown), high=MAX_VARIABLES)
    rows, columns = np.indices((len(shown), len(shown))).reshape(2, -1)
    labels = pd.Index(names)[shown]
    return pd.DataFrame(
        {
            "first": pd.Categorical.from_codes(rows, labels),
            "second": pd.Categorical.from_codes(columns, labels),
            "first_view": views[shown[rows]],
            **{name: stored[name][shown[rows], shown[columns]] for name in ("mean", "lower", "upper")},
        }
    )


@styled
def mutual_information(
    mdata: MuData,
    *,
    key: str | None = None,
    variables: str | Iterable[str] | None = None,
    n_variables: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """How strongly pairs of variables depend on each other, as a heatmap.

    Lines separate the phenotypes from each view. The colours follow the square root, so that weak ties show.
    `pl.data` gives ``first``, ``second``, ``first_view`` (empty for a phenotype), ``mean``,
    ``lower`` and ``upper``.

    Parameters
    ----------
    mdata
        A cohort on which `tl.mutual_information` has run.
    key
        The fit; by default the latest.
    variables
        The variables to draw, in order. By default the phenotypes, and those features of each view that have
        the strongest partners.
    n_variables
        How many to draw by default; at most 150.
    ax
        The axes to draw in; by default new ones.

    Returns
    -------
    The axes.

    Raises
    ------
    InputError
        If no mutual information is stored, or it lacks a variable.
    """
    table = mutual_information_data(mdata, key=key, variables=variables, n_variables=n_variables)
    names = list(table["first"].cat.categories)
    views = table["first_view"].to_numpy(dtype=object)[:: len(names)]
    square = np.ma.masked_array(
        table["mean"].to_numpy().reshape(len(names), -1), np.eye(len(names), dtype=bool)
    )
    top = max(np.ceil(50 * square.filled(0).max()) / 50, 0.02)

    side = float(np.clip(0.15 * len(names), 2.5, 14))
    ax = axes(ax, (side, side))
    colors = SEQUENTIAL.with_extremes(bad=FAINT)
    norm = PowerNorm(0.5, 0, top)
    ax.imshow(square, cmap=colors, norm=norm, aspect="auto", interpolation="none")
    labels, size = [plain(name, 28) for name in names], min(SMALL, 65 * side / len(names))
    ax.set_xticks(range(len(names)), labels, rotation=90, fontsize=size)
    ax.set_yticks(range(len(names)), labels, fontsize=size)
    for edge in np.flatnonzero(views[1:] != views[:-1]) + 0.5:
        ax.axhline(edge, color=MUTED, linewidth=0.6)
        ax.axvline(edge, color=MUTED, linewidth=0.6)
    ax.spines[:].set(visible=True, color=MUTED, linewidth=0.6)
    ax.tick_params(length=0)
    side_colorbar(ax, colors, (0, top), "Normalised mutual information").images[0].set_norm(norm)
    return ax


def _most_tied(mean: np.ndarray, views: np.ndarray, count: int) -> np.ndarray:
    """The phenotypes first, then from each view in turn its variable with the strongest partner."""
    strength = np.array([np.delete(row, position).max(initial=0) for position, row in enumerate(mean)])
    turns = np.empty(len(views))
    for view in set(views):
        members = np.flatnonzero(views == view)
        ranks = np.argsort(np.argsort(-strength[members], kind="stable"))
        turns[members] = ranks if view else np.where(ranks < count // 2, -1, ranks)
    return np.sort(np.argsort(turns, kind="stable")[:count])

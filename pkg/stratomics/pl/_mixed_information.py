"""The heatmap of mutual information."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from mudata import MuData

from .._base import checks
from .._core import answers
from .._models.mixed.family import family_fit
from ._palette import FAINT, MUTED, SEQUENTIAL
from .axes import SMALL, axes, plain, side_colorbar, styled

MAX_VARIABLES = 150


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

    Lines part the phenotypes from each view. The colours follow the square root, so that weak ties show.

    Parameters
    ----------
    mdata
        A cohort on which `tl.mutual_information` has run.
    key
        The fit, if the cohort holds several.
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
    _, key, fit, _ = family_fit(mdata, key)
    stored = answers.kept(mdata, key, "mutual_information")
    names, mean = [str(name) for name in stored["variables"]], stored["mean"]
    views = fit["variables"].set_index("variable").loc[names, "view"].to_numpy(dtype=object)
    if variables is None:
        shown = _most_tied(mean, views, checks.count("n_variables", n_variables, high=MAX_VARIABLES))
    else:
        shown = np.array([names.index(name) for name in checks.choices("variables", variables, names)])
        checks.count("The number of variables", len(shown), high=MAX_VARIABLES)
    square = np.ma.masked_array(mean[np.ix_(shown, shown)], np.eye(len(shown), dtype=bool))
    top = max(np.ceil(50 * square.filled(0).max()) / 50, 0.02)

    side = float(np.clip(0.15 * len(shown), 2.5, 14))
    ax = axes(ax, (side, side))
    colors = SEQUENTIAL.with_extremes(bad=FAINT)
    norm = PowerNorm(0.5, 0, top)
    ax.imshow(square, cmap=colors, norm=norm, aspect="auto", interpolation="none")
    labels, size = [plain(names[position], 28) for position in shown], min(SMALL, 65 * side / len(shown))
    ax.set_xticks(range(len(shown)), labels, rotation=90, fontsize=size)
    ax.set_yticks(range(len(shown)), labels, fontsize=size)
    for edge in np.flatnonzero(views[shown][1:] != views[shown][:-1]) + 0.5:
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

"""Each patient's mutations, amplifications and deep deletions in a few genes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples
from .._core.views import cohort_rows
from ..pp import alterations
from ..pp.values import value_blocks, values_of
from ._features_shown import features_named
from ._palette import FAINT, INK, group_title, grouping
from ._patients import (
    by_subtype,
    cells,
    in_order,
    named_strip,
    patient_columns,
    patients_text,
    rows_in_view,
    runs,
    thin,
    unnamed_groups,
)
from .axes import SMALL, axes, plain, side_legend, stack, styled, swatches

_ROW, _STRIP, _GAP = 0.17, 0.2, 0.06
_MAX_GENES = 100
_MOST_WITH_GAPS = 120
_PALE_HIGH, _PALE_LOW = "#e8707c", "#6aa3dc"


@styled
def oncoprint(
    mdata: MuData,
    *,
    groupby: str | None = None,
    genes: str | Iterable[str] | None = None,
    n_genes: int = 15,
    view: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Genes by patients, with mutations, amplifications and deep deletions, under the patients' subtypes.

    Within a subtype, patients are sorted by their alterations from the top gene down. Those who lack the view
    are left out, and above 1,500 an even sample is drawn; the percentages count all. `pl.data` gives
    ``gene``, ``share_altered``, ``patient``, ``group``, ``mutated`` (0, 1) and ``copy_number`` (-2, 0, 2).

    Parameters
    ----------
    mdata
        A cohort with mutations. Copy number, if it has any, adds to the picture.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    genes
        Up to 100 genes, in order. By default those that differ most between the subtypes, up to half, and
        then the most often mutated.
    n_genes
        How many to show by default.
    view
        The view of mutations, or of other yes-or-no lesions; by default the first.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes. The strip of subtypes and the grid are its ``child_axes``.

    Raises
    ------
    InputError
        If there is no view of mutations, or a gene is neither in it nor in the copy number.
    """
    table = oncoprint_data(mdata, groupby=groupby, genes=genes, n_genes=n_genes, view=view)
    names = table["gene"].cat.categories
    mutated, copies = (
        table[column].to_numpy().reshape(len(names), -1) for column in ("mutated", "copy_number")
    )
    labels, n_patients = table["group"].array[: mutated.shape[1]], mutated.shape[1]

    heights = [_STRIP, _ROW * max(len(names), 4)]
    ax = axes(ax, (7, sum(heights) + _GAP), (3.2, 1))
    strip, grid = stack(ax, heights, _GAP)
    name, all_labels = grouping(mdata, groupby)
    named_strip(strip, labels, group_title(mdata, name))
    extent = (0, n_patients, len(names), 0)
    grid.imshow(_pixels(mutated, copies), extent=extent, aspect="auto", interpolation="none")
    grid.vlines([start for start, _ in runs(labels.codes)[1:]], 0, len(names), color=INK, linewidth=0.6)
    shares = table["share_altered"].to_numpy()[::n_patients]
    rows = [f"{plain(gene, 18)}  {share:.0%}" for gene, share in zip(names, shares, strict=True)]
    grid.set_yticks(np.arange(len(names)) + 0.5, rows, fontsize=SMALL)
    view = _lesion_view(mdata, view)
    n_all = int((all_labels.codes[cohort_rows(mdata, view)] >= 0).sum())
    grid.set(xticks=[], xlabel=patients_text(n_patients, n_all))
    grid.tick_params(length=0)
    grid.spines[:].set_visible(False)
    is_mutation = alterations.measure_of(mdata.mod[view], view) == alterations.MUTATIONS
    entries = {"Mutation" if is_mutation else "Altered": INK}
    entries |= {"Amplification": _PALE_HIGH} if (copies > 0).any() else {}
    entries |= {"Deep deletion": _PALE_LOW} if (copies < 0).any() else {}
    entries |= {"Not measured": "white"} if (np.isnan(mutated) & np.isnan(copies)).any() else {}
    side_legend(grid, swatches(entries | unnamed_groups(labels, 7)))
    return ax


def _lesion_view(mdata: MuData, view: str | None) -> str:
    return alterations.one_view(mdata, view, alterations.MUTATIONS, alterations.LESIONS)


def oncoprint_data(
    mdata: MuData,
    *,
    groupby: str | None = None,
    genes: str | Iterable[str] | None = None,
    n_genes: int = 15,
    view: str | None = None,
) -> pd.DataFrame:
    _, labels = grouping(mdata, groupby)
    name, n_genes = _lesion_view(mdata, view), checks.count("n_genes", n_genes, high=_MAX_GENES)
    data, rows = mdata.mod[name], cohort_rows(mdata, name)
    patients = rows[labels.codes[rows] >= 0]
    if not len(patients):
        raise InputError(f"No patient of view {name!r} has a group.")
    if genes is None:
        columns = _default_genes(mdata, name, labels.codes[rows], n_genes)
        names = list(data.var_names[columns])
    else:
        names = [genes] if isinstance(genes, str) else list(dict.fromkeys(map(str, genes)))
        checks.count("The number of genes", len(names), high=_MAX_GENES)
        columns = features_named(data, names)
    mutated, copies = np.full((2, len(names), len(patients)), np.nan, dtype=np.float32)
    mutated[columns >= 0] = values_of(data, name, columns[columns >= 0])[labels.codes[rows] >= 0].T
    known = columns >= 0
    for other in alterations.views_measuring(mdata, alterations.COPY_NUMBER)[:1]:
        columns, at = features_named(mdata.mod[other], names), rows_in_view(mdata, other, patients)
        calls = alterations.calls_of(mdata.mod[other], other, columns[columns >= 0], deep=True)
        copies[np.ix_(columns >= 0, at >= 0)] = (calls * (np.abs(calls) == 2))[at[at >= 0]].T + 0
        known |= columns >= 0
    if not known.all():
        raise InputError(f"Neither mutations nor copy number have {examples(np.array(names)[~known])}.")

    state = 2 * (mutated > 0) + (np.abs(copies) > 0)
    shares = (state > 0).sum(axis=1) / np.maximum((~np.isnan(mutated) | ~np.isnan(copies)).sum(axis=1), 1)
    down = np.argsort(-shares, kind="stable") if genes is None else np.arange(len(names))
    across = thin(by_subtype(labels[patients], *state[down]), labels.codes[patients])
    return cells(
        pd.DataFrame({"gene": in_order(np.array(names)[down]), "share_altered": shares[down]}),
        patient_columns(mdata, labels, patients[across]),
        mutated=mutated[np.ix_(down, across)],
        copy_number=copies[np.ix_(down, across)],
    )


def _default_genes(mdata: MuData, name: str, codes: np.ndarray, count: int) -> np.ndarray:
    view = mdata.mod[name]
    members = (np.unique(codes[codes >= 0])[:, None] == codes).astype(np.float32)
    mutated = np.hstack([members @ (values > 0) for _, values in value_blocks(view, name)])
    total, expected = mutated.sum(axis=0), np.outer(members.sum(axis=1) / members.sum(), mutated.sum(axis=0))
    if not total.any():
        raise InputError(f"No patient with a group has an alteration in view {name!r}.")
    # Pearson's statistic, with 1 added below so that one patient of a small group cannot lead.
    difference = ((mutated - expected) ** 2 / (expected + 1)).sum(axis=0)
    differing = np.argsort(-difference, kind="stable")[: count // 2]
    ranked = [*differing[difference[differing] > len(members) + 3], *np.argsort(-total, kind="stable")]
    return np.array([column for column in dict.fromkeys(ranked) if total[column]][:count])


def _pixels(mutated: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Each cell as a tile: copy number is its ground, and a mutation a bar across its middle."""
    colors = (to_rgba_array([FAINT, _PALE_HIGH, _PALE_LOW, "white", INK]) * 255).round().astype(np.uint8)
    ground = np.select([copies > 0, copies < 0, np.isnan(mutated) & np.isnan(copies)], [1, 2, 3])
    gap, bar = np.full_like(ground, 3), np.where(mutated > 0, 4, ground)
    tiles = np.stack([gap, *[ground] * 3, *[bar] * 6, *[ground] * 3, gap], axis=1).reshape(
        -1, ground.shape[1]
    )
    if tiles.shape[1] <= _MOST_WITH_GAPS:
        edge = np.full_like(tiles, 3)
        tiles = np.stack([edge, *[tiles] * 10, edge], axis=2).reshape(len(tiles), -1)
    return np.asarray(colors[tiles])

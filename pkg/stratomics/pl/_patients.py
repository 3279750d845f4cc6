"""Patients along an axis: their order, the sample drawn from a large cohort, and the strip of subtypes."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from mudata import MuData

from .._base.errors import InputError
from .._core.views import cohort_rows
from ._palette import INK, MISSING, group_colors
from .axes import SMALL, inches, plain, swatches, text_inches

MAX_PATIENTS = 1500


def numbers(table: pd.DataFrame, column: str) -> np.ndarray:
    """A column as floats; all NaN if the table lacks it."""
    if column not in table:
        return np.full(len(table), np.nan)
    return table[column].to_numpy(dtype=float, na_value=np.nan)


def fusion_probabilities(mdata: MuData, key: str) -> np.ndarray:
    """Each patient's probability of fusion, for a plot that cannot do without."""
    p_fused = numbers(mdata.obs, f"{key}_p_fused")
    if np.isnan(p_fused).all():
        raise InputError(f"The fit {key!r} has no fusion probabilities; they need tl.psdf and two views.")
    return p_fused


def by_subtype(labels: pd.Categorical, *scores: np.ndarray) -> np.ndarray:
    """The labelled patients' rows, by subtype and then by falling scores, of which missing ones come last."""
    order = np.lexsort((*(-score for score in reversed(scores)), labels.codes))
    return order[labels.codes[order] >= 0]


def thin(order: np.ndarray, codes: np.ndarray, limit: int = MAX_PATIENTS) -> np.ndarray:
    """About `limit` evenly spaced members of `order`, so that groups keep their shares and none is lost."""
    if len(order) <= limit:
        return order
    spaced = np.linspace(0, len(order) - 1, limit).round().astype(int)
    return order[np.union1d(spaced, np.unique(codes[order], return_index=True)[1])]


def patients_text(shown: int, total: int) -> str:
    """How many patients an axis holds."""
    if shown < total:
        return f"{shown:,} of {total:,} patients, evenly sampled"
    return f"{total:,} patient" + "s" * (total != 1)


def rows_in_view(mdata: MuData, name: str, patients: np.ndarray) -> np.ndarray:
    """The view's row for each of these rows of the cohort; -1 for a patient who lacks the view."""
    return np.asarray(pd.Index(cohort_rows(mdata, name)).get_indexer(patients))


def in_order(names: Iterable[object]) -> pd.Categorical:
    """Names as categories in the order in which they first occur, which is the order of drawing."""
    codes, distinct = pd.factorize(np.array([*map(str, names)], dtype=object))
    return pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object))


def cells(rows: pd.DataFrame, columns: pd.DataFrame, **matrices: np.ndarray) -> pd.DataFrame:
    """Matrices in long form: a row for each cell, with what `rows` and `columns` say of its place."""
    down, across = np.divmod(np.arange(len(rows) * len(columns)), max(len(columns), 1))
    places = [rows.iloc[down].reset_index(drop=True), columns.iloc[across].reset_index(drop=True)]
    return pd.concat(places, axis=1).assign(**{name: matrix.ravel() for name, matrix in matrices.items()})


def patient_columns(mdata: MuData, labels: pd.Categorical, shown: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"patient": in_order(mdata.obs_names[shown]), "group": labels[shown]})


def runs(codes: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each stretch of equal codes."""
    edges = [0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), len(codes)]
    return list(pairwise(edges))


def subtype_strip(ax: Axes, labels: pd.Categorical, *, named: bool = True) -> None:
    """Fill the axes with a column of colour for each patient, and name the stretches that have room."""
    colors = to_rgba_array([*group_colors(labels.categories).values(), MISSING])
    extent = (0, len(labels), 0, 1)
    ax.imshow(colors[labels.codes][None], extent=extent, aspect="auto", interpolation="none")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    inches_each = inches(ax)[0] / len(labels)
    for start, stop in runs(labels.codes) if named else ():
        name = plain(labels[start])
        if (stop - start) * inches_each > text_inches(name) + 0.03:
            is_dark = colors[labels.codes[start], :3] @ (0.3, 0.59, 0.11) < 0.5
            color = "white" if is_dark else INK
            ax.text((start + stop) / 2, 0.45, name, ha="center", va="center", fontsize=SMALL, color=color)


def subtype_swatches(labels: pd.Categorical) -> list:
    """Legend entries for the subtypes that occur among `labels`, with their sizes."""
    sizes = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.categories))
    colors = group_colors(labels.categories).items()
    return swatches({f"{name} ({n:,})": color for (name, color), n in zip(colors, sizes, strict=True) if n})


def named_strip(ax: Axes, labels: pd.Categorical, title: str) -> None:
    """A strip of subtypes with its title on the left."""
    subtype_strip(ax, labels)
    ax.set_ylabel(plain(title, 18), rotation=0, ha="right", va="center", fontsize=SMALL)


def unnamed_groups(labels: pd.Categorical, width: float) -> dict[str, str]:
    """The colours of the groups that a strip of about this many inches may have no room to name."""
    shares = np.bincount(labels.codes, minlength=len(labels.categories)) / len(labels)
    colors = group_colors(labels.categories).items()
    return {
        name: color
        for (name, color), share in zip(colors, shares, strict=True)
        if 0 < 0.85 * share * width <= text_inches(plain(name)) + 0.03
    }

"""How often two patients share a subtype when the cohort is resampled."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from mudata import MuData

from .._models.registry import fitted
from ..stats.similarity import similarity_matrix
from ._palette import MUTED, SEQUENTIAL, subtypes
from ._patients import patients_text, subtype_strip, subtype_swatches
from .axes import axes, side_colorbar, side_legend, styled


def _ordered(mdata: MuData, key: str | None) -> tuple[np.ndarray, np.ndarray, pd.Categorical]:
    """The resampled patients' rows in drawing order, their consensus matrix, and everyone's labels."""
    fit = fitted(mdata, key, holding="evidence", source="a model that tests its subtypes")
    found, labels = fit.record["evidence"], subtypes(mdata, fit.key)[1]
    rows = mdata.obs_names.get_indexer(pd.Index(found["resampled_patients"]))
    matrix, rows = similarity_matrix(np.asarray(found["resampled_labels"])[:, rows >= 0]), rows[rows >= 0]
    # Inside a subtype, those who lean to earlier subtypes come first, and those who lean to later ones last.
    codes = labels.codes[rows]
    order = np.lexsort(((matrix @ codes / matrix.sum(axis=1)).round(4), codes))
    return rows[order], matrix[np.ix_(order, order)], labels


def consensus_data(mdata: MuData, *, key: str | None = None) -> pd.DataFrame:
    rows, matrix, labels = _ordered(mdata, key)
    patients = pd.Categorical(mdata.obs_names[rows], categories=mdata.obs_names[rows])
    first, second = np.divmod(np.arange(matrix.size), len(matrix))
    columns = {"patient": patients[first], "other": patients[second], "group": labels[rows][first]}
    return pd.DataFrame(columns | {"consensus": matrix.ravel()})


@styled
def consensus(mdata: MuData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The share of resamples in which two patients fall in the same subtype (Monti et al. 2003).

    Each resample is a random half of the cohort, whose subtypes are carried to everyone. Of a large cohort,
    about 600 patients are drawn. `pl.data` gives ``patient``, ``other``, ``group`` and ``consensus``.

    Parameters
    ----------
    mdata
        A fitted cohort. Reads ``uns[key]["evidence"]`` and ``obs[key]``.
    key
        The fit; by default the latest that has evidence.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes of the matrix.

    Raises
    ------
    InputError
        If no fit has evidence, as those of version 0.1 do not.
    """
    rows, matrix, labels = _ordered(mdata, key)
    ax = axes(ax, (3.2, 3.2))
    ax.imshow(matrix, SEQUENTIAL, vmin=0, vmax=1, extent=(0, len(rows), len(rows), 0), interpolation="none")
    ax.set(xticks=[], yticks=[], xlabel=patients_text(len(rows), int((labels.codes >= 0).sum())))
    ax.spines[:].set(visible=True, color=MUTED, linewidth=0.5)
    subtype_strip(ax.inset_axes((0, 1.015, 1, 0.055)), labels[rows])
    side_legend(ax, subtype_swatches(labels), "Subtype", reserve=1.35)
    side_colorbar(ax, SEQUENTIAL, (0, 1), "Share of resamples")
    return ax

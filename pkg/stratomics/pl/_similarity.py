"""How often each pair of patients shares a cluster."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from mudata import MuData

from .. import tl
from .._base import checks
from .._core.numbers import FUSED_ABOVE
from .._core.store import fit_of
from .._core.views import cohort_rows
from ._palette import MUTED, SEQUENTIAL, subtypes
from ._patients import (
    by_subtype,
    cells,
    fusion_probabilities,
    numbers,
    patient_columns,
    patients_text,
    subtype_strip,
    subtype_swatches,
    thin,
)
from .axes import axes, notice, plain, side_colorbar, side_legend, styled

_MAX_PATIENTS = 500


@styled
def similarity(
    mdata: MuData,
    *,
    key: str | None = None,
    view: str | None = None,
    patients: str = "all",
    ax: Axes | None = None,
) -> Axes:
    """The posterior probability that two patients share a cluster, under a strip of their subtypes.

    Above 500 patients, an even sample of each group is drawn, so no larger matrix is ever made.
    `pl.data` gives ``patient``, ``group``, ``other_patient``, ``other_group`` and ``similarity``.

    Parameters
    ----------
    mdata
        A fitted cohort. Reads the draws through `tl.similarity`, ``obs[key]``,
        ``obs[key + "_p_fused"]`` and the view's ``obs[key]``.
    key
        The fit; by default the latest.
    view
        The view whose clusters count, and order the patients. By default the probability is averaged
        over the fit's main views, and patients are ordered by subtype.
    patients
        "all"; "fused", those whose probability of fusion is above one half; or "unfused".
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes of the matrix.

    Raises
    ------
    InputError
        If there is no fit, or it has no such view, or no fusion probabilities to choose patients by.
    """
    matrix, shown, chosen = _matrix(mdata, key, view, patients)
    title = f"{patients.capitalize()} patients" + ("" if view is None else f", in {plain(view, 20)}")
    if not len(shown):
        return notice(axes(ax, (3.2, 3.2)), f"{title}: none")
    ax = axes(ax, (3.2, 3.2))
    ax.imshow(matrix, SEQUENTIAL, vmin=0, vmax=1, extent=(0, len(shown), len(shown), 0), interpolation="none")
    ax.set(xticks=[], yticks=[], xlabel=patients_text(len(shown), len(chosen)))
    ax.spines[:].set(visible=True, color=MUTED, linewidth=0.5)
    strip = ax.inset_axes((0, 1.015, 1, 0.055))
    subtype_strip(strip, shown["group"].array, named=view is None)
    strip.set_title(title)
    side_legend(ax, subtype_swatches(chosen), "Subtype", reserve=1.35)
    side_colorbar(ax, SEQUENTIAL, (0, 1), "P(same cluster)")
    return ax


def similarity_data(
    mdata: MuData, *, key: str | None = None, view: str | None = None, patients: str = "all"
) -> pd.DataFrame:
    matrix, shown, _ = _matrix(mdata, key, view, patients)
    return cells(shown, shown.add_prefix("other_"), similarity=matrix)


def _matrix(
    mdata: MuData, key: str | None, view: str | None, patients: str
) -> tuple[np.ndarray, pd.DataFrame, pd.Categorical]:
    """The similarities in the order of drawing, the patients drawn, and the subtypes of all those chosen."""
    key, labels = subtypes(mdata, key)
    wanted = labels.codes >= 0
    if checks.choice("patients", patients, ("all", "fused", "unfused")) != "all":
        p_fused = fusion_probabilities(mdata, key)
        wanted &= p_fused > FUSED_ABOVE if patients == "fused" else p_fused <= FUSED_ABOVE
    groups = labels if view is None else _view_clusters(mdata, key, view)
    order = by_subtype(groups, -labels.codes, numbers(mdata.obs, f"{key}_confidence"))
    order = order[wanted[order]]
    if not len(order):
        return np.zeros((0, 0)), patient_columns(mdata, labels, order), labels[order]
    shown = thin(order, groups.codes, _MAX_PATIENTS)
    # Sharing a cluster in every view at once is so rare in real cohorts that its matrix is nearly blank.
    views = [view] if view is not None else fit_of(mdata, key)["params"].get("main_views", [None])
    ids = mdata.obs_names[shown]
    matrix = np.mean([tl.similarity(mdata, key=key, view=name, patients=ids) for name in views], axis=0)
    within = _order_within(matrix, groups.codes[shown])
    return matrix[np.ix_(within, within)], patient_columns(mdata, labels, shown[within]), labels[order]


def _view_clusters(mdata: MuData, key: str, view: str) -> pd.Categorical:
    """Each patient's cluster in a view; missing for those who lack the view."""
    checks.choice("view", view, [name for name, data in mdata.mod.items() if key in data.obs])
    clusters = pd.Categorical(mdata.mod[view].obs[key])
    codes = np.full(mdata.n_obs, -1)
    codes[cohort_rows(mdata, view)] = clusters.codes
    return pd.Categorical.from_codes(codes, clusters.categories)


def _order_within(matrix: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Keep the groups in order, and inside each put like patients side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    blocks = []
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        distances = 1 - np.nan_to_num(matrix[np.ix_(members, members)][np.triu_indices(len(members), 1)])
        leaves = leaves_list(linkage(distances.clip(0), "average")) if len(members) > 2 else slice(None)
        blocks.append(members[leaves])
    return np.concatenate(blocks)

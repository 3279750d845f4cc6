"""Differential expression between subtypes, by the real limma."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import log
from .._core.answers import keep
from .._core.genome import genes_of
from .._core.kinds import kind_of
from .._core.views import cohort_rows, view_names
from ..pp.values import logged_values
from ._design import design_of, with_contrast
from ._engine import call
from ._from_limma import fit_table

MAX_CELLS = 250_000_000
# No logged abundance comes near this.
_UNLOGGED_ABOVE = 100


def limma(
    mdata: MuData,
    groupby: str | None = None,
    *,
    view: str = "expression",
    covariates: str | Iterable[str] | None = None,
    transform: str | None = None,
) -> pd.DataFrame:
    """Test each group against the rest with limma's ``lmFit`` and ``eBayes``. Needs R and limma.

    The groups were found from these data, so the p-values rank features and are not calibrated.

    Parameters
    ----------
    mdata
        The cohort. Patients who lack the view, a group or a covariate are left out, and counted in the log.
    groupby
        A column of ``obs``; by default the fit's subtypes.
    view
        The view whose ``X`` is tested.
    covariates
        Columns of ``obs`` to adjust for. Numbers enter as they are, and the rest as factors.
    transform
        "voom", "log2" (of ``X + 1``, with limma-trend) or "none". By default "voom" for counts, "log2" for
        continuous values that are never negative and exceed 100, and otherwise "none", with logged counts
        first scaled for library size.

    Returns
    -------
    DataFrame
        The columns of :func:`from_limma`, and ``view``, sorted by group and p-value. Also kept in
        ``uns[groupby]["limma"]``.

    Raises
    ------
    InputError
        If a name is unknown, a column does not vary, the view has over 250 million cells, or R, rpy2 or
        limma is absent or fails.
    """
    arguments = dict(locals())
    design = design_of(mdata, groupby, covariates)
    (view,) = view_names(mdata, [view])
    adata = mdata.mod[view]
    if adata.n_obs * adata.n_vars > MAX_CELLS:
        raise InputError(f"View {view!r} has over {MAX_CELLS:,} cells, too many for limma; use tl.markers.")
    patients = design.patients.iloc[cohort_rows(mdata, view)]
    complete = patients.notna().all(axis=1).to_numpy()
    patients = with_contrast(patients[complete], design)
    if not complete.all():
        log.info(f"limma leaves out {(~complete).sum():,} patients who lack a group or a covariate.")

    values, transform = _response(adata, view, complete, transform)
    fits = call("run_limma", values.T, patients, transform, packages=["limma"]).elements()
    features = {
        "feature": adata.var_names.to_numpy(dtype=object),
        "gene": genes_of(adata).fillna("").to_numpy(),
    }
    parts = [
        fit_table(fit, "group").assign(group=group, **features).sort_values("p_value", kind="stable")
        for group, fit in zip(patients["group"].cat.categories, fits, strict=True)
    ]
    answer = pd.concat(parts, ignore_index=True)
    answer.insert(1, "view", view)
    keep(mdata, design.groupby, "limma", answer, arguments, columns=[design.groupby], views=[view])
    return answer


def _response(adata: AnnData, name: str, rows: np.ndarray, transform: str | None) -> tuple[np.ndarray, str]:
    kind = kind_of(adata, name)
    if kind == "categorical":
        raise InputError(f"View {name!r} is categorical, and limma needs measurements.")
    if kind == "log_counts" and transform is None:
        log.info(f"limma takes view {name!r} as it is after scaling for library size.")
        return logged_values(adata, name, adjusted=False)[rows], "none"
    values = (adata if rows.all() else adata[rows]).to_df().to_numpy()
    if np.isinf(values).any():
        values = np.where(np.isinf(values), np.nan, values)
    has_negatives = (values < 0).any()
    if transform is None:
        is_unlogged = kind == "continuous" and not has_negatives and (values > _UNLOGGED_ABOVE).any()
        transform = "voom" if kind == "counts" else "log2" if is_unlogged else "none"
        log.info(f"limma takes view {name!r} with transform={transform!r}.")
    if checks.choice("transform", transform, ("none", "log2", "voom")) != "none" and has_negatives:
        raise InputError(f"View {name!r} has negative values, so it cannot take transform={transform!r}.")
    if transform == "voom" and np.isnan(values).any():
        raise InputError(f"View {name!r} has missing counts, which voom refuses; use transform='log2'.")
    return (np.log2(np.add(values, 1, dtype=float)) if transform == "log2" else values), transform

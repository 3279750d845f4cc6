"""A cohort as a MultiAssayExperiment."""

import os
from typing import Any

import numpy as np
from anndata import AnnData
from mudata import MuData
from scipy import sparse

from .. import io
from .._base.errors import InputError
from .._base.log import examples
from .._core.views import cohort_rows, view_names
from ..io.r_objects.views import KEPT_METADATA
from ._engine import call


def to_multiassay(mdata: MuData, path: str | os.PathLike[str] | None = None) -> Any:
    """Turn a cohort, with its subtypes, into a MultiAssayExperiment. Needs R and that package.

    Parameters
    ----------
    mdata
        The cohort. ``obs`` becomes ``colData``. Each view becomes a SummarizedExperiment with features
        in rows: its first assay, ``values``, is ``X``, its layers follow, and ``var`` and ``obs`` are
        its ``rowData`` and ``colData``. Sparse matrices stay sparse, and every gap becomes ``NA``.
    path
        An .rds file to save it in. An existing file is replaced only once the new one is complete.

    Returns
    -------
    rpy2.robjects.RS4
        The live R object.

    Raises
    ------
    InputError
        If R, rpy2 or MultiAssayExperiment is absent, names repeat, or the file cannot be written.
    """
    views = {}
    for name in view_names(mdata, None):
        cohort_rows(mdata, name)
        views[name] = _parts(mdata.mod[name], name)
    result = call("make_multiassay", {"views": views, "obs": mdata.obs}, packages=["MultiAssayExperiment"])
    if path is not None:
        with io.replacing(path) as draft:
            call("save_object", result, str(draft))

    from rpy2.robjects import RS4

    return RS4(result.sexp)


def _parts(view: AnnData, name: str) -> dict[str, Any]:
    if not view.var_names.is_unique:
        raise InputError(
            f"Features repeat in view {name!r}: {examples(view.var_names[view.var_names.duplicated()])}."
        )
    return {
        "X": None if view.X is None else _assay(view.X),
        # From anndata 0.13 on, X is also the layer None.
        "layers": {key: _assay(view.layers[key]) for key in view.layers if key is not None},
        "var": view.var,
        "obs": view.obs,
        "uns": {key: view.uns[key] for key in KEPT_METADATA if key in view.uns},
    }


def _assay(values: Any) -> Any:
    if hasattr(values, "to_memory"):
        values = values.to_memory()
    if not sparse.issparse(values):
        return np.asarray(values).T
    rows = sparse.csr_array(values)
    return call("sparse_matrix", rows.indices, rows.indptr, rows.data.astype(float), rows.shape[::-1])

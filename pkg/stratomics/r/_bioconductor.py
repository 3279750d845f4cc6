"""Bioconductor's containers as views and cohorts."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import io
from .._base.errors import InputError
from ..io.r_objects.importing import DATA, data_of, holds_data
from ..io.r_objects.multiassay import Assay, Experiments, MultiAssay, is_multiassay, multiassay
from ..io.r_objects.views import is_container, view_of
from ._source import load


def from_bioconductor(
    source: Any,
    *,
    name: str | None = None,
    assay: Assay = None,
    experiments: Experiments = None,
) -> AnnData | MuData:
    """Import an ExpressionSet, a SummarizedExperiment, a MultiAssayExperiment, an EList or a DGEList.

    Parameters
    ----------
    source
        A live rpy2 object, or the path of an .rds or .RData file, which is read without R.
    name
        The object's name, in an .RData file that holds several.
    assay
        The assay to take; by default ``exprs``, or else the first. For a MultiAssayExperiment it may
        be a mapping from views to assays.
    experiments
        The experiments to take from a MultiAssayExperiment, or a mapping from the views' names to them,
        such as ``{"cn": "gistict"}``. By default all that hold a matrix, under their own names.

    Returns
    -------
    AnnData or MuData
        A view has samples in rows, ``obs`` from ``colData`` or ``phenoData``, and ``var`` from the
        features' annotation and ranges. A sparse assay stays sparse. A MultiAssayExperiment becomes a
        cohort as from :func:`stratomics.io.read_cohort`, matched through its sample map, with
        ``colData`` in ``obs``.

    Raises
    ------
    InputError
        If the object is of another class, an assay or experiment is absent, or samples have no names.
    """
    wanted = "an ExpressionSet, SummarizedExperiment, MultiAssayExperiment, EList or DGEList"
    node = load(source, name, lambda node: is_multiassay(node) or is_container(node), wanted)
    if is_multiassay(node):
        return io.read_cohort(multiassay(node, assay, experiments))
    if experiments is not None or isinstance(assay, Mapping):
        raise InputError(f"A {node.description} is one experiment; give assay= a name, and no experiments=.")
    return view_of(node, assay)


def read_saved(path: str | os.PathLike[str], *, name: str | None = None) -> AnnData | MuData | pd.DataFrame:
    """Read the data in an .rds or .RData file, whatever holds them, without R.

    Parameters
    ----------
    path
        The file.
    name
        The object's name, in an .RData file that holds several.

    Returns
    -------
    AnnData, MuData or DataFrame
        What :func:`from_cghcall` or :func:`from_bioconductor` returns for their classes. A plain matrix
        or data frame comes as it was saved, with its row names, if any, as the index. A sparse matrix
        comes as a view, its columns taken as the samples, and a ``DNAcopy`` as its table of segments.

    Raises
    ------
    InputError
        If the file cannot be read, or does not hold exactly one such object.
    """
    data = data_of(load(path, name, holds_data, DATA))
    return io.read_cohort(data) if isinstance(data, MultiAssay) else data

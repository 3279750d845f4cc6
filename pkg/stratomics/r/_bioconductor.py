"""Bioconductor's containers as views and cohorts."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import io
from .._base import checks
from .._base.errors import InputError
from .._base.log import log
from ._containers import (
    as_view,
    eset_parts,
    is_eset,
    is_summarized,
    named,
    summarized_parts,
    view_with_layers,
)
from ._from_cghcall import copy_number_view, is_copy_number
from ._source import load
from ._tables import is_matrix, is_table, samples_by_features, table
from .node import Node

Assay = str | Mapping[str, str] | None
KEPT_METADATA = ("kind", "build")


def from_bioconductor(
    source: Any,
    *,
    name: str | None = None,
    assay: Assay = None,
    experiments: str | Iterable[str] | Mapping[str, str] | None = None,
) -> AnnData | MuData:
    """Import an ExpressionSet, a SummarizedExperiment or a MultiAssayExperiment.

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
    node = load(source, name, _is_container, "an ExpressionSet, SummarizedExperiment or MultiAssayExperiment")
    if _is_multiassay(node):
        return _cohort(node, assay, experiments)
    if experiments is not None or isinstance(assay, Mapping):
        raise InputError(f"A {node.description} is one experiment; give assay= a name, and no experiments=.")
    return _view(node, assay)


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
        comes as a view, its columns taken as the samples.

    Raises
    ------
    InputError
        If the file cannot be read, or does not hold exactly one such object.
    """
    node = load(path, name, _holds_data, "a matrix, a data frame or a Bioconductor container")
    if _is_multiassay(node):
        return _cohort(node, None, None)
    if is_table(node):
        return table(node)
    if not node.shape:
        return _view(node, None)
    cells = node.flat().reshape(node.shape, order="F") if node.type == "character" else node.numbers()
    return pd.DataFrame(cells, index=node.dimnames(0) or None, columns=node.dimnames(1) or None, copy=False)


def _is_multiassay(node: Node) -> bool:
    return node.attribute("ExperimentList") is not None


def _is_container(node: Node) -> bool:
    return _is_multiassay(node) or is_copy_number(node) or is_eset(node) or is_summarized(node)


def _holds_data(node: Node) -> bool:
    return _is_container(node) or is_table(node) or is_matrix(node)


def _view(node: Node, assay: str | None) -> AnnData:
    if is_copy_number(node):
        return copy_number_view(node)
    if is_table(node):
        frame = table(node)
        return as_view(samples_by_features(node), pd.DataFrame(index=frame.columns), frame[[]])
    if not _is_container(node):
        values = samples_by_features(node)
        samples, features = (pd.DataFrame(index=pd.RangeIndex(size)) for size in values.shape)
        return as_view(values, named(samples, node.dimnames(1)), named(features, node.dimnames(0)))

    parts = eset_parts(node) if is_eset(node) else summarized_parts(node)
    if not parts.assays:
        raise InputError(f"This {node.description} holds no assay.")
    first = "exprs" if is_eset(node) and "exprs" in parts.assays else next(iter(parts.assays))
    view = view_with_layers(parts, checks.choice("assay", assay or first, list(parts.assays)), [])
    metadata = node.attribute("metadata")
    ours = metadata.members().get("stratomics") if metadata else None
    if ours is not None and assay in (None, first):
        view.uns.update(
            {key: value.flat()[0] for key, value in ours.members().items() if key in KEPT_METADATA}
        )
    return view


def _cohort(node: Node, assay: Assay, experiments: str | Iterable[str] | Mapping[str, str] | None) -> MuData:
    held = node.slot("ExperimentList", "listData").members()
    if experiments is None:
        experiments = [name for name, experiment in held.items() if _holds_data(experiment)]
        for name in held.keys() - set(experiments):
            log.warning(f"Left out the experiment {name!r}: a {held[name].description} holds no matrix.")
    is_renamed = isinstance(experiments, Mapping)
    chosen = checks.choices(
        "experiments", experiments.values() if isinstance(experiments, Mapping) else experiments, list(held)
    )
    names = list(experiments) if is_renamed else [name.replace("/", "_") for name in chosen]
    assays = assay if isinstance(assay, Mapping) else dict.fromkeys(names, assay)
    checks.choices("assay's keys", list(assays), names)

    sample_map = table(node.slot("sampleMap")).astype(str)
    # Two experiments may each have a column "1" that belongs to another patient.
    is_ambiguous = (sample_map.groupby("colname")["primary"].nunique() > 1).any()
    views: dict[str, AnnData] = {}
    patients: dict[str, str] = {}
    for name, experiment in zip(names, chosen, strict=True):
        prefix = f"{name}:" if is_ambiguous else ""
        views[name] = _view(held[experiment], assays.get(name))
        views[name].obs_names = prefix + views[name].obs_names
        rows = sample_map[sample_map["assay"] == experiment]
        patients.update(zip(prefix + rows["colname"], rows["primary"], strict=True))
    clinical = table(node.slot("colData"))
    cohort = io.read_cohort(views, clinical=clinical if clinical.shape[1] else None, samples=patients)
    return _under_primary_ids(cohort, patients)


def _under_primary_ids(cohort: MuData, patients: Mapping[str, str]) -> MuData:
    """Matching shortens a sample's barcode to its patient's, but results must fit back into colData."""
    primary: dict[str, str] = {}
    for view in cohort.mod.values():
        for patient, sample in view.obs["sample"].items():
            primary.setdefault(patient, patients.get(sample, patient))
    if all(patient == name for patient, name in primary.items()):
        return cohort
    for view in cohort.mod.values():
        view.obs_names = view.obs_names.map(primary)
    return io.make_cohort(cohort.mod, cohort.obs.rename(index=primary), uns=cohort.uns)

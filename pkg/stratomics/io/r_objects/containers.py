"""Biobase's eSet, SummarizedExperiment, and the lists of limma and edgeR, taken apart."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._base.errors import InputError
from .node import Node
from .tables import column, gene_symbols, is_table, samples_by_features, table

_NUMBERED_CHROMOSOMES = {"23": "X", "24": "Y", "25": "MT"}
# For each class of list, the members that hold its matrix and describe its samples.
_LIMMA_LISTS = {
    "EList": ("E", "targets"),
    "EListRaw": ("E", "targets"),
    "MAList": ("M", "targets"),
    "DGEList": ("counts", "samples"),
}


class Parts(NamedTuple):
    assays: dict[str, Node]
    samples: pd.DataFrame
    features: pd.DataFrame


def is_eset(node: Node) -> bool:
    return node.attribute("assayData") is not None and node.attribute("featureData") is not None


def is_summarized(node: Node) -> bool:
    return node.attribute("assays") is not None and node.attribute("colData") is not None


def is_limma_list(node: Node) -> bool:
    return node.is_a(*_LIMMA_LISTS)


def limma_list_parts(node: Node) -> Parts:
    assay, described = next(members for name, members in _LIMMA_LISTS.items() if node.is_a(name))
    matrix, members = node.member(assay), node.members()

    def annotation(name: str, axis: int) -> pd.DataFrame:
        is_given = name in members and is_table(members[name])
        frame = table(members[name]) if is_given else pd.DataFrame(index=pd.RangeIndex(matrix.shape[axis]))
        if len(frame) != matrix.shape[axis]:
            raise InputError(f"The {name!r} of this {node.description} do not fit its {assay!r}.")
        return named(frame, matrix.dimnames(axis))

    if len(matrix.shape) != 2:
        raise InputError(f"The {assay!r} of this {node.description} is not a matrix.")
    return Parts({assay: matrix}, annotation(described, 1), annotation("genes", 0))


def eset_parts(node: Node) -> Parts:
    assays = node.slot("assayData").members()
    samples, features = table(node.slot("phenoData")), table(node.slot("featureData"))
    for matrix in list(assays.values())[:1]:
        # An annotation's rows may be numbered automatically while the matrices have names.
        samples, features = named(samples, matrix.dimnames(1)), named(features, matrix.dimnames(0))
    return Parts(assays, samples, features)


def summarized_parts(node: Node) -> Parts:
    holder = node.slot("assays")
    # Older objects keep their assays in a reference class, whose field is an active binding to ".->data".
    data = holder.attribute("data") or holder.slot(".xData").variable(".->data")
    if data is None:
        raise InputError(
            f"The assays of this {node.description} have an unknown layout; run updateObject() in R."
        )
    features = table(node.slot("elementMetadata"))
    names = node.text("NAMES")
    if (ranges := node.attribute("rowRanges")) is not None:
        annotation, names = _ranges(ranges)
        features = pd.concat([features, annotation], axis=1)
    return Parts(data.slot("listData").members(), table(node.slot("colData")), named(features, names))


def _ranges(node: Node) -> tuple[pd.DataFrame, list[str]]:
    """The annotation, position and name of each feature of a GRanges or GRangesList."""
    annotation = table(node.slot("elementMetadata")).reset_index(drop=True)
    grouped = node.attribute("partitioning")
    ranges = node if grouped is None else node.slot("unlistData")
    start = ranges.slot("ranges", "start").numbers()
    positions = pd.DataFrame(
        {
            "chromosome": np.asarray(column(ranges.slot("seqnames")), dtype=object),
            "start": start,
            "end": start + ranges.slot("ranges", "width").numbers() - 1,
        }
    )
    if grouped is not None:
        # A feature of several ranges, such as a gene's exons, spans them all.
        owner = np.searchsorted(grouped.slot("end").numbers(), np.arange(len(start)), side="right")
        spans = positions.groupby(owner).agg({"chromosome": "first", "start": "min", "end": "max"})
        positions = spans.reindex(annotation.index)
    annotation[list(positions)] = tidy_positions(positions)
    return annotation, (grouped or node.slot("ranges")).text("NAMES")


def tidy_positions(positions: pd.DataFrame, *, numbered: bool = False) -> pd.DataFrame:
    """Chromosomes as text without "chr". `numbered` reads 23, 24 and 25 as CGHbase writes them."""
    names = positions["chromosome"].astype(object).map(_chromosome_name)
    tidy = pd.DataFrame({"chromosome": names.replace(_NUMBERED_CHROMOSOMES) if numbered else names})
    for edge in ("start", "end"):
        tidy[edge] = positions[edge] if positions[edge].isna().any() else positions[edge].astype(np.int64)
    return tidy


def _chromosome_name(name: Any) -> str:
    return "" if pd.isna(name) else name.removeprefix("chr") if isinstance(name, str) else f"{name:.0f}"


def named(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    return frame.set_axis(pd.Index(names).fillna("NA")) if len(names) else frame


def as_view(values: Any, samples: pd.DataFrame, features: pd.DataFrame) -> AnnData:
    """A view with samples in rows. Features without names are numbered as R shows them."""
    if isinstance(samples.index, pd.RangeIndex):
        raise InputError("The samples have no names; set colnames() in R, so that patients can be matched.")
    if isinstance(features.index, pd.RangeIndex):
        features = features.set_axis((features.index + 1).astype(str))
    if (symbols := gene_symbols(features)) is not None:
        features = features.assign(gene=np.where(symbols == "", features.index, symbols))
    if not features.index.is_unique:
        names = features.index.to_series()
        repeat = names.groupby(level=0).cumcount()
        features = features.assign(gene=features.get("gene", names).to_numpy())
        features.index = pd.Index(np.where(repeat == 0, names, names + "-" + repeat.astype(str).to_numpy()))
    return AnnData(values, obs=samples, var=features)


def view_with_layers(parts: Parts, main: str, layers: Sequence[str]) -> AnnData:
    view = as_view(samples_by_features(parts.assays[main]), parts.samples, parts.features)
    for name in layers:
        view.layers[name] = samples_by_features(parts.assays[name])
    return view

"""Any R object that holds one matrix of features by samples, as a view."""

import pandas as pd
from anndata import AnnData

from ..._base import checks
from ..._base.errors import InputError
from .containers import (
    as_view,
    eset_parts,
    is_eset,
    is_limma_list,
    is_summarized,
    limma_list_parts,
    named,
    summarized_parts,
    view_with_layers,
)
from .copy_number import copy_number_view, is_copy_number
from .node import Node
from .tables import is_matrix, is_table, samples_by_features, table

# Classes whose first assay is of one kind by definition.
_KINDS = {
    "DGEList": "counts",
    "DESeqDataSet": "counts",
    "EList": "continuous",
    "DESeqTransform": "continuous",
}
# What an export to MultiAssayExperiment keeps of a view's `uns`.
KEPT_METADATA = ("kind", "build")


def is_container(node: Node) -> bool:
    return is_copy_number(node) or is_eset(node) or is_summarized(node) or is_limma_list(node)


def holds_view(node: Node) -> bool:
    return is_container(node) or is_table(node) or is_matrix(node)


def view_of(node: Node, assay: str | None = None) -> AnnData:
    if is_copy_number(node):
        return copy_number_view(node)
    if is_table(node):
        frame = table(node)
        return as_view(samples_by_features(node), pd.DataFrame(index=frame.columns), frame[[]])
    if not is_container(node):
        values = samples_by_features(node)
        samples, features = (pd.DataFrame(index=pd.RangeIndex(size)) for size in values.shape)
        return as_view(values, named(samples, node.dimnames(1)), named(features, node.dimnames(0)))

    parts_of = eset_parts if is_eset(node) else summarized_parts if is_summarized(node) else limma_list_parts
    parts = parts_of(node)
    if not parts.assays:
        raise InputError(f"This {node.description} holds no assay.")
    first = "exprs" if is_eset(node) and "exprs" in parts.assays else next(iter(parts.assays))
    view = view_with_layers(parts, checks.choice("assay", assay or first, list(parts.assays)), [])
    if assay in (None, first):
        view.uns.update(_stated_metadata(node))
    return view


def _stated_metadata(node: Node) -> dict[str, str]:
    kind = next((kind for name, kind in _KINDS.items() if node.is_a(name)), None)
    stated = {} if kind is None else {"kind": kind}
    metadata = node.attribute("metadata")
    ours = metadata.members().get("stratomics") if metadata else None
    exported = {} if ours is None else ours.members()
    return stated | {key: value.flat()[0] for key, value in exported.items() if key in KEPT_METADATA}

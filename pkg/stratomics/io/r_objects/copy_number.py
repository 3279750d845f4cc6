"""Copy number from CGHcall, CGHregions and QDNAseq."""

import numpy as np
from anndata import AnnData

from ..._base.errors import InputError
from .containers import eset_parts, is_eset, tidy_positions, view_with_layers
from .node import Node

_STAGES = {"cghCall": "calls", "cghRegions": "regions", "cghSeg": "segmented", "cghRaw": "copynumber"}
_PROBABILITIES = ("probdloss", "probloss", "probnorm", "probgain", "probamp")
_RATIOS = ("copynumber", "segmented")


def _is_unexpanded(node: Node) -> bool:
    return node.type == "list" and node.text("names")[5:] == ["params", "cellularity"]


def is_copy_number(node: Node) -> bool:
    return _is_unexpanded(node) or (is_eset(node) and node.is_a(*_STAGES, "QDNAseqCopyNumbers"))


def copy_number_view(node: Node) -> AnnData:
    if _is_unexpanded(node):
        raise InputError(
            "This is the list that CGHcall() returns, which has no probes; "
            "run ExpandCGHcall(result, segmented) in R and import what that returns."
        )
    parts = eset_parts(node)
    is_qdnaseq = node.is_a("QDNAseqCopyNumbers")
    features = parts.features.rename(columns={"Chromosome": "chromosome", "Start": "start", "End": "end"})
    if {"chromosome", "start", "end"} <= set(features):
        features[["chromosome", "start", "end"]] = tidy_positions(features, numbered=not is_qdnaseq)

    main = next((stage for stage in _STAGES.values() if stage in parts.assays), None)
    if main is None:
        raise InputError(f"This {node.description} holds neither calls nor copy numbers.")
    layers = [layer for layer in (*_RATIOS, *_PROBABILITIES) if layer in parts.assays]
    view = view_with_layers(parts._replace(features=features), main, layers)
    view.uns["kind"] = "log_ratio" if main in _RATIOS else "calls"
    if main not in _RATIOS:
        # QDNAseq tells a double gain (2) from an amplification (3); the scale of calls ends at 2.
        view.X = np.minimum(view.X, 2).astype(np.float32)
    elif is_qdnaseq:
        # A bin without reads has the ratio 0: far below any threshold of loss, but finite.
        view.X = np.log2(np.maximum(view.X, 2.0**-10))
    if is_qdnaseq and "use" in features:
        view.X[:, ~features["use"].fillna(False).to_numpy(dtype=bool)] = np.nan
    if n_classes := sum(layer in _PROBABILITIES for layer in layers):
        view.uns["nclass"] = n_classes
    return view

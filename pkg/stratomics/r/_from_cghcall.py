"""Copy number from CGHcall, CGHregions and QDNAseq."""

from typing import Any

import numpy as np
from anndata import AnnData

from .._base import checks
from .._base.errors import InputError
from ._containers import eset_parts, is_eset, tidy_positions, view_with_layers
from ._source import load
from .node import Node

BUILDS = ("hg18", "hg19", "hg38")
_STAGES = {"cghCall": "calls", "cghRegions": "regions", "cghSeg": "segmented", "cghRaw": "copynumber"}
_PROBABILITIES = ("probdloss", "probloss", "probnorm", "probgain", "probamp")
_RATIOS = ("copynumber", "segmented")


def from_cghcall(source: Any, *, name: str | None = None, build: str | None = None) -> AnnData:
    """Import a copy-number object of CGHcall, CGHregions or QDNAseq as a view.

    None of those packages need be installed, and a saved file is read without R.

    Parameters
    ----------
    source
        A ``cghCall`` (3, 4 or 5 classes), ``cghRegions``, ``cghSeg``, ``cghRaw`` or
        ``QDNAseqCopyNumbers``: a live rpy2 object, or the path of an .rds or .RData file.
    name
        The object's name, in an .RData file that holds several.
    build
        "hg18", "hg19" or "hg38", which these objects do not record.

    Returns
    -------
    AnnData
        Samples in rows, with ``obs`` from ``phenoData``.

        ``X``
            The calls, from -2 to 2, with ``uns["kind"] == "calls"``. Of an object not yet called, the
            segmented or else the raw log2 ratios, with the kind ``"log_ratio"``.
        ``layers``
            Those present of ``copynumber``, ``segmented``, ``probdloss``, ``probloss``, ``probnorm``,
            ``probgain`` and ``probamp``, as stored: QDNAseq's ratios are not logged.
        ``var``
            ``chromosome`` (23, 24 and 25 become X, Y and MT), ``start``, ``end`` and the other annotation.
            Bins that QDNAseq filtered out are NaN in ``X``.
        ``uns["nclass"]``
            The number of classes, where there are probabilities.

    Raises
    ------
    InputError
        If the object is of another class, or is the unexpanded list that ``CGHcall()`` returns.
    """
    node = load(source, name, is_copy_number, "a cghCall, cghRegions, cghSeg, cghRaw or QDNAseqCopyNumbers")
    view = copy_number_view(node)
    if build is not None:
        view.uns["build"] = checks.choice("build", build, BUILDS)
    return view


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
        view.X = view.X.astype(np.float32)
    elif is_qdnaseq:
        # A bin without reads has the ratio 0: far below any threshold of loss, but finite.
        view.X = np.log2(np.maximum(view.X, 2.0**-10))
    if is_qdnaseq and "use" in features:
        view.X[:, ~features["use"].fillna(False).to_numpy(dtype=bool)] = np.nan
    if n_classes := sum(layer in _PROBABILITIES for layer in layers):
        view.uns["nclass"] = n_classes
    return view

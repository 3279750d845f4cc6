"""Copy number from CGHcall, CGHregions and QDNAseq."""

from typing import Any

from anndata import AnnData

from .._base import checks
from ..io.r_objects.copy_number import copy_number_view, is_copy_number
from ._source import load

BUILDS = ("hg18", "hg19", "hg38")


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
            segmented or else the raw log2 ratios, with the kind ``"log_ratio"``. QDNAseq's call 3, an
            amplification, becomes 2.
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

"""Putting the page together."""

import os
from pathlib import Path
from typing import Any

from mudata import MuData

from .. import io
from .._base import checks
from .._base.log import log
from .._core import provenance
from .._core.copying import own
from .._models.protocol import Fit
from .._models.registry import fitted
from . import _finding_sections as findings
from . import _fit_sections as fits
from . import _lookups as lookups
from . import _molecular_sections as molecular
from ._blocks import Caution
from ._methods import methods
from ._page import render
from ._summary import opening
from .analyses import complete

_SECTIONS = (
    *(fits.subtypes, fits.evidence, findings.confounding, findings.survival, findings.associations),
    *(molecular.pathways, molecular.markers, molecular.modules, lookups.genes, lookups.patients),
    *(fits.model, fits.data, fits.diagnostics, methods),
)


def write(
    mdata: MuData,
    path: str | os.PathLike[str],
    *,
    key: str | None = None,
    title: str | None = None,
    network: Any = None,
    gene_sets: Any = None,
) -> Path:
    """Write a fit and its findings as one HTML file, which needs no other file and no network.

    The analyses of `summary`, `tl.enrichment` and those that the model asks for are run with their defaults
    if they are not stored yet, and kept in ``mdata.uns[key]``. To change one's settings, run it first.
    Answers that predate a change of the labels or the patients are made again with the same arguments. The
    page lists every patient's id.

    Parameters
    ----------
    mdata
        A cohort fitted by any model.
    path
        The file to write. One that is already there is replaced, but only by a complete report.
    key
        The fit; by default the latest.
    title
        A name for the cohort, to head the page.
    network
        An interaction network, as `tl.network_modules` takes it, to add each subtype's module.
    gene_sets
        Gene sets, as `tl.enrichment` takes them, in place of the Hallmark sets.

    Returns
    -------
    The path written.

    Raises
    ------
    InputError
        If there is no such fit, or `network` or `gene_sets` cannot be used. Another analysis that the data
        do not allow is left out, and the report says why.
    """
    checks.cohort(mdata)
    path = Path(path).expanduser()
    with provenance.unchanging(), io.replacing(path) as draft:
        fit = fitted(own(mdata), key)
        omissions = complete(fit, network, gene_sets)
        for omission in omissions:
            log.warning(f"The report lacks {omission}")
        Path(draft).write_text(_page(fit, title, omissions), encoding="utf-8", newline="\n")
    log.info("Wrote the report to %s", path)
    return path


def _page(fit: Fit, title: str | None, omissions: list[str]) -> str:
    headline, blocks = opening(fit)
    blocks += [Caution(f"Left out of this report. {omission}") for omission in omissions]
    return render(title, headline, blocks, [build(fit) for build in _SECTIONS])

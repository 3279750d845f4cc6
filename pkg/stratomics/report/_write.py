"""Putting the page together."""

import base64
import hashlib
import os
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from mudata import MuData

from .. import io, pl
from .._base import checks
from .._base.log import log
from .._core import provenance
from .._core.copying import own
from .._models.protocol import Fit
from .._models.registry import fitted
from . import _finding_sections as findings
from . import _fit_sections as fits
from ._analyses import complete
from ._blocks import Figure, Table
from ._figures import report_style
from ._methods import methods
from ._summary import summary

_BEFORE_PATIENTS = (
    *(fits.subtypes, findings.survival, findings.associations, fits.model),
    *(findings.markers, findings.modules, findings.pathways),
)
_AFTER_PATIENTS = (fits.data, fits.diagnostics, methods)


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

    Whichever of `tl.survival` (given ``os_days`` and ``os_event``), `tl.associations`, `tl.markers` and, for
    the factor models, `tl.mutual_information` are not stored yet are run with their defaults, and kept in
    ``mdata.uns[key]``. To change one's settings, run it first. Answers that predate a change of the labels
    or the patients are made again. The page lists every patient's id.

    Parameters
    ----------
    mdata
        A cohort fitted by any model.
    path
        The file to write. One that is already there is replaced, but only by a complete report.
    key
        The fit; by default the only one.
    title
        A name for the cohort, to head the page.
    network
        An interaction network, as `tl.network_modules` takes it, to add each subtype's module.
    gene_sets
        Gene sets, as `tl.enrichment` takes them, to add enriched pathways.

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
        Path(draft).write_text(_page(fit, title, omissions), encoding="utf-8", newline="\n")
    log.info("Wrote the report to %s", path)
    return path


def _page(fit: Fit, title: str | None, omissions: list[str]) -> str:
    with report_style():
        before = [section for build in _BEFORE_PATIENTS if (section := build(fit)).blocks]
        after = [section for build in _AFTER_PATIENTS if (section := build(fit)).blocks]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["figure"] = lambda block: isinstance(block, Figure)
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    script = (files(__package__) / "templates" / "patients.js").read_text(encoding="utf-8")
    headline, *paragraphs = summary(fit.mdata, fit.key)
    return environment.get_template("report.html").render(
        title=title,
        headline=headline.removesuffix("."),
        paragraphs=paragraphs,
        settled=fit.model.is_settled(fit),
        omissions=omissions,
        before=before,
        after=after,
        patients=_patients(fit),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode("ascii"),
    )


def _patients(fit: Fit) -> dict[str, Any]:
    """The patient table as data, for the page to lay out a screenful at a time; no clinical column."""
    mdata, key = fit.mdata, fit.key
    columns = {"Patient": mdata.obs_names.to_series()}
    columns |= {fit.model.field(name).header: values for name, values in fit.patients.items()}
    for name, view in mdata.mod.items():
        if key in view.obs:
            columns[f"Cluster in {name}"] = view.obs[key].reindex(mdata.obs_names)

    def cells(values: pd.Series) -> list:
        shown = values.astype(float).round(3) if values.dtype.kind == "f" else values.astype(str)
        return list(shown.astype(object).where(values.notna(), None))

    return {
        "columns": [
            {"header": header, "numeric": values.dtype.kind == "f", "cells": cells(values)}
            for header, values in columns.items()
            if header == "Subtype" or values.notna().any()
        ],
        "colors": list(pl.palette(mdata, key).items()),
    }

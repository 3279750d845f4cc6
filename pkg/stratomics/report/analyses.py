"""Running the analyses that a summary or a report needs and the cohort does not hold, or holds only stale."""

from functools import partial
from typing import Any

from .. import tl
from .._base.errors import InputError
from .._base.spreading import started
from .._core import answers
from .._models.protocol import Fit


def _refresh(fit: Fit, name: str, **defaults: Any) -> list[str]:
    """Returns the reason, if the data do not allow the analysis."""
    try:
        answers.fresh(fit.mdata, fit.key, getattr(tl, name), **defaults)
    except InputError as error:
        return [f"tl.{name}: {error}"]
    return []


def _renew_markers(fit: Fit) -> None:
    if "direction" not in fit.record.get("markers", ["direction"]):
        # Markers of format 1 did not tell a gain in one subtype from a loss in the others.
        tl.markers(fit.mdata, fit.key, **fit.record["markers_params"])


def for_summary(fit: Fit) -> list[str]:
    """Run and keep what is missing. Returns a line for each analysis that these data do not allow."""
    if len(fit.sizes) < 2:
        return _refresh(fit, "confounding", groupby=fit.key)
    names = ["markers", "describe"]
    if "survival" in fit.record or {"os_days", "os_event"} <= set(fit.mdata.obs.columns):
        names.insert(0, "survival")
    _renew_markers(fit)
    # No other analysis reads these two.
    apart = [
        name for name in ("confounding", "associations") if answers.current(fit.mdata, fit.key, name) is None
    ]
    with started(*(partial(_made, fit, name) for name in apart)) as results:
        reasons = [reason for name in names for reason in _refresh(fit, name, groupby=fit.key)]
        for more, made in results():
            reasons += more
            answers.adopt(fit.mdata, fit.key, made)
    return reasons


def _made(fit: Fit, name: str) -> tuple[list[str], answers.Portable]:
    reasons = _refresh(fit, name, groupby=fit.key)
    return reasons, answers.portable(fit.mdata, fit.key, [] if reasons else [name])


def complete(fit: Fit, network: Any = None, gene_sets: Any = None) -> list[str]:
    """`for_summary`, and what only the report shows."""
    several = len(fit.sizes) > 1
    _renew_markers(fit)
    omissions, stored = [], answers.stored_names(fit.mdata, fit.key)
    if not several and (network is not None or gene_sets is not None):
        omissions.append("Modules and pathways compare subtypes, and there is only one.")
    for name, resource in (("network_modules", network), ("enrichment", gene_sets)) if several else ():
        if resource is not None:
            # This was asked for by name, so its errors reach the caller.
            getattr(tl, name)(fit.mdata, resource, groupby=fit.key)
        elif name in stored:
            omissions += _refresh(fit, name)
    if several:
        if "enrichment" not in stored:
            # A cohort without genes has no pathways, which is no loss to warn of.
            _refresh(fit, "enrichment", groupby=fit.key)
        omissions += [reason for name in fit.model.findings for reason in _refresh(fit, name, key=fit.key)]
    return omissions + for_summary(fit)

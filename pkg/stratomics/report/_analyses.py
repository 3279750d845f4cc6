"""Running the analyses that a full report needs and the cohort does not hold, or holds only stale."""

from typing import Any

from .. import tl
from .._base.errors import InputError
from .._base.log import log
from .._core import answers
from .._models.protocol import Fit


def complete(fit: Fit, network: Any, gene_sets: Any) -> list[str]:
    """Run and keep what is missing. Returns a line for each analysis that these data do not allow."""
    mdata, key, stored = fit.mdata, fit.key, answers.stored_names(fit.mdata, fit.key)
    if len(fit.sizes) < 2:
        asked = network is not None or gene_sets is not None
        return ["Modules and pathways compare subtypes, and there is only one."] if asked else []
    omissions = []

    def refresh(name: str, **defaults: Any) -> None:
        try:
            answers.fresh(mdata, key, getattr(tl, name), **defaults)
        except InputError as error:
            omissions.append(f"tl.{name}: {error}")
            log.warning("The report lacks %s", omissions[-1])

    refresh("associations", groupby=key)
    refresh("markers", groupby=key)
    if "survival" in stored or {"os_days", "os_event"} <= set(mdata.obs.columns):
        refresh("survival", groupby=key)
    for name in fit.model.findings:
        refresh(name, key=key)
    for name, resource in (("network_modules", network), ("enrichment", gene_sets)):
        if resource is not None:
            # This was asked for by name, so its errors reach the caller.
            getattr(tl, name)(mdata, resource, groupby=key)
        elif name in stored:
            refresh(name)
    return omissions

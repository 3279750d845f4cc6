"""Running the analyses that a full report needs and the cohort does not hold yet."""

from collections.abc import Callable, Mapping
from typing import Any

from mudata import MuData

from .. import tl
from .._errors import InputError
from .._log import log
from .._store import current
from ._summary import subtype_sizes
from ._words import listed

MODELS_WITH_PROFILES = frozenset({"mixed_factor", "product_multinomial", "simplex_factor", "two_stage"})


def complete(mdata: MuData, key: str, network: Any, gene_sets: Any) -> list[str]:
    """Run and keep what is missing. Returns a line for each analysis that these data do not allow."""
    fit = mdata.uns[key]
    survival_options = _survival_options(fit)
    if outdated := [
        name for name in fit.get("based_on", {}) if name in fit and current(mdata, key, name) is None
    ]:
        log.warning(
            "The patients or their data have changed, so the stored %s no longer hold.", listed(outdated)
        )
        for name in outdated:
            del fit[name]
    if len(subtype_sizes(mdata, key)) < 2:
        asked = network is not None or gene_sets is not None
        return ["Modules and pathways compare subtypes, and there is only one."] if asked else []

    steps: dict[str, Callable[[], object]] = {
        "associations": lambda: tl.associations(mdata, groupby=key),
        "markers": lambda: tl.markers(mdata, groupby=key),
    }
    if survival_options or {"os_days", "os_event"} <= set(mdata.obs.columns):
        steps["survival"] = lambda: tl.survival(mdata, groupby=key, **survival_options)
    if fit["model"] in MODELS_WITH_PROFILES:
        steps["mutual_information"] = lambda: tl.mutual_information(mdata, key=key)
    omissions = []
    for name in (name for name in steps if name not in fit):
        try:
            steps[name]()
        except InputError as error:
            omissions.append(f"tl.{name}: {error}")
            log.warning("The report lacks %s", omissions[-1])

    # These were asked for by name, so their errors reach the caller.
    if network is not None:
        tl.network_modules(mdata, network, groupby=key)
        if "enrichment" in fit and fit["enrichment"]["params"]["genes"] == "modules":
            del fit["enrichment"]  # it describes the modules that were just replaced
    if gene_sets is not None:
        tl.enrichment(mdata, gene_sets, groupby=key)
    return omissions


def _survival_options(fit: Mapping[str, Any]) -> dict[str, Any]:
    """The outcome and covariates that the user chose, if they have run `tl.survival`."""
    if "survival" not in fit:
        return {}
    params = fit["survival"]["params"]
    return {
        "time": params["time"],
        "event": params["event"],
        "covariates": list(params["covariates"]) or None,
    }

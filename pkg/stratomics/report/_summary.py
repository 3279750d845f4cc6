"""The finding in plain words, from what is stored."""

import math

from mudata import MuData

from .._core.answers import current
from .._core.numbers import log_rank_text
from .._core.words import counted, duration, listed, share
from .._models.protocol import Fit
from .._models.registry import fitted
from ._blocks import Block

ALPHA = 0.05
CONFIDENT = 0.8
_FEW_EVENTS_A_GROUP = 10


def summary(mdata: MuData, key: str | None = None) -> list[str]:
    """The finding in plain words, as the report opens with it. Runs no analysis.

    Parameters
    ----------
    mdata
        A cohort fitted by any model. Reads the fit's columns of ``obs``, and in ``uns[key]`` its
        diagnostics and, where stored, the answers of `tl.survival` and `tl.associations`.
    key
        The fit; by default the only one.

    Returns
    -------
    Short paragraphs. The first is the headline.

    Raises
    ------
    InputError
        If there is no such fit.
    """
    fit = fitted(mdata, key)
    findings = [_sizes(fit)]
    if len(fit.sizes) > 1:
        findings += [_survival(mdata, fit.key), _associations(mdata, fit.key), *fit.model.remarks(fit)]
    # A doubt must be read before the findings; a reassurance can follow them.
    evidence = fit.model.evidence(fit)
    paragraphs = [*findings, *evidence] if fit.model.is_settled(fit) else [*evidence, *findings]
    return [paragraph for paragraph in (fit.model.headline(fit), *paragraphs) if paragraph]


def opening(fit: Fit) -> tuple[str, list[Block]]:
    headline, *paragraphs = summary(fit.mdata, fit.key)
    return headline, [*paragraphs]


def _sizes(fit: Fit) -> str:
    sizes, sentences = fit.sizes, []
    if len(sizes) < 2:
        sentences.append(
            "Finding one group does not show that the disease is uniform: weak or rare subtypes need more "
            "patients, or other features, to be seen."
        )
    else:
        sure = int((fit.patients["confidence"] >= CONFIDENT).sum())
        sentences += [
            f"The subtypes hold {listed(f'{n:,}' for n in sizes)} patients."
            if len(sizes) <= 12
            else f"The subtypes hold from {sizes.min():,} to {sizes.max():,} patients.",
            f"The model places {share(sure, sizes.sum())} with a confidence of {CONFIDENT} or more.",
        ]
    if unlabelled := fit.mdata.n_obs - int(sizes.sum()):
        sentences.append(f"For lack of data, {counted(unlabelled, 'more patient')} got no subtype.")
    return " ".join(sentences)


def _survival(mdata: MuData, key: str) -> str:
    if (answer := current(mdata, key, "survival")) is None:
        if {"os_days", "os_event"} <= set(mdata.obs.columns):
            return "Survival has not been compared between the subtypes."
        return (
            "No survival data were found (columns os_days and os_event), "
            "so it is not known whether the subtypes are prognostic."
        )
    test, groups, params = (answer[part] for part in ("test", "groups", "params"))
    basis = f"{counted(test['n_events'], 'event')} in {counted(test['n_patients'], 'patient')}"
    outcome = "Survival" if params["time"] == "os_days" else f"Time to event ({params['time']})"
    if math.isnan(test["p_value"]):
        return f"{outcome} could not be compared between the subtypes ({basis})."
    evidence = f"({log_rank_text(test)}; {basis})"
    p = test["p_value"] if math.isnan(test["p_permutation"]) else test["p_permutation"]
    if p >= ALPHA:
        few = test["n_events"] < _FEW_EVENTS_A_GROUP * len(groups)
        caveat = " With so few events, even a large difference could be missed." if few else ""
        return f"{outcome} does not differ clearly between the subtypes {evidence}.{caveat}"
    risk = (groups["events"] / groups["expected"]).dropna()

    def described(group: str) -> str:
        events, expected, median = groups.loc[group, ["events", "expected", "median"]]
        time = "not reached" if math.isnan(median) else duration(median, params)
        return f"subtype {group} ({counted(events, 'event')} against {expected:,.1f} expected; median {time})"

    return (
        f"{outcome} differs between the subtypes {evidence}. The outcome is worst in "
        f"{described(risk.idxmax())} and best in {described(risk.idxmin())}, "
        "before allowing for anything else."
    )


def _associations(mdata: MuData, key: str) -> str:
    if (table := current(mdata, key, "associations")) is None:
        return ""
    inputs = list(mdata.uns[key]["params"].get("phenotypes", []))
    table = table[~table.index.isin(inputs)]
    others = "other " if inputs else ""
    if table.empty:
        return ""
    linked = table.index[table["p_adjusted"] < ALPHA]
    if linked.empty:
        return f"No {others}clinical column is clearly associated with the subtypes ({len(table):,} tested)."
    names = listed((f"“{name}”" for name in linked), 6)
    return (
        f"The subtypes are associated with {names} ({len(linked):,} of "
        f"{counted(len(table), others + 'clinical column')}, adjusted p below {ALPHA}). "
        "If any is technical, such as a batch or a site, the subtypes may reflect that and not biology."
    )

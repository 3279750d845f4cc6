"""The finding in plain words, from what is stored."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from mudata import MuData

from .._store import current, find_key, fit_of
from .._views import view_names
from ..pl._numbers import FUSED_ABOVE, log_rank_text
from ._words import counted, duration, listed, share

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
    view_names(mdata, None)
    key = find_key(mdata, key)
    fit, sizes = fit_of(mdata, key), subtype_sizes(mdata, key)
    paragraphs = [_headline(fit, sizes), _sizes(mdata, key, sizes)]
    if len(sizes) > 1:
        paragraphs += [_survival(mdata, key), _associations(mdata, key), _fusion(mdata, key)]
    # A doubt must be read before the findings; a reassurance can follow them.
    paragraphs.insert(len(paragraphs) if fit["diagnostics"]["converged"] else 1, reliability(fit))
    return [paragraph for paragraph in paragraphs if paragraph]


def subtype_sizes(mdata: MuData, key: str) -> pd.Series:
    """The number of patients in each subtype that has any."""
    sizes = mdata.obs[key].value_counts(sort=False)
    return sizes[sizes > 0].rename(str)


def _headline(fit: Mapping[str, Any], sizes: pd.Series) -> str:
    patients = counted(sizes.sum(), "patient")
    if len(sizes) < 2:
        return f"No distinct subtypes were found among {patients}."
    doubt = "" if fit["diagnostics"]["converged"] else "tentative "
    return f"{patients} fall into {len(sizes)} {doubt}subtypes."


def reliability(fit: Mapping[str, Any]) -> str:
    """Whether independent chains gave the same answer."""
    checks = fit["diagnostics"]
    agreement = checks["chain_agreement"]
    if checks["n_chains"] < 2 or math.isnan(agreement):
        return "No chains were compared, so it is not known whether another run would give the same answer."
    measure = f"adjusted Rand index {agreement:.2f}, where 1 is identical and 0 is chance"
    if checks["converged"]:
        return f"Independent halves of the {checks['n_chains']} chains agree on this answer ({measure})."
    return (
        f"The {checks['n_chains']} chains did not settle on one answer (their halves agree with {measure}), "
        "so another run may divide the patients differently. Run more or longer chains before relying on it."
    )


def _size_was_given(fit: Mapping[str, Any]) -> bool:
    tried = fit.get("search", pd.DataFrame())
    return any(
        name in fit["params"] and (name not in tried or tried[name].nunique() == 1)
        for name in ("n_subtypes", "n_subgroups", "n_classes", "n_factors")
    )


def _sizes(mdata: MuData, key: str, sizes: pd.Series) -> str:
    sentences = []
    if _size_was_given(mdata.uns[key]):
        groups = "clinical subgroups" if mdata.uns[key]["model"] == "two_stage" else "subtypes"
        sentences.append(f"The number of {groups} was requested, not learned from the data.")
    elif len(sizes) < 2:
        sentences.append(
            "Finding one group does not show that the disease is uniform: weak or rare subtypes need more "
            "patients, or other features, to be seen."
        )
    if len(sizes) > 1:
        sure = int((mdata.obs[f"{key}_confidence"] >= CONFIDENT).sum())
        sentences += [
            f"The subtypes hold {listed(f'{n:,}' for n in sizes)} patients."
            if len(sizes) <= 12
            else f"The subtypes hold from {sizes.min():,} to {sizes.max():,} patients.",
            f"The model places {share(sure, sizes.sum())} with a confidence of {CONFIDENT} or more.",
        ]
    n_fine = mdata.obs.get(f"{key}_fine", pd.Series()).nunique()
    if n_fine > len(sizes) > 1:
        sentences.append(f"They divide further into {n_fine} finer groups.")
    if unlabelled := mdata.n_obs - int(sizes.sum()):
        sentences.append(f"For lack of data, {counted(unlabelled, 'more patient')} got no subtype.")
    return " ".join(sentences)


def _fusion(mdata: MuData, key: str) -> str:
    p_fused = mdata.obs.get(f"{key}_p_fused", pd.Series()).dropna()
    params = mdata.uns[key]["params"]
    if p_fused.empty or "main_views" not in params:
        return ""
    views = listed(params["main_views"])
    if params.get("fusion_prior") in {0, 1}:
        return f"Whether the views {views} agree was fixed by the fusion prior, not learned."
    fused = share(int((p_fused > FUSED_ABOVE).sum()), len(p_fused))
    return f"Among those who have both {views}, the two views probably agree (are “fused”) in {fused}."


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

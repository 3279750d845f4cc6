"""The finding in plain words."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from mudata import MuData

from .. import pl
from .._base import checks
from .._base.log import log
from .._core import provenance
from .._core.answers import current
from .._core.copying import own
from .._core.numbers import log_rank_text, p_clause
from .._core.renaming import given_labels
from .._core.words import counted, duration, listed, share
from .._models.protocol import Fit
from .._models.registry import fitted
from ._blocks import Block, Caution, table
from .analyses import for_summary

ALPHA = 0.05
CONFIDENT = 0.9
_ONE_GROUP = (
    "Finding one group does not show that the disease is uniform: weak or rare subtypes need more patients, "
    "or other features, to be seen."
)
_FEW_EVENTS_A_GROUP = 10


def summary(mdata: MuData, key: str | None = None) -> list[str]:
    """The finding in plain words, as the report opens with it.

    It says what each subtype is, how strong the evidence is, whether the subtypes follow something technical,
    and whether outcome differs. Whichever of `tl.describe`, `tl.confounding`, `tl.survival`,
    `tl.associations` and `tl.markers` are not stored yet are run with their defaults, and kept.

    Parameters
    ----------
    mdata
        A cohort fitted by any model.
    key
        The fit; by default the latest.

    Returns
    -------
    Short paragraphs. The first is the headline.

    Raises
    ------
    InputError
        If there is no such fit, or the data have changed since.

    Examples
    --------
    >>> import stratomics as stx
    >>> mdata = stx.datasets.tcga_acc()
    >>> stx.pp.prepare(mdata)
    >>> stx.tl.psdf(mdata)
    >>> stx.report.summary(mdata)[1].startswith("Subtype 1")
    True
    """
    checks.cohort(mdata)
    with provenance.unchanging():
        fit = fitted(own(mdata), key)
        for omission in for_summary(fit):
            log.warning(f"The summary lacks {omission}")
        headline, cautions, subtypes, paragraphs = _finding(fit)
    lines = [
        f"Subtype {row.Subtype} ({counted(row.Patients, 'patient')}): {row.Description}."
        for row in subtypes.itertuples()
        if row.Description
    ]
    if len(lines) < len(subtypes) and len(subtypes) > 1:
        lines.append(_sizes(fit.sizes))
    return [headline, *cautions, *lines, *paragraphs, *fit.model.remarks(fit)]


def opening(fit: Fit) -> tuple[str, list[Block]]:
    """The headline and the first screen of the report."""
    headline, cautions, subtypes, paragraphs = _finding(fit)
    if not subtypes["Description"].any():
        del subtypes["Description"]
    legend = {"Description": "What sets it apart from the others. Percentages are of its own patients."}
    overview = table("", subtypes, colors=pl.palette(fit.mdata, fit.key), legend=legend)
    # The test and the outcome stand above the table, which for many subtypes is longer than a screen.
    first, rest = paragraphs[:2], paragraphs[2:]
    return headline, [*map(Caution, cautions), *first, *[overview] * (len(subtypes) > 1), *rest]


def _finding(fit: Fit) -> tuple[str, list[str], pd.DataFrame, list[str]]:
    """The headline, the doubts that must be read first, a row for each subtype, and the other paragraphs."""
    mdata, key, sizes = fit.mdata, fit.key, fit.sizes
    headline, evidence = fit.model.headline(fit), fit.model.evidence(fit)
    cautions = [str(text) for text in (current(mdata, key, "confounding") or {}).get("warnings", ())]
    cautions += _changed_labels(fit)
    if not fit.model.is_settled(fit):
        cautions, evidence = [*cautions, *evidence], []
    subtypes = pd.DataFrame({"Subtype": sizes.index, "Patients": sizes.to_numpy(), "Description": ""})
    if described := current(mdata, key, "describe"):
        lines = (
            described["summary"].astype({"group": str, "description": str}).set_index("group")["description"]
        )
        subtypes["Description"] = lines.reindex(sizes.index, fill_value="").to_numpy()
    if len(sizes) > 1:
        findings = [_survival(mdata, key), *evidence[1:], _confidence(fit), _associations(mdata, key)]
    else:
        findings = [*evidence[1:], _ONE_GROUP]
    return headline, cautions, subtypes, [text for text in (*evidence[:1], *findings) if text]


def _changed_labels(fit: Fit) -> list[str]:
    """Renaming leaves the evidence true; merging groups or moving patients does not."""
    given = given_labels(fit.mdata, fit.key)
    pairs = pd.DataFrame({"given": given, "now": fit.mdata.obs[fit.key].reindex(given.index)}).dropna()
    if len(pairs.drop_duplicates()) == pairs["given"].nunique() == pairs["now"].nunique():
        return []
    return [
        "The labels were merged or edited after the fit. The evidence, the confidence and the methods are "
        f"those of the {counted(given.nunique(), 'group')} that it found."
    ]


def _sizes(sizes: pd.Series) -> str:
    if len(sizes) > 12:
        return f"The subtypes hold from {sizes.min():,} to {sizes.max():,} patients."
    return f"The subtypes hold {listed(f'{n:,}' for n in sizes)} patients."


def _confidence(fit: Fit) -> str:
    patients, labelled, sentences = fit.patients, int(fit.sizes.sum()), []
    if "evidence" not in fit.record:  # A fit's own evidence says how firm its labels are.
        sure = share(int((patients["confidence"] >= CONFIDENT).sum()), labelled)
        sentences.append(f"The model places {sure} with a confidence of {CONFIDENT} or more.")
    if unlabelled := len(patients) - labelled:
        sentences.append(f"For lack of data, {counted(unlabelled, 'more patient')} got no subtype.")
    return " ".join(sentences)


def _survival(mdata: MuData, key: str) -> str:
    if (answer := current(mdata, key, "survival")) is None:
        if {"os_days", "os_event"} <= set(mdata.obs.columns):
            return "Survival could not be compared between the subtypes."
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
    after = "" if test.get("cross_fitted") else _after_covariates(answer)
    p = test["p_value"] if math.isnan(test["p_permutation"]) else test["p_permutation"]
    if p >= ALPHA:
        few = test["n_events"] < _FEW_EVENTS_A_GROUP * len(groups)
        caveat = " With so few events, even a large difference could be missed." if few else ""
        return f"{outcome} does not differ clearly between the subtypes {evidence}.{caveat}{after}"
    risk = (groups["events"] / groups["expected"]).dropna()

    def described(group: str) -> str:
        events, expected, median = groups.loc[group, ["events", "expected", "median"]]
        time = "not reached" if math.isnan(median) else duration(median, params)
        return f"subtype {group} ({counted(events, 'event')} against {expected:,.1f} expected; median {time})"

    return (
        f"{outcome} differs between the subtypes {evidence}. The outcome is worst in "
        f"{described(risk.idxmax())} and best in {described(risk.idxmin())}, "
        f"before allowing for anything else.{after}"
    )


def _after_covariates(answer: Mapping[str, Any]) -> str:
    allowed = [*answer["params"]["covariates"], *answer["params"].get("strata", ())]
    if not allowed or math.isnan(p := answer.get("overall", {}).get("p_value", math.nan)):
        return ""
    verdict = "still add to" if p < ALPHA else "add nothing clear to"
    return f" The subtypes {verdict} what {listed(allowed)} can tell (likelihood-ratio {p_clause(p)})."


def _associations(mdata: MuData, key: str) -> str:
    if (tests := current(mdata, key, "associations")) is None:
        return ""
    inputs = list(mdata.uns[key]["params"].get("phenotypes", []))
    tests = tests[~tests.index.isin(inputs)]
    others = "other " if inputs else ""
    if tests.empty:
        return ""
    linked = tests.index[tests["p_adjusted"] < ALPHA]
    if linked.empty:
        return f"No {others}clinical column is clearly associated with the subtypes ({len(tests):,} tested)."
    names = listed((f"“{name}”" for name in linked), 6)
    return (
        f"The subtypes are associated with {names} ({len(linked):,} of "
        f"{counted(len(tests), others + 'clinical column')}, adjusted p below {ALPHA})."
    )

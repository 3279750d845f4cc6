"""Whether groups of patients differ in survival."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from scipy.special import ndtr

from .._base import checks
from .._base.errors import InputError
from .._core import answers
from .._core.cells import id_text
from .._core.grouping import MAX_GROUPS, Grouping, clinical_variable, grouping_name, grouping_of, table_of
from .._core.outcomes import parse_survival
from ..stats import cox, kaplan_meier, logrank

_MOST_PERMUTATIONS, _FEWEST_PERMUTATIONS = 9999, 199
_PERMUTED_CELLS = 100_000_000


def survival(
    mdata: MuData,
    groupby: str | None = None,
    *,
    time: str = "os_days",
    event: str = "os_event",
    event_values: Any = None,
    covariates: str | Iterable[str] | None = None,
    fused: bool = False,
    reference: str | None = None,
    n_permutations: int | None = None,
    rng: checks.Seed = 0,
) -> dict[str, Any]:
    """Compare survival between groups: Kaplan-Meier curves, the log-rank test and a Cox model.

    The figures are those of ``survfit``, ``survdiff`` and ``coxph`` (Efron's ties) in R's survival.

    Parameters
    ----------
    mdata
        The cohort. Patients without a group, a time or a status are left out.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    time, event
        The columns of the follow-up time and of the status, in any form that `io.parse_survival` reads.
    event_values
        The statuses that mean the event, where they are not recognised.
    covariates
        Columns that the Cox model adjusts for. Numbers enter as they are, and text as levels.
        A patient who lacks one is left out of the Cox model only.
    fused
        Compare the fused patients' subtypes, the column ``groupby + "_fused"``.
    reference
        The group that hazard ratios are relative to; by default the largest that has an event.
    n_permutations
        Shuffles of the labels for the permutation p-value: by default 9,999, and fewer in cohorts of more
        than several thousand. 0 skips it.
    rng
        A seed or generator for the shuffles.

    Returns
    -------
    dict
        Also kept as ``mdata.uns[groupby]["survival"]``, or with `fused` under the fused column's name.

        - ``test``: ``statistic``, ``df``, ``p_value``, ``p_permutation``, ``concordance``, and the counts.
        - ``groups``: each group's patients, observed and expected events, and median with its interval.
        - ``curves``: each group's curve, 95% interval and numbers at risk at each of its times.
        - ``cox``: each term's ``hazard_ratio``, interval and p-value; NaN, with a ``note``, where
          ``estimable`` is false.
        - ``params``.

    Raises
    ------
    InputError
        If a column is absent or unreadable, or no patient has a group, a time and a status.
    """
    arguments = dict(locals())
    name = grouping_name(mdata, groupby)
    if fused and f"{name}_fused" not in mdata.obs:
        raise InputError(f"{name!r} has no fused patients: fused=True needs a tl.psdf fit of several views.")
    grouping = grouping_of(mdata, f"{name}_fused" if fused else name)
    if covariates is None or (isinstance(covariates, list | tuple) and not covariates):
        covariates = []
    else:
        others = [column for column in mdata.obs.columns if column not in {grouping.name, time, event}]
        covariates = checks.choices("covariates", covariates, others)
    seed = checks.seed(rng)

    records = parse_survival(mdata.obs, time=time, event=event, event_values=event_values)
    known = (grouping.codes >= 0) & records["time"].notna().to_numpy()
    if not known.any():
        raise InputError(f"No patient has all of {grouping.name!r}, {time!r} and {event!r}.")
    grouping = grouping.among(known)
    times = kaplan_meier.merge_near_ties(records["time"].to_numpy()[known])
    events = records["event"].to_numpy()[known] == 1
    if n_permutations is None:
        cells = len(times) + len(grouping.labels) * len(np.unique(times[events]))
        n_permutations = int(np.clip(_PERMUTED_CELLS // cells, _FEWEST_PERMUTATIONS, _MOST_PERMUTATIONS))
    n_permutations = checks.count("n_permutations", n_permutations, low=0, high=10**8)

    variables = {column: clinical_variable(mdata.obs[column])[known].array for column in covariates}
    variables = {grouping.name: pd.Categorical.from_codes(grouping.codes, grouping.labels), **variables}
    terms, reference, about_cox = _cox_model(times, events, pd.DataFrame(variables), reference)
    test = logrank.logrank(times, events, grouping.codes)
    curves, groups = _curves(times, events, grouping, test.expected)
    answer = {
        "params": {
            "groupby": grouping.name,
            "time": time,
            "event": event,
            "covariates": covariates,
            "reference": reference,
            "rng": seed,
        },
        "test": {
            "n_patients": len(times),
            "n_events": int(events.sum()),
            "n_left_out": int((~known).sum()),
            "statistic": test.statistic,
            "df": test.df,
            "p_value": test.p_value,
            "p_permutation": logrank.permutation_p(times, events, grouping.codes, n_permutations, seed),
            "n_permutations": n_permutations,
            **about_cox,
        },
        "groups": groups,
        "curves": curves,
        "cox": terms,
    }
    arguments |= {"groupby": name, "covariates": covariates, "rng": seed}
    answers.keep(
        mdata, grouping.name, "survival", answer, arguments, columns=[grouping.name, time, event, *covariates]
    )
    return answer


def _curves(
    times: np.ndarray, events: np.ndarray, grouping: Grouping, expected: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    curves, groups = [], []
    for code, label in enumerate(grouping.labels):
        members = grouping.codes == code
        curve = kaplan_meier.curve(times[members], events[members])
        curves.append(pd.DataFrame({"group": label, **curve}))
        medians = {
            name: kaplan_meier.median(curve["time"], curve[line])
            for name, line in {"median": "survival", "median_lower": "lower", "median_upper": "upper"}.items()
        }
        counts = {"n": members.sum(), "events": events[members].sum(), "expected": expected[code]}
        groups.append({"group": label, **counts, **medians})
    return pd.concat(curves, ignore_index=True), pd.DataFrame(groups).set_index("group")


def _cox_model(
    times: np.ndarray, events: np.ndarray, variables: pd.DataFrame, reference: str | None
) -> tuple[pd.DataFrame, str, dict[str, float]]:
    """The table of terms, the reference group, and figures of the whole model. The groups come first."""
    complete = variables.notna().all(axis=1).to_numpy()
    if not complete.any():
        raise InputError("No patient with a survival record has a value for every covariate.")
    times, events, variables = times[complete], events[complete], variables[complete]
    grouping = variables.columns[0]
    reference = _reference_level(variables[grouping].array, events, reference)

    rows: list[dict[str, object]] = []
    columns = []
    for name, values in variables.items():
        if not isinstance(values.dtype, pd.CategoricalDtype):
            rows.append({"variable": name, "level": "", "reference": "", "note": ""})
            columns.append(values.to_numpy())
            continue
        levels = values.array.remove_unused_categories()
        if len(levels.categories) > MAX_GROUPS:
            raise InputError(
                f"Covariate {name!r} has {len(levels.categories):,} levels; the limit is {MAX_GROUPS}."
            )
        base = reference if name == grouping else _reference_level(levels, events, None)
        for level in levels.categories.drop(base):
            columns.append(levels == level)
            eventless = [repr(one) for one in (level, base) if not events[levels == one].any()]
            note = f"no events in {' or '.join(eventless)}" if eventless else ""
            rows.append({"variable": name, "level": level, "reference": base, "note": note})

    design = np.array(columns, dtype=float).reshape(len(columns), len(times)).T
    fit = cox.fit(times, events, design)
    terms = table_of(rows, variable=object, level=object, reference=object, note=object)
    # Not a matrix product, which may round equal rows differently and so break their tie.
    risk = (design * fit.coef).sum(axis=1)
    concordance = np.nan if fit.aliased.all() else cox.concordance(times, events, risk)
    return _with_estimates(terms, fit), reference, {"concordance": concordance, "n_cox": len(times)}


def _reference_level(levels: pd.Categorical, events: np.ndarray, given: str | None) -> str:
    sizes = np.bincount(levels.codes, minlength=len(levels.categories))
    if given is not None:
        return checks.choice("reference", id_text(given), list(levels.categories[sizes > 0]))
    has_event = np.bincount(levels.codes[events], minlength=len(sizes)) > 0
    return str(levels.categories[np.argmax(sizes + len(levels) * has_event)])


def _with_estimates(terms: pd.DataFrame, fit: cox.CoxFit) -> pd.DataFrame:
    estimable = ~(fit.aliased | fit.infinite)
    coef, se = np.where(estimable, fit.coef, np.nan), np.where(estimable, fit.se, np.nan)
    reasons = np.where(
        fit.aliased,
        "constant, or explained by the terms above, among the patients at risk",
        "the ratio tends to zero or infinity",
    )
    notes = terms.pop("note").to_numpy()
    with np.errstate(over="ignore"):
        return terms.assign(
            coef=coef,
            se=se,
            hazard_ratio=np.exp(coef),
            lower=np.exp(coef - kaplan_meier.Z_95 * se),
            upper=np.exp(coef + kaplan_meier.Z_95 * se),
            p_value=2 * ndtr(-np.abs(coef / se)),
            estimable=estimable,
            note=np.where(estimable, "", np.where(notes == "", reasons, notes)),
        )

"""Whether groups of patients differ in survival."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import log
from .._core.cross_fitting import cross_fit_of
from .._core.grouping import Grouping, clinical_variable, grouping_name, grouping_of, other_columns, strata_of
from .._core.outcomes import parse_survival
from .._core.survival_answers import keep_survival
from .._core.words import listed
from ..stats import kaplan_meier, logrank
from ._cox_model import cox_model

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
    strata: str | Iterable[str] | None = None,
    rng: checks.Seed = 0,
) -> dict[str, Any]:
    """Compare survival between groups: Kaplan-Meier curves, the log-rank test and a Cox model.

    The figures are those of ``survfit``, ``survdiff``, ``coxph`` (Efron's ties), ``anova`` and ``cox.zph``
    in R's survival. For the subtypes of `tl.guided_subtypes`, p-values and intervals are widened to allow
    for their cross-fitting.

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
    strata
        Columns, such as the stage or the hospital, within whose values patients are compared: each
        combination has its own baseline hazard, in the log-rank test and in the Cox model. The curves pool
        the strata. A patient who lacks one is left out.
    rng
        A seed or generator for the shuffles.

    Returns
    -------
    dict
        Also kept as ``mdata.uns[groupby]["survival"]``, or with `fused` under the fused column's name.

        - ``test``: ``statistic``, ``df``, ``p_value``, ``p_permutation``, ``concordance``, the counts,
          and whether the groups are ``cross_fitted``.
        - ``groups``: each group's patients, observed and expected events, and median with its interval.
        - ``curves``: each group's curve, 95% interval and numbers at risk at each of its times.
        - ``cox``: each term's ``hazard_ratio``, interval and p-value; NaN, with a ``note``, where
          ``estimable`` is false.
        - ``overall``: one likelihood-ratio test of the groups after the covariates (``statistic``, ``df``,
          ``p_value``), and the model's ``concordance`` with the groups and ``concordance_without`` them.
        - ``proportional_hazards``: ``statistic``, ``df`` and ``p_value`` for each variable, and in the last
          row, "GLOBAL", for all. A small p-value says that the hazard ratio changes with time.
        - ``params``.

    Raises
    ------
    InputError
        If a column is absent or unreadable, or no patient has a group, a time and a status.

    References
    ----------
    Grambsch PM, Therneau TM (1994). Proportional hazards tests and diagnostics based on weighted residuals.
    Biometrika 81:515.

    Examples
    --------
    >>> import stratomics as stx
    >>> answer = stx.tl.survival(stx.datasets.tcga_acc(), "COC", covariates="age", strata="sex")
    >>> answer["overall"]["df"], answer["overall"]["p_value"] < 0.001
    (2, True)
    """
    arguments = dict(locals())
    name = grouping_name(mdata, groupby)
    if fused and f"{name}_fused" not in mdata.obs:
        raise InputError(f"{name!r} has no fused patients: fused=True needs a tl.psdf fit of several views.")
    grouping = grouping_of(mdata, f"{name}_fused" if fused else name)
    covariates = other_columns(mdata, "covariates", covariates, [grouping.name, time, event])
    strata = other_columns(mdata, "strata", strata, [grouping.name, time, event, *covariates])
    seed = checks.seed(rng)

    records = parse_survival(mdata.obs, time=time, event=event, event_values=event_values)
    stratum = strata_of(mdata, strata)
    known = (grouping.codes >= 0) & (stratum >= 0) & records["time"].notna().to_numpy()
    if not known.any():
        raise InputError(f"No patient has all of {listed(map(repr, [grouping.name, time, event, *strata]))}.")
    grouping, stratum = grouping.among(known), stratum[known]
    if len(grouping.labels) < 2:
        log.warning(
            f"{grouping.name!r} has one group among the patients with a record, so nothing is tested."
        )
    times = kaplan_meier.merge_near_ties(records["time"].to_numpy()[known])
    events = records["event"].to_numpy()[known] == 1
    if n_permutations is None:
        cells = len(times) + len(grouping.labels) * len(np.unique(times[events]))
        n_permutations = int(np.clip(_PERMUTED_CELLS // cells, _FEWEST_PERMUTATIONS, _MOST_PERMUTATIONS))
    n_permutations = checks.count("n_permutations", n_permutations, low=0, high=10**8)
    if cross_fit_of(mdata, grouping.name):
        # Shuffling such labels would ignore that each was learned from the other patients' outcomes.
        n_permutations = 0

    variables = {column: clinical_variable(mdata.obs[column])[known].array for column in covariates}
    variables = {grouping.name: pd.Categorical.from_codes(grouping.codes, grouping.labels), **variables}
    model = cox_model(times, events, stratum, pd.DataFrame(variables), reference)
    test = logrank.logrank(times, events, grouping.codes, stratum)
    curves, groups = _curves(times, events, grouping, test.expected)
    arguments |= {"groupby": name, "covariates": covariates, "strata": strata, "rng": seed}
    used = {"groupby": grouping.name, "reference": model.reference, "n_permutations": n_permutations}
    answer = {
        "params": arguments | used,
        "test": {
            "n_patients": len(times),
            "n_events": int(events.sum()),
            "n_left_out": int((~known).sum()),
            "statistic": test.statistic,
            "df": test.df,
            "p_value": test.p_value,
            "p_permutation": logrank.permutation_p(
                times, events, grouping.codes, n_permutations, seed, stratum
            ),
            "n_permutations": n_permutations,
            "concordance": model.overall["concordance"],
            "n_cox": model.overall["n_patients"],
        },
        "groups": groups,
        "curves": curves,
        "cox": model.terms,
        "overall": model.overall,
        "proportional_hazards": model.proportional_hazards,
    }
    return keep_survival(mdata, answer, arguments)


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

"""Survival of the subtypes, by R's survival package."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from scipy.special import chdtrc

from .. import io
from .._base import checks
from .._base.errors import InputError
from .._core.grouping import other_columns, strata_of
from .._core.survival_answers import keep_survival
from ._design import design_of, with_contrast
from ._engine import call
from ._from_survival import cox, curves, log_rank

_MEDIANS = {"quantile": "median", "lower": "median_lower", "upper": "median_upper"}


def survival(
    mdata: MuData,
    groupby: str | None = None,
    *,
    time: str = "os_days",
    event: str = "os_event",
    event_values: Any = None,
    covariates: str | Iterable[str] | None = None,
    reference: str | None = None,
    strata: str | Iterable[str] | None = None,
) -> dict[str, Any]:
    """Compare the groups with ``survfit``, ``survdiff``, ``coxph`` and ``cox.zph``. Needs R and survival.

    Parameters
    ----------
    mdata
        The cohort. Patients without a group or a complete survival record are left out; those who lack a
        covariate are left out of the Cox model only.
    groupby
        A column of ``obs``; by default the fit's subtypes.
    time, event, event_values
        As for :func:`stratomics.io.parse_survival`.
    covariates
        Columns of ``obs`` for the Cox model. Numbers enter as they are, and the rest as factors.
    reference
        The group that hazard ratios are relative to; by default the first.
    strata
        Columns within whose values patients are compared, in the log-rank test and the Cox model.

    Returns
    -------
    dict
        As from :func:`stratomics.tl.survival`, with the same allowance for cross-fitted subtypes, but no
        permutation test. It is kept in ``uns[groupby]["survival"]``, in place of an earlier answer, where
        ``pl.survival`` finds it.

    Raises
    ------
    InputError
        If a name is unknown, a column does not vary, no one has the event, or R, rpy2 or survival is absent
        or fails.
    """
    arguments = dict(locals())
    design = design_of(mdata, groupby, covariates)
    patients = io.parse_survival(mdata.obs, time=time, event=event, event_values=event_values).join(
        design.patients
    )
    covariates = list(design.covariates.values())
    strata = other_columns(mdata, "strata", strata, [design.groupby, time, event, *covariates])
    if strata:
        patients = patients.assign(stratum=strata_of(mdata, strata)).query("stratum >= 0")
    patients = with_contrast(patients.dropna(subset=["time", "group"]), design)
    if not patients.dropna()["event"].any():
        raise InputError(f"No patient with complete data has an event in column {event!r}.")
    groups = list(patients["group"].cat.categories)
    modelled = [group for group in groups if (patients.dropna()["group"] == group).any()]
    reference = checks.choice("reference", modelled[0] if reference is None else str(reference), modelled)

    # R joins a level to its variable's name; numbers keep the two apart whatever the labels hold.
    numbered = patients.assign(group=patients["group"].cat.rename_categories(range(len(groups))))
    labels = {str(number): group for number, group in enumerate(groups)}
    fits = call("run_survival", numbered, str(groups.index(reference)), packages=["survival"]).members()
    tested, model, estimates = log_rank(fits["test"]), cox(fits["cox"]), curves(fits["curves"])

    names = {"group": design.groupby, **design.covariates}
    terms = model["cox"]
    for column in ("level", "reference"):
        terms[column] = terms[column].mask(terms["variable"] == "group", terms[column].map(labels))
    medians = {ours: fits["medians"].members()[theirs].numbers().ravel() for theirs, ours in _MEDIANS.items()}
    reduced = cox(fits["reduced"])["test"] if covariates else {"statistic": 0, "df": 0, "concordance": np.nan}
    gain, df = (model["test"][figure] - reduced[figure] for figure in ("statistic", "df"))
    arguments |= {"covariates": covariates, "strata": strata}
    answer = {
        "params": arguments | {"groupby": design.groupby, "reference": reference},
        "test": {
            **tested["test"],
            "n_left_out": mdata.n_obs - len(patients),
            "p_permutation": np.nan,
            "n_permutations": 0,
            "concordance": model["test"]["concordance"],
            "n_cox": model["test"]["n_patients"],
        },
        "groups": tested["groups"].rename(index=labels).assign(**medians),
        "curves": estimates.assign(group=estimates["group"].map(labels)),
        "cox": terms.assign(variable=terms["variable"].map(names)),
        "overall": {
            **model["test"],
            "statistic": gain if df else np.nan,
            "df": df,
            "p_value": float(chdtrc(df, gain)) if df else np.nan,
            "concordance_without": reduced["concordance"],
        },
    }
    if "hazards" in fits:
        rows = [names.get(name, name) for name in fits["hazards"].dimnames(0)]
        answer["proportional_hazards"] = pd.DataFrame(
            fits["hazards"].numbers(), rows, ["statistic", "df", "p_value"]
        )
    return keep_survival(mdata, answer, arguments)

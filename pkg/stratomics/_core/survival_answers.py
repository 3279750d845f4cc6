"""The last step of a survival analysis, whether Python or R did the sums."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from scipy.special import chdtrc, ndtri

from . import answers
from .cross_fitting import cross_fit_of, was_tested_by_fit


def keep_survival(mdata: MuData, answer: dict[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Allow for cross-fitted groups, and store the answer. No answer about such groups may pass this by."""
    params = {
        name: value for name, value in answer["params"].items() if name != "mdata" and value is not None
    }
    if "event_values" in params:
        params["event_values"] = [str(value) for value in np.ravel(np.array(params["event_values"], object))]
    name, outcome, test = params["groupby"], [params["time"], params["event"]], answer["test"]
    cross_fit = cross_fit_of(mdata, name)
    answer["params"], test["cross_fitted"] = params, bool(cross_fit)
    for variable in (name, *params["covariates"]):
        if source := cross_fit_of(mdata, variable):
            _widen(answer["cox"], variable, source["inflation"])
    if cross_fit:
        for each in (test, answer["overall"]):
            each["p_value"] = float(chdtrc(each["df"], each["statistic"] / cross_fit["inflation"]))
        is_same_test = not params["strata"] and test["n_events"] == cross_fit.get("n_events")
        if is_same_test and was_tested_by_fit(mdata, name, outcome):
            p_value, n_permutations = cross_fit["p_value"], cross_fit["n_permutations"]
            test.update(p_value=p_value, p_permutation=p_value, n_permutations=n_permutations)
    read = [name, *outcome, *params["covariates"], *params["strata"]]
    answers.keep(mdata, name, "survival", answer, arguments, columns=read)
    return answer


def _widen(terms: pd.DataFrame, variable: str, inflation: float) -> None:
    """Multiply the variance of a variable's terms in the Cox model."""
    own = terms["variable"] == variable
    coef, se = terms.loc[own, "coef"], terms.loc[own, "se"] * np.sqrt(inflation)
    with np.errstate(over="ignore"):
        lower, upper = np.exp(coef - ndtri(0.975) * se), np.exp(coef + ndtri(0.975) * se)
    widened = np.column_stack([se, lower, upper, chdtrc(1, (coef / se) ** 2)])
    terms.loc[own, ["se", "lower", "upper", "p_value"]] = widened

"""The Cox model of groups and covariates, as the tables of `tl.survival`."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from .._base import checks
from .._base.errors import InputError
from .._core.cells import id_text
from .._core.grouping import MAX_GROUPS, table_of
from ..stats import cox, kaplan_meier


class CoxModel(NamedTuple):
    reference: str
    terms: pd.DataFrame
    overall: dict[str, Any]
    """The groups' likelihood-ratio test after the covariates."""
    proportional_hazards: pd.DataFrame


def cox_model(
    times: np.ndarray, events: np.ndarray, strata: np.ndarray, variables: pd.DataFrame, reference: str | None
) -> CoxModel:
    """Fit the patients who have every variable. The groups are the first column."""
    complete = variables.notna().all(axis=1).to_numpy()
    if not complete.any():
        raise InputError("No patient with a survival record has a value for every covariate.")
    times, events, strata, variables = (part[complete] for part in (times, events, strata, variables))
    reference = _reference_level(variables.iloc[:, 0].array, events, reference)
    terms, design = _design(variables, events, reference)
    masks = [(terms["variable"] == name).to_numpy() for name in variables]

    def fitted(columns: np.ndarray) -> tuple[cox.CoxFit, float]:
        fit = cox.fit(times, events, columns, strata)
        # Not a matrix product, which may round equal rows differently and so break their tie.
        risk = (columns * fit.coef).sum(axis=1)
        return fit, np.nan if fit.aliased.all() else cox.concordance(times, events, risk, strata)

    (full, concordance), (reduced, concordance_without) = fitted(design), fitted(design[:, ~masks[0]])
    df = int((~full.aliased).sum() - (~reduced.aliased).sum())
    statistic = max(2 * (full.log_likelihood - reduced.log_likelihood), 0) if df else np.nan
    overall = {
        "n_patients": len(times),
        "n_events": int(events.sum()),
        "statistic": statistic,
        "df": df,
        "p_value": float(chdtrc(df, statistic)),
        "concordance": concordance,
        "concordance_without": concordance_without,
    }
    tests = cox.proportional_hazards(times, events, design, full, [*masks, np.ones(len(terms), bool)], strata)
    hazards = pd.DataFrame(tests, pd.Index([*variables, "GLOBAL"], dtype=object), ["statistic", "df"])
    hazards["p_value"] = chdtrc(hazards["df"], hazards["statistic"])
    return CoxModel(reference, _with_estimates(terms, full), overall, hazards)


def _design(variables: pd.DataFrame, events: np.ndarray, reference: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A row of the table, and a column of the matrix, for each number and each level but the reference."""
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
        base = reference if name == variables.columns[0] else _reference_level(levels, events, None)
        for level in levels.categories.drop(base):
            columns.append(levels == level)
            eventless = [repr(one) for one in (level, base) if not events[levels == one].any()]
            note = f"no events in {' or '.join(eventless)}" if eventless else ""
            rows.append({"variable": name, "level": level, "reference": base, "note": note})
    terms = table_of(rows, variable=object, level=object, reference=object, note=object)
    return terms, np.array(columns, dtype=float).reshape(len(columns), len(events)).T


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
        "constant, or explained by the strata or the terms above, among the patients at risk",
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

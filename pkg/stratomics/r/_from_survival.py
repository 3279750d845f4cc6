"""The survival package's objects as tables, with the column names of `tl.survival`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .._base.errors import InputError
from ..io.r_objects.node import Node
from ._source import load

_CURVE_COLUMNS = {
    "time": "time",
    "at_risk": "n.risk",
    "events": "n.event",
    "censored": "n.censor",
    "survival": "surv",
    "lower": "lower",
    "upper": "upper",
}


def from_survival(source: Any, *, name: str | None = None) -> pd.DataFrame | dict[str, Any]:
    """Import an object of R's survival package.

    Parameters
    ----------
    source
        A ``Surv``, ``survfit``, ``survdiff`` or ``coxph``: a live rpy2 object, or the path of an .rds or
        .RData file, which is read without R.
    name
        The object's name, in an .RData file that holds several.

    Returns
    -------
    DataFrame or dict
        Named as in :func:`stratomics.tl.survival`.

        ``Surv``
            A table of ``time`` and ``event`` (and ``start``, for late entry), indexed by its names if any.
        ``survfit``
            A table of ``group``, ``time``, ``at_risk``, ``events``, ``censored``, ``survival``, ``lower``
            and ``upper``.
        ``survdiff``
            ``"test"`` (``n_patients``, ``n_events``, ``statistic``, ``df``, ``p_value``) and the table
            ``"groups"`` (``n``, ``events``, ``expected``).
        ``coxph``
            ``"test"`` (the same for the likelihood ratio, and ``concordance``) and the table ``"cox"``
            (``variable``, ``level``, ``reference``, ``coef``, ``se``, ``hazard_ratio``, its 95% limits
            ``lower`` and ``upper``, ``p_value``, ``estimable``, ``note``). ``se`` is robust if the fit's is.

    Raises
    ------
    InputError
        If the object is none of these, or is interval-censored, multi-state or penalised.
    """
    readers = {"Surv": _records, "survfit": curves, "survdiff": log_rank, "coxph": cox}
    node = load(source, name, lambda node: node.is_a(*readers), "a Surv, survfit, survdiff or coxph")
    if node.is_a("survfitms", "coxphms", "coxph.penal"):
        raise InputError(
            f"Multi-state and penalised fits, such as this {node.description}, cannot be imported."
        )
    return next(reader for kind, reader in readers.items() if node.is_a(kind))(node)


def _records(node: Node) -> pd.DataFrame:
    columns = {"right": ["time", "event"], "counting": ["start", "time", "event"]}
    (censoring,) = node.text("type")
    if censoring not in columns:
        raise InputError(f"Only right-censored times can be imported, not a Surv of type {censoring!r}.")
    return pd.DataFrame(node.numbers(), index=node.dimnames(0) or None, columns=columns[censoring])


def _group_names(strata: list[str]) -> list[str]:
    """R writes "variable=level". One variable's name is dropped; with several, all stay."""
    variables = {name.partition("=")[0] for name in strata}
    is_single = len(variables) == 1 and all(name.count("=") == 1 for name in strata)
    return [name.partition("=")[2] if is_single else name for name in strata]


def curves(node: Node) -> pd.DataFrame:
    fit = node.members()
    n_times = len(fit["time"].flat())
    groups = np.full(n_times, "all", dtype=object)
    if "strata" in fit:
        groups = np.repeat(_group_names(fit["strata"].dimnames(0)), fit["strata"].numbers().astype(int))
    # Curves predicted by a Cox model have a column for each row of newdata.
    held = {
        ours: fit[theirs].numbers().reshape(n_times, -1)
        for ours, theirs in _CURVE_COLUMNS.items()
        if theirs in fit
    }
    n_curves = held["survival"].shape[1]
    if n_curves > 1:
        rows = fit["surv"].dimnames(1) or [str(at + 1) for at in range(n_curves)]
        groups = np.array([f"{group}, {row}" if "strata" in fit else row for row in rows for group in groups])
    columns = {
        name: np.broadcast_to(held.get(name, np.nan), (n_times, n_curves)).ravel("F")
        for name in _CURVE_COLUMNS
    }
    return pd.DataFrame({"group": groups.astype(object), **columns})


def _chi_square(n_patients: float, n_events: float, statistic: float, df: int) -> dict[str, Any]:
    return {
        "n_patients": int(n_patients),
        "n_events": int(n_events),
        "statistic": float(statistic),
        "df": df,
        "p_value": float(special.chdtrc(df, statistic)) if df > 0 else np.nan,
    }


def log_rank(node: Node) -> dict[str, Any]:
    fit = node.members()
    sizes = fit["n"].numbers()
    # A stratified test has a column for each stratum.
    observed, expected = (fit[key].numbers().reshape(len(sizes), -1).sum(axis=1) for key in ("obs", "exp"))
    names = pd.Index(_group_names(fit["n"].dimnames(0)) or ["all"], name="group")
    groups = pd.DataFrame({"n": sizes.astype(int), "events": observed, "expected": expected}, index=names)
    df = 1 if len(sizes) == 1 else int((expected > 0).sum()) - 1
    return {
        "test": _chi_square(sizes.sum(), observed.sum(), fit["chisq"].numbers().item(), df),
        "groups": groups,
    }


def _terms(fit: dict[str, Node], names: list[str]) -> pd.DataFrame:
    """Each coefficient's variable and level. R joins the two into one name."""
    terms = pd.DataFrame({"variable": names, "level": "", "reference": ""}, dtype=object)
    factors = fit["xlevels"].members() if "xlevels" in fit else {}
    for variable, positions in (fit["assign"].members() if "assign" in fit else {}).items():
        rows = positions.numbers().astype(int) - 1
        levels = factors[variable.strip("`")].flat().tolist() if variable.strip("`") in factors else []
        found = [names[row].removeprefix(variable) for row in rows]
        left_out = [level for level in levels if level not in found]
        if len(left_out) == 1 and set(found) <= set(levels):
            terms.loc[rows, ["variable", "reference"]] = variable.strip("`"), left_out[0]
            terms.loc[rows, "level"] = found
    return terms


def cox(node: Node) -> dict[str, Any]:
    fit = node.members()
    if "coefficients" not in fit:
        raise InputError("This Cox model has no covariates, so there is nothing to import.")
    coef = fit["coefficients"].numbers()
    estimable = ~np.isnan(coef)
    se = np.where(estimable, np.sqrt(np.diag(fit["var"].numbers())), np.nan)
    margin = special.ndtri(0.975) * se
    with np.errstate(over="ignore"):
        terms = _terms(fit, fit["coefficients"].dimnames(0)).assign(
            coef=coef,
            se=se,
            hazard_ratio=np.exp(coef),
            lower=np.exp(coef - margin),
            upper=np.exp(coef + margin),
            p_value=special.chdtrc(1, (coef / se) ** 2),
            estimable=estimable,
            note=np.where(estimable, "", "determined by the other terms").astype(object),
        )
    null, fitted = fit["loglik"].numbers()
    test = _chi_square(
        fit["n"].numbers().item(), fit["nevent"].numbers().item(), 2 * (fitted - null), int(estimable.sum())
    )
    concordance = dict(
        zip(fit["concordance"].dimnames(0), fit["concordance"].numbers().tolist(), strict=True)
    )
    return {"test": {**test, "concordance": concordance.get("concordance", np.nan)}, "cox": terms}

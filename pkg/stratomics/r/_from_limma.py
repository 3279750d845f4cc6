"""limma's results as long tables."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._base import checks
from .._base.errors import InputError
from ..io.r_objects.node import Node
from ..io.r_objects.tables import gene_symbols, table
from ..stats.adjust import benjamini_hochberg
from ._source import load

_TOP_TABLE = {
    "logFC": "effect",
    "CI.L": "lower",
    "CI.R": "upper",
    "AveExpr": "mean_expression",
    "t": "t",
    "F": "f",
    "P.Value": "p_value",
    "adj.P.Val": "p_adjusted",
    "B": "log_odds",
}


def from_limma(
    source: Any, *, name: str | None = None, coef: str | Iterable[str] | None = None
) -> pd.DataFrame:
    """Import a result of limma as a table that ``tl.network_modules(markers=...)`` accepts.

    Parameters
    ----------
    source
        An ``MArrayLM`` after ``eBayes()`` or ``treat()``, a ``topTable()`` or a ``decideTests()``: a live
        rpy2 object, or the path of an .rds or .RData file, which is read without R.
    name
        The object's name, in an .RData file that holds several.
    coef
        The coefficients or contrasts to take, by name; by default all but the intercept.

    Returns
    -------
    DataFrame
        A row for each coefficient (``group``) and ``feature``, in R's order, with ``gene``: the symbol if
        the annotation has one, else the feature's name. Then:

        from a fit
            ``effect`` (logFC), ``mean_expression``, ``t``, ``df``, ``p_value``, ``p_adjusted``
            (Benjamini-Hochberg within each coefficient, as in ``topTable``) and ``log_odds`` (B);
        from a ``topTable``
            those of the same that it has, ``lower``, ``upper``, ``f`` and its other columns;
            there is no ``group``;
        from ``decideTests``
            ``direction``: -1, 0 or 1.

    Raises
    ------
    InputError
        If the object is none of these, the fit has no tests yet, or a coefficient is absent.
    """
    node = load(source, name, _is_result, "limma's MArrayLM, topTable or decideTests")
    if node.is_a("MArrayLM"):
        return fit_table(node, coef)
    if node.is_a("TestResults"):
        directions = node.numbers()
        features = _features(node.dimnames(0), pd.DataFrame(index=range(len(directions))))
        groups = _coefficients(node, coef)
        parts = [features.assign(direction=directions[:, at]) for at in groups.values()]
        return _stacked(parts, groups)
    if coef is not None:
        raise InputError("A topTable has its coefficient already; leave out coef=.")
    top = table(node)
    names = [] if isinstance(top.index, pd.RangeIndex) else list(top.index)
    top = top.reset_index(drop=True).rename(columns=_TOP_TABLE)
    return _features(names, top).join(top.drop(columns=["feature", "gene"], errors="ignore"))


def _is_result(node: Node) -> bool:
    is_top_table = node.is_a("data.frame") and {"P.Value", "adj.P.Val"} <= set(node.text("names"))
    return is_top_table or node.is_a("MArrayLM", "TestResults")


def _features(names: list[str], annotation: pd.DataFrame) -> pd.DataFrame:
    # Where a matrix's row names repeat, topTable numbers its rows and moves the names to "ID".
    if "ID" in annotation and all(name.isdigit() for name in names):
        names = annotation["ID"].astype(str).tolist()
    features = np.array(names or [str(row + 1) for row in range(len(annotation))], dtype=object)
    symbols = gene_symbols(annotation)
    genes = features if symbols is None else np.where(symbols == "", features, symbols)
    return pd.DataFrame({"feature": features, "gene": genes})


def _coefficients(matrix: Node, coef: str | Iterable[str] | None) -> dict[str, int]:
    names = matrix.dimnames(1) or [""] * matrix.shape[1]
    names = [name or str(at + 1) for at, name in enumerate(names)]
    default = [name for name in names if name != "(Intercept)"] or names
    return {
        name: names.index(name) for name in checks.choices("coef", default if coef is None else coef, names)
    }


def _stacked(parts: list[pd.DataFrame], groups: Iterable[str]) -> pd.DataFrame:
    stacked = pd.concat(parts, ignore_index=True)
    stacked.insert(0, "group", np.repeat(list(groups), len(parts[0])).astype(object))
    return stacked


def fit_table(node: Node, coef: str | Iterable[str] | None) -> pd.DataFrame:
    fit = node.members()
    if "p.value" not in fit:
        raise InputError("This limma fit has no tests yet; run eBayes() or treat() on it in R.")
    groups = _coefficients(fit["coefficients"], coef)
    n_features = fit["coefficients"].shape[0]
    annotation = table(fit["genes"]) if "genes" in fit else pd.DataFrame(index=range(n_features))
    features = _features(fit["coefficients"].dimnames(0), annotation)
    held = {
        key: fit[key].numbers()
        for key in ("coefficients", "Amean", "t", "df.total", "p.value", "lods")
        if key in fit
    }
    parts = [
        features.assign(
            effect=held["coefficients"][:, at],
            mean_expression=held.get("Amean", np.nan),
            t=held["t"][:, at],
            df=np.broadcast_to(held["df.total"], n_features),
            p_value=held["p.value"][:, at],
            p_adjusted=benjamini_hochberg(held["p.value"][:, at]),
            log_odds=held["lods"][:, at] if "lods" in held else np.nan,
        )
        for at in groups.values()
    ]
    return _stacked(parts, groups)

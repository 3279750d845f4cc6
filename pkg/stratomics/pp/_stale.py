"""Whether a view's calls must be made again, and with which arguments."""

from typing import Any

import numpy as np
from anndata import AnnData
from mudata import MuData

from .._base.errors import InputError
from .._core import preparation, provenance
from .._core.blocks import dense
from .._core.kinds import QUANTILE_KINDS
from ._rules import apply_rule, stored_rule
from .values import value_blocks


def calls_to_redo(mdata: MuData, name: str) -> dict[str, Any] | None:
    """The arguments of `discretize` for a view whose calls are stale; None if they are to be kept."""
    view = mdata.mod[name]
    state = preparation.calls_state(mdata, name)
    record = view.uns.get("discretisation")
    if state == "supplied":
        if record is not None:
            view.uns["discretisation"] = {"supplied": True}
        return None
    if state == "current" and preparation.adjustment_holds(mdata, name):
        return None
    arguments = _arguments_of_rule(view, name) if record is None else provenance.arguments_of(record)
    if state == "unknown" and "adjustment" not in view.uns and _follow_rule(view, name):
        preparation.record_calls(mdata, name, arguments)
        return None
    return arguments


def _arguments_of_rule(view: AnnData, name: str) -> dict[str, Any]:
    """Format 1 stored the rule, and not the arguments that gave it."""
    rule = stored_rule(view, name)
    arguments: dict[str, Any] = {"five_levels": rule.kind == "calls" and len(rule.levels) == 5}
    if len(rule.cuts):
        arguments["quantiles" if rule.kind in QUANTILE_KINDS else "thresholds"] = rule.cuts
    return arguments


def _follow_rule(view: AnnData, name: str) -> bool:
    """Whether the stored rule still turns the values into the stored calls."""
    rule = stored_rule(view, name)
    if rule.kind in QUANTILE_KINDS and "cut_points" not in view.varm:
        return True
    for columns, values in value_blocks(view, name):
        part = slice(columns[0], columns[-1] + 1)
        cuts = np.asarray(view.varm["cut_points"])[part] if rule.kind in QUANTILE_KINDS else None
        try:
            calls = apply_rule(values, name, rule, cuts)
        except InputError:
            return False
        if not np.array_equal(calls, dense(view.layers["calls"][:, part]), equal_nan=True):
            return False
    return True

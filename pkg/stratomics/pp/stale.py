"""Whether a view's calls must be made again, and with which arguments."""

from collections.abc import Iterable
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

# Dropping genes moves the libraries' sizes a little, and with them a few calls.
_MOST_OFF_RULE = 0.05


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
    if state == "unknown" and "adjustment" not in view.uns and _share_off_rule(view, name) == 0:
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


def _share_off_rule(view: AnnData, name: str) -> float:
    """The share of the stored calls that the stored rule no longer gives."""
    rule, n_off = stored_rule(view, name), 0
    if rule.kind in QUANTILE_KINDS and "cut_points" not in view.varm:
        return 0
    for columns, values in value_blocks(view, name):
        part = slice(columns[0], columns[-1] + 1)
        cuts = np.asarray(view.varm["cut_points"])[part] if rule.kind in QUANTILE_KINDS else None
        try:
            calls = apply_rule(values, name, rule, cuts)
        except InputError:
            return 1
        n_off += int((~np.isclose(calls, dense(view.layers["calls"][:, part]), equal_nan=True)).sum())
    return n_off / max(1, view.n_obs * view.n_vars)


def refuse_off_rule(mdata: MuData, names: Iterable[str]) -> None:
    """Stop a fit from taking stale calls whose record cannot tell: see `preparation.calls_state`."""
    for name in names:
        view = mdata.mod[name]
        if (
            preparation.is_discretised(view)
            and preparation.calls_state(mdata, name) == "unknown"
            and _share_off_rule(view, name) > _MOST_OFF_RULE
        ):
            raise preparation.stale_calls(name)

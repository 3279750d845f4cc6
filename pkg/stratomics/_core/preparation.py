"""The records of a view's adjustment, calls and selection, and whether each still holds.

Leaving patients out, or reordering patients or features, is no change.
"""

import json
import zlib
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from mudata import MuData

from .._base.errors import InputError
from . import provenance

CallsState = Literal["current", "stale", "supplied", "unknown"]


def is_discretised(view: AnnData) -> bool:
    return "calls" in view.layers and "levels" in view.uns


def _same(mdata: MuData, record: provenance.Record, position: int, read: provenance.Read) -> bool:
    """Whether one read of a record holds. It is named anew, because a view can move to another name."""
    single = {"reads": json.dumps([read]), "digests": {"0": record["digests"][str(position)]}}
    return not provenance.change(mdata, single, subset_holds=True)


def _feature_digest(view: AnnData) -> str:
    return f"{zlib.crc32(chr(0).join(sorted(map(str, view.var_names.tolist()))).encode()):x}"


def _call_reads(name: str) -> list[provenance.Read]:
    """The values, the calls, and the patients' ids alone."""
    return [provenance.values(name), provenance.calls(name), provenance.calls(name, [])]


def record_calls(mdata: MuData, name: str, arguments: Mapping[str, Any]) -> None:
    view = mdata.mod[name]
    record = provenance.record(mdata, arguments, _call_reads(name))
    view.uns["discretisation"] = record | {"features": _feature_digest(view)}


def calls_state(mdata: MuData, name: str) -> CallsState:
    """Whether the calls are those of today's values, of earlier ones, or someone else's.

    It is "unknown" without a record, and after features were dropped or anything was renamed.
    """
    view = mdata.mod[name]
    record = view.uns.get("discretisation")
    if view.X is None or (record is None and "set_aside" not in view.var) or "supplied" in (record or ()):
        return "supplied"
    if record is None or record["features"] != _feature_digest(view):
        return "unknown"
    values, calls, patients = _call_reads(name)
    if not _same(mdata, record, 1, calls):
        return "supplied" if _same(mdata, record, 2, patients) else "unknown"
    return "current" if _same(mdata, record, 0, values) else "stale"


def record_adjustment(mdata: MuData, name: str, arguments: Mapping[str, Any], columns: list[str]) -> None:
    view = mdata.mod[name]
    record = provenance.record(mdata, arguments, [provenance.values(name), *provenance.columns(columns)])
    view.uns["adjustment"]["provenance"] = record


def adjustment_holds(mdata: MuData, name: str, *, values: bool = True) -> bool:
    """Whether an adjustment's columns, and its view's values, are the same. Columns may be dropped."""
    record = mdata.mod[name].uns.get("adjustment", {}).get("provenance")
    if record is None:
        return True
    for read in provenance.reads_of(record)[1:]:
        if set(read.names or ()) <= set(map(str, mdata.obs.columns)) and not _same(mdata, record, 1, read):
            return False
    return not values or _same(mdata, record, 0, provenance.values(name))


def stale_calls(name: str) -> InputError:
    return InputError(
        f"The values of view {name!r} have changed since it was discretised; run pp.prepare, which "
        "redoes the calls with the same arguments."
    )


def refuse_stale(mdata: MuData, name: str) -> None:
    """Stop a fit from taking calls that were made from other values."""
    view = mdata.mod[name]
    record = view.uns.get("discretisation", {})
    # Where nothing has changed, this one pass over the values is all that it costs.
    same_values = "digests" in record and _same(mdata, record, 0, provenance.values(name))
    if not same_values and "digests" in record and calls_state(mdata, name) == "stale":
        raise stale_calls(name)
    if same_values and not adjustment_holds(mdata, name, values=False):
        raise InputError(f"The columns that view {name!r} was adjusted for have changed; run pp.prepare.")


def _selection_reads(name: str, settings: Mapping[str, Any]) -> list[provenance.Read]:
    pair = [settings[role] for role in ("copy_number", "expression") if role in settings]
    return [provenance.values(view) for view in pair or [name]]


def record_selection(mdata: MuData, name: str, settings: Mapping[str, Any]) -> None:
    view = mdata.mod[name]
    view.uns["selection"] = {
        **settings,
        "features": view.var_names[view.var["selected"]].to_numpy(dtype=object),
        "provenance": provenance.record(mdata, settings, _selection_reads(name, settings)),
    }


def selection_settings(view: AnnData) -> dict[str, Any] | None:
    """The method and arguments behind `var["selected"]`; None if there is none, or the user wrote it."""
    stored = dict(view.uns.get("selection", {}))
    if "selected" not in view.var:
        return None
    selected = view.var["selected"].to_numpy(dtype=bool)
    if "provenance" not in stored:
        # Format 1 kept a checksum of the column.
        return stored if stored.pop("checksum", None) == zlib.crc32(selected.tobytes()) else None
    listed = view.var_names.isin(np.ravel(stored["features"]))
    ours = np.array_equal(view.var_names.isin(view.var_names[selected]), listed)
    return provenance.arguments_of(stored["provenance"]) if ours else None


def selection_holds(mdata: MuData, name: str, *, unrecorded: bool = True) -> bool:
    """False if a selection of ours can and must be redone. `unrecorded` is the answer for one of format 1."""
    view = mdata.mod[name]
    settings = selection_settings(view)
    if settings is None:
        return True
    reads = _selection_reads(name, settings)
    if not {name} <= {read.view for read in reads} <= set(mdata.mod):
        return True
    record = view.uns["selection"].get("provenance")
    return unrecorded if record is None else all(_same(mdata, record, *each) for each in enumerate(reads))

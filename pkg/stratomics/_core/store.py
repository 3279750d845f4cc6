"""Where fits live in a MuData, and which is meant when none is named."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples
from .._base.version import __version__
from . import format1, provenance

FORMAT = 2
_MARKS = frozenset({"model", "format", "version", "params"})


def column_name(key: str, field: str) -> str:
    """The column of `obs` that holds one of a fit's fields."""
    return key if field == "subtype" else f"{key}_{field}"


def record_fit(
    mdata: MuData,
    key: str,
    *,
    model: str,
    params: Mapping[str, Any],
    columns: Mapping[str, Any],
    features: Mapping[str, Iterable[str]],
    clinical: Sequence[str] = (),
    named: Sequence[str] = (),
    **fields: Any,
) -> None:
    """Write a fit into `obs` and ``uns[key]``, so that nothing of an earlier fit under that key outlives it.

    Parameters
    ----------
    model
        Its name in the registry.
    params
        All its arguments; those that are None are left out.
    columns
        Each patient's fields, "subtype" and "confidence" among them.
    features, clinical
        What it read: each view's features, and columns of `obs`. It holds while these do not change.
    named
        The fields whose labels are subtypes' names, alone or as in "2.1". They follow a renaming.
    """
    fits = fit_keys(mdata)
    earlier = [column_name(key, field) for field in fields_of(mdata, key)] if key in fits else []
    written = {column_name(key, field): values for field, values in columns.items()}
    for name in written:
        if name in fits and name != key:
            raise InputError(f"This fit would overwrite the fit {name!r}; choose another key_added.")
    for name in {*earlier, *written} - set(fits):
        forget_answers(mdata, name)
    for name in set(earlier) - set(written):
        del mdata.obs[name]
    for name, values in written.items():
        mdata.obs[name] = values
    reads = provenance.columns(clinical)
    for view, names in features.items():
        reads += [provenance.values(view, names), provenance.calls(view, names)]
    mdata.uns[key] = {
        "model": model,
        "format": FORMAT,
        "version": __version__,
        "order": 1 + max((int(mdata.uns[other].get("order", 0)) for other in fits), default=0),
        "params": {name: value for name, value in params.items() if value is not None},
        "fields": list(columns),
        "named": list(named),
        "assigned": mdata.obs[[key]].set_axis(["subtype"], axis=1).copy(),
        "provenance": provenance.record(mdata, {}, reads),
        **fields,
    }


def forget_answers(mdata: MuData, name: str) -> None:
    """Remove the answers about a grouping, and leave whatever else the user keeps under its name."""
    entry = mdata.uns.get(name)
    if isinstance(entry, dict) and "based_on" in entry:
        for answer in [*entry.pop("based_on"), "markers_params"]:
            entry.pop(answer, None)
        if not entry:
            del mdata.uns[name]


def fit_keys(mdata: MuData) -> list[str]:
    """The keys of the fits that a cohort holds."""
    checks.cohort(mdata)
    return [key for key, entry in mdata.uns.items() if isinstance(entry, Mapping) and set(entry) >= _MARKS]


def find_key(mdata: MuData, key: str | None, among: Sequence[str] | None = None) -> str:
    """`key`, checked; if it is None, the key of the latest fit. This is the only rule for the default."""
    keys = fit_keys(mdata) if among is None else among
    if key in keys:
        return str(key)
    if not keys:
        raise InputError("The cohort holds no fit; run a model such as tl.psdf first.")
    if key is None:
        ranks = {name: (int(mdata.uns[name].get("order", 0)), format1.rank(mdata, name)) for name in keys}
        latest = [name for name in keys if ranks[name] == max(ranks.values())]
        if len(latest) == 1:
            return latest[0]
    raise InputError(f"key must name one of the cohort's fits ({examples(keys, 10)}), not {key!r}.")


def fit_of(mdata: MuData, key: str | None) -> dict[str, Any]:
    """The record of a fit that still holds."""
    key = find_key(mdata, key)
    fit: dict[str, Any] = mdata.uns[key]
    if fit["format"] > FORMAT:
        raise InputError(f"This fit was made by stratomics {fit['version']}; upgrade to read it.")
    if fit["format"] == 1:
        format1.upgrade(fit)
    elif changed := provenance.change(mdata, fit["provenance"], subset_holds=True):
        raise InputError(f"Since the fit {key!r}, {changed} have changed; fit it again.")
    return fit


def fields_of(mdata: MuData, key: str) -> list[str]:
    """The fields that a fit has in `obs`."""
    fields = mdata.uns[key].get("fields", format1.FIELDS)
    return [str(field) for field in fields if column_name(key, field) in mdata.obs]


def features_of(mdata: MuData, key: str) -> dict[str, pd.Index]:
    """The features of each view that went into a fit."""
    if mdata.uns[key]["format"] == 1:
        return format1.features(mdata, key)
    reads = provenance.reads_of(mdata.uns[key]["provenance"])
    return {read.view: pd.Index(read.names, dtype=object) for read in reads if read.view is not None}


def new_key(mdata: MuData, key_added: str) -> str:
    """The key, unless a fit under it would overwrite something of the user's own."""
    key = checks.key(key_added)
    if key in fit_keys(mdata):
        return key
    if key in mdata.obs and f"{key}_confidence" not in mdata.obs:
        raise InputError(f"The cohort already has a column {key!r} that is no fit; choose another key_added.")
    if key in mdata.uns:
        entry = mdata.uns[key]
        if not isinstance(entry, Mapping) or set(entry) - {
            "based_on",
            "markers_params",
            *entry.get("based_on", ()),
        }:
            raise InputError(f"mdata.uns[{key!r}] holds something that is no fit; choose another key_added.")
    return key


def as_labels(codes: np.ndarray) -> pd.Categorical:
    """Group numbers from 0 as the labels "1", "2", ...; a negative number is missing."""
    names = [str(group + 1) for group in range(int(codes.max(initial=-1)) + 1)]
    return pd.Categorical.from_codes(codes, categories=pd.Index(names, dtype=object))

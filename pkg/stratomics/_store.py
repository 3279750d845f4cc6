"""Where fits and the answers about them live in a MuData."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from . import _checks
from ._errors import InputError
from ._log import examples
from ._version import __version__
from .io._copy import copied_if

FORMAT = 1


def record_fit(mdata: MuData, key: str, *, model: str, params: Mapping[str, Any], **fields: Any) -> None:
    """Start ``mdata.uns[key]`` afresh, so that no answer about an earlier fit outlives it.

    `model` is the name of the function in `tl`. Parameters that are None are left out.
    """
    fits = fit_keys(mdata)
    for grouping in (f"{key}_fused", f"{key}_fine"):
        if grouping not in fits:
            mdata.uns.pop(grouping, None)
    given = {name: value for name, value in params.items() if value is not None}
    mdata.uns[key] = {"model": model, "format": FORMAT, "version": __version__, "params": given, **fields}


def fit_keys(mdata: MuData) -> list[str]:
    """The keys of the fits that a cohort holds."""
    _checks.cohort(mdata)
    return [key for key, entry in mdata.uns.items() if isinstance(entry, Mapping) and "model" in entry]


def find_key(mdata: MuData, key: str | None) -> str:
    """`key`, or if it is None the key of the cohort's only fit (of several, "psdf")."""
    keys = fit_keys(mdata)
    if key in keys:
        return str(key)
    if not keys:
        raise InputError("The cohort holds no fit; run a model such as tl.psdf first.")
    if key is None and (len(keys) == 1 or "psdf" in keys):
        return keys[0] if len(keys) == 1 else "psdf"
    raise InputError(f"key must name one of the cohort's fits ({examples(keys, 10)}), not {key!r}.")


def fit_of(mdata: MuData, key: str | None) -> dict[str, Any]:
    """The record of a fit."""
    fit: dict[str, Any] = mdata.uns[find_key(mdata, key)]
    if fit["format"] > FORMAT:
        raise InputError(f"This fit was made by stratomics {fit['version']}; upgrade to read it.")
    return fit


def new_key(mdata: MuData, key_added: str) -> str:
    """The key, unless a fit under it would overwrite the user's own column."""
    key = _checks.key(key_added)
    if key not in fit_keys(mdata) and key in mdata.obs and f"{key}_confidence" not in mdata.obs:
        raise InputError(f"The cohort already has a column {key!r} that is no fit; choose another key_added.")
    return key


def _digest(mdata: MuData, columns: Sequence[str]) -> str:
    """Of the patients' values, whatever their order, and whichever types a file or R gives them back in."""
    total = 0
    for name in columns:
        column = mdata.obs.get(name, pd.Series(dtype=float)).astype(object)
        numbers = pd.to_numeric(column, errors="coerce").astype(np.float32)
        text = column.map(str).where(numbers.isna() & column.notna(), "")
        total += int(pd.util.hash_pandas_object(pd.DataFrame({"number": numbers, "text": text})).sum())
    return f"{total:x}"


def keep(mdata: MuData, key: str, name: str, answer: Any, columns: Sequence[str] = ()) -> None:
    """Store an answer about the fit or grouping `key`, where the plots and the report look for it.

    It holds for as long as these columns of `obs` stay as they are.
    """
    entry = copied_if(False, mdata).uns.setdefault(key, {})
    entry[name] = answer
    if columns:
        entry.setdefault("based_on", {})[name] = json.dumps([list(columns), _digest(mdata, columns)])


def current(mdata: MuData, key: str, name: str) -> Any:
    """An answer stored by `keep`; None if there is none, or it no longer holds."""
    _checks.cohort(mdata)
    entry = mdata.uns.get(key, {})
    if name in entry.get("based_on", {}):
        columns, digest = json.loads(entry["based_on"][name])
        if digest != _digest(mdata, columns):
            return None
    return entry.get(name)


def kept(mdata: MuData, key: str, name: str) -> Any:
    """The `current` answer; `name` is also the function in `tl` that makes it."""
    if name not in mdata.uns.get(key, {}):
        raise InputError(f"No {name} is stored for {key!r}; run tl.{name} first.")
    if (answer := current(mdata, key, name)) is None:
        raise InputError(f"The patients or their data have changed since tl.{name} was run; run it again.")
    return answer


def as_labels(codes: np.ndarray) -> pd.Categorical:
    """Group numbers from 0 as the labels "1", "2", ...; a negative number is missing."""
    names = [str(group + 1) for group in range(int(codes.max(initial=-1)) + 1)]
    return pd.Categorical.from_codes(codes, categories=pd.Index(names, dtype=object))

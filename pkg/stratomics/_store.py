"""Where fits and the answers about them live in a MuData."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from ._errors import InputError
from ._log import examples
from ._version import __version__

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


def keep(mdata: MuData, key: str, name: str, answer: pd.DataFrame | Mapping[str, Any]) -> None:
    """Store an answer about the fit or grouping `key`, where the plots and the report look for it."""
    mdata.uns.setdefault(key, {})[name] = answer


def kept(mdata: MuData, key: str, name: str) -> Any:
    """An answer stored by `keep`; `name` is also the function in `tl` that makes it."""
    if name not in mdata.uns.get(key, {}):
        raise InputError(f"No {name} is stored for {key!r}; run tl.{name} first.")
    return mdata.uns[key][name]


def as_labels(codes: np.ndarray) -> pd.Categorical:
    """Group numbers from 0 as the labels "1", "2", ...; a negative number is missing."""
    names = [str(group + 1) for group in range(int(codes.max(initial=-1)) + 1)]
    return pd.Categorical.from_codes(codes, categories=pd.Index(names, dtype=object))

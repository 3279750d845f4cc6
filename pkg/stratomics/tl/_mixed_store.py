"""Finding a fit of the mixed factor family among a cohort's fits."""

from collections.abc import Mapping
from typing import Any

from mudata import MuData

from .. import _store
from .._errors import InputError

MODELS = ("mixed_factor", "product_multinomial", "simplex_factor", "two_stage")


def stored_fit(mdata: MuData, key: str | None) -> tuple[str, Mapping[str, Any]]:
    """The key and record of a fit of one of these models; without `key`, of the only such fit."""
    if not isinstance(mdata, MuData):
        raise InputError(f"Expected the MuData that holds the fit, not {type(mdata).__name__}.")
    ours = [name for name in _store.fit_keys(mdata) if mdata.uns[name]["model"] in MODELS]
    if key is None and (len(ours) == 1 or "mixed_factor" in ours):
        key = ours[0] if len(ours) == 1 else "mixed_factor"
    if not ours or (key := _store.find_key(mdata, key)) not in ours:
        remedy = f"key must name one of {', '.join(map(repr, ours))}" if ours else "run one first"
        raise InputError(f"This needs a fit of tl.mixed_factor or one of its baselines; {remedy}.")
    return str(key), _store.fit_of(mdata, key)

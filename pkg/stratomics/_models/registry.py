"""The one list of models. Nothing heavy is imported until a model is asked for."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from .._base.errors import InputError

if TYPE_CHECKING:
    from mudata import MuData

    from .protocol import Fit, Model

DEFAULT = "psdf"
_added: dict[str, "Model"] = {}


def register(model: "Model") -> None:
    """Add a model that has no folder here."""
    _added[model.name] = model


def names() -> list[str]:
    return sorted({*_added, *(file.parent.name for file in Path(__file__).parent.glob("*/model.py"))})


def model_named(name: str) -> "Model":
    if name not in names():
        raise InputError(f"This version of stratomics has no model {name!r}; upgrade to read its fits.")
    model: Model = _added.get(name) or import_module(f".{name}.model", __package__).MODEL
    return model


def fitted(mdata: "MuData", key: str | None, *, holding: str | None = None, source: str = "") -> "Fit":
    """A fit that still holds, by default the latest.

    With `holding`, only fits that store that part are considered; `source` names the models that do.
    """
    from .._core import store
    from .._core.renaming import follow_renaming
    from .protocol import Fit

    keys = store.fit_keys(mdata)
    if holding is not None:
        named = None if key is None else store.find_key(mdata, key)
        keys = [name for name in keys if holding in mdata.uns[name]]
        if not keys or named not in (None, *keys):
            remedy = f"key must name one of {', '.join(map(repr, keys))}" if keys else "run one first"
            raise InputError(f"This needs a fit of {source}; {remedy}.")
    key = store.find_key(mdata, key, keys)
    record = store.fit_of(mdata, key)
    follow_renaming(mdata)
    return Fit(mdata, key, record, model_named(str(record["model"])))

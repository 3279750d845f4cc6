"""A digest of data and settings that is the same in every process."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

import numpy as np


def fingerprint(value: Any) -> str:
    """Of arrays, numbers and text, nested in tuples, lists, dicts and dataclasses."""
    digest = hashlib.sha256()
    for part in _parts(value):
        digest.update(part.encode() + b"\0" if isinstance(part, str) else part)
    return digest.hexdigest()[:32]


def _parts(value: Any) -> Iterator[str | memoryview]:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype.descr}{value.shape}"
        yield value.ravel().view(np.uint8).data
    elif value is None or isinstance(value, bool | int | float | str | bytes | Enum | range):
        yield repr(value)
    else:
        members = _members(value)
        yield f"{type(value).__name__}[{len(members)}]"
        for member in members:
            yield from _parts(member)


def _members(value: Any) -> list[Any]:
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, tuple | list):
        return list(value)
    raise TypeError(f"A {type(value).__name__} has no fingerprint, so chains cannot depend on one.")

"""Objects in .rds and .RData files, read without R. Nothing in a file is evaluated."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RObject, RObjectInfo, RObjectType, parse_data

from ..._base.errors import InputError
from .node import NA_INTEGER, NULL_SLOT, Node

_TYPES = {
    RObjectType.LGL: "logical",
    RObjectType.INT: "integer",
    RObjectType.REAL: "double",
    RObjectType.STR: "character",
    RObjectType.VEC: "list",
    RObjectType.ENV: "environment",
}
# R reads "latin1" as Windows does.
_MARKED_ENCODINGS = {int(CharFlags.LATIN1): "cp1252", int(CharFlags.UTF8): "utf-8"}
_ENCODING_BITS = sum(_MARKED_ENCODINGS)


class SavedNode(Node):
    def __init__(self, parsed: RObject, encoding: str) -> None:
        self._parsed = parsed
        self._encoding = encoding

    def _decode(self, string: RObject) -> str | None:
        if string.value is None:
            return None
        encoding = _MARKED_ENCODINGS.get(string.info.gp & _ENCODING_BITS, self._encoding)
        return str(string.value, encoding, "replace")

    def _child(self, parsed: RObject) -> "SavedNode | None":
        parsed = parsed.referenced_object or parsed
        if parsed.info.type is RObjectType.NILVALUE:
            return None
        if parsed.info.type is RObjectType.SYM and self._decode(parsed.value) == NULL_SLOT:
            return None
        return SavedNode(parsed, self._encoding)

    def pairs(self, pairlist: RObject | None) -> "Iterator[tuple[str, SavedNode | None]]":
        while pairlist is not None and pairlist.info.type is RObjectType.LIST and pairlist.tag is not None:
            symbol = pairlist.tag.referenced_object or pairlist.tag
            head, pairlist = pairlist.value
            yield str(self._decode(symbol.value)), self._child(head)

    @cached_property
    def _attributes(self) -> "dict[str, SavedNode | None]":
        return dict(self.pairs(self._parsed.attributes))

    @cached_property
    def _variables(self) -> "dict[str, SavedNode | None]":
        # A hashed environment keeps its variables in buckets, an unhashed one in its frame.
        environment = self._parsed.value
        chains = [environment.frame, *(environment.hash_table.value or ())]
        return {name: node for chain in chains for name, node in self.pairs(chain)}

    @property
    def type(self) -> str:
        return _TYPES.get(self._parsed.info.type, "other")

    def attribute(self, name: str) -> Node | None:
        return self._attributes.get(name)

    def flat(self) -> np.ndarray:
        cells = self._parsed.value
        if isinstance(cells, list):
            return np.array([self._decode(string) for string in cells], dtype=object)
        if self.type in ("logical", "integer"):
            return np.ma.filled(cells.astype(np.int32, copy=False), NA_INTEGER)
        return np.asarray(cells)

    def elements(self) -> list[Node | None]:
        return [self._child(element) for element in self._parsed.value]

    def variable(self, name: str) -> Node | None:
        return self._variables.get(name)

    def variable_names(self) -> list[str]:
        return list(self._variables)


def _numbers_as_text(state: RObject) -> tuple[RObjectInfo, Any]:
    """What ``as.character(numbers)`` saves. rdata's own version does not know NA."""
    numbers = np.ma.masked_invalid(state.value[0].value).tolist()
    text = np.array([None if number is None else f"{number:.15g}" for number in numbers], dtype=object)
    return RObjectInfo(RObjectType.STR, object=False, attributes=False, tag=False, gp=0, reference=0), text


def saved_objects(path: Path) -> dict[str, Node]:
    """A file's objects by name. The one object of an .rds file is named after the file."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        with warnings.catch_warnings():
            # It warns of a name that does not suit the content, which is all that counts here.
            warnings.simplefilter("ignore")
            parsed = parse_data(
                content, altrep_constructor_dict={**DEFAULT_ALTREP_MAP, b"deferred_string": _numbers_as_text}
            )
    except MemoryError:
        raise
    except Exception as error:  # The parser has no error class of its own.
        reason = str(error).partition("\n")[0][:80] or type(error).__name__
        raise InputError(
            f"Cannot read {path} as a saved R object ({reason}). "
            "If R opens it, save the one object with saveRDS()."
        ) from None

    # R in the C locale calls its encoding ASCII, yet passes on the UTF-8 that it read.
    declared = parsed.extra.encoding
    root = SavedNode(
        parsed.object, "utf-8" if declared in (None, "ANSI_X3.4-1968", "US-ASCII") else str(declared)
    )
    if parsed.object.info.type is RObjectType.LIST:
        return {name: node for name, node in root.pairs(parsed.object) if node is not None}
    return {path.stem: root}

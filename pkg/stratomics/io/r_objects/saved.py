"""Objects in .rds and .RData files, read without R. Nothing in a file is evaluated."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from rdata.parser import RObject, RObjectType

from ..._base.errors import InputError
from ..._base.paths import first_line
from .._parsing.files import open_file, reading
from ._serialization import decoded, parse
from .node import NA_INTEGER, NULL_SLOT, Node

_TYPES = {
    RObjectType.LGL: "logical",
    RObjectType.INT: "integer",
    RObjectType.REAL: "double",
    RObjectType.STR: "character",
    RObjectType.VEC: "list",
    RObjectType.ENV: "environment",
}


class SavedNode(Node):
    def __init__(self, parsed: RObject, encoding: str | None) -> None:
        self._parsed = parsed
        self._encoding = encoding

    def _decode(self, string: RObject) -> str | None:
        return None if string.value is None else decoded(string.value, string.info.gp, self._encoding)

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


def saved_objects(path: Path) -> dict[str, Node]:
    """A file's objects by name. The one object of an .rds file is named after the file."""
    with reading(path), open_file(path, "rb", whole=True) as file:
        content = file.read()
    try:
        parsed = parse(content)
    except MemoryError:
        raise
    except Exception as error:  # The parser has no error class of its own.
        raise InputError(
            f"Cannot read {path} as a saved R object ({first_line(error)[:80]}). "
            "If R opens it, save the one object with saveRDS()."
        ) from None
    root = SavedNode(parsed.object, parsed.extra.encoding)
    if parsed.object.info.type is RObjectType.LIST:
        return {name: node for name, node in root.pairs(parsed.object) if node is not None}
    return {path.stem: root}

"""Users' R objects, read piece by piece through reticulate, for the importers of `stratomics.r`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..io.r_objects.node import VECTORS, Node


class SentObject(Node):
    """One value in the table that R's `as_object()` keeps; `look(number, part, name)` asks about it."""

    def __init__(self, look: Callable[..., Any], number: int = 1) -> None:
        self.look = look
        self.number = number

    def _part(self, part: str, name: str | int = "") -> "SentObject | None":
        number = self.look(self.number, part, name)
        return None if number is None else SentObject(self.look, number)

    @cached_property
    def _outline(self) -> dict[str, Any]:
        outline: dict[str, Any] = self.look(self.number, "outline", "")
        return outline

    @property
    def type(self) -> str:
        return (
            self._outline["type"] if self._outline["type"] in {*VECTORS, "list", "environment"} else "other"
        )

    def attribute(self, name: str) -> Node | None:
        return self._part("attribute", name) if name in self._outline["attributes"] else None

    def flat(self) -> np.ndarray:
        cells = self.look(self.number, "cells", "")
        if self.type != "character":
            return np.asarray(cells["values"]).ravel("F")
        text = np.array(cells["values"], dtype=object)
        text[np.array(cells["missing"], dtype=np.intp) - 1] = None
        return text

    def elements(self) -> list[Node | None]:
        return [self._part("element", position + 1) for position in range(self._outline["length"])]

    def variable(self, name: str) -> Node | None:
        return self._part("variable", name)

    def variable_names(self) -> list[str]:
        return list(self._outline["variables"])

    def realized(self) -> Node:
        return self._part("matrix") or self

"""An R object seen by its structure alone, so that the package that defines its class is never needed."""

from abc import ABC, abstractmethod

import numpy as np

from ..._base.errors import InputError

NA_INTEGER = np.iinfo(np.int32).min
NULL_SLOT = "\x01NULL\x01"
"""The symbol that stands for NULL in a slot, since an attribute cannot be NULL."""
VECTORS = ("logical", "integer", "double", "character")


class Node(ABC):
    """One R value, in a file or in a running R. Its parts are converted only when asked for."""

    @property
    @abstractmethod
    def type(self) -> str:
        """One of `VECTORS`, "list", "environment" or "other"."""

    @abstractmethod
    def attribute(self, name: str) -> "Node | None":
        """An attribute or slot; None if it is absent or NULL."""

    @abstractmethod
    def flat(self) -> np.ndarray:
        """A vector's cells: float64, int32 with `NA_INTEGER` (logicals too), or objects with None."""

    @abstractmethod
    def elements(self) -> "list[Node | None]":
        """A list's elements."""

    @abstractmethod
    def variable(self, name: str) -> "Node | None":
        """A variable of an environment."""

    @abstractmethod
    def variable_names(self) -> list[str]: ...

    def realized(self) -> "Node":
        """As a plain matrix, for classes whose cells only R can compute."""
        raise InputError(f"The cells of a {self.description} need R; save it after as.matrix().")

    def text(self, attribute: str) -> list[str]:
        """An attribute that holds strings; empty if it is absent."""
        value = self.attribute(attribute)
        return [] if value is None else value.flat().tolist()

    @property
    def classes(self) -> list[str]:
        return self.text("class")

    @property
    def description(self) -> str:
        return next(iter(self.classes), "matrix" if len(self.shape) == 2 else self.type)

    @property
    def shape(self) -> tuple[int, ...]:
        dim = self.attribute("dim")
        return () if dim is None else tuple(int(size) for size in dim.flat())

    def is_a(self, *classes: str) -> bool:
        return any(name in classes for name in self.classes)

    def slot(self, *path: str) -> "Node":
        """A slot, or a slot of a slot, that the object's class promises."""
        node = self
        for name in path:
            inner = node.attribute(name)
            if inner is None:
                raise InputError(
                    f"This {self.description} lacks its {name!r}; it may be damaged or very old."
                )
            node = inner
        return node

    def members(self) -> "dict[str, Node]":
        """What a list or an environment holds, by name, NULLs aside. Unnamed elements are numbered."""
        if self.type == "environment":
            found = {name: self.variable(name) for name in sorted(self.variable_names())}
        else:
            elements = self.elements() if self.type == "list" else []
            found = {}
            names = self.text("names") or [""] * len(elements)
            for position, (name, element) in enumerate(zip(names, elements, strict=True), start=1):
                found[f"{name}.{position}" if name in found else name or str(position)] = element
        return {name: node for name, node in found.items() if node is not None}

    def member(self, name: str) -> "Node":
        """An element of a list that the object's class promises."""
        if (found := self.members().get(name)) is None:
            raise InputError(f"This {self.description} lacks its {name!r}; it may be damaged or very old.")
        return found

    def numbers(self) -> np.ndarray:
        """A numeric or logical vector or array as float64 in its R shape, with NaN for NA."""
        if self.type not in VECTORS[:3]:
            raise InputError(f"Expected numbers, but this {self.description} holds {self.type} values.")
        cells = self.flat()
        if self.type != "double":
            missing, cells = cells == NA_INTEGER, cells.astype(np.float64)
            cells[missing] = np.nan
        else:
            # R's NA is a signalling NaN, on which numpy warns. Adding 0 quiets it, and makes -0.0 plain 0.
            with np.errstate(invalid="ignore"):
                cells = cells + 0.0
        return cells.reshape(self.shape or -1, order="F")

    def dimnames(self, axis: int) -> list[str]:
        """The names along an axis of an array, or of a vector; empty if it has none."""
        dimnames = self.attribute("dimnames") or self.attribute("Dimnames")
        if dimnames is None:
            return self.text("names") if axis == 0 else []
        names = dimnames.elements()[axis]
        return [] if names is None else ["NA" if name is None else name for name in names.flat()]

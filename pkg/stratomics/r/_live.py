"""Objects in a running R, through rpy2's low-level interface, where no converter interferes."""

from typing import Any

import numpy as np
from rpy2 import rinterface

from .._base.errors import InputError
from .._base.paths import first_line
from ..io.r_objects.node import NULL_SLOT, Node

_TYPES = {
    rinterface.RTYPES.LGLSXP: "logical",
    rinterface.RTYPES.INTSXP: "integer",
    rinterface.RTYPES.REALSXP: "double",
    rinterface.RTYPES.STRSXP: "character",
    rinterface.RTYPES.VECSXP: "list",
    rinterface.RTYPES.ENVSXP: "environment",
}


def _base(function: str, *arguments: Any) -> Any:
    return rinterface.baseenv[function](*arguments)


def wrap(sexp: Any) -> "LiveNode | None":
    is_null_slot = sexp.typeof == rinterface.RTYPES.SYMSXP and str(sexp) == NULL_SLOT
    return None if is_null_slot or sexp.typeof == rinterface.RTYPES.NILSXP else LiveNode(sexp)


def from_user(value: Any) -> "LiveNode":
    """Any rpy2 object, stripped of its high-level class."""
    holder = rinterface.ListSexpVector([value])
    return LiveNode(holder[0])


class LiveNode(Node):
    def __init__(self, sexp: Any) -> None:
        self.sexp = sexp

    @property
    def type(self) -> str:
        return _TYPES.get(self.sexp.typeof, "other")

    def attribute(self, name: str) -> Node | None:
        try:
            return wrap(self.sexp.do_slot(name))
        except LookupError:
            return None

    def flat(self) -> np.ndarray:
        if self.type == "character":
            strings = _base("enc2utf8", self.sexp)
            return np.array([text if isinstance(text, str) else None for text in strings], dtype=object)
        dtype = np.float64 if self.type == "double" else np.int32
        if len(self.sexp) == 0:
            return np.empty(0, dtype)
        # A view of R's memory, valid while this node lives: callers copy what they keep.
        return np.asarray(self.sexp.memoryview()).view(dtype).ravel(order="F")

    def elements(self) -> list[Node | None]:
        return [wrap(element) for element in self.sexp]

    def variable(self, name: str) -> Node | None:
        return wrap(self.sexp[name]) if name in self.variable_names() else None

    def variable_names(self) -> list[str]:
        return list(_base("names", self.sexp))

    def realized(self) -> Node:
        try:
            return LiveNode(_base("as.matrix", self.sexp))
        except rinterface.embedded.RRuntimeError as error:
            raise InputError(
                f"R cannot make a matrix of this {self.description}: {first_line(error)}"
            ) from None

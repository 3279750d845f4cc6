"""Finds the object that an importer was given: live, or in a file."""

import os
from collections.abc import Callable
from typing import Any

from .._base.errors import InputError
from ..io.r_objects.importing import checked, saved_object
from ..io.r_objects.node import Node


def load(source: Any, name: str | None, suits: Callable[[Node], bool], wanted: str) -> Node:
    """The object itself, or the file's object that is named `name` or is the only one that `suits`."""
    if isinstance(source, str | os.PathLike):
        return saved_object(source, name, suits, wanted)
    if any(cls.__module__.startswith("rpy2.") for cls in type(source).__mro__):
        from ._live import from_user

        source = from_user(source)
    if not isinstance(source, Node):
        raise InputError(
            f"Expected an R object or the path of an .rds or .RData file, not {type(source).__name__}."
        )
    return checked(source, suits, wanted)

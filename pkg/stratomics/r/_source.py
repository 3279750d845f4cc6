"""Finds the object that an importer was given: live, or in a file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples
from .node import Node


def load(source: Any, name: str | None, suits: Callable[[Node], bool], wanted: str) -> Node:
    """The object itself, or the file's object that is named `name` or is the only one that `suits`."""
    if isinstance(source, Node):
        node = source
    elif isinstance(source, str | os.PathLike):
        node = _choose(Path(source).expanduser(), name, suits, wanted)
    elif any(cls.__module__.startswith("rpy2.") for cls in type(source).__mro__):
        from ._live import from_user

        node = from_user(source)
    else:
        raise InputError(
            f"Expected an R object or the path of an .rds or .RData file, not {type(source).__name__}."
        )
    if not suits(node):
        raise InputError(f"Expected {wanted}, not an R {node.description}.")
    return node


def _choose(path: Path, name: str | None, suits: Callable[[Node], bool], wanted: str) -> Node:
    from ._saved import saved_objects

    objects = saved_objects(path)
    if name is not None:
        return objects[checks.choice("name", name, list(objects))]
    if len(objects) == 1:
        return next(iter(objects.values()))
    suitable = [found for found, node in objects.items() if suits(node)]
    if not suitable:
        raise InputError(f"None of the objects in {path} ({examples(objects, 8)}) is {wanted}.")
    if len(suitable) > 1:
        raise InputError(
            f"{path} holds several suitable objects ({examples(suitable, 8)}); "
            "choose one with name=, or save it alone with saveRDS()."
        )
    return objects[suitable[0]]

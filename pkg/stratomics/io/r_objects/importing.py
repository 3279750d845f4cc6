"""Which object of a file is meant, and the data that it holds."""

from collections.abc import Callable

import pandas as pd
from anndata import AnnData

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples
from ..._base.paths import FilePath, as_path
from .multiassay import MultiAssay, is_multiassay, multiassay
from .node import Node
from .tables import is_table, matrix_frame, table
from .views import holds_view, view_of

DATA = "a matrix, a data frame or a Bioconductor container"


def checked(node: Node, suits: Callable[[Node], bool], wanted: str) -> Node:
    if not suits(node):
        raise InputError(f"Expected {wanted}, not an R {node.description}.")
    return node


def saved_object(path: FilePath, name: str | None, suits: Callable[[Node], bool], wanted: str) -> Node:
    """The file's object that is named `name`, or else the only one that `suits`."""
    from .saved import saved_objects

    objects = saved_objects(as_path(path))
    if name is not None:
        return checked(objects[checks.choice("name", name, list(objects))], suits, wanted)
    suitable = [found for found, node in objects.items() if suits(node)]
    if not suitable and len(objects) == 1:
        (only,) = objects.values()
        raise InputError(f"Expected {wanted}, not an R {only.description}, in {path}.")
    if not suitable:
        raise InputError(f"None of the objects in {path} ({examples(objects, 8)}) is {wanted}.")
    if len(suitable) > 1:
        raise InputError(
            f"{path} holds several suitable objects ({examples(suitable, 8)}); "
            "choose one with name=, or save it alone with saveRDS()."
        )
    return objects[suitable[0]]


def _is_plain(node: Node) -> bool:
    return is_table(node) or len(node.shape) == 2 or node.is_a("DNAcopy")


def _frame(node: Node) -> pd.DataFrame:
    if node.is_a("DNAcopy"):
        return table(node.member("output"))
    return table(node) if is_table(node) else matrix_frame(node)


def holds_data(node: Node) -> bool:
    return is_multiassay(node) or holds_view(node) or _is_plain(node)


def data_of(node: Node) -> pd.DataFrame | AnnData | MultiAssay:
    """A container as a view or as experiments to be matched; a plain table or matrix as it stands."""
    if is_multiassay(node):
        return multiassay(node)
    return _frame(node) if _is_plain(node) else view_of(node)


def saved_table(path: FilePath) -> pd.DataFrame:
    """The data frame or plain matrix in an .rds or .RData file."""
    return _frame(saved_object(path, None, _is_plain, "a data frame"))


def read_saved(path: FilePath) -> pd.DataFrame | AnnData | MultiAssay:
    """The data in an .rds or .RData file."""
    return data_of(saved_object(path, None, holds_data, DATA))

"""Signatures as JSON files."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from .._base.errors import InputError
from .._base.paths import FilePath, as_path, first_line, replacing
from .._core.signature import Signature, checked

MAX_BYTES = 20_000_000


def write_signature(signature: Mapping[str, Any], path: FilePath) -> None:
    """Save a signature as one JSON file, which holds no patient's id, values or clinical data.

    Parameters
    ----------
    signature
        What `tl.signature` returns.
    path
        The file to make or replace.

    Raises
    ------
    InputError
        If `signature` is none, or the file cannot be written.
    """
    text = json.dumps(checked(signature, "The first argument"), default=_plain, separators=(",", ":"))
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="ascii")


def _plain(value: Any) -> Any:
    return value.to_dict("list") if isinstance(value, pd.DataFrame) else value.tolist()


def read_signature(path: FilePath) -> Signature:
    """Read a signature that `write_signature` or ``stratomics run`` wrote, here or elsewhere.

    The file holds numbers and names only. Nothing in it is run, and every part is checked.

    Parameters
    ----------
    path
        A JSON file of at most 20 MB.

    Returns
    -------
    Signature
        As from `tl.signature`.

    Raises
    ------
    InputError
        If the file cannot be read, is no signature, is damaged, or is of a later format.
    """
    try:
        with as_path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is not a signature: it is over the limit of {MAX_BYTES // 10**6} MB.")
    try:
        parts = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a signature, or is cut short ({first_line(error)}).") from error
    return checked(parts, str(path))

"""The parts of the page, as plain text. The template alone makes markup, and escapes all of it."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.numbers import p_text
from ._figures import Drawing

MAX_ROWS = 200


class Table(NamedTuple):
    """Cells ready to show. `colors` gives a dot for the first cell of a row, by its text."""

    caption: str
    headers: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    colors: Mapping[str, str]
    n_hidden: int
    folded: bool
    legend: Mapping[str, str]
    """What the columns mean, by header."""
    data: list[dict[str, Any]]
    """Every row, unrounded, for the download."""


class Lookup(NamedTuple):
    """A long table, which the page searches, sorts and lays out a screenful at a time."""

    name: str
    """What a row is, as in "patient"."""
    data: list[dict[str, Any]]
    n_searched: int
    """How many of the first columns a search looks in."""
    filter_by: str
    colors: Mapping[str, str]
    legend: Mapping[str, str]


class Figure(NamedTuple):
    """One or more pictures over one caption."""

    drawings: list[Drawing]
    caption: str


class Caution(NamedTuple):
    """A paragraph that must not be missed."""

    text: str


Block = str | Caution | Figure | Table | Lookup


class Section(NamedTuple):
    """Paragraphs (str), figures and tables under a heading."""

    anchor: str
    title: str
    blocks: list[Block]


def cell(value: Any) -> str:
    """Any stored value as short text."""
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {cell(item)}" for name, item in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(cell(item) for item in np.atleast_1d(np.asarray(value, dtype=object)))
    if pd.isna(value):
        return "\N{EN DASH}"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return f"{value:,.0f}" if 100 <= abs(float(value)) < 1e9 else f"{value:.3g}"
    return str(value)


def p_cell(p: float) -> str:
    """A p-value, which may be missing."""
    return cell(p) if pd.isna(p) else p_text(p)


P_FORMATS = {"p": p_cell, "Adjusted p": p_cell}


def table(
    caption: str,
    frame: pd.DataFrame,
    *,
    formats: Mapping[str, Callable[[Any], str]] | None = None,
    colors: Mapping[str, str] | None = None,
    folded: bool = False,
    legend: Mapping[str, str] | None = None,
) -> Table:
    """The first `MAX_ROWS` rows of a frame, without its index."""
    columns = list(frame.head(MAX_ROWS).items())
    cells = [[(formats or {}).get(name, cell)(value) for value in values] for name, values in columns]
    return Table(
        caption,
        headers=[str(name) for name, _ in columns],
        rows=[list(row) for row in zip(*cells, strict=True)],
        numeric=[values.dtype.kind in "iuf" for _, values in columns],
        colors=colors or {},
        n_hidden=max(0, len(frame) - MAX_ROWS),
        folded=folded,
        legend={header: meaning for header, meaning in (legend or {}).items() if header in frame},
        data=columns_of(frame),
    )


def columns_of(frame: pd.DataFrame, decimals: int | None = None) -> list[dict[str, Any]]:
    """A frame as the page's script takes it: each column's header, and its cells as numbers, text or None."""
    columns = []
    for header, values in frame.items():
        numeric = values.dtype.kind in "iuf"
        if numeric:
            values = values.astype(float).where(np.isfinite)
            cells = values if decimals is None else values.round(decimals)
        else:
            cells = values.map({True: "yes", False: "no"}) if values.dtype.kind == "b" else values.astype(str)
        listed = cells.astype(object).where(values.notna(), None).tolist()
        columns.append({"header": str(header), "decimals": decimals if numeric else None, "cells": listed})
    return columns


def headed(frame: pd.DataFrame, **headers: str) -> pd.DataFrame:
    """The named columns that a frame has, under their headers for readers."""
    return frame[[name for name in headers if name in frame]].rename(columns=headers)

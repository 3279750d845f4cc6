"""A signature: subtypes as a classifier that holds no patient. docs/signature-format.md defines its parts."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base.errors import InputError
from .._base.log import examples
from .container import make_cohort
from .kinds import KINDS
from .words import counted

FORMAT_NAME = "stratomics signature"
FORMAT_VERSION = 1
MAX_SUBTYPES, MAX_VIEWS, MAX_FEATURES, MAX_FACTORS = 200, 50, 100_000, 50
UNIT = 0.01
"""Means and loadings are stored as whole numbers of this many standard deviations."""

_LARGE = 1e12
_TEXT = None
_SUBTYPES = {"name": _TEXT, "n_patients": (1, _LARGE)}
_ACCURACY = {"n_features": (0, _LARGE), "accuracy": (0, 1)}
_FEATURES = {"name": _TEXT, "centre": (-_LARGE, _LARGE), "spread": (1 / _LARGE, _LARGE), "noise": (0.01, 100)}
_OPTIONAL_FEATURES = {
    "skew": (0.01, 10),
    "gene": _TEXT,
    "level": (-_LARGE, _LARGE),
    "chromosome": _TEXT,
    "start": (-1, _LARGE),
    "end": (-1, _LARGE),
}
_CALIBRATION = {
    "n_features": (1, _LARGE),
    "weight": (0, 1e6),
    "accuracy": (0, 1),
    "strangeness": (-50, 50),
    "scatter": (1e-3, 50),
}


class View(TypedDict):
    """One view's part of a signature."""

    kind: str
    unlogged: bool
    build: str
    highest_ratio: float
    ridge: float
    joint_weight: float
    features: pd.DataFrame
    means: np.ndarray
    loadings: np.ndarray
    calibration: pd.DataFrame


class Signature(dict[str, Any]):
    """What `tl.signature` and `io.read_signature` return: the file's parts, with tables as DataFrames."""

    def __repr__(self) -> str:
        return "\n".join(summary(self))


def summary(signature: Signature) -> list[str]:
    """A few lines that say what a signature holds."""
    sizes = signature["subtypes"].groupby("name", sort=False)["n_patients"].sum()
    shown = [f"{name} ({size:,})" for name, size in sizes.items()][:12] + ["..."] * (len(sizes) > 12)
    lines = [
        f"Signature of {counted(len(sizes), 'subtype')}, learned from {sizes.sum():,} patients",
        f"  Subtypes: {', '.join(shown)}",
    ]
    for name, view in signature["views"].items():
        names = view["features"]["name"].unique()
        lines.append(f"  {name}: {counted(len(names), 'feature')}, {view['kind']} ({examples(names)})")
    curve = signature["accuracy"].itertuples()
    points = ", ".join(f"{point.accuracy:.0%} with {point.n_features:,}" for point in curve)
    return lines + [f"  Cross-validated accuracy: {points} features"] * bool(points)


def outline_of_view(view: View) -> AnnData:
    """A view without patients on the signature's features."""
    var = view["features"].drop_duplicates("name").set_index("name").rename_axis(None)
    var = var[var.columns.intersection(["gene", "chromosome", "start", "end"])].copy()
    if "start" in var:
        var[["start", "end"]] = var[["start", "end"]].where(var["start"] >= 0)
    uns = {"kind": view["kind"]} | ({"build": view["build"]} if view["build"] else {})
    patients = pd.DataFrame(index=pd.Index([], dtype=object))
    return AnnData(np.empty((0, len(var)), dtype=np.float32), obs=patients, var=var, uns=uns)


def outline(signature: Signature) -> MuData:
    """A cohort without patients, which guides the reading of new files."""
    return make_cohort({name: outline_of_view(view) for name, view in signature["views"].items()})


class _MalformedError(Exception):
    """Says which part is wrong, and how."""


def checked(parts: Any, label: str) -> Signature:
    """A signature from parsed JSON or from R, every part of it within the format's limits."""
    if not isinstance(parts, Mapping) or str(parts.get("format")) != FORMAT_NAME:
        raise InputError(f"{label} is not a signature, such as tl.signature makes.")
    try:
        if _number(parts, "format_version", 1, _LARGE) > FORMAT_VERSION:
            raise InputError(f"{label} was made by a later version of stratomics; upgrade to read it.")
        subtypes = _table(parts, "subtypes", _SUBTYPES, 1, MAX_SUBTYPES).astype({"n_patients": int})
        views = parts.get("views")
        if not isinstance(views, Mapping) or not 0 < len(views) <= MAX_VIEWS:
            raise _MalformedError(f"'views' must name 1 to {MAX_VIEWS} views")
        return Signature(
            format=FORMAT_NAME,
            format_version=FORMAT_VERSION,
            made_by=_text(parts, "made_by"),
            subtypes=subtypes,
            accuracy=_table(parts, "accuracy", _ACCURACY, 0, 1000).astype({"n_features": int}),
            views={name: _view(name, view, len(subtypes)) for name, view in views.items()},
        )
    except _MalformedError as error:
        raise InputError(f"{label} is a damaged signature: {error}.") from None


def _view(name: str, parts: Any, n_subtypes: int) -> View:
    if not isinstance(parts, Mapping) or name in {"", "."} or "/" in name:
        raise _MalformedError(f"{name!r} is no view")
    if _text(parts, "kind") not in KINDS or not isinstance(parts.get("unlogged"), bool | np.bool_):
        raise _MalformedError(f"view {name!r} must have a known 'kind', and 'unlogged' as true or false")
    given = parts.get("features")
    given = set(given) if isinstance(given, Mapping | pd.DataFrame) else set()
    given |= {"chromosome", "start", "end"} if given & {"chromosome", "start", "end"} else set()
    given |= {"level"} if parts["kind"] == "categorical" else set()
    optional = {column: limits for column, limits in _OPTIONAL_FEATURES.items() if column in given}
    features = _table(parts, "features", _FEATURES | optional, 1, MAX_FEATURES)
    if features.duplicated(list(features.columns.intersection(["name", "level"]))).any():
        raise _MalformedError(f"features repeat in view {name!r}")
    calibration = _table(parts, "calibration", _CALIBRATION, 1, 100)
    if (np.diff(calibration["n_features"]) <= 0).any():
        raise _MalformedError("'n_features' must rise in 'calibration'")
    return View(
        kind=parts["kind"],
        unlogged=bool(parts["unlogged"]),
        build=_text(parts, "build"),
        highest_ratio=_number(parts, "highest_ratio", 0, _LARGE),
        ridge=_number(parts, "ridge", 0, 1),
        joint_weight=_number(parts, "joint_weight", 0, 100),
        features=features,
        means=_matrix(parts, "means", n_subtypes, n_subtypes, len(features)),
        loadings=_matrix(parts, "loadings", 1, MAX_FACTORS, len(features)),
        calibration=calibration.astype({"n_features": int}),
    )


def _text(parts: Mapping[str, Any], name: str) -> str:
    if not isinstance(parts.get(name), str):
        raise _MalformedError(f"{name!r} must be text")
    return str(parts[name])


def _numbers(cells: Any, name: str, low: float, high: float, n_axes: int) -> np.ndarray:
    problem = _MalformedError(f"{name!r} must hold numbers from {low:g} to {high:g}, in the format's shape")
    # Checked before numpy sees them: it would give every cell the width of the longest text.
    if isinstance(cells, list):
        rows = cells if n_axes == 2 else [cells]
        if not all(isinstance(row, list) and set(map(type, row)) <= {int, float} for row in rows):
            raise problem
    try:
        values = np.array(cells, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise problem from None
    if values.ndim != n_axes or not ((values >= low) & (values <= high)).all():
        raise problem
    return values


def _number(parts: Mapping[str, Any], name: str, low: float, high: float) -> float:
    return float(_numbers(parts.get(name), name, low, high, 0))


def _matrix(parts: Mapping[str, Any], name: str, fewest: int, most: int, n_features: int) -> np.ndarray:
    values = _numbers(parts.get(name), name, -10_000, 10_000, 2)
    if not fewest <= len(values) <= most or values.shape[1] != n_features:
        raise _MalformedError(f"{name!r} must have {fewest} to {most} rows, each with a number a feature")
    return np.rint(values).astype(np.int32)


def _table(
    parts: Mapping[str, Any], name: str, columns: Mapping[str, Any], fewest: int, most: int
) -> pd.DataFrame:
    given, table = parts.get(name), dict[str, Any]()
    if not isinstance(given, Mapping | pd.DataFrame) or not set(columns) <= set(given):
        raise _MalformedError(f"{name!r} must have the columns {examples(columns, 10)}")
    for column, limits in columns.items():
        cells = given[column]
        if limits is not _TEXT:
            table[column] = _numbers(cells, column, limits[0], limits[1], 1)
        elif isinstance(cells, list | pd.Series) and all(isinstance(cell, str) for cell in cells):
            table[column] = pd.Series(list(cells), dtype=object)
        else:
            raise _MalformedError(f"{column!r} in {name!r} must hold text")
    lengths = {len(cells) for cells in table.values()}
    if len(lengths) > 1 or not fewest <= lengths.pop() <= most:
        raise _MalformedError(f"the columns of {name!r} must have one length, from {fewest} to {most:,}")
    return pd.DataFrame(table)

"""From a cohort to the arrays of the fusion model, for a fit and for later predictions."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.memory import require_memory
from ..._core.views import CodedView, coded_view, features_in_use
from ...kernels.fusion.layout import MAX_EXPONENT, ViewCalls, level_frequencies
from ..factors import Mapper
from .redundancy import redundancy_weights

MAX_VIEWS = 16
MAX_PATIENTS = 1_000_000
MAX_FEATURES = 500_000


class FusionInput(NamedTuple):
    """The patients who have any data, in the views of one fit."""

    names: list[str]
    calls: list[ViewCalls]
    columns: list[np.ndarray]
    """The features' positions in each view's `var`."""
    rows: np.ndarray
    """The patients' positions in `mdata.obs`, in the order of their ids."""

    def checksum(self) -> int:
        total = 0
        for view in self.calls:
            total = zlib.crc32(np.ascontiguousarray(view.codes).data, total)
        return total


def is_ordered(mdata: MuData, name: str) -> bool:
    return bool(mdata.mod[name].uns.get("kind") != "categorical")


def calls_by_name(mdata: MuData, name: str, features: np.ndarray | None = None) -> CodedView:
    """`coded_view` with the features sorted, so that their order in a file does not change the result."""
    coded = coded_view(mdata, name, features)
    order = mdata.mod[name].var_names[coded.columns].argsort(kind="stable")
    return coded._replace(codes=coded.codes.take(order, axis=1), columns=coded.columns[order])


def view_calls(
    mdata: MuData, name: str, coded: CodedView, rows: np.ndarray, weights: np.ndarray
) -> ViewCalls:
    codes = coded.codes[rows]
    return ViewCalls(
        codes, level_frequencies(codes, len(coded.levels), every_level=is_ordered(mdata, name)), weights
    )


def gather(
    mdata: MuData, names: Sequence[str], feature_weights: str | None, each: Mapper = map
) -> FusionInput:
    """Check the views and weigh their features."""
    _check_size(mdata, names)
    coded = dict(zip(names, each(lambda name: calls_by_name(mdata, name), names), strict=True))
    present = {name: (view.codes >= 0).any(axis=1) for name, view in coded.items()}
    for name in names:
        if not present[name].any():
            raise InputError(
                f"View {name!r} has no feature that varies between patients; leave it out with views=."
            )
    if len(names) > 1 and np.sum(list(present.values()), axis=0).max() < 2:
        shown = "; ".join(f"{name} has {examples(mdata.obs_names[has], 2)}" for name, has in present.items())
        raise InputError(f"No patient is in more than one view: {shown}.")
    has_data = np.any(list(present.values()), axis=0)
    if not has_data.all():
        log.warning(
            f"{(~has_data).sum():,} patients have no data in these views, and get no subtype: "
            f"{examples(mdata.obs_names[~has_data])}."
        )
    rows = np.flatnonzero(has_data)[mdata.obs_names[has_data].argsort()]
    calls = each(
        lambda name, view: view_calls(mdata, name, view, rows, _weights(mdata, name, view, feature_weights)),
        names,
        coded.values(),
    )
    return FusionInput(list(names), list(calls), [view.columns for view in coded.values()], rows)


def _check_size(mdata: MuData, names: Sequence[str]) -> None:
    widths = [int(features_in_use(mdata.mod[name]).sum()) for name in names]
    for what, size, limit in (
        ("views", len(names), MAX_VIEWS),
        ("patients", mdata.n_obs, MAX_PATIENTS),
        ("features", sum(widths), MAX_FEATURES),
    ):
        if size > limit:
            raise InputError(f"The fusion model takes at most {limit:,} {what}, not {size:,}.")
    # A byte a cell for the codes and a copy, and two for each level beyond the first while laying them out.
    levels = [len(mdata.mod[name].uns.get("levels", ())) for name in names]
    per_patient = sum(2 * width * n_levels for width, n_levels in zip(widths, levels, strict=True))
    require_memory(mdata.n_obs * (per_patient + 4000 * len(names)), "This fit")


def _weights(mdata: MuData, name: str, coded: CodedView, feature_weights: str | None) -> np.ndarray:
    if feature_weights is None:
        return np.ones(len(coded.columns))
    if feature_weights == "redundancy":
        return redundancy_weights(coded.codes, ordered=is_ordered(mdata, name))
    var = mdata.mod[name].var
    if not isinstance(feature_weights, str) or feature_weights not in var:
        raise InputError(
            f"feature_weights must be 'redundancy', None or a column of each view's var; "
            f"view {name!r} has no {feature_weights!r:.60}."
        )
    weights: np.ndarray = pd.to_numeric(var[feature_weights], errors="coerce").to_numpy(float)[coded.columns]
    wrong = ~((weights >= 0) & (weights <= MAX_EXPONENT))
    if wrong.any():
        raise InputError(
            f"The weights in {feature_weights!r} of view {name!r} must be numbers from 0 to "
            f"{MAX_EXPONENT:g}, unlike those of {examples(var.index[coded.columns[wrong]])}."
        )
    return weights


def gather_again(mdata: MuData, key: str) -> FusionInput:
    """The input of a stored fit. The draws mean nothing with any other."""
    fit = mdata.uns[key]
    names = [str(name) for name in fit["params"]["views"]]
    rows = mdata.obs_names.get_indexer(pd.Index(fit["draws"]["patients"]))
    calls, columns = [], []
    if (rows >= 0).all() and all(
        name in mdata.mod and f"{key}_weight" in mdata.mod[name].var for name in names
    ):
        for name in names:
            weights = mdata.mod[name].var[f"{key}_weight"].to_numpy(float)
            coded = calls_by_name(mdata, name, ~np.isnan(weights))
            calls.append(view_calls(mdata, name, coded, rows, weights[coded.columns]))
            columns.append(coded.columns)
    inputs = FusionInput(names, calls, columns, rows)
    if not calls or inputs.checksum() != fit["draws"]["checksum"]:
        raise InputError(
            f"The cohort's patients, features or calls changed after the fit {key!r}; fit it again."
        )
    return inputs

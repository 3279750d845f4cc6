"""The rows of one view's panel in the heatmap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData

from .._base.errors import InputError
from .._core.blocks import dense, spread_evenly
from .._core.views import features_in_use
from ..pp import alterations
from ._features_shown import features_named, in_blocks, n_selected, ranked_features, share_between
from ._genome import LEAST_PLACED, placed_features
from ._patients import rows_in_view

MOST_ALL_NAMED = 40
_FEWEST, _MOST, _MOST_UNSCORED = 12, 200, 25
_MOST_ALONG_GENOME = 600
_NAMED_BY_DEFAULT = 12


class Panel(NamedTuple):
    view: str
    rows: pd.DataFrame
    """``feature``, ``chromosome`` ("" unless in genome order) and ``named``."""
    calls: np.ndarray
    """Features by patients."""


class Choice(NamedTuple):
    """What the user asked of every panel."""

    key: str
    n_features: int | None
    sort_by: str | None
    genes: Sequence[str]


def panel_of(mdata: MuData, name: str, patients: np.ndarray, groups: np.ndarray, choice: Choice) -> Panel:
    """A view's calls for the cohort's given patients, who are in these groups."""
    view = mdata.mod[name]
    if "calls" not in view.layers or "levels" not in view.uns:
        raise InputError(f"View {name!r} is not discretised; run pp.discretize first.")
    rows = rows_in_view(mdata, name, patients)

    def calls_of(columns: np.ndarray) -> np.ndarray:
        calls = np.full((len(rows), len(columns)), np.nan, dtype=np.float32)
        calls[rows >= 0] = dense(view.layers["calls"][np.ix_(rows[rows >= 0], columns)])
        return calls.T

    asked = features_named(view, choice.genes)
    asked = asked[asked >= 0]
    sort_by = choice.sort_by or ("rank" if choice.n_features else "genome")
    if sort_by == "genome" and alterations.measure_of(view, name) == alterations.COPY_NUMBER:
        measured = np.union1d(alterations.measured_features(view), asked)
        places = placed_features(view, measured)
        if len(places) >= max(LEAST_PLACED * len(measured), MOST_ALL_NAMED + 1):
            spread = spread_evenly(places.index.to_numpy(), choice.n_features or _MOST_ALONG_GENOME)
            places = places[places.index.isin([*spread, *asked])]
            table = places[["feature", "chromosome"]].assign(named=places.index.isin(asked))
            return Panel(name, table, calls_of(places.index.to_numpy()))

    columns = ranked_features(view, choice.key)
    limit = int(np.clip(n_selected(view, choice.key), _FEWEST, _MOST))
    if not len(columns):
        columns, limit = np.flatnonzero(features_in_use(view)), _MOST_UNSCORED
        shares = share_between(calls_of(columns).T, groups, view.uns["levels"])
        columns = columns[np.argsort(-shares, kind="stable")]
    columns = pd.unique(np.concatenate([columns[: choice.n_features or limit], asked]))
    calls = calls_of(columns)
    order = np.arange(len(columns)) if sort_by == "rank" else in_blocks(calls, groups)
    named = np.isin(columns, asked) | (len(columns) <= MOST_ALL_NAMED)
    if not choice.genes and not named.all():
        # The best of each stretch of rows, so that the names spread over the panel.
        named[[stretch.min() for stretch in np.array_split(order, _NAMED_BY_DEFAULT)]] = True
    table = pd.DataFrame({"feature": view.var_names[columns], "chromosome": "", "named": named})
    return Panel(name, table.iloc[order], calls[order])

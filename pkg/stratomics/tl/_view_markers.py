"""The effect of each of one view's features, in each group against the rest."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.blocks import column_blocks
from .._core.genome import canonical_genes, genes_of, has_gene
from ..pp import alterations
from ..pp.values import rank_normal, value_blocks
from ..stats import moderated
from ..stats.adjust import benjamini_hochberg
from ..stats.contrasts import contrasts

_DIRECTIONS = {
    alterations.LEVELS: ("down", "none", "up"),
    alterations.COPY_NUMBER: ("loss", "none", "gain"),
    alterations.MUTATIONS: ("wild type", "none", "mutated"),
    alterations.LESIONS: ("unaltered", "none", "altered"),
}


class _Tested(NamedTuple):
    """One quantity of every feature: its scores, or whether it is gained, lost or mutated."""

    moments: moderated.Moments
    contrasts: np.ndarray | None
    """With covariates, what `stats.contrasts` gives."""

    def against_the_rest(self, group: int) -> moderated.ModeratedT:
        if self.contrasts is None:
            return moderated.moderated_t(self.moments, group)
        return moderated.moderate(*self.contrasts[:, group])


def _blocks(view: AnnData, name: str, columns: np.ndarray, ranked: bool) -> Iterator[list[np.ndarray]]:
    """For a run of features: their values, and for copy number whether they are gained and lost."""
    if not ranked:
        # Blocks come in single precision, whose rounding would show in the sixth digit of t.
        is_double = isinstance(view.X, np.ndarray) and view.X.dtype == np.float64 and not np.ma.isMA(view.X)
        yield from ([view.X[:, part] if is_double else block] for part, block in column_blocks(view, columns))
        return
    # The linear model takes the covariates out, and counts the degrees of freedom that this costs.
    blocks = (block for _, block in value_blocks(view, name, columns, adjusted=False))
    if alterations.measure_of(view, name) != alterations.COPY_NUMBER:
        yield from ([block] for block in blocks)
        return
    for block, (_, calls) in zip(blocks, alterations.call_blocks(view, name, columns), strict=True):
        yield [block, np.maximum(calls, 0), np.maximum(-calls, 0)]


def view_tables(
    view: AnnData, name: str, codes: np.ndarray, n_groups: int, design: np.ndarray | None, ranked: bool
) -> Iterator[tuple[int, pd.DataFrame]]:
    """The table of each group that occurs in the view."""
    columns, present = alterations.usable_features(view), np.unique(codes[codes >= 0])
    if len(present) < 2 or not len(columns):
        return
    measure = alterations.measure_of(view, name) if ranked else alterations.LEVELS
    grouped = slice(None) if (codes >= 0).all() else np.flatnonzero(codes >= 0)
    codes, plain_parts, tested_parts = codes[grouped], [], []
    for blocks in _blocks(view, name, columns, ranked):
        values, *quantities = (block[grouped] for block in blocks)
        plain_parts.append(moderated.moments(values, codes, n_groups))
        quantities = quantities or [
            rank_normal(values) if ranked and measure == alterations.LEVELS else values
        ]
        tested_parts.append([_summarised(each, codes, n_groups, design, ranked) for each in quantities])
    plain = _side_by_side(plain_parts)
    tested = [
        _Tested(_side_by_side(moments), None if design is None else np.concatenate(fits, axis=-1))
        for moments, fits in (zip(*parts, strict=True) for parts in zip(*tested_parts, strict=True))
    ]
    features = {"feature": view.var_names[columns]}
    for column, genes in (("gene", genes_of(view)[columns]), ("symbol", canonical_genes(view)[columns])):
        features[column] = np.where(has_gene(genes), genes, "")
    for code in present:
        mean, mean_rest = moderated.means(plain, code)
        table = pd.DataFrame(
            {**features, "n": plain.n[code], "mean": mean, "mean_rest": mean_rest}
            | _effects(tested, code, measure)
        )
        yield code, table.iloc[np.lexsort((table["log10_p"], -table["effect"].abs().round(10)))]


def _summarised(
    values: np.ndarray, codes: np.ndarray, n_groups: int, design: np.ndarray | None, skip_constant: bool
) -> _Tested:
    summary = moderated.moments(values, codes, n_groups)
    fits = None if design is None else contrasts(values, codes, n_groups, design)
    if skip_constant:
        # A constant feature would drag the prior variance toward zero, and inflate the number of tests.
        constant = summary.squares == 0
        if fits is not None:
            fits[0][:, constant], fits[1:, :, constant] = np.nan, 0
        summary = summary._replace(n=summary.n * ~constant)
    return _Tested(summary, fits)


def _side_by_side(parts: Iterable[moderated.Moments]) -> moderated.Moments:
    return moderated.Moments(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


def _effects(tested: list[_Tested], group: int, measure: str) -> dict[str, np.ndarray]:
    """A group's columns from ``direction`` on."""
    results = [
        np.array([*each.against_the_rest(group), *moderated.means(each.moments, group)]) for each in tested
    ]
    effect, t, df, log_p, share, share_rest = results[0] if len(results) == 1 else _gain_or_loss(*results)
    if measure == alterations.LEVELS:
        share = share_rest = np.full(len(effect), np.nan)
    return {
        "direction": np.array(_DIRECTIONS[measure], dtype=object)[
            np.sign(np.nan_to_num(effect)).astype(int) + 1
        ],
        "share": share,
        "share_rest": share_rest,
        "effect": effect,
        "t": t,
        "df": df,
        "p_value": np.exp(log_p),
        "log10_p": log_p / np.log(10),
        "p_adjusted": benjamini_hochberg(np.exp(log_p)),
    }


def _gain_or_loss(gain: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """Of each feature's two tests, that of the event which the group has most in excess; a loss is negative.

    Merely lacking what other groups have is no event. The two-sided p-value pays for choosing between two.
    """
    more_gains, more_losses = (np.nan_to_num(test[0] * (test[4] > test[5])) for test in (gain, loss))
    chosen = np.where(more_losses > more_gains, loss * np.array([[-1], [-1], [1], [1], [1], [1]]), gain)
    neither = np.maximum(more_gains, more_losses) <= 0
    chosen[:, neither] = np.array([[0], [0], [np.nan], [0], [np.nan], [np.nan]])
    chosen[:, np.isnan(gain[0]) & np.isnan(loss[0])] = np.nan
    return chosen

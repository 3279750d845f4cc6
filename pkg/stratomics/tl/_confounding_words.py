"""The findings of `tl.confounding` as sentences."""

import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .._core.kinds import QUANTILE_KINDS, RATIO_KINDS, kind_of
from .._core.measures import is_purity
from .._core.numbers import permutation_clause
from .._core.words import counted, listed
from ._suspects import BIOLOGICAL, TECHNICAL, Suspect

_NEARLY_AS_STRONG = 0.75
_ALPHA = 0.05
_ADJUSTABLE = (*QUANTILE_KINDS, *RATIO_KINDS)
_NOTABLE_FOR_FUSION = 0.25
_MAX_NAMED = 3


def band(values: pd.Series) -> str:
    """The name of one level, or the range of some numbers."""
    if values.dtype == "category":
        return str(values.iloc[0])
    return " to ".join(dict.fromkeys(_number(edge) for edge in (values.min(), values.max())))


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 1 else f"{value:.2g}"


def pattern(values: pd.Series, inside: np.ndarray, subtype: str) -> str:
    """How one subtype differs from the other patients."""
    if values.dtype != "category":
        own, others = (_number(values[rows].median()) for rows in (inside, ~inside))
        return f"the median is {own} in subtype {subtype} and {others} in the others"
    own_shares, other_shares = (values[rows].value_counts(normalize=True) for rows in (inside, ~inside))
    excess = (own_shares - other_shares).sort_values(ascending=False, kind="stable")
    levels = excess.index[: int(np.clip((excess >= excess.iloc[0] / 2).sum(), 1, _MAX_NAMED))]
    names = " or ".join(f"“{level}”" for level in levels)
    return (
        f"{own_shares[levels].sum():.0%} of subtype {subtype} are {names}, "
        f"against {other_shares[levels].sum():.0%} of the others"
    )


def warnings(
    mdata: MuData,
    answer: Mapping[str, Any],
    suspects: Mapping[str, Suspect],
    views: list[str],
    rivals: Mapping[str, str],
) -> list[str]:
    """A paragraph for each subtype and view that something technical marks; else one for ``p_fused``."""
    links = answer["links"][answer["links"]["kind"] == TECHNICAL]
    paragraphs = []
    adjustable = [view for view in views if kind_of(mdata.mod[view], view) in _ADJUSTABLE]

    def remedy(name: str) -> str:
        view, is_marked, is_followed = links.loc[name, ["view", "imprint_strong", "strong"]]
        if suspects[name].absent_view or not adjustable:
            return _without_view(suspects[name].absent_view or view, views)
        if not is_marked or view in adjustable:
            return _adjustment(mdata, name, views)
        # A subtype may follow it through the other views too.
        return f"{_adjustment(mdata, name, views)} " * bool(is_followed) + _without_view(view, views)

    for subtype, rows in links[links["strong"]].groupby("subtype", sort=False):
        name = _simplest(rows["strength"], suspects)
        row, others = rows.loc[name], rows["meaning"].drop(name)
        paragraphs.append(
            f"Subtype {subtype} may be technical. It follows {row['meaning']}: {row['pattern']} (strength "
            f"{row['strength']:.2f}, where 0 is chance and 1 is perfect). "
            + (f"It also goes with {listed(others)}. " if len(others) else "")
            + (
                f"But “{rivals[subtype]}” sets the same patients apart, so these data cannot tell which "
                "of the two is the cause. "
                if subtype in rivals
                else ""
            )
            + remedy(name)
        )
    for view, rows in links[links["imprint_strong"] & ~links["strong"]].groupby("view", sort=False):
        row = rows.loc[name := _simplest(rows["imprint"], suspects)]
        paragraphs.append(
            f"The view {view} carries a technical effect: its principal components predict {row['meaning']} "
            f"(R² {row['imprint']:.2f}). No subtype follows it strongly, but "
            + (
                f"the fused share follows {_fusion_trend(answer, name)}. "
                if row["fusion_strong"]
                else "markers and finer groups may. "
            )
            + remedy(name)
        )
    if len(rows := links[links["fusion_strong"]]) and not paragraphs:
        name = _simplest(rows["fusion_effect"], suspects)
        paragraphs.append(
            f"Whether a patient's views agree may be technical. It follows {_fusion_trend(answer, name)}. "
            + remedy(name)
        )
    return paragraphs


def _simplest(strengths: pd.Series, suspects: Mapping[str, Suspect]) -> str:
    """A platform explains as much as the plates that ran on it, and removing it costs less of the biology."""

    def n_terms(name: str) -> int:
        values = suspects[name].values
        return int(values.nunique() - 1) if values.dtype == "category" else 2

    rivals = strengths[strengths >= _NEARLY_AS_STRONG * strengths.max()].sort_values(ascending=False)
    return str(min(rivals.index, key=n_terms))


def _without_view(culprit: str, views: list[str]) -> str:
    text = f"No adjustment of {culprit or 'these views'} can remove this. Fit the patients of one level alone"
    if culprit and (rest := [view for view in views if view != culprit]):
        flag = shlex.quote(",".join(rest))
        text += f", or leave that view out with views={rest!r} (in the shell, --views {flag})"
    return f"{text}."


def _adjustment(mdata: MuData, name: str, views: list[str]) -> str:
    adjustments = [mdata.mod[view].uns.get("adjustment", {}) for view in views]
    done = list(
        dict.fromkeys(str(column) for one in adjustments for column in np.ravel(one.get("covariates", [])))
    )
    if name in done:
        return (
            "This remains although pp.adjust was applied, so the difference is more than a shift of each "
            "feature, or lies in a view that was not adjusted. Leave out the view that carries it."
        )
    names = [*done, name]
    return (
        f"To take it out, run pp.adjust(mdata, {names if done else name!r}), then prepare and fit "
        f"again (in the shell, add --adjust {shlex.quote(','.join(names))}). That also removes any "
        "biology that differs with it."
    )


def _fusion_trend(answer: Mapping[str, Any], name: str) -> str:
    bands = answer["fusion"][answer["fusion"]["variable"] == name]
    meaning = str(answer["links"].at[name, "meaning"])
    if len(bands) < 2:
        return meaning
    low, high = (bands.iloc[at] for at in np.lexsort((bands["mean_p_fused"], bands["fused_share"]))[[0, -1]])
    where = "at {}" if low["quartile"] else "in “{}”"
    least, most = (f"{one['fused_share']:.0%} {where.format(one['band'])}" for one in (low, high))
    return f"{meaning} (fused: {least}, {most})"


def remarks(
    answer: Mapping[str, Any], suspects: Mapping[str, Suspect], fit_params: Mapping[str, Any]
) -> list[str]:
    """What was checked and found harmless, what biology the subtypes follow, and how the views relate."""
    links = answer["links"]
    of_purity = np.array([is_purity(name) for name in links.index], dtype=bool)
    # Several estimates of purity would say the same thing several times.
    links = links[~of_purity | (of_purity.cumsum() == 1)]
    technical = links[(links["kind"] == TECHNICAL) & (links["subtype"] != "")]
    biological = links[(links["kind"] == BIOLOGICAL) & links["strong"]]
    sentences = []
    if len(technical) and not technical["strong"].any():
        checked = counted(len(technical), "technical variable")
        sentences.append(
            f"No subtype is strongly linked with any of {checked}: {listed(technical['meaning'], 5)}."
        )
    elif technical.empty and (links["subtype"] != "").any():
        sentences.append("Neither the data nor the columns show a batch, so none could be checked.")
    if len(biological):
        named = (f"{row.meaning} ({row.pattern})" for row in biological.head(_MAX_NAMED).itertuples())
        sentences.append(f"The subtypes go with {listed(named)}.")

    moving = links[
        (links["fusion_effect"] >= _NOTABLE_FOR_FUSION)
        & (links["fusion_p_value"] < _ALPHA / max(len(links), 1))
    ]
    moving = moving.loc[
        [
            name
            for name in moving.index
            if not suspects[name].least_difference or moving.at[name, "fusion_strong"]
        ]
    ]
    trends = [_fusion_trend(answer, name) for name in moving["fusion_effect"].nlargest(2).index]
    fusion = f"The chance of being fused follows {listed(trends)}." if trends else ""
    return [text for text in (" ".join(sentences), fusion, _dependence(answer, fit_params)) if text]


def _dependence(answer: Mapping[str, Any], fit_params: Mapping[str, Any]) -> str:
    pairs = answer["views"].dropna()
    if pairs.empty:
        return ""
    main = list(np.ravel(fit_params.get("main_views", [])))
    is_main = pairs["first"].isin(main) & pairs["second"].isin(main)
    pair = pairs.iloc[int(is_main.to_numpy().argmax())]
    names = f"{pair['first']} and {pair['second']}"
    p_value = permutation_clause(pair["p_value"], answer["params"]["n_permutations"])
    evidence = f"(RV coefficient {pair['rv']:.2f}, against {pair['rv_by_chance']:.2f} by chance; {p_value})"
    text = (
        f"The views {names} depend on each other {evidence}."
        if pair["p_value"] < _ALPHA
        else f"The views {names} show no dependence on each other {evidence}. Check that their samples are "
        "matched to the right patients; if so, there is little to fuse."
    )
    unrelated = [
        view
        for view, p_values in pairs.melt("p_value", ["first", "second"]).groupby("value", sort=False)[
            "p_value"
        ]
        if len(p_values) > 1 and p_values.min() >= _ALPHA
    ]
    return text + (f" No other view is clearly related to {listed(unrelated)}." if unrelated else "")

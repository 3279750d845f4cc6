"""Aligned draws as the tables that a fit stores."""

import numpy as np
import pandas as pd

from ...chains import State
from .alignment import align, permuted
from .variables import variables_of


def _numbers(count: int) -> np.ndarray:
    return np.array([str(number + 1) for number in range(count)], dtype=object)


def _summary(draws: np.ndarray) -> dict[str, np.ndarray]:
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0).astype(float)
    return {"mean": draws.mean(axis=0, dtype=float).ravel(), "lower": lower.ravel(), "upper": upper.ravel()}


def _long(rows: pd.DataFrame, name: str, count: int) -> pd.DataFrame:
    """Each row once for each of `count` numbered groups."""
    repeated = rows.iloc[np.repeat(np.arange(len(rows)), count)].reset_index(drop=True)
    return repeated.assign(**{name: np.tile(_numbers(count), len(rows))})


def with_topics_aligned(draws: State) -> State:
    """The draws with their topics matched by their level probabilities, the most used first."""
    orders = align(draws["topics"])[0]
    usage = np.einsum("sk,skl->l", draws["weights"], permuted(draws["mix"], orders, 2))
    orders = orders[:, np.argsort(-usage, kind="stable")]
    return {**draws, **{name: permuted(draws[name], orders, 2) for name in ("topics", "mix")}}


def tables(
    coding: pd.DataFrame, draws: State, labelled: np.ndarray, sizes: np.ndarray
) -> dict[str, pd.DataFrame]:
    """The tables of the groups `labelled`, which have `sizes` patients."""
    levels, subgroups = coding[["variable", "level"]], pd.DataFrame({"subgroup": _numbers(len(labelled))})
    weights = _summary(draws["weights"][:, labelled])
    result = {
        "variables": variables_of(coding),
        "subgroups": subgroups.assign(n_patients=sizes, weight=weights.pop("mean"), **weights),
        "profiles": _long(levels, "subgroup", len(labelled)).assign(
            **_summary(draws["profiles"][:, :, labelled])
        ),
    }
    if "topics" in draws:
        n_topics = draws["topics"].shape[2]
        genomic = levels[coding["view"] != ""]
        result["topics"] = _long(genomic, "topic", n_topics).assign(mean=_summary(draws["topics"])["mean"])
        mixes = _summary(draws["mix"][:, labelled])["mean"]
        result["topic_weights"] = _long(subgroups, "topic", n_topics).assign(mean=mixes)
    return result

"""What a view measures, and its gains, losses and mutations, whether or not it is discretised."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core.blocks import Block, dense, gather
from .._core.kinds import COPY_NUMBER_KINDS, kind_of, named_like_copy_number
from .._core.loci import SPANS, in_genome_order
from ._rules import apply_rule, choose_rule
from .values import value_blocks

COPY_NUMBER, MUTATIONS, LESIONS, LEVELS, CATEGORIES = (
    "copy number",
    "mutations",
    "lesions",
    "levels",
    "categories",
)
_MUTATION_NAME = re.compile(r"mut|maf|snv|variant|somatic", re.IGNORECASE)
_EXPRESSION_NAMES = (re.compile(r"expr|rna|gex|transcript", re.I), re.compile(r"prot|rppa", re.I))
# Methylation and microRNAs go by genes' names too, but more of them means less of the gene.
_REGULATOR_NAME = re.compile(r"meth|dnam|cpg|mir|micro_?rna", re.IGNORECASE)
_FEWEST_ON_AN_ARM = 3
_LEAST_SPREAD = 0.25  # of the arm's length, between the middle 80% of its features


def measure_of(view: AnnData, name: str) -> str:
    """Copy number, mutations, other yes-or-no lesions, levels (such as of expression), or categories."""
    kind = kind_of(view, name)
    if kind == "binary":
        return MUTATIONS if _MUTATION_NAME.search(name) else LESIONS
    if kind == "calls" and not named_like_copy_number(name):
        # Expression that came already cut into low, middle and high has the same values as GISTIC's calls.
        is_level = any(pattern.search(name) for pattern in (*_EXPRESSION_NAMES, _REGULATOR_NAME))
        return LEVELS if is_level else COPY_NUMBER
    return COPY_NUMBER if kind in COPY_NUMBER_KINDS else CATEGORIES if kind == "categorical" else LEVELS


def views_measuring(mdata: MuData, *measures: str) -> list[str]:
    """The views that hold the first of these measures, then those that hold the next."""
    held = {name: measure_of(view, name) for name, view in mdata.mod.items()}
    return [name for measure in measures for name in held if held[name] == measure]


def one_view(mdata: MuData, view: str | None, *measures: str) -> str:
    """`view`, checked; by default the first that holds one of these measures."""
    names = views_measuring(mdata, *measures)
    if not names:
        raise InputError(f"This needs a view of {measures[0]}, and the cohort has none.")
    return names[0] if view is None else checks.choice("view", view, names)


def expression_views(mdata: MuData) -> list[str]:
    """The views that may hold genes' activity: RNA first, then protein, then any other."""
    names = [name for name in views_measuring(mdata, LEVELS) if not _REGULATOR_NAME.search(name)]
    return sorted(names, key=lambda name: [not pattern.search(name) for pattern in _EXPRESSION_NAMES])


def usable_features(view: AnnData) -> np.ndarray:
    """The positions of the features that are not set aside, selected for a fit or not."""
    if "set_aside" not in view.var:
        return np.arange(view.n_vars)
    return np.flatnonzero((view.var["set_aside"] == "").to_numpy(dtype=bool))


def measured_features(view: AnnData) -> np.ndarray:
    """The usable features and the constant ones, which say that no patient has a gain or loss there."""
    if "set_aside" not in view.var:
        return np.arange(view.n_vars)
    return np.flatnonzero(view.var["set_aside"].isin(["", "constant"]))


def call_blocks(view: AnnData, name: str, columns: np.ndarray, *, deep: bool = False) -> Iterator[Block]:
    """Copy number as -1, 0 and 1: the calls that the models saw, or else those of the default rule.

    With `deep`, deep deletions and amplifications are -2 and 2.
    """
    kind, is_called = kind_of(view, name), "calls" in view.layers
    five_levels = choose_rule(view, name, kind, five_levels=True)
    for part, values in value_blocks(view, name, columns):
        called = apply_rule(values, name, five_levels) if deep or not is_called else values
        calls = np.sign(dense(view.layers["calls"][:, part]) if is_called else called)
        yield part, calls + calls * (calls * called == 2) if deep else calls


def calls_of(view: AnnData, name: str, columns: np.ndarray, *, deep: bool = False) -> np.ndarray:
    """The blocks of `call_blocks` as one array."""
    return gather(call_blocks(view, name, columns, deep=deep), view.n_obs, len(columns))


def arm_calls(view: AnnData, name: str, loci: pd.DataFrame) -> pd.DataFrame:
    """Patients by arms, in genome order: 1 where over half of an arm's features are gained, -1 where lost.

    An arm is called if it is itself a feature, or has three or more that are spread along it, unlike those
    of one amplicon.
    """
    loci = in_genome_order(loci.iloc[measured_features(view)])
    positions, features, arms = loci["position"].to_numpy(), loci["feature"].to_numpy(), {}
    for arm, at in sorted(loci.groupby("arm").indices.items(), key=lambda item: item[1][0]):
        if arm in SPANS:
            spread = np.ptp(np.quantile(positions[at], (0.1, 0.9))) / np.ptp(SPANS[arm])
            is_covered = len(at) >= _FEWEST_ON_AN_ARM and spread >= _LEAST_SPREAD
            if is_covered or {arm, f"chr{arm}"} & set(features[at]):
                arms[arm] = loci.index[at]
    arm_of = np.full(view.n_vars, -1)
    for position, features in enumerate(arms.values()):
        arm_of[features] = position
    counts = np.zeros((3, view.n_obs, len(arms)), dtype=np.float32)
    for part, calls in call_blocks(view, name, np.flatnonzero(arm_of >= 0)):
        members = (arm_of[part, None] == np.arange(len(arms))).astype(np.float32)
        counts += [mask @ members for mask in (calls > 0, calls < 0, ~np.isnan(calls))]
    gained, lost, known = counts
    called = np.where(known > 0, (2 * gained > known).astype(np.float32) - (2 * lost > known), np.nan)
    return pd.DataFrame(called, view.obs_names, list(arms))

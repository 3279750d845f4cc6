"""A cohort's subtypes with their hierarchy and their evidence."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData
from threadpoolctl import threadpool_limits

from ..._core.kinds import QUANTILE_KINDS, kind_of
from ..._core.views import cohort_rows, features_in_use
from ...chains import Runner
from ...pp.values import logged_values
from ...stats.agreement import number_by_size
from ...stats.independence import independence_p_value
from ...stats.kmeans import centres_of, nearest
from ...stats.subsets import scatter
from ..constants import CONSTANTS
from ..evidence.assessment import Assessment, as_record, assess, is_remote
from ..evidence.cloud import one_cloud_p_value
from ..evidence.replication import best_number, replicate
from ..evidence.resampling import MAX_PATIENTS
from ..factors import Factors, Mapper, learn_projections, project
from .estimator import divide, nested_levels
from .inputs import FusionInput
from .space import Space, alone

_FINER_LEVELS = 2
_FINE_REPLICABILITY = 0.5


class Subtypes(NamedTuple):
    """Arrays over the fit's patients, with groups numbered from 0."""

    labels: np.ndarray
    fine: np.ndarray
    partitions: list[np.ndarray]
    """Nested, into 1, 2, ... groups."""
    levels: pd.DataFrame
    by_view: np.ndarray
    assessment: Assessment
    evidence: dict[str, Any]


def space_of(
    mdata: MuData,
    names: list[str],
    rows: np.ndarray,
    pair: tuple[int, int],
    weights: str | None = None,
    each: Mapper = map,
) -> Space:
    """Main views of amounts, as of RNA or protein, lead; else the first view of amounts, or the first."""
    factors = project(mdata, learn_projections(mdata, names, each=each, weights=weights), each).among(rows)
    kinds = [kind_of(mdata.mod[name], name) for name in names]
    amounts = [view for view, kind in enumerate(kinds) if kind in QUANTILE_KINDS]
    leading = [view for view in amounts if view in pair] or amounts[:1] or [pair[0]]
    return Space.of(
        factors, np.isin(np.arange(len(names)), leading), ~np.isin(kinds, ["binary", "categorical"]), pair
    )


def _independence(mdata: MuData, name: str) -> float:
    """For calls and mutations, the p-value of their features' independence; 0 for other views."""
    view = mdata.mod[name]
    if kind_of(view, name) not in {"calls", "binary"}:
        return 0.0
    rows = view.obs_names.argsort()[scatter(view.n_obs, MAX_PATIENTS)]
    return independence_p_value(logged_values(view[rows], name, np.flatnonzero(features_in_use(view))))


def p_value_of(mdata: MuData, names: list[str], space: Space, runner: Runner) -> float:
    """Of the test against one cloud, without predicted views, which would spoil a Gaussian one.

    So would one mislabelled sample, or rare mutations. Unless a gap cuts a group off among them, remote
    patients are therefore left out, and so are views without degrees if there are others. Sparse calls are
    far from Gaussian even as noise, so a view of them counts only if its features depend on each other.
    """
    views = np.asarray(space.factors.present.any(axis=1))
    # Each view is one more chance of a false finding (Bonferroni).
    independence = np.array([min(1, len(names) * _independence(mdata, name)) for name in names])
    if views.any() and independence[views].min() > CONSTANTS.level:
        return float(independence[views].min())
    views &= independence <= CONSTANTS.level
    graded, others = views & space.is_graded, views & ~space.is_graded
    if graded.any() and others.any() and not _has_cut(space.measured(others)):
        views = graded
    factors = space.measured(views if views.any() else ~views)
    remote = is_remote(np.square(factors.scores - np.median(factors.scores, axis=0)).sum(axis=1))
    if remote.any() and not _has_cut(factors):
        factors = factors.among(~remote)
    return one_cloud_p_value(factors.scores, runner, factors.unclipped)


def _has_cut(factors: Factors) -> bool:
    return bool(factors.scores.size and divide(factors, 1, (0, 0)).any())


def has_structure(mdata: MuData, views: list[str]) -> bool:
    """The test against one cloud, for groups that came without it. True for too few patients to tell."""
    rows = np.unique(np.concatenate([cohort_rows(mdata, name) for name in views]))
    with threadpool_limits(1), Runner("test", n_jobs=1) as runner:
        space = space_of(mdata, views, rows[mdata.obs_names[rows].argsort()], (0, min(1, len(views) - 1)))
        return not p_value_of(mdata, views, space, runner) > CONSTANTS.level


def find_subtypes(
    mdata: MuData,
    inputs: FusionInput,
    space: Space,
    pair: tuple[int, int],
    n_subtypes: int | None,
    runner: Runner,
) -> Subtypes:
    points, defining = space.points, space.defining
    p_value = p_value_of(mdata, inputs.names, space, runner)
    replication = replicate(points[defining], runner)
    divided = divide(space.factors.among(defining), best_number(replication), pair)
    found = nearest(points, centres_of(points[defining], divided))
    found[defining] = divided

    # The hierarchy is the same whatever is asked for, so that a chosen number is one of its levels.
    n_found = int(found.max()) + 1
    n_levels = max(CONSTANTS.max_number, n_found + _FINER_LEVELS, n_subtypes or 0)
    partitions = nested_levels(points, number_by_size(found), n_levels)
    number = min(n_subtypes or (n_found if p_value <= CONSTANTS.level else 1), len(partitions))
    labels = partitions[number - 1]

    space = space._replace(defining=defining | ~np.isin(labels, labels[defining]))
    assessment = assess(
        points,
        labels,
        runner,
        defining=space.defining,
        replication=None if n_subtypes else replication,
        remoteness=space.remoteness(labels),
    )
    assessment = assessment._replace(confidence=assessment.confidence * space.sureness(labels))
    by_view = alone(space.factors, labels)
    evidence = as_record(
        p_value, replication.table, best_number(replication), assessment, mdata.obs_names[inputs.rows]
    )
    evidence["views"] = _contributions(space.factors, labels, by_view).set_axis(
        pd.Index(inputs.names, name="view")
    )

    # The level of one subtype says nothing, unless it is the answer.
    sizes = pd.Index(np.arange(min(number, 2), len(partitions) + 1), name="n_subtypes")
    table = replication.table.reindex(sizes)
    levels = pd.DataFrame(
        {"stability": table["replicability"], "support": table["excess"], "chosen": sizes == number}
    )
    replicates = (table["replicability"] >= _FINE_REPLICABILITY) & (table["excess"] > 2 * table["excess_se"])
    fine = max([number, *sizes[replicates & evidence["structure"]]])
    return Subtypes(labels, partitions[fine - 1], partitions, levels, by_view, assessment, evidence)


def _contributions(factors: Factors, labels: np.ndarray, by_view: np.ndarray) -> pd.DataFrame:
    """For each view: its share of the variance between subtypes, the share of its factors' variance that lies
    between them, and the share of its patients to whom it alone gives their subtype."""
    rows: list[tuple[Any, ...]] = []
    for position, has in enumerate(factors.present):
        points, groups = factors.scores[has][:, factors.view == position], labels[has]
        if not has.any():
            rows.append((0, 0, np.nan, np.nan))
            continue
        points -= points.mean(axis=0)
        between = (
            float(np.bincount(groups) @ np.square(centres_of(points, groups)).sum(axis=1)) * labels.any()
        )
        explained = between / max(float(np.square(points).sum()), 1e-30)
        rows.append((has.sum(), between, explained, np.mean(by_view[position, has] == groups)))
    table = pd.DataFrame(rows, columns=["n_patients", "contribution", "explained", "agreement"])
    return table.assign(contribution=table["contribution"] / table["contribution"].sum())

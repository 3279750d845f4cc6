"""Whether a signature's subtypes are groups in another cohort, and have the same profiles there."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData

from ..._core.signature import Signature
from ..._core.views import cohort_rows
from ...stats.eigen import leading_eigenvectors
from ...stats.subsets import scatter
from .carrying import Carried, evidence_in_cohort
from .reading import Arrival
from .standardising import standardised

N_TWINS = 399
N_MARKERS = 20
_N_COMPONENTS = 10
_MAX_PATIENTS, _MAX_PROFILED = 1000, 5000
_COMMON_VIEW = 0.7


class InGroup(NamedTuple):
    """For each subtype, the share of its patients whose nearest neighbour has it too."""

    observed: np.ndarray
    twins: np.ndarray
    """Twins by subtypes; NaN where a twin has no such patient."""


def _components(values: np.ndarray) -> np.ndarray:
    sizes, vectors = leading_eigenvectors(values, min(_N_COMPONENTS, *values.shape))
    return np.asarray(vectors * np.sqrt(sizes / max(sizes.sum(), 1e-12)), dtype=np.float32)


def _rows_in(new: MuData, name: str, patients: np.ndarray) -> np.ndarray:
    return np.asarray(pd.Index(cohort_rows(new, name)).get_indexer(patients))


def _centred(arrival: Arrival, rows: np.ndarray) -> np.ndarray:
    z = standardised(arrival.values[rows], arrival.features)
    missing = np.isnan(z)
    z -= np.nansum(z, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    z[missing] = 0
    return z


def _in_group(points: np.ndarray, labels: np.ndarray, n_groups: int) -> np.ndarray:
    # |b|² - 2 a·b, as one product, orders each a's neighbours b as their distance does.
    own = np.column_stack([-2 * points, np.ones(len(points), points.dtype)])
    distances = own @ np.column_stack([points, np.square(points).sum(axis=1)]).T
    np.fill_diagonal(distances, np.inf)
    sizes = np.bincount(labels, minlength=n_groups)
    kept = np.bincount(labels, labels[distances.argmin(axis=1)] == labels, n_groups)
    return np.asarray(kept / np.where(sizes > 0, sizes, np.nan))


def in_group_proportions(
    carried: Carried, arrived: Mapping[str, Arrival], new: MuData, groups: np.ndarray, seed: int
) -> InGroup:
    """Kapp and Tibshirani's in-group proportion, in the cohort and in Gaussian twins of it.

    A twin is one cloud with the cohort's means and covariances, which the classifier cuts as it cuts the
    cohort. `groups` gives each row of the signature's subtypes its group, since rows may share a name.
    """
    # Patients who lack a view would form a group of their own, so all who are compared have the same views.
    present = {name: each.counts > 0 for name, each in carried.views.items()}
    everyone, names = carried.has_enough, list[str]()
    for name in sorted(present, key=lambda name: -present[name].sum()):
        if not names or (everyone & present[name]).sum() >= _COMMON_VIEW * carried.has_enough.sum():
            everyone, names = everyone & present[name], [*names, name]
    patients = np.flatnonzero(everyone)[scatter(int(everyone.sum()), _MAX_PATIENTS)]
    views = [_components(_centred(arrived[name], _rows_in(new, name, patients))) for name in names]
    points = _components(np.hstack(views))
    used = carried._replace(views={name: carried.views[name] for name in names})
    logits = used.logits[patients]
    logits -= logits.mean(axis=1, keepdims=True)

    centre, n_groups, n_axes = logits.mean(axis=0), int(groups.max()) + 1, points.shape[1]
    # G @ R, with R from the QR decomposition of the centred cohort, has the cohort's covariance.
    root = np.linalg.qr(np.hstack([points, logits - centre]), mode="r") / np.sqrt(len(points))
    rng, twins = np.random.default_rng(seed), []
    for _ in range(N_TWINS):
        twin = (rng.standard_normal((len(points), len(root))) @ root).astype(np.float32)
        twins.append(
            _in_group(twin[:, :n_axes], groups[(twin[:, n_axes:] + centre).argmax(axis=1)], n_groups)
        )
    return InGroup(_in_group(points, groups[logits.argmax(axis=1)], n_groups), np.array(twins))


def _half(arrival: Arrival, half: int) -> Arrival:
    columns = slice(half, None, 2)
    return arrival._replace(
        features=arrival.features.iloc[columns],
        model=arrival.model.on(columns),
        values=arrival.values[:, columns],
    )


def feature_effects(
    signature: Signature, arrived: Mapping[str, Arrival], new: MuData, groups: np.ndarray
) -> pd.DataFrame:
    """How each group differs from the rest in each feature, in the signature and in the new cohort.

    Patients labelled by a feature would differ in it by construction. So the effects of every second
    feature are measured between groups that the other features give, and the other way round.
    """
    sizes = np.eye(int(groups.max()) + 1)[groups].T * signature["subtypes"]["n_patients"].to_numpy()
    others = sizes.sum(axis=0) - sizes
    contrasts = sizes / sizes.sum(axis=1)[:, None] - others / np.maximum(others.sum(axis=1), 1)[:, None]
    tables = []
    for half in (0, 1):
        labelling = {
            name: _half(each, 1 - half) for name, each in arrived.items() if len(each.features) > 1 - half
        }
        views = {name: evidence_in_cohort(signature, new, name, each) for name, each in labelling.items()}
        logits = Carried(signature, new.obs_names, views).logits
        labelled = np.any([np.zeros(new.n_obs), *(each.counts for each in views.values())], axis=0)
        for name, arrival in arrived.items():
            part, rows = _half(arrival, half), cohort_rows(new, name)
            taken = np.flatnonzero(labelled[rows])[scatter(int(labelled[rows].sum()), _MAX_PROFILED)]
            z, labels = (
                standardised(part.values[taken], part.features),
                groups[logits[rows[taken]].argmax(axis=1)],
            )
            tests = _welch(z, labels, len(contrasts))
            for group, expected in enumerate(contrasts @ part.model.means):
                columns = {"code": group, "view": name, "feature": part.features["name"].to_numpy()}
                own = {figure: values[group] for figure, values in tests.items()}
                tables.append(pd.DataFrame({**columns, "effect_before": expected, **own}))
    return pd.concat(tables, ignore_index=True)


def _welch(z: np.ndarray, labels: np.ndarray, n_groups: int) -> dict[str, np.ndarray]:
    """Groups by features: the difference from the rest in standard deviations of all, its t, and its df."""
    measured = ~np.isnan(z)
    values = np.where(measured, z, 0).astype(float)
    members = np.eye(n_groups)[:, labels]
    inside = np.array([members @ powers for powers in (measured, values, np.square(values))])
    with np.errstate(divide="ignore", invalid="ignore"):
        n, mean, variance = _moments(inside)
        n_rest, mean_rest, variance_rest = _moments((1 - np.eye(n_groups)) @ inside)
        difference, own, rest = mean - mean_rest, variance / n, variance_rest / n_rest
        error, overall = (np.where(v > 0, v, np.nan) for v in (own + rest, _moments(inside.sum(axis=1))[2]))
        return {
            "effect": difference / np.sqrt(overall),
            "t": difference / np.sqrt(error),
            "df": error**2 / (own**2 / (n - 1) + rest**2 / (n_rest - 1)),
        }


def _moments(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, mean and variance, from the sums of the powers 0, 1 and 2."""
    n, total, squares = sums
    spread = squares - total**2 / n
    # What is left of a constant is rounding.
    return n, total / n, np.where(spread > 1e-12 * squares, spread, 0) / np.where(n > 1, n - 1, np.nan)

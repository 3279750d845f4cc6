"""Feature weights that keep correlated features from counting as fresh evidence each."""

import hashlib

import numpy as np

from .geometry import kmeans, leading_eigenvectors

MIN_PATIENTS = 20
_MAX_PATIENTS = 2000
"""Correlations are known well enough from this many patients."""
_ROUGH_GROUPS = 4


def redundancy_weights(codes: np.ndarray, *, ordered: bool) -> np.ndarray:
    raw, residual = redundancy_scores(codes, ordered=ordered)
    return np.round(1 / np.sqrt(raw * residual), 4).clip(min=1e-4)


def redundancy_scores(codes, *, ordered):
    codes = _canonical_patients(codes)
    n_patients, n_features = codes.shape
    if n_patients < MIN_PATIENTS or n_features == 0:
        return np.ones(n_features), np.ones(n_features)
    values, observed, owner = _as_numbers(codes, ordered)
    # An unordered feature's L indicators span L - 1 directions.
    n_columns = np.bincount(owner, minlength=n_features)
    worth = np.where(n_columns > 1, 1 - 1 / np.maximum(n_columns, 1), 1)[owner].astype(np.float32)

    centred = _residuals(values, observed, np.zeros(n_patients, dtype=int))
    groups = _rough_groups(centred)
    scores = []
    for residuals, n_means in ((centred, 1), (_residuals(values, observed, groups), groups.max() + 1)):
        score = _score(residuals, worth, dof=n_patients - n_means)
        scores.append(np.maximum(np.bincount(owner, score, n_features) / np.maximum(n_columns, 1), 1))
    return scores


def _canonical_patients(codes: np.ndarray) -> np.ndarray:
    """The patients who have data, in an order that depends on their calls alone, and no more than needed."""
    rows = np.flatnonzero((codes >= 0).any(axis=1))
    digests = [hashlib.blake2b(codes[row].tobytes(), digest_size=8).digest() for row in rows]
    return codes[rows[np.argsort(digests, kind="stable")[:_MAX_PATIENTS]]]


def _as_numbers(codes: np.ndarray, ordered: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Numeric columns, which of their cells are observed, and each column's feature."""
    if ordered:
        return np.maximum(codes, 0).astype(np.float32), codes >= 0, np.arange(codes.shape[1])
    owner, level = np.nonzero(
        np.stack([(codes == code).any(axis=0) for code in range(codes.max() + 1)], axis=1)
    )
    return (codes[:, owner] == level).astype(np.float32), codes[:, owner] >= 0, owner


def _residuals(values: np.ndarray, observed: np.ndarray, groups: np.ndarray) -> np.ndarray:
    members = np.eye(groups.max() + 1, dtype=np.float32)[groups]
    means = members.T @ values / np.maximum(members.T @ observed, 1)
    return (values - means[groups]) * observed


def _rough_groups(centred: np.ndarray) -> np.ndarray:
    """k-means on the leading principal components, the best of a fixed set of starts."""
    values, vectors = leading_eigenvectors(centred, 8)
    return kmeans(vectors * np.sqrt(values), _ROUGH_GROUPS)


def _score(residuals: np.ndarray, worth: np.ndarray, dof: int) -> np.ndarray:
    """Each column's sum over columns of r^2 - (1 - r^2) / (dof - 1), through the smaller Gram matrix."""
    norms = np.linalg.norm(residuals, axis=0)
    varies = norms > 1e-3
    unit, worth = residuals[:, varies] / norms[varies], worth[varies]
    if unit.shape[0] < unit.shape[1]:
        scaled = unit * np.sqrt(worth)
        squared = np.einsum("ij,ij->j", unit, (scaled @ scaled.T) @ unit)
    else:
        squared = np.square(unit.T @ unit) @ worth
    scores = np.ones(len(norms))
    scores[varies] = squared - (worth.sum() - squared) / (dof - 1)
    return scores

"""Feature weights that keep correlated features from counting as fresh evidence each."""

import hashlib

import numpy as np

from ...stats.eigen import leading_eigenvectors
from ...stats.kmeans import kmeans
from .numeric_calls import NumericCalls

MIN_PATIENTS = 20
_MAX_PATIENTS = 2000
"""Correlations are known well enough from this many patients."""
_ROUGH_GROUPS = 4
_MOST_TIMES, _HALVED_AT = 5.0, 200


def times_counted(n_patients: int) -> float:
    """How many times over a set of copies counts.

    No mixture fits tumours exactly, so its clusters multiply as patients are added. Raising the likelihood
    to a power c / (c + n) holds their number steady, and this follows that curve down to 1.
    """
    return max(1.0, _MOST_TIMES * _HALVED_AT / (_HALVED_AT + n_patients))


def redundancy_weights(codes: np.ndarray, *, ordered: bool) -> np.ndarray:
    """Each feature's weight, at most 1, whatever the order of the patients.

    A feature's score is about m if it is one of m copies. Subtypes cause correlation too, so it is scored
    both on the calls and on their residuals from a rough clustering, and the geometric mean is used.
    """
    codes = _canonical_patients(codes)
    n_patients, n_features = codes.shape
    if n_patients < MIN_PATIENTS:
        return np.ones(n_features)
    numeric = NumericCalls.like(codes, ordered=ordered)
    centred, observed = numeric.centred(codes), numeric.observed(codes)
    n_columns = np.bincount(numeric.feature, minlength=n_features).clip(min=1)
    # An unordered feature's L indicators span L - 1 directions.
    worth = np.where(n_columns > 1, 1 - 1 / n_columns, 1)[numeric.feature].astype(np.float32)

    values, vectors = leading_eigenvectors(centred, 8)
    groups = kmeans(vectors * np.sqrt(values), _ROUGH_GROUPS)
    members = np.eye(groups.max() + 1, dtype=np.float32)[groups]
    residuals = (centred - (members.T @ centred / (members.T @ observed).clip(min=1))[groups]) * observed

    product = np.ones(n_features)
    for columns, n_means in ((centred, 1), (residuals, members.shape[1])):
        scores = _score(columns, worth, dof=n_patients - n_means)
        product *= (np.bincount(numeric.feature, scores, n_features) / n_columns).clip(min=1)
    # Rounded, so that identical features have identical weights, and can share their place in the sampler.
    weights: np.ndarray = np.exp(np.log(times_counted(n_patients) / np.sqrt(product)).clip(max=0).round(3))
    return weights


def _canonical_patients(codes: np.ndarray) -> np.ndarray:
    """The patients who have data, in an order that depends on their calls alone, and no more than needed."""
    rows = np.flatnonzero((codes >= 0).any(axis=1))
    digests = [hashlib.blake2b(codes[row].tobytes(), digest_size=8).digest() for row in rows]
    return codes[rows[np.argsort(digests, kind="stable")[:_MAX_PATIENTS]]]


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

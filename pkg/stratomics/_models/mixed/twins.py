"""Twins of a cohort of categorical variables: one Gaussian cloud, cut at the cohort's level frequencies.

Each variable is a standard normal cut at thresholds (a Gaussian copula). The normals' correlations are set so
that the cut variables correlate as the cohort's do. A twin thus has the cohort's frequencies, correlations
and missing values, and no subgroups.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .start import indicators, level_frequencies

_N_TERMS, _N_STEPS = 16, 25


class Copula(NamedTuple):
    loadings: np.ndarray
    """A square root of the latent correlation matrix: independent normals times this have it."""
    thresholds: np.ndarray
    """Cut points by variables, rising, and infinite past a variable's last level."""
    levels: np.ndarray
    """Intervals by variables: the level that each interval between the thresholds stands for."""


def fit_copula(codes: np.ndarray, offsets: np.ndarray) -> Copula:
    frequencies = level_frequencies(codes, offsets)
    centred = indicators(codes, offsets, frequencies)
    covariance = centred.T @ centred
    n_variables, n_intervals = codes.shape[1], int(np.diff(offsets).max())
    thresholds = np.full((n_intervals - 1, n_variables), np.inf, np.float32)
    levels = np.zeros((n_intervals, n_variables), np.int8)
    scores, hermite = np.zeros((len(frequencies), n_variables), np.float32), np.zeros((_N_TERMS, n_variables))
    for variable, (first, last) in enumerate(pairwise(offsets)):
        order = _level_order(covariance, frequencies, slice(first, last))
        shares = frequencies[first + order]
        cuts = ndtri(shares.cumsum()[:-1])
        thresholds[: len(cuts), variable], levels[: len(order), variable] = cuts, order
        if len(cuts):
            scores[first + order, variable], hermite[:, variable] = _normal_scores(cuts, shares)
    seen = (codes >= 0).astype(np.float32)
    observed = scores.T @ covariance @ scores / (seen.T @ seen).clip(min=1)
    return Copula(_latent_loadings(observed, hermite), thresholds, levels)


def draw_twin(copula: Copula, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """New values for these patients, missing where theirs are."""
    latent = rng.standard_normal(codes.shape, np.float32) @ copula.loadings
    intervals = sum((latent > cut for cut in copula.thresholds), np.zeros(codes.shape, np.intp))
    return np.where(codes < 0, codes, np.take_along_axis(copula.levels, intervals, axis=0))


def _level_order(covariance: np.ndarray, frequencies: np.ndarray, own: slice) -> np.ndarray:
    """A variable's levels that occur, along their first axis of correspondence with all other variables."""
    occurring = np.flatnonzero(frequencies[own] > 0)
    if len(occurring) < 3:
        return occurring
    roots = np.sqrt(frequencies[own][occurring])
    table = np.delete(covariance[own][occurring], own, axis=1) / roots[:, None]
    return occurring[np.argsort(np.linalg.eigh(table @ table.T)[1][:, -1] / roots, kind="stable")]


def _normal_scores(cuts: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each interval's mean z, and that step function's coefficients in orthonormal Hermite polynomials h_m.

    A step of 1 at t has the coefficient density(t) h_(m-1)(t) / sqrt(m).
    """
    density = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    means = -np.diff(density, prepend=0, append=0) / shares
    polynomials = [np.ones_like(cuts), cuts]
    for m in range(2, _N_TERMS):
        polynomials.append((cuts * polynomials[-1] - np.sqrt(m - 1) * polynomials[-2]) / np.sqrt(m))
    return means, np.array(polynomials) @ (np.diff(means) * density) / np.sqrt(np.arange(1, _N_TERMS + 1))


def _latent_loadings(observed: np.ndarray, hermite: np.ndarray) -> np.ndarray:
    """The root of the correlation matrix under which the cut variables' covariances come nearest `observed`.

    By Mehler's formula, a latent correlation rho gives the covariance sum_m a_m b_m rho^m. Solving that pair
    by pair gives no valid matrix, and repairing it weakens the correlations of rare levels. So gradient steps
    alternate with projections onto valid matrices, with a Lagrange multiplier for the unit diagonal.
    """
    spreads = np.sqrt(observed.diagonal().clip(min=1e-6))
    target, terms = observed / np.outer(spreads, spreads), (hermite / spreads).astype(np.float32)
    latent, multipliers = np.eye(len(target), dtype=np.float32), np.zeros(len(target), np.float32)
    for _ in range(_N_STEPS):
        implied, rho = np.zeros_like(latent), latent.clip(-1, 1)
        for coefficients in terms[::-1]:
            implied = (implied + np.outer(coefficients, coefficients)) * rho
        latent += target - implied
        np.fill_diagonal(latent, 1 + multipliers)
        values, vectors = np.linalg.eigh(latent)
        root = vectors * np.sqrt(values.clip(min=0))
        latent = root @ root.T
        multipliers += 1 - latent.diagonal()
    return np.ascontiguousarray((root / np.linalg.norm(root, axis=1, keepdims=True).clip(min=1e-6)).T)

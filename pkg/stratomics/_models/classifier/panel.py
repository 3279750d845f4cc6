"""Choosing a few features that tell the subtypes apart."""

from collections.abc import Sequence

import numpy as np

from .gaussian import Gaussian

_MAX_PAIRS = 100


def choose_panel(models: Sequence[Gaussian], prior: np.ndarray, size: int) -> np.ndarray:
    """Positions among the models' features laid end to end, in the order of their choice.

    Each step takes the feature that most lowers a bound on the error, the sum over pairs of subtypes of
    sqrt(p_k p_l) exp(-distance_kl / 8), given the features already taken: a near copy of one adds nothing.
    """
    first, second = np.triu_indices(len(prior), 1)
    differences = np.hstack([model.means[first] - model.means[second] for model in models]).astype(float)
    noise = np.concatenate([model.noise for model in models]).astype(float)
    starts = np.cumsum([0, *(len(model.noise) for model in models)])
    loadings = [model.loadings.astype(float) for model in models]
    variances = np.concatenate([model.variances for model in models]).astype(float)
    log_errors = np.log(prior[first] * prior[second]) / 2
    chosen: list[int] = []
    for _ in range(min(size, len(noise))):
        worst = np.argsort(-log_errors)[:_MAX_PAIRS]
        errors = np.exp(log_errors[worst] - log_errors.max(initial=-np.inf))
        left = errors @ np.exp(-np.square(differences[worst]) / (8 * variances))
        left[chosen] = np.inf
        best = int(left.argmin())
        chosen.append(best)
        log_errors -= np.square(differences[:, best]) / (8 * variances[best])

        # Condition the other features of its view on it (Potter's square-root form of Kalman's update).
        view = int(np.searchsorted(starts, best, "right")) - 1
        part, own, variance = slice(starts[view], starts[view + 1]), best - starts[view], variances[best]
        factors = loadings[view][:, own].copy()
        covariances = factors @ loadings[view]
        differences[:, part] -= np.outer(differences[:, best], covariances / variance)
        loadings[view] -= np.outer(factors, covariances) / (variance + np.sqrt(variance * noise[best]))
        variances[part] = noise[part] + np.square(loadings[view]).sum(axis=0)
    return np.array(chosen, dtype=int)

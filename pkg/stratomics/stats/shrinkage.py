"""Empirical Bayes shrinkage of many noisy effects."""

import numpy as np

from .subsets import thin

# The prior's standard deviations, in standard errors.
_GRID = np.array([0, 0.5, 1, 2, 4, 8, 16, 64, 256, 4096])
_MAX_LEARNED_FROM = 2000
_N_STEPS = 40
_MIN_FEATURES = 10
_NULL_COUNT = 10


def shrink(effects: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Posterior means of one batch's effects, given their standard errors (infinite where unmeasured).

    ComBat's prior (Johnson et al. 2007) is one normal. This one is a mixture of normals about a common mean,
    with a point mass, weighted by maximum likelihood (Stephens 2017): a batch that does nothing then changes
    nothing, and one that shifts a few features far is undone in those.
    """
    usable = np.isfinite(errors) & (errors > 0)
    shrunk = np.where(errors == 0, effects, 0)
    if usable.sum() < _MIN_FEATURES:
        return np.where(usable, effects, shrunk)
    scores = effects[usable] / errors[usable]
    common = np.median(scores)
    variances = 1 + _GRID[:, None] ** 2
    exponents = np.square(scores - common) / (-2 * variances)
    likelihoods = np.exp(exponents - exponents[-1]) / np.sqrt(variances)
    some = likelihoods[:, np.argsort(scores)[thin(len(scores), _MAX_LEARNED_FROM)]]
    weights = np.full(len(_GRID), 1 / len(_GRID))
    for _ in range(_N_STEPS):
        weights = weights * (some @ (1 / (weights @ some))) + 1e-6
        weights[0] += min(_NULL_COUNT, len(scores) / 20)
        weights /= weights.sum()
    kept = (weights * (1 - 1 / variances[:, 0])) @ likelihoods / (weights @ likelihoods)
    # Features are correlated, so the common mean may be as uncertain as any one of them.
    shrunk[usable] = errors[usable] * (
        common + kept * (scores - common) - common * (1 - kept) / (1 + common**4)
    )
    return shrunk

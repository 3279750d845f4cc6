"""The beta-uniform mixture of p-values (Pounds and Morris 2003), and gene scores (Dittrich et al. 2008).

The density is lambda + (1 - lambda) a p^(a - 1). All p-values are natural logs, so none underflows.
"""

from typing import NamedTuple

import numpy as np

_EDGE = 1e-5


class BetaUniform(NamedTuple):
    uniform: float
    """lambda, the weight of the uniform part."""
    shape: float
    """a, the shape of the beta part."""

    @property
    def noise(self) -> float:
        """The density at 1, which bounds the share of null genes from above."""
        return self.uniform + (1 - self.uniform) * self.shape

    def log_threshold(self, fdr: float) -> float:
        """The p-value below which this share of the genes is expected to be false."""
        signal = np.log(self.noise - fdr * self.uniform) - np.log(fdr * (1 - self.uniform))
        return float(signal / (self.shape - 1))

    def fdr(self, log_threshold: float) -> float:
        """The inverse of `log_threshold`."""
        signal = np.log1p(-self.uniform) + (self.shape - 1) * log_threshold
        return float(self.noise * np.exp(-np.logaddexp(np.log(self.uniform), signal)))

    def scores(self, log_p: np.ndarray, log_threshold: float) -> np.ndarray:
        """Log likelihood ratios of signal to noise, less that at the threshold."""
        return (self.shape - 1) * (log_p - log_threshold)


def fit(log_p: np.ndarray) -> BetaUniform:
    """Maximum likelihood, from a fixed start."""
    from scipy.optimize import minimize

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        uniform, shape = parameters[0], np.exp(parameters[1])
        log_beta = np.log1p(-uniform) + np.log(shape) + (shape - 1) * log_p
        log_density = np.logaddexp(np.log(uniform), log_beta)
        signal = np.exp(log_beta - log_density)
        gradient = [(1 - signal) / uniform - signal / (1 - uniform), signal * (1 + shape * log_p)]
        # Adding log p, a constant, keeps the loss small enough for its changes to show.
        return -float((log_density + log_p).mean()), -np.mean(gradient, axis=1)

    start = [0.5, np.log(np.clip(1 / (1 - log_p.mean()), _EDGE, 0.5))]
    bounds = [(_EDGE, 1 - _EDGE), (np.log(_EDGE), np.log1p(-_EDGE))]
    best = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-14, "gtol": 1e-9}).x
    return BetaUniform(float(best[0]), float(np.exp(best[1])))


def smallest_of(log_p: np.ndarray, n_tests: np.ndarray) -> np.ndarray:
    """The p-value of the smallest of several p-values, 1 - (1 - p)^n: uniform again if all are null."""
    with np.errstate(divide="ignore"):
        exact = np.log(-np.expm1(n_tests * np.log1p(-np.exp(log_p))))
    return np.where(log_p < -40, log_p + np.log(n_tests), exact)

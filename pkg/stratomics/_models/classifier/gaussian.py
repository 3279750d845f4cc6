"""One view's model: standardised values z, in subtype k, are normal with mean m_k and covariance W'W + D.

W has a few rows and D is diagonal. Leaving a feature out of a normal distribution only deletes its
column, so one model serves a whole view, a panel and a patient with gaps.
"""

from typing import NamedTuple

import numpy as np

from ..._core.signature import UNIT, View
from ...stats.eigen import leading_eigenvectors

CLIP = 3.0
"""Standardised values are clipped here, so that no single feature decides."""
CORE = 3000
"""A view's features are listed best first, and at most this many are used at a time."""

_MAX_FACTORS = 20
_PATIENTS_PER_FACTOR = 6
_LEAST_NOISE = 0.1
_SHRINKAGE = 2.0
_GAINS = (0.4, 1.5)
# A factor of which one patient carries more than this would show that patient's values.
_MAX_LEVERAGE = 0.25
_PATIENTS_PER_BLOCK = 512


class Gaussian(NamedTuple):
    means: np.ndarray
    """Subtypes by features."""
    loadings: np.ndarray
    """Factors by features."""
    noise: np.ndarray

    def on(self, columns: np.ndarray | slice) -> "Gaussian":
        return Gaussian(self.means[:, columns], self.loadings[:, columns], self.noise[columns])

    def ignoring(self, directions: np.ndarray) -> "Gaussian":
        """With further factors, along which a patient may lie anywhere."""
        return self._replace(loadings=np.vstack([self.loadings, directions], dtype=np.float32))

    @property
    def variances(self) -> np.ndarray:
        """Each feature's variance within a subtype."""
        return np.asarray(self.noise + np.square(self.loadings).sum(axis=0))

    def solve(self, vectors: np.ndarray, added_noise: np.ndarray | float = 0.0) -> np.ndarray:
        """Rows times the inverse covariance, by Woodbury's identity."""
        precision = 1 / (self.noise.astype(float) + added_noise)
        scaled = self.loadings * precision
        inner = np.eye(len(scaled)) + scaled @ self.loadings.T
        return np.asarray(vectors * precision - np.linalg.solve(inner, scaled @ vectors.T).T @ scaled)

    def covariance_of(self, weights: np.ndarray) -> np.ndarray:
        """Within a subtype, the covariance of the scores ``z @ weights.T``."""
        shared = weights @ self.loadings.T
        return np.asarray(shared @ shared.T + (weights * self.noise) @ weights.T)


def stored_gaussian(view: View) -> Gaussian:
    means, loadings = (matrix * np.float32(UNIT) for matrix in (view["means"], view["loadings"]))
    noise = view["features"]["noise"].to_numpy(np.float32)
    return Gaussian(means.astype(np.float32), loadings.astype(np.float32), noise)


def learn(z: np.ndarray, labels: np.ndarray, n_subtypes: int, min_group: int = 1) -> Gaussian:
    """Estimate the model. A mean of fewer than `min_group` values is replaced by the cohort's, which is 0."""
    members = np.eye(n_subtypes, dtype=np.float32)[labels]
    missing = np.isnan(z)
    gappy = np.flatnonzero(missing.any(axis=1))
    residuals = z.copy()
    residuals[missing] = 0
    counts = members.sum(axis=0)[:, None] - members[gappy].T @ missing[gappy]
    means = np.where(counts >= min_group, members.T @ residuals / np.maximum(counts, 1), np.float32(0))
    residuals -= members @ means
    residuals[missing] = 0
    freedom = np.maximum(counts.sum(axis=0) - (counts > 0).sum(axis=0), 0)
    squares = np.einsum("ij,ij->j", residuals, residuals)
    # One made-up patient of unit variance keeps a tiny cohort from claiming no noise.
    variances = (squares + 1) / (freedom + 1)

    core = residuals[:, :CORE]
    n_factors = max(1, min(_MAX_FACTORS, len(z) // _PATIENTS_PER_FACTOR, core.shape[1] // 3))
    sizes, scores = leading_eigenvectors(core, n_factors)
    # Probabilistic PCA: a factor keeps what it has beyond the mean of the eigenvalues that are left.
    rest = (squares[:CORE].sum() - sizes.sum()) / max(min(len(z) - n_subtypes, core.shape[1]) - n_factors, 1)
    kept = np.clip(1 - rest / np.maximum(sizes, 1e-9), 0, 1) * (np.square(scores).max(axis=0) < _MAX_LEVERAGE)
    loadings = (scores * np.sqrt(kept)).T.astype(np.float32) @ residuals / np.sqrt(freedom + 1)
    noise = np.maximum(variances - np.square(loadings).sum(axis=0), np.float32(_LEAST_NOISE))

    # Features whose means differ no more than chance would have it (F near 1) are shrunk the most.
    f_ratio = (counts * np.square(means)).sum(axis=0) / variances / max(n_subtypes - 1, 1)
    shrunk = means * (f_ratio / (f_ratio + _SHRINKAGE))
    # Chance also lengthens a small subtype's mean, by a known amount, and its new patients would fall short.
    chance = 1 / np.maximum(counts, 1) - 1 / np.maximum(counts.sum(axis=0), 1)
    true = (shrunk * means / variances - chance * f_ratio / (f_ratio + _SHRINKAGE))[:, :CORE].sum(axis=1)
    length = np.maximum((np.square(shrunk) / variances)[:, :CORE].sum(axis=1), 1e-9)
    return Gaussian(shrunk * np.clip(true / length, *_GAINS)[:, None], loadings, noise)


def squared_distances(model: Gaussian, z: np.ndarray, ridge: float = 0.0) -> np.ndarray:
    """Patients by subtypes: the squared Mahalanobis distance over each patient's measured features.

    `ridge` times their number is added to D, which tempers how far the factors are discounted.
    """
    distances = np.empty((len(z), len(model.means)))
    gappy = np.isnan(z.sum(axis=1))
    if not gappy.all():
        distances[~gappy] = _of_complete(model, z[~gappy] if gappy.any() else z, ridge)
    rows = np.flatnonzero(gappy)
    if len(rows):
        both = np.vstack([model.loadings, model.means])
        products = (model.loadings[:, None] * both).reshape(-1, z.shape[1])
        for start in range(0, len(rows), _PATIENTS_PER_BLOCK):
            block = rows[start : start + _PATIENTS_PER_BLOCK]
            distances[block] = _of_gappy(model, z[block], ridge, products)
    return np.maximum(distances, 0)


def _of_complete(model: Gaussian, z: np.ndarray, ridge: float) -> np.ndarray:
    precision = 1 / (model.noise + np.float32(ridge * z.shape[1]))
    both, n_factors = np.vstack([model.loadings, model.means]), len(model.loadings)
    scaled = both * precision
    gram = scaled.astype(float) @ both.T
    return _woodbury(
        np.square(z) @ precision, z @ scaled.T, gram[None, :n_factors], np.diag(gram)[None, n_factors:]
    )


def _of_gappy(model: Gaussian, z: np.ndarray, ridge: float, products: np.ndarray) -> np.ndarray:
    measured = ~np.isnan(z)
    z = np.where(measured, z, np.float32(0))
    precision = measured / (model.noise + np.float32(ridge) * measured.sum(axis=1, dtype=np.float32)[:, None])
    weighted = z * precision
    gram = (precision @ products.T).reshape(len(z), len(model.loadings), -1).astype(float)
    projections = weighted @ np.vstack([model.loadings, model.means]).T
    own = np.einsum("ij,ij->i", weighted, z)
    return _woodbury(own, projections, gram, precision @ np.square(model.means).T)


def _woodbury(own: np.ndarray, projections: np.ndarray, gram: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """With e = z - m_k and P = 1 / D, the distance is e'Pe - u'(I + WPW')^-1 u, where u = WPe.

    The arguments are z'Pz; z'P[W, m]; WP[W, m]; and m'Pm. The last two have one row, or one a patient.
    """
    n_factors = gram.shape[1]
    plain = own[:, None].astype(float) - 2 * projections[:, n_factors:] + norms
    inverse = np.linalg.inv(np.eye(n_factors) + gram[:, :, :n_factors])
    # With u = a - b for a patient's a and a mean's b, u'Vu = a'Va - 2 a'Vb + b'Vb. Patients who share V
    # form one matrix, and so take one product.
    a, b = projections[:, :n_factors].astype(float).reshape(len(gram), -1, n_factors), gram[:, :, n_factors:]
    solved = a @ inverse
    explained = (
        np.einsum("gir,gir->gi", solved, a)[..., None]
        - 2 * solved @ b
        + np.einsum("grk,grk->gk", b, inverse @ b)[:, None]
    )
    return np.asarray(plain - explained.reshape(plain.shape))

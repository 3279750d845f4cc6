"""The space in which subtypes are sought: every view's factors, side by side and weighted."""

from typing import NamedTuple

import numpy as np

from ...stats.kmeans import centres_of, distances, nearest
from ...stats.subsets import scatter
from ..constants import CONSTANTS
from ..factors import Factors

_MAX_DEFINING = 10_000
_TESTED_COVERAGE = 0.9
_N_DONORS = 32
_ABOVE_NOISE = 1.5


class Space(NamedTuple):
    factors: Factors
    """Shrunk, weighted, centred on the defining patients, with missing views predicted from the others."""
    unshrunk: Factors
    """Weighted, but otherwise as they came."""
    is_graded: np.ndarray
    """Views whose values are ordered degrees, unlike mutations and categories."""
    defining: np.ndarray
    """A mask of the patients who shape the subtypes. The others join the nearest."""

    @classmethod
    def of(cls, factors: Factors, leads: np.ndarray, is_graded: np.ndarray, pair: tuple[int, int]) -> "Space":
        """`leads` marks the views that count in full."""
        both = factors.present[pair[0]] & factors.present[pair[1]]
        able = np.flatnonzero(both) if both.mean() >= 0.5 else np.arange(len(both))
        defining = np.isin(np.arange(len(both)), able[scatter(len(able), _MAX_DEFINING)])
        variance = np.where(leads, 1, CONSTANTS.minor_variance).astype(np.float32)
        weights = np.sqrt(variance)[factors.view]
        unshrunk = factors._replace(
            scores=factors.scores * weights, residual=factors.residual * variance[:, None]
        )
        weights *= _shrinkage(factors)
        scores = _completed(factors._replace(scores=factors.scores * weights))
        shrunk = factors._replace(
            scores=scores - scores[defining].mean(axis=0), unclipped=factors.unclipped * weights
        )
        return cls(shrunk, unshrunk, is_graded, defining)

    @property
    def points(self) -> np.ndarray:
        return self.factors.scores

    @property
    def rank(self) -> int:
        """The most factors that any view has clearly above its noise."""
        ranks = [0]
        for position, has in enumerate(self.unshrunk.present):
            own = self.unshrunk.view == position
            variances = self.unshrunk.scores[has][:, own].var(axis=0) if has.any() else np.zeros(0)
            noise = variances.min() if len(variances) == CONSTANTS.n_factors else 0
            ranks.append(int(np.sum(variances > _ABOVE_NOISE * noise)))
        return max(ranks)

    def measured(self, among: np.ndarray) -> Factors:
        """Of a mask of views, those that nearly all defining patients have, in those who have them all."""
        factors = self.factors.among(self.defining)
        coverage = np.where(among, factors.present.mean(axis=1), -1)
        views = coverage >= min(_TESTED_COVERAGE, coverage.max())
        if not factors.present[views].all(axis=0).any():
            views = np.arange(len(views)) == coverage.argmax()
        complete = np.asarray(factors.present[views].all(axis=0))
        scores, view, present, unclipped, residual = factors.among(complete)
        own = views[view]
        return Factors(scores[:, own], view[own], present & views[:, None], unclipped[:, own], residual)

    def remoteness(self, labels: np.ndarray) -> np.ndarray:
        """Each patient's squared distance from their subtype, over its usual size in the views they have."""
        scores, view, present, _, residual = self.unshrunk
        squares = np.square(scores - centres_of(scores[self.defining], labels[self.defining])[labels])
        by_view = ((view == np.arange(len(present))[:, None]) @ squares.T + residual) * present
        usual = by_view.sum(axis=1) / present.sum(axis=1).clip(min=1)
        return np.asarray(by_view.sum(axis=0) / (usual @ present).clip(min=1e-12))

    def sureness(self, labels: np.ndarray) -> np.ndarray:
        """The chance that a label would hold if the patient's missing views were measured.

        Those views are filled in turn with the errors made in predicting them for other patients.
        """
        scores, view, present, _, _ = self.factors
        incomplete = np.flatnonzero(~present.all(axis=0))
        centres, sureness = centres_of(scores[self.defining], labels[self.defining]), np.ones(len(labels))
        errors = np.zeros((_N_DONORS, scores.shape[1]), dtype=np.float32)
        for position in np.flatnonzero(present.any(axis=1) & ~present.all(axis=1)).tolist():
            donors = np.flatnonzero(present[position])
            donors = np.resize(donors[scatter(len(donors), _N_DONORS)], _N_DONORS)
            own = view == position
            errors[:, own] = scores[donors][:, own] - scores[donors][:, ~own] @ _slopes(
                self.factors, position
            )
        known, lacking = scores[incomplete], ~present[:, incomplete][view].T
        holds = [nearest(known + lacking * error, centres) == labels[incomplete] for error in errors]
        sureness[incomplete] = np.mean(holds, axis=0)
        return sureness


def alone(factors: Factors, labels: np.ndarray, ratio: float = 1) -> np.ndarray:
    """Views by patients: the subtype whose centre is nearest in that view.

    It is -1 without the view, or if that centre is more than `ratio` times as far as the next.
    """
    found = np.full(factors.present.shape, -1)
    for position, has in enumerate(factors.present):
        if has.any():
            points = factors.scores[has][:, factors.view == position]
            groups, members = np.unique(labels[has], return_inverse=True)
            apart = (distances(points, centres_of(points, members)) + np.square(points).sum(axis=1)).clip(
                min=0
            )
            least = np.sort(apart, axis=0)[:2]
            found[position, has] = np.where(
                least[0] <= ratio**2 * least[-1], groups[apart.argmin(axis=0)], -1
            )
    return found


def _shrinkage(factors: Factors) -> np.ndarray:
    """A multiplier for each factor that takes the noise out of it, and leaves its view a variance of 1.

    A view's last factor is taken for noise, and each is multiplied by 1 - noise / variance, as in
    probabilistic PCA (Tipping and Bishop 1999). A view with few factors has no measure of noise.
    """
    multipliers = np.ones(len(factors.view), dtype=np.float32)
    for position, has in enumerate(factors.present):
        own = factors.view == position
        if own.sum() == CONSTANTS.n_factors:
            variances = factors.scores[has][:, own].var(axis=0)
            signal = 1 - 0.999 * variances.min() / variances
            multipliers[own] = signal / np.sqrt(np.square(signal) @ variances)
    return multipliers


def _slopes(factors: Factors, position: int) -> np.ndarray:
    """The ridge regression of one view's factors on all the others'."""
    known, own = factors.scores[factors.present[position]].astype(float), factors.view == position
    products = known[:, ~own].T @ known[:, ~own]
    ridge = np.trace(products) / max(len(known), 1) + 1e-9
    slopes = np.linalg.solve(products + ridge * np.eye(len(products)), known[:, ~own].T @ known[:, own])
    return slopes.astype(np.float32)


def _completed(factors: Factors) -> np.ndarray:
    """Left at the mean, those who lack a view would look like a subtype of their own."""
    scores = factors.scores.copy()
    for position, has in enumerate(factors.present):
        if not has.all():
            own = factors.view == position
            scores[np.ix_(~has, own)] = factors.scores[~has][:, ~own] @ _slopes(factors, position)
    return scores

"""Calls as numbers, for correlations and distances."""

from typing import NamedTuple

import numpy as np


class NumericCalls(NamedTuple):
    """An ordered feature is one column of level numbers; an unordered one has an indicator for each level."""

    feature: np.ndarray
    """Each column's feature."""
    level: np.ndarray | None
    means: np.ndarray

    @classmethod
    def like(cls, codes: np.ndarray, *, ordered: bool) -> "NumericCalls":
        """The columns and means of these patients."""
        feature, level = np.arange(codes.shape[1]), None
        if not ordered:
            seen = np.stack([(codes == code).any(axis=0) for code in range(codes.max() + 1)], axis=1)
            feature, level = np.nonzero(seen)
        uncentred = cls(feature, level, np.zeros(len(feature), dtype=np.float32))
        n_observed = uncentred.observed(codes).sum(axis=0).clip(min=1).astype(np.float32)
        return cls(feature, level, uncentred.centred(codes).sum(axis=0) / n_observed)

    def observed(self, codes: np.ndarray) -> np.ndarray:
        return codes.take(self.feature, axis=1) >= 0

    def centred(self, codes: np.ndarray) -> np.ndarray:
        """float32, with 0 for a missing cell."""
        values = codes if self.level is None else codes.take(self.feature, axis=1) == self.level
        centred: np.ndarray = (values - self.means) * self.observed(codes)
        return centred

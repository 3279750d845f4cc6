"""Each group against the rest in a linear model with covariates, for many features at once."""

import numpy as np

_ALIASED = 1e-8


def contrasts(values: np.ndarray, codes: np.ndarray, n_groups: int, design: np.ndarray) -> np.ndarray:
    """The group's coefficient, its unscaled precision, the residual squares and their degrees of freedom.

    `values` are patients by features, and `design` holds the covariates with an intercept. The result is
    4 by groups by features. The coefficient is NaN where the covariates explain who is in the group.
    """
    known = np.isfinite(values)
    members = (codes[:, None] == np.arange(n_groups)).astype(float)
    result = np.zeros((4, n_groups, values.shape[1]))
    result[0] = np.nan
    alike: dict[bytes, list[int]] = {}
    for feature, gaps in enumerate(np.packbits(known, axis=0).T):
        alike.setdefault(gaps.tobytes(), []).append(feature)
    for features in alike.values():
        rows = known[:, features[0]]
        if rows.any():
            block = values[np.ix_(rows, features)].astype(float)
            result[:, :, features] = _complete(block, members[rows], design[rows])
    return result


def _complete(values: np.ndarray, members: np.ndarray, design: np.ndarray) -> np.ndarray:
    """By the Frisch-Waugh theorem: the regression of what the covariates leave of both sides."""
    left, singular, _ = np.linalg.svd(design, full_matrices=False)
    basis = left[:, singular > _ALIASED * singular[0]]
    values, members = (side - basis @ (basis.T @ side) for side in (values, members))
    precision = (members**2).sum(axis=0)[:, None]
    estimable = precision > _ALIASED
    effect = members.T @ values / np.where(estimable, precision, np.nan)
    residual = np.maximum((values**2).sum(axis=0) - precision * np.nan_to_num(effect) ** 2, 0)
    df = len(values) - basis.shape[1] - estimable
    return np.stack(np.broadcast_arrays(effect, precision * estimable, residual, df))

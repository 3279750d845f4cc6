"""Whether many variables are independent of each other."""

import numpy as np
from scipy.special import ndtr


def independence_p_value(values: np.ndarray) -> float:
    """From the sum of squared covariances between columns, after Schott (2005). Missing cells are NaN.

    With each column shuffled on its own, a squared covariance has the mean v_j v_k / (n - 1), and about
    twice its square as variance.
    """
    known = ~np.isnan(values)
    filled = np.where(known, values, 0).astype(float)
    centred = (filled - filled.sum(axis=0) / known.sum(axis=0).clip(min=1)) * known
    squares = np.square(centred).sum(axis=0)
    if np.count_nonzero(squares) < 2:
        return 1.0

    def between_columns(terms: np.ndarray) -> float:
        return float(terms.sum() ** 2 - np.square(terms).sum())

    # The rows' products have the same sum of squares as the columns', and there are fewer of them.
    found = np.square(centred @ centred.T).sum() - np.square(squares).sum()
    excess = found * (len(values) - 1) - between_columns(squares)
    return float(ndtr(-excess / (2 * np.sqrt(between_columns(np.square(squares))))))

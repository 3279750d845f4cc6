"""Undoing label switching in the draws of a mixture, and the subgroups that follow."""

import numpy as np

from ...stats.agreement import adjusted_rand

_MAX_ROUNDS = 5


def best_order(likeness: np.ndarray) -> np.ndarray:
    """For each row, a column of its own, such that the likenesses have the largest sum."""
    greedy: np.ndarray = likeness.argmax(axis=1)
    if len(set(greedy)) == len(greedy):
        return greedy
    from scipy.optimize import linear_sum_assignment

    order: np.ndarray = linear_sum_assignment(likeness, maximize=True)[1]
    return order


def align(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Match the groups of many draws by the rows that they share (after Stephens 2000).

    `shares` is draws by rows (patients, say) by groups. Starting from the most typical of a few draws, each
    draw is permuted to lie nearest to the mean of the permuted draws, until nothing changes.

    Returns
    -------
    For each draw, which of its groups takes each place; and the mean of the permuted draws.
    """
    spread = shares[:: -(-len(shares) // 12)]
    overlaps = np.array([[np.square(one.T @ other).sum() for other in spread] for one in spread])
    mean = spread[np.argmax(2 * overlaps.mean(axis=1) - overlaps.diagonal())]
    orders = np.empty(0)
    for _ in range(_MAX_ROUNDS):
        before, orders = orders, np.array([best_order(mean.T @ draw) for draw in shares])
        if np.array_equal(before, orders):
            break
        mean = np.zeros_like(mean)
        for draw, order in zip(shares, orders, strict=True):
            mean += draw[:, order] / len(shares)
    return orders, mean


def agreement_of_halves(shares: np.ndarray, n_chains: int) -> float:
    """The adjusted Rand index between the subgroups of two halves of the chains (or of the only chain)."""
    middle = len(shares) // n_chains * (n_chains // 2) or len(shares) // 2
    if not middle:
        return float("nan")
    return adjusted_rand(*(align(half)[1].argmax(axis=1) for half in (shares[:middle], shares[middle:])))


def permuted(draws: np.ndarray, orders: np.ndarray, axis: int) -> np.ndarray:
    """Each draw with its groups, which lie along `axis`, in its own order."""
    return np.stack([draw.take(order, axis - 1) for draw, order in zip(draws, orders, strict=True)])

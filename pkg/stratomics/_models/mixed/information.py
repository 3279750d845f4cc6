"""Normalised mutual information between variables, as a function of each draw's parameters."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations_with_replacement, product

import numpy as np
from threadpoolctl import threadpool_limits

_TILE = 32
"""Variables a side, so that a tile of all draws stays in the processor's cache."""
_TINY = np.float32(1e-30)


def second_moments(weights: np.ndarray, concentration: np.ndarray | None) -> np.ndarray:
    """For each draw, the probability that two variables of one patient come from groups k and l.

    In a mixture both come from the patient's subgroup. In the simplex model they are drawn independently from
    theta ~ Dir(kappa rho), and E[theta theta'] = (kappa rho rho' + diag(rho)) / (kappa + 1).
    """
    moments: np.ndarray = weights[:, :, None] * np.eye(weights.shape[1], dtype=weights.dtype)
    if concentration is None:
        return moments
    kappa = concentration[:, None, None]
    return np.asarray((kappa * weights[:, :, None] * weights[:, None, :] + moments) / (kappa + 1))


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    place = share * (ordered.shape[-1] - 1)
    low, part = int(place), place % 1
    return (1 - part) * ordered[..., low] + part * ordered[..., min(low + 1, ordered.shape[-1] - 1)]


def normalised_information(
    moments: np.ndarray,
    profiles: np.ndarray,
    firsts: np.ndarray,
    n_levels: np.ndarray,
    interval: float,
    n_jobs: int,
) -> np.ndarray:
    """I / sqrt(H H') for each pair of variables: the mean over draws, and a central interval.

    `profiles` is draws by levels by groups, and a variable's levels are the `n_levels` rows from its
    `firsts`. The table of a pair in one draw is p' M p, with M from `second_moments`. Returns 3 x variables x
    variables.
    """
    tiles = []
    weights = moments.sum(axis=2, keepdims=True)
    for size in np.unique(n_levels):
        alike = np.flatnonzero(n_levels == size)
        for members in np.split(alike, range(_TILE, len(alike), _TILE)):
            levels = np.stack([profiles[:, firsts[members] + level] for level in range(size)])
            margins = np.maximum((levels @ weights)[..., 0], _TINY)
            entropies = -(margins * np.log(margins)).sum(axis=0)
            tiles.append((members, np.ascontiguousarray(levels.swapaxes(2, 3)), entropies))
    result = np.empty((3, len(firsts), len(firsts)), np.float32)

    def fill(pair: tuple[int, int]) -> None:
        (rows, first, row_entropies), (columns, second, column_entropies) = tiles[pair[0]], tiles[pair[1]]
        information = row_entropies[:, :, None] + column_entropies[:, None, :]
        table, logs = np.empty_like(information), np.empty_like(information)
        for left, right in product(first.swapaxes(2, 3) @ moments, second):
            np.maximum(np.matmul(left, right, out=table), _TINY, out=table)
            information += np.multiply(np.log(table, out=logs), table, out=logs)
        information /= np.sqrt(np.maximum(row_entropies, 1e-6))[:, :, None]
        information /= np.sqrt(np.maximum(column_entropies, 1e-6))[:, None, :]
        ordered = np.ascontiguousarray(np.moveaxis(information.clip(0, 1, out=information), 0, 2))
        ordered.sort()
        limits = [_quantile(ordered, (1 + side * interval) / 2) for side in (-1, 1)]
        for summary, tile in zip(result, [ordered.mean(axis=2), *limits], strict=True):
            if pair[0] == pair[1]:
                tile = np.triu(tile, 1) + np.triu(tile, 1).T + np.eye(len(tile))
            summary[np.ix_(rows, columns)], summary[np.ix_(columns, rows)] = tile, tile.T

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(n_jobs) as pool:
        list(pool.map(fill, combinations_with_replacement(range(len(tiles)), 2)))
    return result

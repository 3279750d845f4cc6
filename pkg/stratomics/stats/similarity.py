"""The posterior similarity of patients, held as the draws that define it."""

import numpy as np
from scipy import sparse

from .agreement import number_by_size
from .subsets import thin

_STARTS, _STEPS = 3, 3
_ROWS = 256


def joint_labels(labels: np.ndarray) -> np.ndarray:
    """From views by patients, one label that patients share if they share a cluster in every view."""
    joint = labels[0].astype(np.int64)
    for view in labels:
        combined = joint * (int(view.max()) + 1) + view
        joint = (np.cumsum(np.bincount(combined) > 0) - 1)[combined]
    return joint


def every_view(labels: np.ndarray) -> np.ndarray:
    """From draws by views by patients, draws by patients: one label for each combination of clusters."""
    return np.stack([joint_labels(draw) for draw in labels])


def similarity_matrix(partitions: np.ndarray) -> np.ndarray:
    """From draws by patients, the share of draws in which each two patients are together."""
    n_draws, n_patients = partitions.shape
    # The narrowest integers, a band of rows at a time, keep the comparisons vectorised and in the cache.
    partitions = np.ascontiguousarray(partitions, dtype=np.min_scalar_type(partitions.max(initial=0)))
    matrix = np.empty((n_patients, n_patients), dtype=np.float32)
    for start in range(0, n_patients, _ROWS):
        band = slice(start, start + _ROWS)
        counts = np.zeros(matrix[band, start:].shape, dtype=np.min_scalar_type(n_draws))
        for labels in partitions:
            counts += (labels[band, None] == labels[start:]).view(np.uint8)
        matrix[band, start:] = counts / n_draws
        matrix[start:, band] = matrix[band, start:].T
    return matrix


def similarity_factor(partitions: np.ndarray) -> sparse.csr_array:
    """The sparse F, patients by drawn clusters, for which ``F @ F.T`` is the similarity matrix."""
    n_draws, n_patients = partitions.shape
    ends = np.cumsum(partitions.max(axis=1).astype(np.int32) + 1, dtype=np.int32)
    columns = np.add(partitions.T, np.r_[np.int32(0), ends[:-1]], order="C", dtype=np.int32).ravel()
    entries = np.full(len(columns), n_draws**-0.5, dtype=np.float32)
    rows = np.arange(0, len(columns) + 1, n_draws, dtype=np.int32)
    return sparse.csr_array((entries, columns, rows), shape=(n_patients, ends[-1]))


def point_estimate(partitions: np.ndarray) -> np.ndarray:
    """One partition that sums up many (draws by patients), from their similarity alone.

    It lowers the bound of Wade and Ghahramani (2018) on the expected variation of information: the sum over
    patients of log(size of their group) - 2 log(their similarity summed over their group). From each of a few
    draws, patients move to the group that suits them, and then groups are joined by average linkage.
    """
    if not partitions.size:
        return np.zeros(partitions.shape[1], dtype=int)
    factor, found = similarity_factor(partitions), []
    for start in partitions[thin(len(partitions), _STARTS)]:
        groups = start
        for step in range(_STEPS + 1):
            groups = np.unique(groups, return_inverse=True)[1]
            sums = factor @ (factor.T @ np.eye(groups.max() + 1, dtype=np.float32)[groups])
            if step < _STEPS:
                groups = (np.square(sums) / np.bincount(groups)).argmax(axis=1)
        found.append(_best_joining(groups, sums))
    return number_by_size(min(found, key=lambda candidate: candidate[0])[1])


def _best_joining(groups: np.ndarray, sums: np.ndarray) -> tuple[float, np.ndarray]:
    """The least bound on the way, with its partition. `sums` is each patient's similarity to each group."""
    between = np.eye(sums.shape[1], dtype=np.float32)[groups].T @ sums
    best = (np.inf, groups)
    for _ in range(len(between)):
        sizes = np.bincount(groups, minlength=len(between))
        bound = float(
            np.log(sizes[groups] / np.square(sums[np.arange(len(groups)), groups], dtype=float)).sum()
        )
        best = min(best, (bound, groups), key=lambda candidate: candidate[0])
        pairs = np.triu(np.outer(sizes, sizes), 1)
        one, two = np.unravel_index(
            np.where(pairs > 0, between / pairs.clip(min=1), -1).argmax(), pairs.shape
        )
        groups = np.where(groups == two, one, groups)
        sums[:, one] += sums[:, two]
        between[one] += between[two]
        between[:, one] += between[:, two]
    return best

"""The posterior similarity of patients, held as the draws that define it."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from ...kernels.coincidence import share_together
from ...kernels.fusion.membership import joint_labels


def every_view(labels: np.ndarray) -> np.ndarray:
    """From draws by views by patients, draws by patients: one label for each combination of clusters."""
    return np.stack([joint_labels(draw) for draw in labels])


def similarity_matrix(partitions: np.ndarray) -> np.ndarray:
    """From draws by patients, the share of draws in which each two patients are together."""
    return share_together(np.ascontiguousarray(partitions.T, dtype=np.int32))


def similarity_factor(partitions: np.ndarray) -> sparse.csr_array:
    """The sparse F, patients by drawn clusters, for which ``F @ F.T`` is the similarity matrix."""
    n_draws, n_patients = partitions.shape
    ends = np.cumsum(partitions.max(axis=1).astype(np.int32) + 1, dtype=np.int32)
    columns = np.add(partitions.T, np.r_[np.int32(0), ends[:-1]], order="C", dtype=np.int32).ravel()
    entries = np.full(len(columns), n_draws**-0.5, dtype=np.float32)
    rows = np.arange(0, len(columns) + 1, n_draws, dtype=np.int32)
    return sparse.csr_array((entries, columns, rows), shape=(n_patients, ends[-1]))


def similarity_to_groups(factor: sparse.csr_array, groups: np.ndarray) -> np.ndarray:
    """Patients by groups: the sum of each patient's similarity to a group's members."""
    members = np.eye(groups.max() + 1, dtype=np.float32)[groups]
    sums: np.ndarray = factor @ (factor.T @ members)
    return sums


def between_groups(factor: sparse.csr_array, groups: np.ndarray) -> np.ndarray:
    """Groups by groups: the similarity summed over all pairs of their members."""
    totals = (factor.T @ np.eye(groups.max() + 1, dtype=np.float32)[groups]).astype(np.float64)
    sums: np.ndarray = totals.T @ totals
    return sums


def least_loss(factor: sparse.csr_array, candidates: Iterable[np.ndarray]) -> np.ndarray:
    """The partition with the least bound on the expected variation of information.

    The bound is that of Wade and Ghahramani (2018): the sum over patients of log(size of their group)
    - 2 log(their similarity summed over their group), and a constant.
    """

    def loss(groups: np.ndarray) -> float:
        within = similarity_to_groups(factor, groups)[np.arange(len(groups)), groups]
        return float(np.sum(np.log(np.bincount(groups)[groups]) - 2 * np.log(within, dtype=float)))

    return min(candidates, key=loss)

"""Leading eigenvectors that are the same for one input."""

from typing import Any

import numpy as np


def leading_eigenvectors(matrix: Any, n_vectors: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of ``matrix @ matrix.T``, falling, and their vectors; dense or sparse.

    Subspace iteration, because Lanczos solvers miss copies of a repeated eigenvalue, and every cleanly
    separated cluster adds one.
    """
    n_rows = matrix.shape[0]
    basis = np.random.default_rng(0).standard_normal((n_rows, min(n_vectors + 8, n_rows)), dtype=np.float32)
    for _ in range(6):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis))[0]
    projected = (matrix.T @ basis).astype(np.float64)
    values, rotation = np.linalg.eigh(projected.T @ projected)
    return values[::-1][:n_vectors].clip(min=0), basis @ rotation[:, ::-1][:, :n_vectors]

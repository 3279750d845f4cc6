"""Wu and Smyth's (2012) competitive test of gene sets on ranked statistics: limma's cameraPR."""

import numpy as np
from scipy import sparse, special

GENE_CORRELATION = 0.01
"""The mean correlation assumed within a set, as in limma. It keeps large sets from winning by size alone."""


def camera(statistics: np.ndarray, members: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each set's t against all other genes, and its two-sided p-value. `members` is 0/1, sets by genes."""
    n_genes, size = len(statistics), np.diff(members.indptr)
    centred, n_others = statistics - statistics.mean(), n_genes - size
    with np.errstate(divide="ignore", invalid="ignore"):
        difference = (members @ centred) * n_genes / (size * n_others)
        pooled = (centred @ centred - difference**2 * size * n_others / n_genes) / (n_genes - 2)
        inflation = 1 + (size - 1) * GENE_CORRELATION
        t = difference / np.sqrt(np.maximum(pooled, 0) * (inflation / size + 1 / n_others))
    return t, 2 * special.stdtr(n_genes - 2, -np.abs(t))

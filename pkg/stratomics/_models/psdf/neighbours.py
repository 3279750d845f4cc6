"""Which patients are near each other in one view.

A mixture says who shares a cluster, but not which clusters are alike: two that it always tells apart have
similarity 0, however close they are. Broad subtypes need that knowledge, and shared neighbours supply it.
"""

import numpy as np
from scipy import sparse

from ...stats.eigen import leading_eigenvectors
from ...stats.subsets import scatter
from .numeric_calls import NumericCalls

N_COMPONENTS = 20
NEIGHBOUR_SHARE = 0.1
_MAX_LANDMARKS = 1000
_BLOCK = 4096


def neighbour_factor(codes: np.ndarray, weights: np.ndarray, *, ordered: bool) -> sparse.csr_array:
    """The sparse F for which ``F @ F.T`` is a walk from a patient to one of their nearest landmarks and back.

    Distances are between weighted calls, on their leading principal components. A patient without the view
    has an empty row.
    """
    present = np.any(codes >= 0, axis=1)
    chosen = np.flatnonzero(present)[scatter(int(present.sum()), _MAX_LANDMARKS)]
    numeric = NumericCalls.like(codes[chosen], ordered=ordered)
    scale = np.sqrt(weights[numeric.feature], dtype=np.float32)
    centred = numeric.centred(codes[chosen]) * scale
    values, vectors = leading_eigenvectors(centred, N_COMPONENTS)
    axes = (centred.T @ (vectors / np.sqrt(values.clip(min=1e-6)))).astype(np.float32)
    landmarks = centred @ axes
    last = min(max(3, round(NEIGHBOUR_SHARE * len(chosen))), len(chosen) - 1)

    blocks = []
    for start in range(0, len(codes), _BLOCK):
        points = numeric.centred(codes[start : start + _BLOCK]) @ (axes * scale[:, None])
        # Squared distances, less the patient's own constant. Ties are all kept, whatever their position.
        distances = np.square(landmarks).sum(axis=1) - 2 * points @ landmarks.T
        near = distances <= np.partition(distances, last, axis=1)[:, [last]] + 1e-4
        near &= present[start : start + _BLOCK, None]
        blocks.append(sparse.csr_array(near / near.sum(axis=1, keepdims=True).clip(min=1), dtype=np.float32))
    steps = sparse.vstack(blocks, format="csr")
    steps.data /= np.sqrt(steps.sum(axis=0))[steps.indices]
    return steps

"""Arrays that suit vector instructions. Both functions work in Python and in kernels."""

from typing import Any

import numpy as np

from .compiler.lanes import WIDTH
from .jit import inner, leaf

_CACHE_LINE = 64


@leaf
def padded(size: int) -> int:
    """The width of a table whose rows hold `size` numbers and can be read as lanes."""
    return (size + WIDTH - 1) // WIDTH * WIDTH


@inner
def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line: a vector load that straddles two costs twice as much."""
    cells = np.zeros(size + _CACHE_LINE, dtype)
    first = -np.int64(cells.ctypes.data) % _CACHE_LINE // cells.itemsize
    return cells[first : first + size]

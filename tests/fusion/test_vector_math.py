"""The vectorising functions against the C library's."""

import numba
import numpy as np
import pytest
from scipy import special

from stratomics.kernels import vector_math

POSITIVE = np.geomspace(1e-30, 1e7, 4001)
REAL = np.r_[np.linspace(-600, 600, 2001), np.linspace(-5, 5, 2001)]


@pytest.mark.parametrize(
    ("name", "reference", "values", "tolerance"),
    [
        ("log32", np.log, POSITIVE.astype(np.float32), 3e-7),
        ("rough_log2", np.log2, np.geomspace(1, 1e15, 4001, dtype=np.float32), 2e-5),
        ("log64", np.log, POSITIVE, 1e-12),
        ("log_gamma", special.gammaln, POSITIVE, 1e-8),
        ("exp_negative", np.exp, -np.abs(REAL), 1e-9),
        ("softplus", lambda x: np.logaddexp(0, x), REAL, 1e-9),
        ("logistic", special.expit, REAL, 1e-9),
    ],
)
def test_accuracy(name, reference, values, tolerance):
    function = getattr(vector_math, name)
    compiled = numba.njit(lambda x: function(x))
    found = [compiled(value) for value in values]
    np.testing.assert_allclose(found, reference(values.astype(float)), rtol=tolerance, atol=tolerance)


def test_dot_products():
    rng = np.random.default_rng(0)
    flags = rng.integers(2, size=(5, 256), dtype=np.uint8)
    table = rng.integers(-32_000, 32_000, size=(4, 256), dtype=np.int16)
    compiled = numba.njit(lambda f, i, t, k: vector_math.dot_products(f, i, t, k, 64, 192))
    for rows, columns in (((4, 0, 2, 2), (3, 1, 0)), ((1,), (2,))):
        expected = flags[rows, 64:192].astype(int) @ table[columns, 64:192].T
        np.testing.assert_array_equal(compiled(flags, rows, table, columns), expected.ravel())

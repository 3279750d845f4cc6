"""A kernel's own copies of its callees are out of reach of code that is compiled later."""

import re

import numba
import numpy as np

from stratomics.kernels import jit


@jit.kernel
def scaled(values, unused, factor):
    for position in range(len(values)):
        values[position] = np.log1p(values[position]) * factor


def twice(values):
    scaled(values, values, 2.0)
    scaled(values[1:], values, 3.0)


def test_a_callee_serves_a_kernel_and_then_a_plain_numba_function(monkeypatch):
    monkeypatch.setattr(jit, "cached", lambda compiled: compiled)
    kernel, expected = jit.entry(twice), np.ones(4)
    twice(expected)
    for function in (kernel, numba.njit(twice)):
        function(values := np.ones(4))
        np.testing.assert_allclose(values, expected)
    (code,) = kernel.inspect_llvm().values()
    assert not re.findall(r"^define (?:internal|linkonce_odr) .*@_ZN.*", code, re.MULTILINE)

"""Arithmetic that fills the processor's vector lanes.

The C library's log, exp and lgamma are calls, and a call stops a loop from vectorising. These are
plain polynomials instead, for positive, finite arguments.
"""

import math
from typing import Any

import numpy as np

from .compiler.intrinsics import reinterpret
from .jit import leaf

_LOG_2 = math.log(2)
_HALF_LOG_2_PI = 0.5 * math.log(2 * math.pi)
_ONE_32 = int(np.float32(1).view(np.int32))
# The minimax fit to log2(1 + f) - f from 0 to 1, for f in steps of 2^-23.
_L1, _L2, _L3, _L4, _L5 = (
    np.float32(value * 2.0 ** (-23 * power))
    for power, value in enumerate([0.44196561, -0.70966278, 0.41759569, -0.19626953, 0.04638532])
)
_ROOT_HALF_32 = int(np.float32(math.sqrt(0.5)).view(np.int32))
_ROOT_HALF_64 = int(np.float64(math.sqrt(0.5)).view(np.int64))


@leaf
def log32(x: Any) -> Any:
    """log x in float32. With x = 2^e m and m near 1, log m = 2 atanh((m - 1) / (m + 1))."""
    bits = reinterpret(x)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_32) >> 23)
    mantissa = reinterpret(np.int32(bits - (exponent << 23)))
    s = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    z = s * s
    series = np.float32(2) + z * (np.float32(2 / 3) + z * (np.float32(2 / 5) + z * np.float32(2 / 7)))
    return np.float32(exponent) * np.float32(_LOG_2) + s * series


@leaf
def rough_log2(x: Any) -> Any:
    """log2 x in float32 to 2e-5, and 0 at 1. A float's bits, read as an integer, approximate its log2."""
    bits = np.int32(reinterpret(x) - _ONE_32)
    f = np.float32(np.int32(bits & 0x7FFFFF))
    rest = _L1 + f * (_L2 + f * (_L3 + f * (_L4 + f * _L5)))
    return (np.float32(bits) + f * rest) * np.float32(2.0**-23)


@leaf
def log64(x: float) -> float:
    """log x to about 1e-13, by the series of `log32`."""
    bits = reinterpret(x)
    exponent = (bits - _ROOT_HALF_64) >> 52
    mantissa = reinterpret(bits - (exponent << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    # Estrin's scheme, whose terms are computed in parallel.
    square = z * z
    head = (2.0 + z * (2 / 3)) + square * (2 / 5 + z * (2 / 7))
    tail = (2 / 9 + z * (2 / 11)) + square * (2 / 13 + z * (2 / 15))
    return np.int32(exponent) * _LOG_2 + s * (head + square * square * tail)


@leaf
def exp_negative(x: float) -> float:
    """exp x for x <= 0, to a relative 1e-9; never below exp(-700)."""
    x = max(x, -700.0)
    exponent = np.int32(x * (1 / _LOG_2) - 0.5)
    r = x - exponent * _LOG_2
    tail = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320)))
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * tail))))
    return series * reinterpret((np.int64(exponent) + 1023) << 52)


@leaf
def softplus(x: float) -> float:
    """log(1 + exp x)."""
    return max(x, 0.0) + log64(1.0 + exp_negative(-abs(x)))


@leaf
def logistic(x: float) -> float:
    """1 / (1 + exp -x)."""
    small = exp_negative(-abs(x))
    return (1.0 if x > 0 else small) / (1.0 + small)


@leaf
def log_gamma_from_one(x: float) -> float:
    """log Gamma(x) for x >= 1, to 1e-8: Stirling's formula, and the minimax fit to its error."""
    r = 1.0 / x
    z = r * r
    tail = 7.524453304e-4 - z * (3.907342071e-4 - z * (1.838276754e-4 - z * 4.355774762e-5))
    return (x - 0.5) * log64(x) - x + _HALF_LOG_2_PI + r * (8.333321428e-2 - z * (2.773736878e-3 - z * tail))


@leaf
def log_gamma(x: float) -> float:
    return log_gamma_from_one(x + 1.0) - log64(x)

"""Arithmetic that fills the processor's vector lanes.

The C library's log, exp and lgamma are calls, and a call stops a loop from vectorising. These are
plain polynomials instead, for positive, finite arguments.
"""

import math
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import intrinsic, leaf

PADDING = 64
"""`dot_products` works on runs of columns whose length is a multiple of this."""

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
_SAME_BITS = {
    types.float32: types.int32,
    types.int32: types.float32,
    types.float64: types.int64,
    types.int64: types.float64,
}


@intrinsic
def _reinterpret(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return _SAME_BITS[value](value), generate


@leaf
def log32(x: Any) -> Any:
    """log x in float32. With x = 2^e m and m near 1, log m = 2 atanh((m - 1) / (m + 1))."""
    bits = _reinterpret(x)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_32) >> 23)
    mantissa = _reinterpret(np.int32(bits - (exponent << 23)))
    s = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    z = s * s
    series = np.float32(2) + z * (np.float32(2 / 3) + z * (np.float32(2 / 5) + z * np.float32(2 / 7)))
    return np.float32(exponent) * np.float32(_LOG_2) + s * series


@leaf
def rough_log2(x: Any) -> Any:
    """log2 x in float32 to 2e-5, and 0 at 1. A float's bits are nearly its log already."""
    bits = np.int32(_reinterpret(x) - _ONE_32)
    f = np.float32(np.int32(bits & 0x7FFFFF))
    rest = _L1 + f * (_L2 + f * (_L3 + f * (_L4 + f * _L5)))
    return (np.float32(bits) + f * rest) * np.float32(2.0**-23)


@leaf
def log64(x: float) -> float:
    """log x to about 1e-13, by the series of `log32`."""
    bits = _reinterpret(x)
    exponent = (bits - _ROOT_HALF_64) >> 52
    mantissa = _reinterpret(bits - (exponent << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    # In pairs, so that few steps wait on others.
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
    return series * _reinterpret((np.int64(exponent) + 1023) << 52)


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


@intrinsic
def dot_products(
    typing_context: Any, flags: Any, flag_rows: Any, table: Any, table_rows: Any, begin: Any, end: Any
) -> Any:
    """``flags[i, begin:end] @ table[k, begin:end]`` for each i of one tuple and k of another, k fastest.

    `flags` is uint8 and `table` int16, both C-contiguous, and each sum must fit an int32. Every sum stays in
    a register and every load serves several sums, which is what makes this a matrix product's speed.
    """
    n_sums = len(flag_rows) * len(table_rows)
    result = types.UniTuple(types.int32, n_sums)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        features = context.codegen().magic_tuple()[2]
        width = 32 if "+avx512bw" in features else 16
        whole = ir.IntType(32)
        shorts, pairs = ir.VectorType(ir.IntType(16), width), ir.VectorType(whole, width // 2)

        def row_pointers(position: int) -> list[Any]:
            array = context.make_array(signature.args[position])(context, builder, arguments[position])
            n_columns = builder.extract_value(array.shape, 1)
            rows = cgutils.unpack_tuple(builder, arguments[position + 1])
            return [builder.gep(array.data, [builder.mul(row, n_columns)]) for row in rows]

        def load(pointer: Any, column: Any, bits: int) -> Any:
            kind = ir.VectorType(ir.IntType(bits), width).as_pointer()
            return builder.load(builder.bitcast(builder.gep(pointer, [column]), kind), align=1)

        def paired_products(one: Any, two: Any) -> Any:
            """The int32 sums of neighbouring products. Older LLVM misses x86's instruction for this."""
            if "+avx2" in features:
                name = "llvm.x86.avx512.pmaddw.d.512" if width == 32 else "llvm.x86.avx2.pmadd.wd"
                kind = ir.FunctionType(pairs, [shorts, shorts])
                return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [one, two])
            both = builder.mul(*(builder.sext(side, ir.VectorType(whole, width)) for side in (one, two)))
            picks = (ir.Constant(pairs, list(range(first, width, 2))) for first in (0, 1))
            return builder.add(*(builder.shuffle_vector(both, both, pick) for pick in picks))

        flag_pointers, table_pointers = row_pointers(0), row_pointers(2)
        sums = [cgutils.alloca_once_value(builder, ir.Constant(pairs, None)) for _ in range(n_sums)]
        step = context.get_constant(types.intp, width)
        with cgutils.for_range_slice(builder, arguments[4], arguments[5], step) as (column, _):
            left = [builder.zext(load(row, column, 8), shorts) for row in flag_pointers]
            right = [load(row, column, 16) for row in table_pointers]
            for total, (flag, entry) in zip(sums, product(left, right), strict=True):
                builder.store(builder.add(builder.load(total), paired_products(flag, entry)), total)

        add_lanes = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(whole, [pairs]), f"llvm.vector.reduce.add.v{width // 2}i32"
        )
        totals = [builder.call(add_lanes, [builder.load(total)]) for total in sums]
        return context.make_tuple(builder, result, totals)

    rows, columns = (types.UniTuple(types.intp, len(given)) for given in (flag_rows, table_rows))
    return result(flags, rows, table, columns, types.intp, types.intp), generate

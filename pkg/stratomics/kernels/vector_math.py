"""Arithmetic that fills the processor's vector lanes.

The C library's log, exp and lgamma are calls, and a call stops a loop from vectorising. These are
plain polynomials instead, for positive, finite arguments.
"""

import math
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
def log64(x: float) -> float:
    """log x to about 1e-13, by the series of `log32`."""
    bits = _reinterpret(x)
    exponent = (bits - _ROOT_HALF_64) >> 52
    mantissa = _reinterpret(bits - (exponent << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    tail = 2 / 9 + z * (2 / 11 + z * (2 / 13 + z * (2 / 15)))
    return np.int32(exponent) * _LOG_2 + s * (2.0 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * tail))))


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
def log_gamma(x: float) -> float:
    """log Gamma(x) to about 1e-8: Stirling's series at x + 4, then four steps down."""
    y = x + 4.0
    r = 1.0 / y
    z = r * r
    series = r * (1 / 12 - z * (1 / 360 - z * (1 / 1260 - z * (1 / 1680))))
    steps = log64(x * (x + 1.0) * (x + 2.0) * (x + 3.0))
    return (y - 0.5) * log64(y) - y + _HALF_LOG_2_PI + series - steps


@intrinsic
def dot_products(
    typing_context: Any, flags: Any, flag_rows: Any, table: Any, table_rows: Any, begin: Any, end: Any
) -> Any:
    """``flags[i, begin:end] @ table[k, begin:end]`` for each i of one tuple and k of another, k fastest.

    `flags` is uint8 and `table` float32, both C-contiguous. Every sum stays in a register and every load
    serves several sums, which is what makes this a matrix product's speed.
    """
    n_sums = len(flag_rows) * len(table_rows)
    # A lone sum would wait on its own last addition, so it is split into independent parts.
    n_parts = 4 if n_sums <= 2 else 1
    result = types.UniTuple(types.float32, n_sums)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        features = context.codegen().magic_tuple()[2]
        lanes = 16 if "+avx512f" in features else 8
        floats, octets = ir.VectorType(ir.FloatType(), lanes), ir.VectorType(ir.IntType(8), lanes)
        fast = ("reassoc", "contract", "nsz")

        def row_pointers(position: int) -> list[Any]:
            array = context.make_array(signature.args[position])(context, builder, arguments[position])
            width = builder.extract_value(array.shape, 1)
            rows = cgutils.unpack_tuple(builder, arguments[position + 1])
            return [builder.gep(array.data, [builder.mul(row, width)]) for row in rows]

        def load(pointer: Any, column: Any, kind: Any) -> Any:
            return builder.load(builder.bitcast(builder.gep(pointer, [column]), kind.as_pointer()), align=1)

        def integer(value: int) -> Any:
            return context.get_constant(types.intp, value)

        flag_pointers, table_pointers = row_pointers(0), row_pointers(2)
        zero = ir.Constant(floats, None)
        sums = [[cgutils.alloca_once_value(builder, zero) for _ in range(n_sums)] for _ in range(n_parts)]
        with cgutils.for_range_slice(builder, arguments[4], arguments[5], integer(lanes * n_parts)) as (
            first,
            _,
        ):
            for part, partial_sums in enumerate(sums):
                column = builder.add(first, integer(part * lanes))
                left = [builder.uitofp(load(row, column, octets), floats) for row in flag_pointers]
                right = [load(row, column, floats) for row in table_pointers]
                products = [builder.fmul(x, y, flags=fast) for x in left for y in right]
                for total, product in zip(partial_sums, products, strict=True):
                    builder.store(builder.fadd(builder.load(total), product, flags=fast), total)

        add_lanes = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.FloatType(), [ir.FloatType(), floats]),
            f"llvm.vector.reduce.fadd.v{lanes}f32",
        )
        totals = []
        for parts in zip(*sums, strict=True):
            vector = zero
            for part in parts:
                vector = builder.fadd(vector, builder.load(part), flags=fast)
            totals.append(builder.call(add_lanes, [ir.FloatType()(0), vector], fastmath=fast))
        return context.make_tuple(builder, result, totals)

    rows, columns = (types.UniTuple(types.intp, len(given)) for given in (flag_rows, table_rows))
    return result(flags, rows, table, columns, types.intp, types.intp), generate

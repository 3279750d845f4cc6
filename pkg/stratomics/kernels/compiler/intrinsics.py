"""Operations that numba cannot express, written as LLVM instructions."""

from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

PADDING = 32
"""`dot_products` works on runs of columns whose length is a multiple of this."""

_SAME_BITS = {
    types.float32: types.int32,
    types.int32: types.float32,
    types.float64: types.int64,
    types.int64: types.float64,
}


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel written as LLVM instructions. Its callers leave out the first argument, the typing context."""
    return extending.intrinsic(typer)


@intrinsic
def reinterpret(typing_context: Any, value: Any) -> Any:
    """A float's bits as an integer, or the reverse."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return _SAME_BITS[value](value), generate


@intrinsic
def where(typing_context: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """One of two int16s, without a branch. Its type keeps numba from doing the loop around it in int64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments)

    return types.int16(types.boolean, types.int16, types.int16), generate


_INT = ir.IntType(32)


def _multiply_add(builder: Any, features: str, total: Any, one: Any, two: Any) -> Any:
    """`total` (int32 lanes) plus the products of twice as many int16 lanes, two to each lane."""
    n_lanes = total.type.count
    if "+avx2" in features:
        # Older LLVM does not find x86's instruction for this by itself.
        name = "llvm.x86.avx512.pmaddw.d.512" if n_lanes == 16 else "llvm.x86.avx2.pmadd.wd"
        pmaddwd = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(total.type, [one.type, two.type]), name
        )
        return builder.add(total, builder.call(pmaddwd, [one, two]))
    # The low halves and then the high halves, which are ARM's widening multiply-adds, smlal and smlal2.
    for first in (0, n_lanes):
        half = ir.Constant(total.type, list(range(first, first + n_lanes)))
        widened = (builder.sext(builder.shuffle_vector(side, side, half), total.type) for side in (one, two))
        total = builder.add(total, builder.mul(*widened))
    return total


def emit_dot_products(
    builder: Any, features: str, flag_rows: list[Any], table_rows: list[Any], begin: Any, end: Any
) -> list[Any]:
    """The loop of `dot_products` over pointers to rows, for a processor with these LLVM features."""
    width = 32 if "+avx512bw" in features else 16 if "+avx2" in features else 8
    shorts, lanes = ir.VectorType(ir.IntType(16), width), ir.VectorType(_INT, width // 2)

    def load(row: Any, column: Any, bits: int) -> Any:
        kind = ir.VectorType(ir.IntType(bits), width).as_pointer()
        return builder.load(builder.bitcast(builder.gep(row, [column]), kind), align=1)

    # A multiply-add waits for the one before it, so a lone sum is kept in several parts that take turns.
    n_parts = 4 if len(flag_rows) * len(table_rows) == 1 else 1
    zero = ir.Constant(lanes, None)
    sums = [
        [cgutils.alloca_once_value(builder, zero) for _ in range(n_parts)]
        for _ in product(flag_rows, table_rows)
    ]
    with cgutils.for_range_slice(builder, begin, end, begin.type(width)) as (column, _):
        flags = [builder.zext(load(row, column, 8), shorts) for row in flag_rows]
        entries = [load(row, column, 16) for row in table_rows]
        for parts, pair in zip(sums, product(flags, entries), strict=True):
            first, *rest = map(builder.load, parts)
            for part, value in zip(
                parts, [*rest, _multiply_add(builder, features, first, *pair)], strict=True
            ):
                builder.store(value, part)

    add_lanes = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_INT, [lanes]), f"llvm.vector.reduce.add.v{lanes.count}i32"
    )
    return [builder.call(add_lanes, [reduce(builder.add, map(builder.load, parts))]) for parts in sums]


@intrinsic
def dot_products(
    typing_context: Any, flags: Any, flag_rows: Any, table: Any, table_rows: Any, begin: Any, end: Any
) -> Any:
    """``flags[i, begin:end] @ table[k, begin:end]`` for each i of one tuple and k of another, k fastest.

    `flags` is uint8 and `table` int16, both C-contiguous, and each sum must fit an int32. Every sum stays in
    a register and every load serves several sums, as in a matrix product.
    """
    result = types.UniTuple(types.int32, len(flag_rows) * len(table_rows))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def row_pointers(position: int) -> list[Any]:
            array = context.make_array(signature.args[position])(context, builder, arguments[position])
            n_columns = builder.extract_value(array.shape, 1)
            rows = cgutils.unpack_tuple(builder, arguments[position + 1])
            return [builder.gep(array.data, [builder.mul(row, n_columns)]) for row in rows]

        features = context.codegen().magic_tuple()[2]
        totals = emit_dot_products(builder, features, row_pointers(0), row_pointers(2), *arguments[4:])
        return context.make_tuple(builder, result, totals)

    rows, columns = (types.UniTuple(types.intp, len(given)) for given in (flag_rows, table_rows))
    return result(flags, rows, table, columns, types.intp, types.intp), generate

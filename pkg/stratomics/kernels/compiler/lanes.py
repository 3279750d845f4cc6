"""Sixteen numbers in one value. LLVM does not vectorise loops as short as a row of subgroups or topics."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from .intrinsics import intrinsic

WIDTH = 16
_INT = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    table = context.make_array(kind)(context, builder, args[0])
    position = [context.cast(builder, args[axis], signature.args[axis], types.intp) for axis in (1, 2)]
    first = cgutils.get_item_pointer(context, builder, kind, table, position)
    return builder.bitcast(first, context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _shuffled(builder: Any, vector: Any, sources: list[int]) -> Any:
    """Lane `sources[i]` in lane `i`; the source `WIDTH` gives zero."""
    order = ir.Constant(ir.VectorType(_INT, WIDTH), sources)
    return builder.shuffle_vector(vector, ir.Constant(vector.type, None), order)


@intrinsic
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return Lanes(table.dtype)(table, row, column), build


@intrinsic
def load_from(_: Any, cells: Any, first: Any) -> Any:
    """Lanes from a flat array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(cells)(context, builder, args[0]).data, [args[1]])
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(address, pointer), align=4)

    return Lanes(cells.dtype)(cells, types.intp), build


@intrinsic
def store(_: Any, table: Any, row: Any, column: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.void(table, row, column, Lanes(table.dtype)), build


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One float32 or int32 in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), None)
        return _shuffled(builder, builder.insert_element(empty, args[0], _INT(0)), [0] * WIDTH)

    return Lanes(value)(value), build


@intrinsic
def add(_: Any, first: Any, second: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args) if first.dtype == types.float32 else builder.add(*args)

    return first(first, first), build


@intrinsic
def multiply(_: Any, first: Any, second: Any) -> Any:
    return first(first, first), lambda context, builder, signature, args: builder.fmul(*args)


@intrinsic
def below(_: Any, first: Any, second: Any) -> Any:
    """1 in the lanes where `first` is less than `second`, else 0."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.fcmp_ordered("<", *args), ir.VectorType(_INT, WIDTH))

    return Lanes(types.int32)(first, first), build


@intrinsic
def count_below(_: Any, first: Any, second: Any, mask: Any) -> Any:
    """In how many of the lanes whose bit is set in `mask` is `first` less than `second`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", args[0], args[1]), ir.IntType(WIDTH))
        return builder.ctpop(builder.and_(builder.zext(bits, args[2].type), args[2]))

    return types.intp(first, first, types.intp), build


@intrinsic
def running_sums(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for shift in (1, 2, 4, 8):
            sums = builder.fadd(sums, _shuffled(builder, sums, [WIDTH] * shift + [*range(WIDTH - shift)]))
        return sums

    return vector(vector), build


@intrinsic
def last(_: Any, vector: Any) -> Any:
    """The last lane in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffled(builder, args[0], [WIDTH - 1] * WIDTH)

    return vector(vector), build


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@intrinsic
def larger(_: Any, first: Any, second: Any) -> Any:
    return first(first, first), lambda context, builder, signature, args: _larger(builder, *args)


def _folded(builder: Any, vector: Any, combine: Any) -> Any:
    for shift in (8, 4, 2, 1):
        vector = combine(vector, _shuffled(builder, vector, [lane ^ shift for lane in range(WIDTH)]))
    return builder.extract_element(vector, _INT(0))


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _folded(builder, args[0], partial(_larger, builder))

    return vector.dtype(vector), build


@intrinsic
def summed(_: Any, vector: Any) -> Any:
    return vector.dtype(vector), lambda context, builder, signature, args: _folded(
        builder, args[0], builder.fadd
    )

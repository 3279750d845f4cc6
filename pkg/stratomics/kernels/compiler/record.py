"""Several named tuples behind one pointer, so that a kernel takes all of a chain's state as one argument.

numba passes a tuple of forty arrays as some three hundred words, and its `structref` counts a reference
each time that a field is read. Either costs more than scoring a patient does.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from .intrinsics import intrinsic


class _RecordType(types.Type):
    def __init__(self, parts: Any) -> None:
        self.parts = parts
        self.places = {
            name: (part_index, field_index)
            for part_index, part in enumerate(parts)
            for field_index, name in enumerate(part.fields)
        }
        super().__init__(f"record({', '.join(part.instance_class.__name__ for part in parts)})")

    @property
    def key(self) -> Any:
        return self.parts

    def field_type(self, name: str) -> Any:
        part, field = self.places[name]
        return self.parts[part][field]


@register_model(_RecordType)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, record: _RecordType) -> None:
        super().__init__(manager, record, manager.lookup(record.parts).get_value_type().as_pointer())


@infer_getattr
class _RecordFields(AttributeTemplate):
    key = _RecordType

    def generic_resolve(self, record: _RecordType, name: str) -> Any:  # type: ignore[override]
        return record.field_type(name) if name in record.places else None


@lower_getattr_generic(_RecordType)
def _read(context: Any, builder: Any, record: _RecordType, pointer: Any, name: str) -> Any:
    value = builder.load(cgutils.gep_inbounds(builder, pointer, 0, *record.places[name]))
    return impl_ret_borrowed(context, builder, record.field_type(name), value)


@lower_setattr_generic(_RecordType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    record, given = signature.args
    value = context.cast(builder, arguments[1], given, record.field_type(name))
    builder.store(value, cgutils.gep_inbounds(builder, arguments[0], 0, *record.places[name]))


@intrinsic
def as_record(typing_context: Any, parts: Any) -> Any:
    """A record with the fields of a tuple of named tuples, of which only numbers may be assigned to.

    It lives on the caller's stack and owns nothing, so the named tuples must be the caller's arguments.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return _RecordType(parts)(parts), generate

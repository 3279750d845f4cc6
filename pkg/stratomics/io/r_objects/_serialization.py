"""R's serialization format, through rdata. Every use of rdata's private parts is in this file."""

import struct
import warnings
from functools import cache
from typing import Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RData, RObject, RObjectInfo, RObjectType, parse_data
from rdata.parser._xdr import ParserXDR

_XDR_HEADERS = (b"X\n", b"RDX2\nX\n", b"RDX3\nX\n")
_STRING_HEADER = struct.Struct(">ii")
# An object's header has its type in the lowest byte, and its general flags from bit 12.
_FLAGS_SHIFT = 12


@cache
def _encoding(flags: int, declared: str | None) -> str:
    if flags & CharFlags.LATIN1:
        # R reads "latin1" as Windows does.
        return "cp1252"
    # R in the C locale calls its encoding ASCII, yet passes on the UTF-8 that it read.
    is_utf8 = flags & CharFlags.UTF8 or declared in ("ANSI_X3.4-1968", "US-ASCII")
    return "utf-8" if is_utf8 or declared is None else declared


def decoded(content: bytes, flags: int, declared: str | None) -> str:
    """A string, in the encoding that its own flags or else its file declare."""
    return content.decode(_encoding(flags, declared), "replace")


def _numbers_as_text(state: RObject) -> tuple[RObjectInfo, Any]:
    """What ``as.character(numbers)`` saves. rdata's own version does not know NA."""
    numbers = np.ma.masked_invalid(state.value[0].value).tolist()
    text = np.array([None if number is None else f"{number:.15g}" for number in numbers], dtype=object)
    return RObjectInfo(RObjectType.STR, object=False, attributes=False, tag=False, gp=0, reference=0), text


_ALTREP = {**DEFAULT_ALTREP_MAP, b"deferred_string": _numbers_as_text}


class _BulkParser(ParserXDR):
    """Reads a vector of strings in one loop: rdata makes an object of each, which takes 20 times as long."""

    def __init__(self, content: bytes, start: int) -> None:
        # BytesIO shares the memory of bytes, but would copy a memoryview.
        super().__init__(content, expand_altrep=True, altrep_constructor_dict=_ALTREP)  # type: ignore[arg-type]
        self.content = content
        self.file.seek(start)

    def parse_all(self) -> RData:
        versions = self.parse_versions()
        self.extra = self.parse_extra_info(versions)
        return RData(versions, self.extra, self.parse_R_object())

    def _parse_array_values(self, dtype: Any, length: int) -> Any:
        stored = np.frombuffer(self.content, np.dtype(dtype).newbyteorder(">"), length, self.file.tell())
        self.file.seek(stored.nbytes, 1)
        return stored.astype(dtype)

    def _parse_vector_value(self, *references: Any) -> Any:  # type: ignore[override]
        content, at = self.content, self.file.tell()
        length = int.from_bytes(content[at : at + 4])
        if not length or content[at + 7] != RObjectType.CHAR.value:
            return super()._parse_vector_value(*references)
        at += 4
        strings: list[str | None] = []
        header_at, known_header, encoding = _STRING_HEADER.unpack_from, None, ""
        for _ in range(length):
            header, size = header_at(content, at)
            at += 8
            if size < 0:
                strings.append(None)
                continue
            if header != known_header:
                known_header, encoding = header, _encoding(header >> _FLAGS_SHIFT, self.extra.encoding)
            strings.append(content[at : (at := at + size)].decode(encoding, "replace"))
        self.file.seek(at)
        return np.array(strings, dtype=object)


def parse(content: bytes) -> RData:
    """The uncompressed content of an .rds or .RData file."""
    with warnings.catch_warnings():
        # It warns of a file name that does not suit the content, which is all that counts here.
        warnings.simplefilter("ignore")
        for header in _XDR_HEADERS:
            if content.startswith(header):
                return _BulkParser(content, len(header)).parse_all()
        return parse_data(content, altrep_constructor_dict=_ALTREP)

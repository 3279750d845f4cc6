"""Open a user's file, and tell from its first bytes what sort of file it is."""

import bz2
import csv
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from isal import igzip, isal_zlib

from ..._base.errors import InputError
from ..._base.paths import first_line

Sort = Literal["text", "workbook", "hdf5", "r", "archive", "folder"]

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE: tuple[Any, ...] = (
    *(EOFError, zlib.error, isal_zlib.error, lzma.LZMAError),
    *(gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile),
)
_HDF5 = b"\x89HDF"
_DESCRIPTIONS = {
    "workbook": "a workbook",
    "hdf5": "an HDF5 file",
    "r": "a saved R object",
    "archive": "an archive",
    "folder": "a folder",
    "text": "a text file",
}


@contextmanager
def reading(label: object) -> Iterator[None]:
    """Turn the ways in which reading can fail into one line that names the file."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{label} is binary, or text that is not UTF-8; save it as UTF-8.") from error
    except _DAMAGE as error:
        raise InputError(f"{label} is damaged or cut short ({first_line(error)}); copy it again.") from error
    except csv.Error as error:
        raise InputError(f"{label} has a quote that is never closed, or is not a table.") from error
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror or first_line(error)}.") from error


def open_file(path: Path, mode: str = "rt", *, whole: bool = False) -> IO[Any]:
    """The content of a file, compressed or not.

    If the `whole` will be read, gzip is left to ISA-L, which is three times as fast but reads far ahead.
    """
    with path.open("rb") as raw:
        magic = raw.read(6)
    opener = next((opener for start, opener in _OPENERS.items() if magic.startswith(start)), open)
    opener = igzip.open if whole and opener is gzip.open else opener
    content: IO[Any] = opener(path, mode, encoding="utf-8-sig" if mode == "rt" else None)
    return content


def sort_of(path: Path, label: object) -> Sort:
    """What a path holds, whatever it is named."""
    with reading(label):
        if path.is_dir():
            return "folder"
        if path.exists() and not path.is_file():
            raise InputError(f"{label} is a pipe or a device; save its content to a file first.")
        with open_file(path, "rb") as content:
            start = content.read(1024)
        if start.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(path) as archive:
                return "workbook" if "xl/workbook.xml" in archive.namelist() else "archive"
    if _HDF5 in (start[:4], start[512:516]):
        return "hdf5"
    if start.startswith((b"X\n\0", b"RDX", b"RDA2\n", b"RDA3\n", b"A\n2\n", b"A\n3\n")):
        return "r"
    if start[257:262] == b"ustar":
        return "archive"
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{label} is an old or locked Excel file; save it as .xlsx or as text.")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{label} is a Git LFS pointer, not the data; run 'git lfs pull'.")
    if b"\0" in start:
        raise InputError(f"{label} is binary, or text that is not UTF-8; save it as UTF-8.")
    return "text"


def wrong_sort(label: object, sort: Sort, wanted: str) -> InputError:
    return InputError(f"{label} is {_DESCRIPTIONS[sort]}, not {wanted}.")

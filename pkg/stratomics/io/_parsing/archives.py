"""A folder, or an archive of one."""

import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from ..._base.errors import InputError
from ..._base.paths import FilePath, as_path
from .files import open_file, reading, sort_of, wrong_sort


def _members(path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The name, size and content of an archive's plain files. Links and devices are left out."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, zipped.open(entry)
        return
    with open_file(path, "rb") as content, tarfile.open(fileobj=content, mode="r|") as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, member.size, file
        # The checksum is at the very end, past where tarfile stops.
        content.read()


@contextmanager
def unpacked(source: FilePath, wanted: str = "a folder or an archive") -> Iterator[Path]:
    """The folder itself, or a temporary one with the archive's files."""
    path, label = as_path(source), str(source)
    sort = sort_of(path, label)
    if sort == "folder":
        yield path
        return
    if sort != "archive":
        raise wrong_sort(label, sort, wanted)
    with tempfile.TemporaryDirectory(prefix="stratomics-") as folder:
        with reading(label):
            for name, size, content in _members(path):
                target = Path(folder, *PurePosixPath(name).parts)
                if not target.resolve().is_relative_to(Path(folder).resolve()):
                    raise InputError(f"{label} holds {name!r}, which lies outside its own folder.")
                if size > shutil.disk_usage(folder).free:
                    raise InputError(
                        f"{label} is too large to unpack in {tempfile.gettempdir()}; set TMPDIR."
                    )
                target.parent.mkdir(parents=True, exist_ok=True)
                with content, target.open("wb") as file:
                    shutil.copyfileobj(content, file)
        yield Path(folder)

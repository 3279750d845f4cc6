"""A file that hides a full disk from HDF5, which after a failed write can crash the whole process."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class _ShieldedFile:
    """Both a path and an open file: h5py writes through it, and mudata then opens it to add a header."""

    def __init__(self, path: Path, file: io.FileIO) -> None:
        self.path = path
        self.file: io.FileIO | io.BytesIO = file
        self.failure: OSError | None = None

    def __fspath__(self) -> str:
        return str(self.path)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        while len(rest):
            rest = rest[self._change("write", rest) :]
        return len(whole)

    def truncate(self, size: int) -> int:
        return self._change("truncate", size)

    def _change(self, method: str, argument: Any) -> int:
        try:
            return int(getattr(self.file, method)(argument))
        except OSError as failure:
            # HDF5 may read back what it has written, so the rest of the file is kept in memory.
            position = self.file.tell()
            self.failure, self.file = failure, io.BytesIO(self.path.read_bytes())
            self.file.seek(position)
            return int(getattr(self.file, method)(argument))


@contextmanager
def shielded(path: Path) -> Iterator[Any]:
    """Give a file for HDF5 to write. A failure to write it is raised only once the block has closed it."""
    with path.open("wb+", buffering=0) as file:
        target = _ShieldedFile(path, file)
        yield target
    if target.failure is not None:
        raise target.failure

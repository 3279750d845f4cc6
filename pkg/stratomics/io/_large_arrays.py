"""The large arrays of a cohort, compressed five times as fast as HDF5 does it, and to the same format."""

from collections.abc import MutableMapping
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib
from mudata import MuData

GZIP = {"compression": "gzip", "compression_opts": 1}
"""The lightest level of the one filter that every HDF5 library reads."""
_LARGE = 50_000
_ISAL_LEVEL = 2
_ARRAY_ENCODING = {"encoding-type": "array", "encoding-version": "0.2.0"}


def _is_large(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "iuf" and value.size >= _LARGE


def take_large_arrays(cohort: MuData) -> dict[str, np.ndarray]:
    """Remove them from a cohort that was built to be written, and give each under its path in the file."""
    taken = {}

    def take_from(field: MutableMapping[Any, Any], path: str) -> None:
        for name in [name for name in field if name is not None]:
            if _is_large(field[name]):
                taken[f"{path}/{name}"] = field.pop(name)
            elif isinstance(field[name], dict):
                take_from(field[name], f"{path}/{name}")

    for name in ("obsp", "uns"):
        take_from(getattr(cohort, name), name)
    for view_name, view in cohort.mod.items():
        for name in ("layers", "obsp", "uns"):
            take_from(getattr(view, name), f"mod/{view_name}/{name}")
        if _is_large(view.X):
            taken[f"mod/{view_name}/X"], view.X = view.X, None
    return taken


def add_array(file: h5py.File, path: str, array: np.ndarray) -> None:
    """Write an array as anndata would, but hand HDF5 its chunks already deflated."""
    if path in file:
        del file[path]
    dataset = file.create_dataset(path, array.shape, array.dtype, chunks=True, **GZIP)
    dataset.attrs.update(_ARRAY_ENCODING)
    shape = dataset.chunks
    for place in dataset.iter_chunks():
        part = array[place]
        # A chunk at an edge is stored at full size too.
        chunk = np.zeros(shape, array.dtype)
        chunk[tuple(map(slice, part.shape))] = part
        dataset.id.write_direct_chunk([side.start for side in place], isal_zlib.compress(chunk, _ISAL_LEVEL))

"""A view from a folder with a file for each sample, or from the files that a pattern names."""

import re
from collections import defaultdict
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from anndata import AnnData

from .._base.errors import InputError
from .._base.log import examples, log
from .._base.paths import as_path
from ._formats import catalog
from ._formats.one_sample import is_one_sample, read_samples
from ._formats.settings import Settings
from ._parsing.files import reading
from ._parsing.grid import Grid
from ._parsing.limits import MAX_SAMPLES, check_limit
from ._parsing.tables import FileTable
from ._patients.file_names import sample_names

# Tools write several files for a sample. These are the ones with its result, in order of preference.
_RESULTS = (
    *(".call.cns", ".cns", "quant.genes.sf", "quant.sf", "abundance.tsv", ".genes.results"),
    *("ReadsPerGene.out.tab", ".segments.txt", ".seg", ".maf"),
)
_NO_DATA = re.compile(
    r"(\.|~\$|readme|manifest|licen[cs]e|md5|annotations\.txt|thumbs\.db|desktop\.ini).*|.*sample.?sheet.*"
    r"|.*\.(bintest\.cns|pdf|png|html?|json|xml|log|out|summary|md5|parcel|bam|bai|tbi|sh|py|r)",
    re.IGNORECASE,
)


def is_many_files(source: Any) -> bool:
    """Whether a view is given as a folder, or as a pattern such as "cnvkit/*.cns"."""
    if not isinstance(source, str | PathLike):
        return False
    with reading(source):
        return as_path(source).is_dir() or ("*" in str(source) and not as_path(source).exists())


def matching_paths(pattern: Path) -> list[Path]:
    whole = pattern.absolute()
    return sorted(Path(whole.anchor).glob(str(whole.relative_to(whole.anchor))))


def _files_in(folder: Path, label: str) -> list[Path]:
    """The files of the one sort that holds the samples' data, in the folder or one level down."""
    sorts = defaultdict(list)
    for path in sorted([*folder.glob("*"), *folder.glob("[!.]*/*")]):
        if path.is_file() and not _NO_DATA.fullmatch(name := path.name.removesuffix(".gz")):
            sorts[next((ending for ending in _RESULTS if name.endswith(ending)), Path(name).suffix)].append(
                path
            )
    endings = [ending for ending in _RESULTS if ending in sorts] or list(sorts)
    if not endings:
        return []
    chosen = max(endings, key=lambda ending: len(sorts[ending]))
    if chosen not in _RESULTS and sum(len(paths) > 1 for paths in sorts.values()) > 1:
        raise InputError(
            f"{label} holds several sorts of file ({examples(sorts, 6)}); name those to read with a pattern, "
            f"as in '{Path(label) / ('*' + chosen)}'."
        )
    if others := [path.name for ending in sorts if ending != chosen for path in sorts[ending]]:
        log.info(f"{label}: the {chosen} files are read, and not {examples(others)}.")
    return sorts[chosen]


def read_files(files: Mapping[str, Path], label: str, settings: Settings) -> Grid | AnnData:
    """A view from each sample's file. The first file shows the format."""
    check_limit(label, len(files), MAX_SAMPLES, "samples")
    marks = {"separator": settings.separator, "decimal": settings.decimal}
    tables = (FileTable(path, **marks) for path in files.values())
    first = FileTable(next(iter(files.values())), **marks)
    if not is_one_sample(first):
        if catalog.MUTATIONS.has_marks(first):
            return catalog.read_mutations(dict(zip(files, tables, strict=True)), settings, label)
        if catalog.SEGMENTS.has_marks(first):
            return catalog.read_segments(dict(zip(files, tables, strict=True)), settings, label)
    return read_samples(tables, list(files), label, settings)


def read_folder(source: Any, settings: Settings) -> Grid | AnnData:
    path, label = as_path(source), str(source)
    paths = _files_in(path, label) if path.is_dir() else matching_paths(path)
    if not paths:
        raise InputError(f"{label} has no file to read.")
    names = sample_names([path.as_posix() for path in paths])
    files = dict(zip(names, paths, strict=True))
    if len(files) < len(paths):
        twice = next(name for name, path in zip(names, paths, strict=True) if files[name] != path)
        raise InputError(f"{label} has several files for {twice!r}; name those to read with a pattern.")
    log.info(f"{label}: samples are named after their files, as {names[0]!r} after {paths[0].name}.")
    return read_files(files, label, settings)

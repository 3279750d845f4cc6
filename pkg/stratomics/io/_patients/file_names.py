"""Sample ids from the names of the samples' files."""

import re
from collections.abc import Sequence

from .tissue import NORMAL, tissue_of

_TOOL_ENDING = re.compile(r"[-._]?(Aligned|ReadsPerGene)\b.*")
_LAST_WORD = re.compile(r"(?:\.[A-Za-z][^.]*?|[-_][A-Za-z]{3,})$")


def _without_common_ending(names: list[str]) -> list[str]:
    """Less the extensions, and words such as "_counts", that all have. A word for normal tissue stays."""
    while (found := _LAST_WORD.search(names[0])) and tissue_of(found[0][1:]) != NORMAL:
        if not all(name.endswith(found[0]) and name != found[0] for name in names):
            break
        names = [name.removesuffix(found[0]) for name in names]
    return names


def sample_names(paths: Sequence[str]) -> list[str]:
    """The part of each path that tells the samples apart: the file's name, or else its folder's."""
    parts = [re.split(r"[/\\]", path.removesuffix(".gz")) for path in paths]
    while len({part[-1] for part in parts}) == 1 < len(parts) and min(map(len, parts)) > 1:
        parts = [part[:-1] for part in parts]
    names = _without_common_ending([_TOOL_ENDING.sub("", part[-1]) or part[-1] for part in parts])
    # GEO puts a sample's accession before the name that its submitter gave the file.
    accessions = [name.partition("_")[0] for name in names]
    if len(set(accessions)) == len(names) and all(re.fullmatch(r"GSM\d+", name) for name in accessions):
        pairs = zip(accessions, names, strict=True)
        return [name if tissue_of(name) == NORMAL else accession for accession, name in pairs]
    folders = [["", *part][-2] for part in parts]
    repeat = len(set(names)) < len(names)
    return [
        f"{name}_{folder}" if folder and (repeat or tissue_of(folder) == NORMAL) else name
        for name, folder in zip(names, folders, strict=True)
    ]

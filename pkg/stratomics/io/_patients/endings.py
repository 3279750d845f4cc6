"""Ids that mark tumours and normals, as P1_T and P1_N do."""

import re
from collections.abc import Iterable

from .tissue import NORMAL, UNSTATED

_WORD_LAST = re.compile(
    r"(.+?)(?:[-._ ]|(?<=\d))(tumou?r|(?:adj(?:acent)?.?)?normal|nat|non.?tumou?r)[-._ ]?(\d*)", re.I
)
_NORMAL_WITHIN = re.compile(r"(?<![a-z])normal(?![a-z]|.like)", re.I)
_SEPARATED = re.compile(r"(.+)[-._ ]([a-z]|nt)(\d*)", re.I)
_JOINED = re.compile(r"(.*\d)([a-z])(\d?)", re.I)
_LETTER_FIRST = re.compile(r"([TN])([-._ ]?\d+)")
# With this many other letters in that place, T and N are letters of the alphabet, as on a plate.
_MAX_OTHER_LETTERS = 5

Parts = dict[str, tuple[str, str, str]]


def _lettered(names: list[str], pattern: re.Pattern[str]) -> Parts:
    """The stem, letter and number of each id with T or N in the pattern's place."""
    parts = {
        name: (found[1], found[2].upper(), found[3]) for name in names if (found := pattern.fullmatch(name))
    }
    letters = {letter for _, letter, _ in parts.values()}
    if len(letters - {"T", "N"}) > _MAX_OTHER_LETTERS or ("Y" in letters and "T" not in letters):
        return {}
    known = set(names)
    marks = {"T", "N", "NT"} if "T" in letters else {"N"}
    return {
        name: (stem, letter[0], number)
        for name, (stem, letter, number) in parts.items()
        if letter in marks and ("T" in letters or not number or stem in known)
    }


def _paired(parts: Parts, names: list[str]) -> Parts:
    """These parts if most of their normals have a tumour, and otherwise none."""
    tumours = {*names, *(stem for stem, letter, _ in parts.values() if letter == "T")}
    has_tumour = [stem in tumours for stem, letter, _ in parts.values() if letter == "N"]
    return parts if any(has_tumour) and 2 * sum(has_tumour) >= len(has_tumour) else {}


def marked_ids(ids: Iterable[str]) -> dict[str, tuple[str, int]]:
    """The patient and tissue of the ids that are marked, judged by all the ids of a cohort together."""
    names = list(dict.fromkeys(ids))
    parts = _paired(_lettered(names, _JOINED), names) | _lettered(names, _SEPARATED)
    for name in names:
        if found := _WORD_LAST.fullmatch(name):
            parts[name] = (found[1], "T" if found[2][0] in "Tt" else "N", found[3])
    stems, letters, numbers = ({part[at] for part in parts.values()} for at in range(3))
    # In P3_T2 the number counts a patient's samples, but in Lung_T2 it is the patient.
    counts_samples = ("" in numbers or "N" in letters) and len(stems) >= len(numbers)
    marked = {
        name: (stem if counts_samples or not number else name, NORMAL if letter == "N" else UNSTATED)
        for name, (stem, letter, number) in parts.items()
    }
    first = {name: (found[2], found[1], "") for name in names if (found := _LETTER_FIRST.fullmatch(name))}
    normals = [name for name, (_, letter, _) in _paired(first, []).items() if letter == "N"]
    normals += [name for name in names if _NORMAL_WITHIN.search(name)]
    return {name: (name, NORMAL) for name in normals} | marked

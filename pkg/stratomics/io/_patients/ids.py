"""Which patient a sample id stands for, and which spellings of an id are one patient."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..._core.cells import id_text
from ..._core.levels import natural_key
from .endings import marked_ids
from .tissue import CULTURED, NORMAL, TYPE_CODES, UNSTATED
from .tissue import tissue_of as tissue_of

_TCGA = re.compile(r"(TCGA)[-._ ]([A-Z\d]{2})[-._ ]([A-Z\d]{4})(?:[-._ ](\d\d)[A-Z]?(?:[-._ ].*)?)?", re.I)
_TARGET = re.compile(r"(TARGET)[-._](\d\d)[-._]([A-Z\d]{6})(?:[-._](\d\d)[A-Z]?(?:[-._].*)?)?", re.I)
_MSK = re.compile(r"P[-._](\d{7})[-._]([TN])\d\d[-._][A-Z]{2}\d+", re.I)
_PUNCTUATION = re.compile(r"[\W_]")


Marks = Mapping[str, tuple[str, int]]
"""The patient and tissue of ids such as P1_T and P1_N."""


class Sample(NamedTuple):
    patient: str
    """Empty in a map that gives only the tissue."""
    tissue: int = UNSTATED


def from_barcode(name: str) -> Sample | None:
    if barcode := _TCGA.fullmatch(name) or _TARGET.fullmatch(name):
        tissue = UNSTATED if barcode[4] is None else TYPE_CODES.get(int(barcode[4]), CULTURED)
        return Sample("-".join(barcode.groups()[:3]).upper(), tissue)
    if barcode := _MSK.fullmatch(name):
        return Sample(f"P-{barcode[1]}", NORMAL if barcode[2] in "Nn" else UNSTATED)
    return None


def loose(name: str) -> str:
    """What is left of an id whatever R's make.names, a change of case or a spreadsheet did to it."""
    key = name.casefold() if name.isascii() else id_text(name).casefold()
    key = key if key.isalnum() else _PUNCTUATION.sub(".", key)
    key = key[1:] if key[:1] == "x" and (key[1:2].isdigit() or key[1:2] == ".") else key
    return key.lstrip("0") or "0" if key.isdigit() else key


class SampleMap:
    """The patients of samples, as the user or a clinical table gives them."""

    def __init__(self, samples: Mapping[str, Sample], *, is_stated: bool) -> None:
        self.samples = dict(samples)
        self.is_stated = is_stated
        spellings = defaultdict(set)
        for name, sample in samples.items():
            spellings[loose(name)].add(sample)
        self.loosely = {key: found.pop() for key, found in spellings.items() if len(found) == 1}
        self.patients = {loose(sample.patient) for sample in samples.values() if sample.patient}

    def get(self, name: str) -> Sample | None:
        return self.samples.get(name) or self.loosely.get(loose(name))

    def applies_to(self, names: Sequence[str]) -> bool:
        """Samples and patients may both be numbered from 1, so a file is judged as a whole."""
        keys = [loose(name) for name in names]
        n_samples = sum(key in self.loosely for key in keys)
        return self.is_stated or n_samples >= sum(key in self.patients for key in keys)


def marks_among(names: Iterable[str]) -> Marks:
    return marked_ids(name for name in names if from_barcode(name) is None)


def _by_marks(name: str, marks: Marks) -> Sample:
    patient, tissue = marks.get(name, (name, UNSTATED))
    barcode = None if patient == name else from_barcode(patient)
    return Sample(barcode.patient if barcode else patient, tissue)


def _identified(name: str, maps: Sequence[SampleMap], marks: Marks) -> Sample:
    listed = [(sample, known.is_stated) for known in maps if (sample := known.get(name))]
    owner = next((sample.patient for sample, _ in listed if sample.patient), name)
    names = dict.fromkeys([name, owner])
    if owner != name and listed[0][1]:
        # The user's map may lead to ids that a clinical table lists as samples.
        further = [
            known.get(owner) for known in maps if not (known.is_stated or loose(owner) in known.patients)
        ]
        listed = [*listed, *((sample, False) for sample in further if sample)]
        owner = next((sample.patient for sample in further if sample and sample.patient), owner)
    # A map may give a sample's barcode or P1_N as the patient, and that still tells the tissue.
    barcodes = [barcode for barcode in map(from_barcode, names) if barcode]
    patient, marked = marks.get(owner, (owner, UNSTATED))
    marked = NORMAL if marks.get(name, ("", UNSTATED))[1] == NORMAL else marked

    stated = [sample.tissue for sample, is_stated in listed if is_stated and sample.tissue != UNSTATED]
    tissues = [barcode.tissue for barcode in barcodes] + (stated or [sample.tissue for sample, _ in listed])
    tissues = [tissue for tissue in tissues if tissue != UNSTATED] or [marked]
    return Sample(
        (from_barcode(patient) or Sample(patient)).patient, NORMAL if NORMAL in tissues else tissues[0]
    )


def identify(
    names: Sequence[str], maps: Sequence[SampleMap] = (), marks: Marks | None = None
) -> list[Sample]:
    """The patient and tissue of each id in one file. `marks` may be those of the whole cohort's ids."""
    maps = [known for known in maps if known.samples and known.applies_to(names)]
    marks = marks_among(names) if marks is None else marks
    if not maps:
        return [from_barcode(name) or _by_marks(name, marks) for name in names]
    return [_identified(name, maps, marks) for name in names]


def patient_keys(names: Iterable[str]) -> set[str]:
    """Some ids, and those of the patients they would stand for, in the form that is compared."""
    listed = list(names)
    samples = identify([name for name in listed if not name.isalnum()])
    return set(map(loose, {*listed, *(sample.patient for sample in samples)}))


def preferred(names: Sequence[str], samples: Sequence[Sample], rows: Iterable[int]) -> dict[str, int]:
    """For each patient, the row of the primary tumour or the nearest to it; among equals, the first id."""

    def rank(row: int) -> tuple[Any, ...]:
        return samples[row].tissue, natural_key(loose(names[row]))

    chosen: dict[str, int] = {}
    for row in rows:
        if (earlier := chosen.setdefault(samples[row].patient, row)) != row:
            chosen[samples[row].patient] = min(earlier, row, key=rank)
    return chosen


def common_spellings(sources: Sequence[Iterable[str]]) -> dict[str, str]:
    """For each id, the spelling that the cohort uses: the one that has changed least, then the earliest.

    Ids that one file tells apart, such as "A-1" and "A.1", are matched exactly or not at all.
    """
    spellings: dict[str, dict[str, None]] = defaultdict(dict)
    distinct = set()
    for source in sources:
        seen = set()
        for name in dict.fromkeys(source):
            key = loose(name)
            if key in seen:
                distinct.add(key)
            seen.add(key)
            spellings[key][name] = None
    common = {}
    for key, names in spellings.items():
        # R adds an X and turns punctuation into points; a spreadsheet drops the zeros before a number.
        best = min(names, key=lambda name: (-len(name) if name.isdigit() else len(name), name.count(".")))
        common.update({name: name if key in distinct else best for name in names})
    return common

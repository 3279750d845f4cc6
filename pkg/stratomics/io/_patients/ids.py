"""Which patient a sample id stands for, and which spellings of an id are one patient."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..._core.cells import fold, id_text
from ..._core.levels import natural_key

# A patient's samples are preferred in this order.
PRIMARY, UNSTATED, RECURRENT, METASTATIC, CULTURED, NORMAL = range(6)

_TCGA = re.compile(r"(TCGA)[-._ ]([A-Z\d]{2})[-._ ]([A-Z\d]{4})(?:[-._ ](\d\d)[A-Z]?(?:[-._ ].*)?)?", re.I)
_TARGET = re.compile(r"(TARGET)[-._](\d\d)[-._]([A-Z\d]{6})(?:[-._](\d\d)[A-Z]?(?:[-._].*)?)?", re.I)
_MSK = re.compile(r"P[-._](\d{7})[-._]([TN])\d\d[-._][A-Z]{2}\d+", re.I)
_SUFFIXED = re.compile(r"(.+)[-._ ](t|n|tumou?r|normal)", re.I)
_PUNCTUATION = re.compile(r"[\W_]")
_TYPE_CODES = {
    **dict.fromkeys([1, 3, 9], PRIMARY),
    **dict.fromkeys([2, 4, 5, 8, 40], RECURRENT),
    **dict.fromkeys([6, 7], METASTATIC),
    **dict.fromkeys(range(10, 30), NORMAL),
}
_TYPE_WORDS = {"normal": NORMAL, "metast": METASTATIC, "recurr": RECURRENT, "primary": PRIMARY}


class Sample(NamedTuple):
    patient: str
    tissue: int = UNSTATED


def tissue_of(sample_type: object) -> int:
    """The tissue that a clinical table's "Sample Type" names."""
    return next((tissue for word, tissue in _TYPE_WORDS.items() if word in fold(sample_type)), UNSTATED)


def from_barcode(name: str) -> Sample | None:
    if barcode := _TCGA.fullmatch(name) or _TARGET.fullmatch(name):
        tissue = UNSTATED if barcode[4] is None else _TYPE_CODES.get(int(barcode[4]), CULTURED)
        return Sample("-".join(barcode.groups()[:3]).upper(), tissue)
    if barcode := _MSK.fullmatch(name):
        return Sample(f"P-{barcode[1]}", NORMAL if barcode[2] in "Nn" else UNSTATED)
    return None


def loose(name: str) -> str:
    """What is left of an id whatever R's make.names or a change of case did to it."""
    key = name.casefold() if name.isascii() else id_text(name).casefold()
    key = key if key.isalnum() else _PUNCTUATION.sub(".", key)
    return key[1:] if key[:1] == "x" and (key[1:2].isdigit() or key[1:2] == ".") else key


class SampleMap:
    """The patients of samples, as the user or a clinical table gives them."""

    def __init__(self, samples: Mapping[str, Sample], *, is_stated: bool) -> None:
        self.samples = dict(samples)
        self.is_stated = is_stated
        spellings = defaultdict(set)
        for name, sample in samples.items():
            spellings[loose(name)].add(sample)
        self.loosely = {key: found.pop() for key, found in spellings.items() if len(found) == 1}
        self.patients = {loose(sample.patient) for sample in samples.values()}

    def get(self, name: str) -> Sample | None:
        return self.samples.get(name) or self.loosely.get(loose(name))

    def applies_to(self, names: Sequence[str]) -> bool:
        """Samples and patients may both be numbered from 1, so a file is judged as a whole."""
        keys = [loose(name) for name in names]
        n_samples = sum(key in self.loosely for key in keys)
        return self.is_stated or n_samples >= sum(key in self.patients for key in keys)


def identify(names: Sequence[str], maps: Sequence[SampleMap] = ()) -> list[Sample]:
    """The patient and tissue of each id in one file."""
    maps = [known for known in maps if known.samples and known.applies_to(names)]
    suffixed = [_SUFFIXED.fullmatch(name) for name in names]
    # "P1_T" and "P1_N" are taken apart only where every id has such an ending.
    is_paired = all(suffixed)

    def one(name: str, suffix: re.Match[str] | None) -> Sample:
        by_pattern = from_barcode(name)
        if by_pattern is None and suffix and (is_paired or suffix[2].casefold() == "normal"):
            by_pattern = Sample(suffix[1], NORMAL if suffix[2][0] in "Nn" else UNSTATED)
        listed = next(filter(None, (known.get(name) for known in maps)), None)
        if listed is None:
            return by_pattern or Sample(name)
        is_typed = by_pattern is not None and by_pattern.tissue != UNSTATED
        patient = (from_barcode(listed.patient) or listed).patient
        return Sample(patient, by_pattern.tissue if by_pattern and is_typed else listed.tissue)

    return [one(name, suffix) for name, suffix in zip(names, suffixed, strict=True)]


def preferred(names: Sequence[str], samples: Sequence[Sample], rows: Iterable[int]) -> dict[str, int]:
    """For each patient, the row of the primary tumour or the nearest to it; among equals, the first id."""
    chosen: dict[str, int] = {}
    for row in sorted(rows, key=lambda row: (samples[row].tissue, natural_key(loose(names[row])))):
        chosen.setdefault(samples[row].patient, row)
    return chosen


def common_spellings(sources: Sequence[Iterable[str]]) -> dict[str, str]:
    """For each id, the spelling that the cohort uses: the one that R has changed least, then the earliest.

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
        best = min(names, key=lambda name: (len(name), name.count(".")))
        common.update({name: name if key in distinct else best for name in names})
    return common

"""The patient and tissue of samples, from a table that lists them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples
from ..._core.cells import MISSING, fold, id_text, squash
from .ids import Sample, SampleMap, from_barcode
from .tissue import NORMAL, PRIMARY, UNSTATED, is_tumour, tissues_in

SAMPLE_COLUMNS = (
    *("sample", "sampleid", "colname", "samplename", "samplesubmitterid", "samplessubmitterid"),
    *("icgcsampleid", "icgcspecimenid", "specimenid"),
)
PATIENT_COLUMNS = (
    *("patient", "patientid", "primary", "casesubmitterid", "casessubmitterid", "caseid", "icgcdonorid"),
    *("donorid", "subjectid", "subject", "individual", "individualid"),
)
OTHER_IDS = {
    *SAMPLE_COLUMNS,
    *("fileid", "filename", "file", "title", "barcode", "submittedsampleid", "submittedspecimenid", "run"),
    *("aliquot", "aliquotid", "aliquotsubmitterid", "aliquotssubmitterid", "aliquotsaliquotid", "gdcaliquot"),
}
"""Columns with a name that a sample may go by in some file."""


def column_of(sheet: pd.DataFrame, names: Sequence[str]) -> Any:
    """The first of these columns that the sheet has, or None."""
    columns = {squash(name): name for name in sheet.columns[::-1]}
    return next((columns[name] for name in names if name in columns), None)


def texts(column: Iterable[object]) -> list[str]:
    return [id_text(cell) for cell in column]


def other_ids(sheet: pd.DataFrame) -> list[list[str]]:
    return [texts(column) for name, column in sheet.items() if squash(name) in OTHER_IDS]


def tissues_of(sheet: pd.DataFrame) -> list[int]:
    """Each row's tissue, by a barcode among its ids or else by the columns that state it."""
    tissues = tissues_in(sheet)
    for ids in other_ids(sheet):
        for row, barcode in enumerate(map(from_barcode, ids)):
            if barcode and barcode.tissue != UNSTATED and tissues[row] != NORMAL:
                tissues[row] = barcode.tissue
    return tissues


def sample_map(columns: Iterable[Sequence[str]], samples: Sequence[Sample], *, is_stated: bool) -> SampleMap:
    """The samples under each column of ids. An id that stands for different samples is left out."""
    listed: dict[str, Sample] = {}
    for ids in () if set(samples) == {Sample("")} else columns:
        found: dict[str, set[Sample]] = {}
        for name, sample in zip(ids, samples, strict=True):
            if name:
                found.setdefault(name, set()).add(sample)
        listed = {name: own.pop() for name, own in found.items() if len(own) == 1} | listed
    return SampleMap(listed, is_stated=is_stated)


def stated_map(sheet: pd.DataFrame | Mapping[Any, Any] | pd.Series, label: str) -> SampleMap:
    """What the user gives as ``samples``."""
    if not isinstance(sheet, pd.DataFrame):
        sheet = pd.DataFrame(list(sheet.items()), columns=["sample", "patient"], dtype=object)
    sample = column_of(sheet, (*SAMPLE_COLUMNS, *sorted(OTHER_IDS)))
    patient, tissues = column_of(sheet, PATIENT_COLUMNS), tissues_of(sheet)
    if sample is None or (patient is None and set(tissues) <= {UNSTATED}):
        raise InputError(f"{label} must have columns 'sample' and 'patient', not {examples(sheet.columns)}.")
    if (column := column_of(sheet, ("tissuetype", "sampletype", "tissue"))) is not None:
        # The user's word that a sample is a tumour outweighs an ending such as _N.
        pairs = zip(tissues, texts(sheet[column]), strict=True)
        tissues = [PRIMARY if tissue == UNSTATED and is_tumour(text) else tissue for tissue, text in pairs]
    ids = texts(sheet[sample])
    owners = [""] * len(ids) if patient is None else texts(sheet[patient])
    owners = ["" if fold(owner) in MISSING - {"na"} else owner for owner in owners]
    first: dict[str, str] = {}
    for name, owner in zip(ids, owners, strict=True):
        if owner and first.setdefault(name, owner) != owner:
            raise InputError(f"samples gives {name!r} to both {first[name]!r} and {owner!r}.")
    if ids and patient is not None and not first:
        raise InputError("samples gives no sample a patient.")
    return sample_map([ids, *other_ids(sheet)], list(map(Sample, owners, tissues)), is_stated=True)

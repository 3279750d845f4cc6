"""How clinical tables are laid out: which way round, where the ids are, and the GDC's repeated rows."""

import re

import numpy as np
import pandas as pd

from ..._base.log import examples, log
from ..._core.cells import MISSING, fold, squash
from ..._core.outcomes import DEATH_COLUMNS, FOLLOW_UP_COLUMNS, field_name
from .._parsing.tables import FileTable, FrameTable, Table, as_text
from .._patients.ids import from_barcode

PATIENT_COLUMNS = (
    *("patientid", "patient", "patientidentifier", "bcrpatientbarcode", "patientbcrpatientbarcode"),
    *("casesubmitterid", "casessubmitterid", "submitterid", "icgcdonorid", "donorid", "participantid"),
    *("subjectid", "subject", "caseid", "casescaseid"),
)
_SAMPLE_COLUMNS = (
    *("samplesubmitterid", "samplessubmitterid", "submitteridsamples", "sampleid", "sample"),
    *("sampleidentifier", "tumorsamplebarcode", "samplename", "bcrsamplebarcode"),
)
_COMMON_VARIABLES = {
    *("age", "sex", "gender", "race", "stage", "grade", "subtype", "vitalstatus", "yearstobirth", "os"),
    *("ostime", "osstatus", "osmonths", "osdays", "osevent", "daystodeath", "pathologicstage", "tumorstage"),
    *("ageatdiagnosis", "histology", "histologicaltype"),
}
_UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_GDC_ENTITIES = ("cases", "demographic", "diagnoses", "treatments", "follow_ups", "exposures")
_GDC_EMPTY = {*MISSING, "--"}
_PRIMARY_MARKS = {"diagnosisisprimarydisease": "true", "classificationoftumor": "primary"}


def _are_barcodes(cells: list[str]) -> bool:
    return 2 * sum(from_barcode(cell) is not None for cell in cells) > len(cells)


def _variable_column(table: Table) -> int:
    """Where the variables' names are, if the patients are in columns: beside the barcodes, or else first."""
    others = [at for at, name in enumerate(table.header) if from_barcode(name) is None]
    return others[0] if len(others) == 1 else 0


def has_patients_in_columns(table: Table) -> bool:
    """Firehose's tables have a row for each variable."""
    across = {squash(name) for name in table.header[1:]}
    down = {field_name(row[0]) for row in table.rows}
    are_across = _are_barcodes(table.header[1:]) or _are_barcodes(table.header)
    if not across.isdisjoint({*PATIENT_COLUMNS, *_COMMON_VARIABLES}):
        return False
    return are_across or len(down & {"bcrpatientbarcode", *_COMMON_VARIABLES}) > 1


def turned(table: Table) -> Table:
    """A table whose rows are variables, with a row for each patient instead."""
    cells = pd.concat(table.blocks(range(len(table.header))))
    text = np.array([as_text(column) for _, column in cells.items()], dtype=object)
    at = _variable_column(table)
    frame = pd.DataFrame(np.delete(np.column_stack([table.header, text]), at, axis=0), dtype=object)
    frame.columns = pd.Index([table.header[at], *text[at]], dtype=object)
    log.info(f"{table.label}: the patients are in columns.")
    result = FrameTable(frame.loc[:, frame.columns.map(squash) != "compositeelementref"], table.label)
    result.style = table.style
    return result


def _column(table: Table, at: int) -> list[str]:
    return [row[at] for row in table.rows if row[at]]


def _full_barcodes(table: Table, patient: int) -> int | None:
    """The column of barcodes, where the chosen one has only their last four characters or a UUID."""
    named = [at for at in map(table.find, (*PATIENT_COLUMNS, *_SAMPLE_COLUMNS)) if at is not None]
    if _are_barcodes(_column(table, patient)):
        return None
    for at in dict.fromkeys([*named, *range(len(table.header))]):
        pairs = [(row[patient], full.patient) for row in table.rows[:20] if (full := from_barcode(row[at]))]
        # A spreadsheet turns the code 0047 into 47.
        are_same = (_UUID.fullmatch(own) or full[-5:] == f"-{own.upper():0>4}" for own, full in pairs)
        if 2 * len(pairs) >= len(table.rows[:20]) > 0 and all(are_same):
            return at
    return None


def _first_column(table: Table) -> int:
    """The first column, or the second where R or pandas has put row numbers before a column of ids."""
    numbers = _column(table, 0)
    is_counter = any(numbers == [str(first + at) for at in range(len(numbers))] for first in (0, 1))
    if table.header[0] or not is_counter or len(table.header) < 3:
        return 0
    names = _column(table, 1)
    are_ids = len(set(names)) == len(numbers) and all(table.style.parse(name) is None for name in names)
    return int(are_ids and squash(table.header[1]) not in _COMMON_VARIABLES)


def id_columns(table: Table, id_column: str | None) -> tuple[int, int | None]:
    """The positions of the patient's id and, if there is one besides, of the sample's."""
    filled = [at for at in map(table.find, PATIENT_COLUMNS) if at is not None and _column(table, at)]
    patient, sample = next(iter(filled), None), table.find(*_SAMPLE_COLUMNS)
    if id_column is not None:
        patient = table.named("id_column", id_column)
    elif isinstance(table, FrameTable) and table.has_index and (sample != 0 or patient is None):
        patient = 0
    else:
        if patient is None:
            patient = sample if sample is not None else table.find("id") or _first_column(table)
        patient = patient if (barcodes := _full_barcodes(table, patient)) is None else barcodes
        if isinstance(table, FileTable):
            log.info(f"{table.label}: the patients are in column {table.header[patient] or patient + 1!r}.")
    return patient, None if sample == patient else sample


def is_from_gdc(table: Table) -> bool:
    """The GDC's portal writes a case's UUID beside its id, and since 2025 each field after its entity."""
    has_both_ids = None not in (table.find("caseid"), table.find("casesubmitterid", "submitterid"))
    entities = {name.partition(".")[0].casefold() for name in table.header if "." in name}
    return has_both_ids or len(entities.intersection(_GDC_ENTITIES)) > 1


def gdc_cases(cells: pd.DataFrame, ids: np.ndarray, table: Table) -> tuple[pd.DataFrame, np.ndarray]:
    """One row for each id of a GDC table, which repeats a case for each diagnosis, treatment or visit.

    Returns the cells, and the position of each id's first row.
    """
    text = pd.DataFrame({name: _stated(column) for name, column in cells.items()}, index=ids, dtype=object)
    is_time = [field_name(name) in (*DEATH_COLUMNS, *FOLLOW_UP_COLUMNS) for name in text]
    text = text.loc[:, text.notna().any().to_numpy() | np.array(is_time, dtype=bool)]
    fields = {field_name(name): name for name in text}
    is_used = np.ones(len(text), dtype=bool)
    for field in filter(fields.__contains__, _PRIMARY_MARKS):
        is_primary = text[fields[field]].str.casefold() == _PRIMARY_MARKS[field]
        kept = is_primary[is_used] | ~is_primary[is_used].groupby(level=0).transform("any")
        is_used[is_used] = kept.to_numpy()

    by_id = text[is_used].groupby(level=0, sort=False)
    differs = by_id.nunique() > 1
    merged = by_id.first().mask(differs)
    follow_up = [name for name in text if field_name(name) in FOLLOW_UP_COLUMNS]
    for name in follow_up:
        merged[name] = pd.Series(table.style.numbers(text[name])[0], index=ids).groupby(level=0).max()
    differs = differs.drop(columns=follow_up)
    # What differs for most cases describes a treatment or a visit, and not the case.
    of_events = differs.columns[2 * differs.sum() > (by_id.size() > 1).sum()]
    if len(merged) < len(text):
        log.info(
            f"{table.label}: {len(text):,} rows describe {len(merged):,} cases, by their primary diagnosis."
        )
    if differs.any(axis=None):
        names = examples(differs.columns[differs.any()])
        log.info(f"{table.label}: values that differ between the rows of a case are left out ({names}).")
    first = np.flatnonzero(~text.index.duplicated())
    return merged.drop(columns=of_events).reindex(ids[first]), first


def _stated(column: pd.Series) -> np.ndarray:
    """Text, with None for the GDC's ways to leave a field empty."""
    codes, cells = pd.factorize(as_text(column))
    return np.array([None if fold(cell) in _GDC_EMPTY else cell for cell in cells], dtype=object)[codes]

"""Clinical tables: a row for each patient, typed columns, and survival under the standard names."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.paths import FilePath
from ..._core.cells import TOTAL_ROW, NumberStyle, is_number_like, squash
from ..._core.levels import numbers_or_levels
from ..._core.outcomes import overall_survival
from .._parsing.genome import SYMBOL_COLUMNS
from .._parsing.tables import FrameTable, Table, as_text, open_table
from .._patients.ids import Sample, SampleMap, identify, loose, preferred, tissue_of

_PATIENT_COLUMNS = (
    *("patientid", "patient", "patientidentifier", "bcrpatientbarcode", "casesubmitterid"),
    *("casessubmitterid", "submitterid", "subjectid", "subject", "caseid"),
)
_SAMPLE_COLUMNS = ("sampleid", "sample", "sampleidentifier", "tumorsamplebarcode", "samplename")
_NO_PATIENT = re.compile(f"|CDE_ID:.*|{TOTAL_ROW}")


@dataclass
class ClinicalTable:
    """A clinical table as it is written: perhaps with several rows for a patient."""

    label: str
    cells: pd.DataFrame
    style: NumberStyle
    ids: list[str]
    """Each row's sample if the table names one, else its patient."""
    samples: list[Sample]
    sample_column: str | None

    def sample_map(self) -> SampleMap:
        listed = dict(zip(self.ids, self.samples, strict=True)) if self.sample_column is not None else {}
        return SampleMap(listed, is_stated=False)


def _unique_names(header: list[str], label: str) -> list[str]:
    seen = Counter[str]()
    names = []
    for at, name in enumerate(header):
        seen[name] += 1
        names.append((name if seen[name] == 1 else f"{name} ({seen[name]})") if name else f"column {at + 1}")
    if repeated := [name for name, count in seen.items() if name and count > 1]:
        log.info(f"{label}: columns that repeat are numbered: {examples(repeated)}.")
    return names


def _id_columns(table: Table, id_column: str | None) -> tuple[int, int | None]:
    """The positions of the patient's id and, if there is one besides, of the sample's."""
    patient, sample = table.find(*_PATIENT_COLUMNS), table.find(*_SAMPLE_COLUMNS)
    if id_column is not None:
        patient = table.header.index(checks.choice("id_column", id_column, table.header))
    elif isinstance(table, FrameTable) and table.has_index and (sample != 0 or patient is None):
        patient = 0
    elif patient is None:
        patient = sample if sample is not None else table.find("id") or 0
    return patient, None if sample == patient else sample


def _check_is_clinical(table: Table) -> None:
    if table.find("variantclassification", "segmean", "segmentmean") is not None or (
        squash(table.header[0]) in SYMBOL_COLUMNS and table.find(*_PATIENT_COLUMNS) is None
    ):
        raise InputError(f"{table.label} is not a clinical table: it starts with {examples(table.header)}.")
    if not isinstance(table, FrameTable) and len(table.header) > 1 and table.find(*_PATIENT_COLUMNS) is None:
        n_numbers = sum(map(is_number_like, table.header[1:]))
        if 2 * n_numbers >= len(table.header) - 1:
            raise InputError(f"{table.label} has no header: its first row is {examples(table.header, 4)}.")


def open_clinical(source: Any, *, id_column: str | None = None, sheet: str | None = None) -> ClinicalTable:
    table = open_table(source, "The clinical table", sheet=sheet)
    _check_is_clinical(table)
    patient, sample = _id_columns(table, id_column)
    cells = pd.concat(table.blocks(range(len(table.header)))).reset_index(drop=True)
    patients = as_text(cells[patient])
    ids = patients if sample is None else as_text(cells[sample])
    ids = np.where(ids == "", patients, ids)
    # The second and third header rows of TCGA's biotab files, and headers repeated by joining files.
    is_header = np.isin(patients, [table.header[patient], "bcr_patient_barcode"]) & (patients != "")
    is_row = ~is_header & np.array([_NO_PATIENT.fullmatch(name) is None for name in patients], dtype=bool)
    if (patients == "").any():
        log.info(f"{table.label}: {(patients == '').sum():,} rows without an id are left out.")
    if not is_row.any():
        raise InputError(f"{table.label} has no ids in column {table.header[patient]!r}.")
    cells, patients, ids = cells[is_row], patients[is_row], ids[is_row]

    samples = identify(list(patients))
    type_column = table.find("sampletype")
    stated = [""] * len(ids) if type_column is None else cells[type_column]
    tissues = [
        by_id.tissue if by_id.tissue != Sample("").tissue else tissue_of(text)
        for by_id, text in zip(identify(list(ids)), stated, strict=True)
    ]
    samples = [Sample(known.patient, tissue) for known, tissue in zip(samples, tissues, strict=True)]

    names = _unique_names(table.header, table.label)
    unused = [at for at in cells if at == patient or not (table.header[at] or any(as_text(cells[at])))]
    cells = cells.drop(columns=unused).rename(columns=names.__getitem__)
    sample_column = None if sample is None else names[sample]
    return ClinicalTable(table.label, cells, table.style, list(ids), samples, sample_column)


def _check_repeats(table: ClinicalTable) -> None:
    ids = pd.Index(table.ids, dtype=object)
    repeated = ids.duplicated(keep=False)
    rows = table.cells[repeated].astype(str).set_axis(ids[repeated])
    differs = rows.groupby(level=0).nunique(dropna=False) > 1
    if differs.any(axis=None):
        name = differs.any(axis=1).idxmax()
        column = differs.loc[name].idxmax()
        raise InputError(f"{table.label} has several rows for {name!r}, which differ in {column!r}.")


def _typed(column: pd.Series, style: NumberStyle) -> pd.Series:
    content = pd.api.types.infer_dtype(column, skipna=True)
    if content == "categorical":
        return column
    is_text = content in {"string", "mixed", "mixed-integer", "empty"}
    return numbers_or_levels(column, style) if is_text else column.infer_objects()


def by_patient(table: ClinicalTable, patients: Sequence[str], in_use: Collection[str] = ()) -> pd.DataFrame:
    """One typed row for each patient: that of a sample in use, or else that of the primary tumour."""
    _check_repeats(table)
    samples = [Sample(name, sample.tissue) for name, sample in zip(patients, table.samples, strict=True)]
    rows = range(len(samples))
    chosen = preferred(table.ids, samples, rows)
    chosen |= preferred(table.ids, samples, (row for row in rows if loose(table.ids[row]) in in_use))
    kept = sorted(chosen.values())
    if len(kept) < len(samples):
        log.info(
            f"{table.label}: {len(samples):,} rows describe {len(kept):,} patients; one row each is kept."
        )
    index = pd.Index([patients[row] for row in kept], dtype=object, name="patient")
    cells = table.cells.iloc[kept].set_axis(index)
    columns = {
        name: as_text(column) if name == table.sample_column else _typed(column, table.style)
        for name, column in cells.items()
    }
    return pd.DataFrame(columns, index=index)


def with_survival(clinical: pd.DataFrame, event_values: Any, label: str) -> pd.DataFrame:
    try:
        survival = overall_survival(clinical, event_values)
    except InputError as error:
        raise InputError(f"{label}: {error}") from error
    return clinical if survival is None else clinical.assign(**survival)


def read_clinical(
    path: FilePath | pd.DataFrame,
    *,
    id_column: str | None = None,
    sheet: str | None = None,
    event_values: Any = None,
) -> pd.DataFrame:
    """Read a clinical table: from cBioPortal, Xena or the GDC, or a sheet of your own.

    Parameters
    ----------
    path
        Delimited text, compressed or not, an .xlsx workbook, or a DataFrame.
    id_column
        The column of patient ids. By default one named like ``PATIENT_ID``, else like ``SAMPLE_ID`` or
        ``ID``, else the first.
    sheet
        The sheet of a workbook that has several tables.
    event_values
        The overall survival statuses that mean death, if they are not the usual ones.

    Returns
    -------
    DataFrame
        A row for each patient; of several samples, that of the primary tumour. Numbers are floats and
        text is categorical, cleaned by `clean_levels`. ``os_days`` and ``os_event`` are added where the
        table has overall survival under a name that states its unit.

    Raises
    ------
    InputError
        If the file is not a table, a patient has rows that disagree, or a status is not understood.
    """
    table = open_clinical(path, id_column=id_column, sheet=sheet)
    clinical = by_patient(table, [sample.patient for sample in table.samples])
    return with_survival(clinical, event_values, table.label)

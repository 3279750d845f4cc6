"""Clinical tables: a row for each patient, typed columns, and survival under the standard names."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.paths import FilePath
from ..._core.cells import TOTAL_ROW, NumberStyle, is_number_like, squash
from ..._core.levels import numbers_or_levels
from ..._core.outcomes import overall_survival
from .._parsing.genome import SYMBOL_COLUMNS
from .._parsing.tables import FrameTable, Table, as_text
from .._patients.ids import Sample, identify, loose, preferred
from .._patients.tissue import NORMAL, UNSTATED, tissues_in
from . import geo
from .clinical_layouts import (
    PATIENT_COLUMNS,
    gdc_cases,
    has_patients_in_columns,
    id_columns,
    is_from_gdc,
    turned,
)
from .opening import open_any_table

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


def _unique_names(header: list[str], label: str) -> list[str]:
    seen = Counter[str]()
    names = []
    for at, name in enumerate(header):
        seen[name] += 1
        names.append((name if seen[name] == 1 else f"{name} ({seen[name]})") if name else f"column {at + 1}")
    if repeated := [name for name, count in seen.items() if name and count > 1]:
        log.info(f"{label}: columns that repeat are numbered: {examples(repeated)}.")
    return names


def _check_is_clinical(table: Table) -> None:
    if table.find("variantclassification", "segmean", "segmentmean") is not None or (
        squash(table.header[0]) in SYMBOL_COLUMNS and table.find(*PATIENT_COLUMNS) is None
    ):
        raise InputError(f"{table.label} is not a clinical table: it starts with {examples(table.header)}.")
    if not isinstance(table, FrameTable) and len(table.header) > 1 and table.find(*PATIENT_COLUMNS) is None:
        n_numbers = sum(map(is_number_like, table.header[1:]))
        if 2 * n_numbers >= len(table.header) - 1:
            raise InputError(f"{table.label} has no header: its first row is {examples(table.header, 4)}.")


def open_clinical(source: Any, *, id_column: str | None = None, **options: Any) -> ClinicalTable:
    """`options` are those of `open_table`."""
    table = open_any_table(source, "The clinical table", **options)
    if geo.is_series_matrix(table):
        table = geo.sample_table(table)
    elif has_patients_in_columns(table):
        table = turned(table)
    _check_is_clinical(table)
    patient, sample = id_columns(table, id_column)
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

    names = _unique_names(table.header, table.label)
    unused = [at for at in cells if at == patient or not (table.header[at] or any(as_text(cells[at])))]
    cells = cells.drop(columns=unused).rename(columns=names.__getitem__)
    if sample is None and is_from_gdc(table):
        cells, first = gdc_cases(cells, ids, table)
        patients, ids = patients[first], ids[first]

    tissues = [
        stated if by_id.tissue == UNSTATED or stated == NORMAL else by_id.tissue
        for by_id, stated in zip(identify(list(ids)), tissues_in(cells), strict=True)
    ]
    samples = [
        Sample(known.patient, tissue) for known, tissue in zip(identify(list(patients)), tissues, strict=True)
    ]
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
        raise InputError(
            f"{table.label} has several rows for {name!r}, which differ in {column!r}; "
            "keep one, or name the column of ids with id_column=."
        )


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
    separator: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a clinical table: from cBioPortal, Xena, the GDC, Firehose or ICGC, or a sheet of your own.

    Parameters
    ----------
    path
        Delimited text, compressed or not, an .xlsx workbook, a saved R table, or a DataFrame.
    id_column
        The column of patient ids. By default one named like ``PATIENT_ID``, else like ``SAMPLE_ID`` or
        ``ID``, else the first. A TCGA barcode is preferred to its last four characters.
    sheet
        The sheet of a workbook that has several tables.
    event_values
        The overall survival statuses that mean death, if they are not the usual ones.
    separator, decimal
        As in `read_matrix`.

    Returns
    -------
    DataFrame
        A row for each patient; of several samples, that of the primary tumour. Numbers are floats, with
        90 for ``>89``, and text is categorical, cleaned by `clean_levels`. ``os_days`` and ``os_event`` are
        added where the table has overall survival under a name that states its unit, and the values agree.

    Raises
    ------
    InputError
        If the file is not a table, a patient has rows that disagree, or a status is not understood.
    """
    table = open_clinical(path, id_column=id_column, sheet=sheet, separator=separator, decimal=decimal)
    clinical = by_patient(table, [sample.patient for sample in table.samples])
    return with_survival(clinical, event_values, table.label)

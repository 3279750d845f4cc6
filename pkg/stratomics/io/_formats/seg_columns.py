"""Which columns of a table of segments hold what, as the copy-number callers name them."""

import re
from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.log import examples
from ..._core.cells import is_number_like, squash
from .._parsing import genome
from .._parsing.tables import FileTable, Table

_SAMPLE_COLUMNS = (
    *("sample", "sampleid", "samplename", "tumorsamplebarcode", "patient", "patientid", "gdcaliquot"),
    *("gdcaliquotid", "aliquotbarcode", "barcode", "icgcdonorid", "samplebarcode", "modelid", "depmapid"),
)
_SEGMENT_MEANS = ("segmean", "segmentmean", "segmentationmean", "segcn", "segmedian", "segmentmedian")
_LOG_RATIOS = (
    *("log2", "log2ratio", "log2ratiomean", "logratio", "logr", "cnlrmedian", "medianlogr", "segmedianlogr"),
    *("meanlog2copyratio", "log2copyratio"),
)
_TOTAL_COPIES = (
    *("copynumber", "totalcopynumber", "totalcn", "tcn", "tcnem", "tumourtcn", "tumortcn", "modaltotalcn"),
    *("cnt", "ntotal", "ntot"),
)
_ALLELE_COPIES = (
    ("nmajor", "nminor"),
    ("majorcopynumber", "minorcopynumber"),
    ("majorallelecopynumber", "minorallelecopynumber"),
    ("majorcn", "minorcn"),
    ("cnmajor", "cnminor"),
    ("major", "minor"),
    ("nmaj1a", "nmin1a"),
    ("cn1", "cn2"),
    ("na", "nb"),
)
# A matrix may have a column with one of these names too, so they are no mark of segments.
_PLAIN_VALUES = ("cn", "mean", "median", "value", "ratio", "segval")
_PROBE_COUNT = re.compile("^num|mark|probes|snps|points|bins$")
_NO_TOTAL = re.compile("min|maj|baf|allel|normal|lcn|bcn|pval|qval|length|size|width|depth|weight|frac")
# A segment seldom has more copies of an allele than this, and a sample's longest has far more probes.
_MAX_ALLELE_COPIES = 50


class SegColumns(NamedTuple):
    """Positions in a table's header."""

    sample: int | None
    chromosome: int
    start: int
    end: int
    values: tuple[int, ...]
    """The columns that add up to a segment's value."""


def _has_no_header(table: Table) -> bool:
    rows = [table.header, *table.rows]
    return (
        len(table.header) in (5, 6)
        and genome.chromosome_names([table.header[1]])[0] in genome.CHROMOSOMES
        and all(is_number_like(cell) for row in rows for cell in row[2:4])
        and np.isin(genome.chromosome_names(row[1] for row in rows), genome.CHROMOSOMES).mean() > 0.9
        and all((table.style.parse(row[2]) or 0) < (table.style.parse(row[3]) or 0) + 1 for row in rows)
        and any(row[0] == table.header[0] for row in table.rows)
    )


def _place(table: Table) -> list[int] | None:
    """The columns of chromosome, start and end."""
    names = (genome.CHROMOSOME_COLUMNS, genome.START_COLUMNS, genome.END_COLUMNS)
    place = [at for at in (table.find(*spellings) for spellings in names) if at is not None]
    return place if len(place) == len(names) else None


def _sample_column(table: Table, place: list[int]) -> int | None:
    """A column named for samples; else "ID" or the first, unless it names each row as a probe's id does."""
    if (named := table.find(*_SAMPLE_COLUMNS)) is not None:
        return named
    at = table.find("id") or 0
    if at in place or squash(table.header[at]) in (*genome.SYMBOL_COLUMNS, "geneid"):
        return None
    names = [row[at] for row in table.rows]
    repeats = len(set(names)) < len(names)
    return at if repeats or (table.header[at] and len(names) < 10) else None


def _numbers(table: Table, at: int) -> np.ndarray:
    numbers = np.array([table.style.parse(row[at]) for row in table.rows], dtype=float)
    return numbers[~np.isnan(numbers)]


def _named_values(table: Table, *, plain: bool) -> list[tuple[int, ...]]:
    """The columns whose names say that they hold copy number, best first. Alleles come in pairs."""
    names: list[tuple[str, ...]] = [(name,) for name in (*_SEGMENT_MEANS, *_LOG_RATIOS, *_TOTAL_COPIES)]
    names += [*_ALLELE_COPIES, *((name,) for name in _PLAIN_VALUES if plain)]
    found = [[at for at in map(table.find, group) if at is not None] for group in names]
    return [tuple(places) for places, group in zip(found, names, strict=True) if len(places) == len(group)]


def _last_column_is_value(table: Table) -> bool:
    """In GISTIC's input the value is the last of five or six columns, after any count of probes."""
    last = squash(table.header[-1])
    if len(table.header) not in (5, 6) or _PROBE_COUNT.search(last) or _NO_TOTAL.search(last):
        return False
    if len(table.header) == 5 or _PROBE_COUNT.search(squash(table.header[4])):
        return True
    counts, values = _numbers(table, 4), _numbers(table, 5)
    are_counts = (counts == np.rint(counts)).all() and (counts >= 0).all()
    may_be_alleles = counts.max(initial=0) <= _MAX_ALLELE_COPIES and np.isin(values, range(100)).all()
    return bool(are_counts and not may_be_alleles)


def is_seg(table: Table) -> bool:
    """Whether the table is meant as segments, even if it lacks their samples or values."""
    if _has_no_header(table) or table.find("nummark", "numprobes", "nummarkers") is not None:
        return True
    if (place := _place(table)) is None:
        return False
    sample = _sample_column(table, place)
    if sample is None:
        is_of_genes = table.find("geneid") is not None or table.find(*genome.SYMBOL_COLUMNS) == 0
        return not is_of_genes and bool(_named_values(table, plain=False))
    if squash(table.header[sample]) in _SAMPLE_COLUMNS:
        return True
    is_narrow = len(table.header) <= 6
    often_repeats = 2 * len({row[sample] for row in table.rows}) < len(table.rows)
    is_id = squash(table.header[sample]) == "id"
    return bool(_named_values(table, plain=is_narrow)) or (often_repeats and (is_narrow or is_id))


def find_columns(table: Table, value_column: str | None) -> SegColumns:
    """The columns of a table of segments. A file without a header gets the names "1", "2" and so on."""
    place: list[int] | None
    sample: int | None
    if isinstance(table, FileTable) and _has_no_header(table):
        table.header_is_data()
        sample, place = 0, [1, 2, 3]
    elif (place := _place(table)) is not None:
        sample = _sample_column(table, place)
    else:
        raise InputError(
            f"{table.label} is not a SEG file, with a sample, chromosome, start, end and segment mean: "
            f"it starts with {examples(table.header, 6)}."
        )
    chromosome, start, end = place
    if value_column is not None:
        return SegColumns(sample, chromosome, start, end, (table.named("value_column", str(value_column)),))
    named = _named_values(table, plain=True)
    # ICGC's tables have the columns of several methods, and leave those of the unused ones empty.
    filled = [places for places in named if all(len(_numbers(table, at)) for at in places)]
    if named:
        return SegColumns(sample, chromosome, start, end, (filled or named)[0])
    if (sample, *place) == (0, 1, 2, 3) and _last_column_is_value(table):
        return SegColumns(sample, chromosome, start, end, (len(table.header) - 1,))
    others = [name for at, name in enumerate(table.header) if at not in (sample, *place)]
    raise InputError(
        f"{table.label} is not a SEG file with a known column for each segment's log2 ratio or total copy "
        f"number: it has {examples(others, 12) if others else 'only positions'}. Name it with value_column=."
    )


def names_log_ratios(column: str) -> bool:
    return squash(column) in _LOG_RATIOS


def is_from_qdnaseq(columns: list[str]) -> bool:
    return columns in (["LOG2_RATIO_MEAN"], ["SEGMENTATION_MEAN"])


def names_copies(columns: list[str]) -> bool:
    return len(columns) > 1 or squash(columns[0]) in (*_TOTAL_COPIES, "cn")

"""Tables with several columns for each sample: Firehose's two header rows, and CPTAC's "S1 Log Ratio"."""

import re
from collections import defaultdict
from collections.abc import Mapping

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core.cells import squash
from .._parsing.grid import Grid, read_grid
from .._parsing.names import FEATURE_COLUMNS
from .._parsing.tables import Table
from .settings import Settings

# In order of preference. Counts come before scaled values, since libraries are sized later.
_MEASURES = (
    *("log ratio", "unshared log ratio", "beta value", "avg beta", "lfq intensity", "unshared area", "area"),
    *("raw count", "raw counts", "read count", "expected count", "counts", "count", "normalized count"),
    *(
        "unstranded",
        "stranded first",
        "stranded second",
        "tpm unstranded",
        "fpkm unstranded",
        "fpkm uq unstranded",
    ),
    *("copy number", "min copy number", "max copy number", "reads per million mirna mapped", "cross-mapped"),
    *("tpm", "fpkm", "rpkm", "cpm", "scaled estimate", "avg signal", "intensity", "ibaq"),
    *("unshared spectral counts", "spectral counts", "detection pval", "peptides", "unique peptides"),
    *("distinct peptides", "unshared peptides"),
)
_PREFERRED = [squash(measure) for measure in _MEASURES]
_ANY = "|".join(sorted((measure.replace(" ", "[ _.]") for measure in _MEASURES), key=len, reverse=True))
_MEASURE_LAST = re.compile(f"(?P<sample>.+?)[-_. :](?P<measure>{_ANY})", re.IGNORECASE)
_MEASURE_FIRST = re.compile(f"(?P<measure>{_ANY})[-_. :](?P<sample>.+)", re.IGNORECASE)
_NO_SAMPLE = re.compile(r"total|mean|average|razor.*|unique|distinct|unshared|pool.*|qc\d*", re.IGNORECASE)


def _chosen(table: Table, measures: Mapping[str, object], stated: str | None) -> str:
    by_key = {squash(measure): measure for measure in measures}
    wanted = [*_PREFERRED, *(by_key if len(by_key) == 1 else ())] if stated is None else [squash(stated)]
    chosen = next((by_key[key] for key in wanted if key in by_key), None)
    if chosen is None:
        raise InputError(
            f"{table.label} has several columns for each sample ({examples(measures, 8)}); "
            "name one of them with value_column=."
        )
    if len(measures) > 1:
        log.info(f"{table.label}: of each sample's {examples(measures, 8)}, {chosen!r} is read.")
    return chosen


def has_second_header(table: Table) -> bool:
    """Whether the row under the samples' ids names what each column holds."""
    if len(table.rows) < 2 or len(table.header) < 2:
        return False
    repeats = 2 * len(set(table.header[1:])) <= len(table.header[1:])
    is_marked = repeats or table.header[0].startswith(("Hybridization R", "Sample REF"))
    first, below = table.rows[0][1:50], table.rows[-1][1:50]
    return is_marked and all(map(table.style.is_text, first)) and not all(map(table.style.is_text, below))


def read_two_headers(table: Table, settings: Settings) -> Grid:
    second, body = table.rows[0], table.below(1)
    columns, sample = defaultdict[str, dict[int, str]](dict), ""
    for at in range(1, len(second)):
        # A spreadsheet names the sample once, over its merged cells.
        columns[second[at]][at] = sample = table.header[at] or sample
    described = {name for name in columns if squash(name) in {*FEATURE_COLUMNS, "genomiccoordinate"}}
    measures = {name: places for name, places in columns.items() if name not in described}
    annotations = {min(columns[name]): re.sub("Genomic_Coordinate", "position", name) for name in described}
    values = measures[_chosen(table, measures, settings.value_column)]
    if table.header[0] in values.values():
        raise InputError(f"{table.label} has no names for its rows: the first column is a sample's.")
    grid = read_grid(body, 0, {0: second[0], **annotations}, values)
    grid.has_samples_in_columns = True
    return grid


def _measures(table: Table) -> dict[str, dict[int, str]]:
    """For each measure in the columns' names, the position and sample of its columns."""
    measures = defaultdict[str, dict[int, str]](dict)
    for at, name in enumerate(table.header):
        found = not name.isalnum() and (_MEASURE_LAST.fullmatch(name) or _MEASURE_FIRST.fullmatch(name))
        if at and found and squash(name) not in _PREFERRED and not _NO_SAMPLE.fullmatch(found["sample"]):
            measures[found["measure"]][at] = found["sample"]
    return {measure: places for measure, places in measures.items() if len(places) > 1}


def has_measures(table: Table) -> bool:
    samples = [set(places.values()) for places in _measures(table).values()]
    is_cptac = sum(name.endswith(" Log Ratio") for name in table.header) > 1
    return is_cptac or any(samples.count(own) > 1 for own in samples)


def read_measures(table: Table, settings: Settings) -> Grid:
    measures = _measures(table)
    values = measures[_chosen(table, measures, settings.value_column)]
    taken = {at for places in measures.values() for at in places}
    annotations = {at: name for at, name in enumerate(table.header) if at not in taken}
    ids = min(annotations) if settings.id_column is None else table.named("id_column", settings.id_column)
    return read_grid(table, ids, annotations, values)

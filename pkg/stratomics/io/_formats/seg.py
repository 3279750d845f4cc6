"""Copy-number segments, laid on genes or on regions that all patients share."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.paths import FilePath
from ..._core.cells import TOTAL_ROW, is_number_like, squash
from .._parsing import genome
from .._parsing.genome import CHROMOSOMES
from .._parsing.tables import FileTable, Table, open_table

MAX_REGIONS = 5000
MAX_CELLS = 2_000_000_000
_SAMPLE_COLUMNS = ("sample", "sampleid", "id", "samplename", "patient", "patientid", "gdcaliquot", "barcode")
_VALUE_COLUMNS = (
    *("segmean", "segmentmean", "segcn", "log2", "log2ratio", "logratio", "logr", "mean", "value"),
    *("copynumber", "totalcopynumber", "totalcn", "tcn", "cn"),
)
_PROBE_COUNT = re.compile("^num|mark|probes|bins$")
# Chromosomes are laid end to end this far apart, so that one sorted axis serves the genome.
_STRIDE = 1 << 40


def _has_no_header(table: Table) -> bool:
    rows = [table.header, *table.rows]
    return (
        len(table.header) in (5, 6)
        and genome.chromosome_names([table.header[1]])[0] in CHROMOSOMES
        and all(is_number_like(cell) for row in rows for cell in row[2:4])
        and np.isin(genome.chromosome_names(row[1] for row in rows), CHROMOSOMES).mean() > 0.9
        and all((table.style.parse(row[2]) or 0) < (table.style.parse(row[3]) or 0) + 1 for row in rows)
        and any(row[0] == table.header[0] for row in table.rows)
    )


def _columns(table: Table) -> list[int] | None:
    """The positions of sample, chromosome, start, end and value; None if the table holds no segments."""
    if _has_no_header(table):
        return [0, 1, 2, 3, len(table.header) - 1]
    names = (genome.CHROMOSOME_COLUMNS, genome.START_COLUMNS, genome.END_COLUMNS)
    place = [at for at in (table.find(*spellings) for spellings in names) if at is not None]
    if len(place) < 3:
        return None
    sample, value = table.find(*_SAMPLE_COLUMNS), table.find(*_VALUE_COLUMNS)
    first_repeats = len({row[0] for row in table.rows}) < len(table.rows) / 2
    if value is None and place == [1, 2, 3] and len(table.header) in (5, 6) and first_repeats:
        value = None if _PROBE_COUNT.search(squash(table.header[-1])) else len(table.header) - 1
    if sample is None and 0 not in place and table.find(*genome.SYMBOL_COLUMNS) != 0:
        sample = 0
    return None if sample is None or value is None else [sample, *place, value]


def is_seg(table: Table) -> bool:
    """Whether the table is meant as segments, even if it lacks their values."""
    return _columns(table) is not None or table.find("nummark", "numprobes", "nummarkers") is not None


def _read_segments(table: Table) -> pd.DataFrame:
    columns = _columns(table)
    if columns is None:
        raise InputError(
            f"{table.label} is not a SEG file, with a sample, chromosome, start, end and segment mean: "
            f"it starts with {examples(table.header, 6)}."
        )
    if isinstance(table, FileTable) and _has_no_header(table):
        table.header_is_data()
    sample, chromosome, start, end, value = columns
    segments = table.read(
        {"sample": sample, "chromosome": chromosome}, {"start": start, "end": end, "value": value}
    )
    segments["chromosome"] = genome.chromosome_names(segments["chromosome"])
    totals = [name for name in segments["sample"].unique() if re.fullmatch(TOTAL_ROW, name)]
    segments = segments[~segments["sample"].isin(totals)] if totals else segments
    is_sound = (segments["start"] >= 0) & segments["end"].between(segments["start"], _STRIDE / 2)
    is_sound &= (segments["sample"] != "") & (segments["chromosome"] != "")
    if not is_sound.all():
        row = int(is_sound.argmin())
        shown = "{sample!r} {chromosome}:{start:.0f}-{end:.0f}".format(**segments.iloc[row])
        raise InputError(f"{table.label}, row {row + 1:,}: {shown} is not a segment of a sample.")
    is_placed = segments["chromosome"].isin(CHROMOSOMES)
    if not is_placed.any():
        raise InputError(f"{table.label} has no segment on chromosomes 1 to 22, X or Y.")
    if not is_placed.all():
        contigs = examples(segments["chromosome"][~is_placed].unique())
        log.info(f"{table.label}: {(~is_placed).sum():,} segments on {contigs} are left out.")
    return segments[is_placed].astype({"start": np.int64, "end": np.int64})


def _on_axis(intervals: pd.DataFrame, positions: Any) -> np.ndarray:
    offsets = pd.Index(CHROMOSOMES).get_indexer(intervals["chromosome"]) * _STRIDE
    return np.asarray(offsets + np.asarray(positions, dtype=np.int64))


def _values_at(segments: pd.DataFrame, features: pd.DataFrame, label: str) -> tuple[np.ndarray, pd.Index]:
    """Each sample's value at each feature's midpoint: NaN where no segment lies."""
    rows, samples = pd.factorize(segments["sample"])
    if len(samples) * len(features) > MAX_CELLS:
        raise InputError(
            f"{label}: {len(samples):,} samples by {len(features):,} features is over the limit of "
            f"{MAX_CELLS:,} values; give fewer genes."
        )
    midpoints = _on_axis(features, ((features["start"] + features["end"]) // 2).fillna(-1))
    order = np.argsort(midpoints, kind="stable")
    starts, ends = _on_axis(segments, segments["start"]), _on_axis(segments, segments["end"])
    means = segments["value"].to_numpy()
    # In this order a segment that lies within another is written after it, whatever the order of the file.
    turn = np.lexsort((means, -ends, starts, rows))
    rows, starts, ends, means = rows[turn], starts[turn], ends[turn], means[turn]
    overlaps = (np.diff(rows) == 0) & (starts[1:] < ends[:-1]) & (np.diff(means) != 0)
    if overlaps.any():
        log.warning(
            f"{label}: {overlaps.sum():,} segments overlap another of their sample "
            f"({examples(samples[np.unique(rows[1:][overlaps])])}); the one that starts later is used."
        )
    first, last = np.searchsorted(midpoints[order], starts), np.searchsorted(midpoints[order], ends, "right")
    values = np.full((len(samples), len(features)), np.nan, dtype=np.float32)
    spans = np.flatnonzero((first < last) & ~np.isnan(means))
    for row, low, high, mean in zip(
        *(part[spans].tolist() for part in (rows, first, last, means)), strict=True
    ):
        values[row, low:high] = mean
    if (np.diff(order) < 0).any():
        back = np.argsort(order)
        for sample in values:
            sample[:] = sample[back]
    return values, samples


def _common_regions(segments: pd.DataFrame, max_regions: int) -> pd.DataFrame:
    """The stretches between all samples' breakpoints, which are first rounded to a grid.

    Without the grid, the many breakpoints of small germline variants would outnumber whole arms.
    """
    intervals = segments[["chromosome", "start"]].assign(end=segments["end"] + 1).drop_duplicates()
    by_chromosome = intervals.groupby("chromosome", observed=True)
    spans = by_chromosome.agg(start=("start", "min"), end=("end", "max"))
    width = int(np.ceil((spans["end"] - spans["start"]).sum() / max(1, max_regions - len(spans))))
    regions = []
    for chromosome in pd.Index(CHROMOSOMES).intersection(spans.index, sort=False):
        low, high = spans.loc[chromosome]
        breaks = by_chromosome.get_group(chromosome)[["start", "end"]].to_numpy()
        cuts = np.unique(np.append(low + np.rint((breaks - low) / width) * width, high).clip(max=high))
        regions += [(chromosome, int(start), int(end) - 1) for start, end in pairwise(cuts)]
    names = [f"chr{chromosome}:{start}-{end}" for chromosome, start, end in regions]
    return pd.DataFrame(regions, columns=["chromosome", "start", "end"], index=pd.Index(names, dtype=object))


def seg_view(
    table: Table,
    features: pd.DataFrame | None,
    *,
    build: str | None,
    features_build: str | None,
    max_regions: int = MAX_REGIONS,
) -> AnnData:
    """Segments on the given features, whose build must be known to be the same, or else on common regions."""
    stated = genome.build_in_name(table) if build is None else genome.build_name("build", build)
    segments = _read_segments(table)
    build = genome.checked_build(segments, stated, table.label)
    if features is None:
        features = _common_regions(segments, max_regions)
        values, samples = _values_at(segments, features, table.label)
        is_measured = np.isnan(values).mean(axis=0) <= 0.5
        if not is_measured.any():
            raise InputError(f"{table.label}: no region is covered in half of the samples; give genes=.")
        values, features = values.compress(is_measured, axis=1), features[is_measured]
        log.info(f"{table.label}: {len(segments):,} segments are laid on {len(features):,} common regions.")
    else:
        if features_build is not None and build is None:
            raise InputError(f"Cannot tell the genome build of {table.label}; state it with build=.")
        if features_build not in (None, build):
            raise InputError(
                f"{table.label} is on {build} but the positions to map it to are on {features_build}; "
                "both must be on one build."
            )
        values, samples = _values_at(segments, features, table.label)
        log.info(f"{table.label}: each of {len(features):,} features takes the segment at its midpoint.")
    means = segments["value"].dropna()
    kind = "absolute" if means.min() >= 0 and means.median() >= 1 else "log_ratio"
    uns = {"kind": kind} | ({} if build is None else {"build": build})
    obs = pd.DataFrame(index=pd.Index(samples, dtype=object))
    return AnnData(values, obs=obs, var=features[["chromosome", "start", "end"]].copy(), uns=uns)


def placed_genes(genes: Any, build: str | None) -> tuple[pd.DataFrame | None, str | None]:
    """Gene positions that segments can be mapped to: their build must be known."""
    if genes is None:
        return None, None
    positions, build = genome.read_genes(genes, build)
    if build is None:
        raise InputError("Cannot tell the genome build of the gene positions; state it with genes_build=.")
    return positions, build


def read_seg(
    path: FilePath | pd.DataFrame,
    *,
    genes: FilePath | pd.DataFrame | None = None,
    build: str | None = None,
    genes_build: str | None = None,
    max_regions: int = MAX_REGIONS,
) -> AnnData:
    """Read copy-number segments as a matrix of samples by genes, or by regions common to all samples.

    Parameters
    ----------
    path
        A SEG file, with or without a header, or a DataFrame of segments.
    genes
        A table with a gene's name, ``chromosome``, ``start`` and ``end``, or a BED file. Each gene takes the
        value of the segment at its midpoint. Without it, the genome is cut at the samples' breakpoints.
    build, genes_build
        The genome builds of the segments and of the genes: "hg18", "hg19" or "hg38". By default the one in
        the file's name, or the only one whose chromosomes hold its positions. Both are checked.
    max_regions
        The most regions to make; breakpoints are rounded to a grid that fine. Regions that most samples do
        not cover are left out.

    Returns
    -------
    AnnData
        Every sample of the file, normals too: `read_cohort` chooses among them. ``X`` is NaN where no segment
        lies. ``var`` has ``chromosome``, ``start`` and ``end``; ``uns`` has ``kind`` and any ``build``.

    Raises
    ------
    InputError
        If the file holds no segments, or genes are given and the two builds differ or cannot be told.
    """
    max_regions = checks.count("max_regions", max_regions, low=len(CHROMOSOMES) + 1)
    table = open_table(path, "The table of segments")
    positions, genes_build = placed_genes(genes, genes_build)
    return seg_view(table, positions, build=build, features_build=genes_build, max_regions=max_regions)

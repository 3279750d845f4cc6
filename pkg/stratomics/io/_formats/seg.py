"""Copy-number segments, from a SEG file or a caller's own table, as a view."""

import re
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.paths import FilePath
from ..._core import kinds
from ..._core.cells import TOTAL_ROW
from .._parsing import genome
from .._parsing.genome import CHROMOSOMES
from .._parsing.tables import Table
from .opening import Tables, each_table, open_any_table
from .seg_columns import find_columns, is_from_qdnaseq, names_copies, names_log_ratios
from .seg_columns import is_seg as is_seg
from .seg_grid import STRIDE, common_regions, values_at

MAX_REGIONS = 5000
# QDNAseq writes the logarithm of 0 as that of the smallest double.
_LOG_OF_ZERO = -1022
_LOWEST_LOG_RATIO = -10.0
# Among this many log ratios, some are negative.
_SEGMENTS_TO_JUDGE = 30
# Even in aneuploid tumours, over this share of the genome is within _NEUTRAL_WIDTH of the neutral value.
_LEAST_NEUTRAL_SHARE = 0.2
_NEUTRAL_WIDTH = 0.1
_FULL_COVERAGE = 0.8


def _rows_of(
    table: Table, own_sample: str | None, value_column: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """A table's segments, and the names of the columns that their values come from."""
    columns = find_columns(table, value_column)
    if columns.sample is None and own_sample is None:
        raise InputError(
            f"{table.label} holds the segments of one sample, and no column names it; give the folder of "
            "all samples' files to read_cohort, or merge them into one table with a column 'sample'."
        )
    text = {"chromosome": columns.chromosome} | ({} if columns.sample is None else {"sample": columns.sample})
    parts = {f"value {at}": at for at in columns.values}
    segments = table.read(text, {"start": columns.start, "end": columns.end} | parts)
    segments["value"] = sum(map(segments.pop, parts))
    if own_sample is not None and (columns.sample is None or segments["sample"].nunique() == 1):
        segments["sample"] = own_sample
    for name in ("sample", "chromosome"):
        segments[name] = pd.Categorical.from_codes(*pd.factorize(segments[name].to_numpy(dtype=object)))
    totals = [name for name in segments["sample"].cat.categories if re.fullmatch(TOTAL_ROW, name)]
    if totals:
        segments = segments.assign(sample=segments["sample"].cat.remove_categories(totals))
        segments = segments.dropna(subset="sample")
    is_sound = (segments["start"] >= 0) & segments["end"].between(segments["start"], STRIDE / 2)
    is_sound &= (segments["sample"] != "") & (segments["chromosome"] != "")
    if not is_sound.all():
        row = int(is_sound.argmin())
        shown = "{sample!r} {chromosome}:{start:.0f}-{end:.0f}".format(**segments.iloc[row])
        raise InputError(f"{table.label}, row {row + 1:,}: {shown} is not a segment of a sample.")
    return segments, [table.header[at] for at in columns.values]


def _read_segments(tables: Tables, value_column: str | None, label: str) -> tuple[pd.DataFrame, list[str]]:
    """The segments of all tables as `seg_grid` takes them, and the names of the columns of values."""
    parts, sources, empty = [], dict[tuple[str, ...], str](), []
    for sample, table in each_table(tables):
        if sample is not None and not table.rows:
            empty.append(sample)
            continue
        part, names = _rows_of(table, sample, value_column)
        parts.append(part)
        sources.setdefault(tuple(names), table.label)
    if len(sources) != 1:
        found = "; ".join(f"{' + '.join(names)} in {file}" for names, file in sources.items())
        raise InputError(f"{label} must hold segments of one caller, but has {found or 'no segment'}.")
    segments = pd.concat(parts, ignore_index=True)
    codes, samples = pd.factorize(segments["sample"])
    names = [*samples, *empty]
    # QDNAseq names each sample by the file that it writes.
    names = [name[:-4] for name in names] if all(name.endswith(".seg") for name in names) else names
    segments["sample"] = pd.Categorical.from_codes(codes, pd.Index(names, dtype=object))
    codes, spellings = pd.factorize(segments["chromosome"])
    contigs = genome.chromosome_names(spellings)
    places = pd.Index(CHROMOSOMES).get_indexer(contigs)
    segments["chromosome"] = pd.Categorical.from_codes(places[codes], list(CHROMOSOMES))
    if (places < 0).all():
        raise InputError(f"{label} has no segment on chromosomes 1 to 22, X or Y.")
    if (places < 0).any():
        n_unplaced = (places[codes] < 0).sum()
        log.info(f"{label}: {n_unplaced:,} segments on {examples(contigs[places < 0])} are left out.")
        segments = segments.dropna(subset="chromosome")
    return segments.astype({"start": np.int64, "end": np.int64}), list(next(iter(sources)))


def _checked_values(values: np.ndarray, columns: list[str], label: str) -> tuple[np.ndarray, str]:
    """The segments' values, with logarithms of 0 made finite, and their kind."""
    known = values[~np.isnan(values)]
    if not len(known):
        raise InputError(f"{label} has no value in {' + '.join(columns)}; name another with value_column=.")
    if (is_zero := known <= _LOG_OF_ZERO).any():
        are_logged_calls = np.isin(known[~is_zero].round(2), [0, 1, 1.58]).all()
        if is_zero.mean() > 0.5 or (are_logged_calls and (known == _LOG_OF_ZERO).any()):
            raise InputError(
                f"{label}: {is_zero.mean():.0%} of the values are {_LOG_OF_ZERO}, the logarithm of 0, as "
                "when QDNAseq exports calls with logTransform = TRUE; export the segments instead."
            )
        log.info(f"{label}: {is_zero.sum():,} logarithms of a ratio of 0 become {_LOWEST_LOG_RATIO:g}.")
        return np.where(values <= _LOG_OF_ZERO, _LOWEST_LOG_RATIO, values), "log_ratio"
    if names_copies(columns) and (known.min() >= 0 or np.median(known) >= 1):
        # Correcting for purity can take a deletion a little below 0 copies.
        return np.maximum(values, 0), "absolute"
    kind = kinds.infer_kind(kinds.census_of([known]), copy_number=True)
    is_stated = names_log_ratios(columns[0]) and len(known) < _SEGMENTS_TO_JUDGE
    return values, "absolute" if kind == "absolute" and not is_stated else "log_ratio"


def _neutral_value(values: pd.Series, kind: str, columns: list[str]) -> float:
    if kind == "log_ratio":
        return 0
    are_ratios = not names_copies(columns) and (values % 1 > 0).any() and values.median() < 1.75
    return 1 if are_ratios else 2


def _lacks_neutral_segments(segments: pd.DataFrame, neutral: float) -> bool:
    lengths = segments["end"] - segments["start"] + 1
    is_neutral = (segments["value"] - neutral).abs() < _NEUTRAL_WIDTH
    return bool(lengths[is_neutral].sum() <= _LEAST_NEUTRAL_SHARE * lengths.sum())


def _has_large_gaps(is_covered: np.ndarray, features: pd.DataFrame) -> bool:
    # Gaps show beside the other samples, or beside features that span much of the genome.
    if features["chromosome"].nunique() > len(CHROMOSOMES) / 3:
        return bool(is_covered.mean() < _FULL_COVERAGE)
    n_in_reach = len(is_covered) * is_covered.any(axis=0).sum()
    return len(is_covered) > 2 and bool(is_covered.sum() < _FULL_COVERAGE * n_in_reach)


def _check_builds(build: str | None, features_build: str | None, label: str) -> None:
    if features_build is not None and build is None:
        raise InputError(f"Cannot tell the genome build of {label}; state it with build=.")
    if features_build not in (None, build):
        raise InputError(
            f"{label} is on {build} but the positions to map it to are on {features_build}; "
            "both must be on one build."
        )


def seg_view(
    tables: Tables,
    features: pd.DataFrame | None,
    *,
    build: str | None,
    features_build: str | None,
    max_regions: int = MAX_REGIONS,
    value_column: str | None = None,
    label: str = "The segments",
) -> AnnData:
    """Segments on the given features, whose build must be known to be the same, or else on common regions.

    `label` stands for several files in messages.
    """
    label = tables.label if isinstance(tables, Table) else label
    stated = genome.build_in_name(tables) if build is None else genome.build_name("build", build)
    segments, columns = _read_segments(tables, value_column, label)
    segments["value"], kind = _checked_values(segments["value"].to_numpy(), columns, label)
    scale = "log2 ratios" if kind == "log_ratio" else "copies or unlogged ratios"
    log.info(f"{label}: the values are {' + '.join(map(repr, columns))}, taken as {scale}.")
    build = genome.checked_build(segments, stated, label)
    on_regions = features is None
    if features is None:
        features = common_regions(segments, max_regions)
    else:
        _check_builds(build, features_build, label)
    values = values_at(segments, features, label)

    is_covered = ~np.isnan(values)
    neutral = _neutral_value(segments["value"], kind, columns)
    is_measured = is_covered.mean(axis=0) >= 0.5
    if _lacks_neutral_segments(segments, neutral) and (
        is_from_qdnaseq(columns) or _has_large_gaps(is_covered, features)
    ):
        log.warning(
            f"{label} lists only altered segments, so the gaps are taken as neutral ({neutral}). "
            "A sample without any alteration is missing, unless it has a segment."
        )
        is_measured = is_covered.any(axis=0)
        is_placed = (features["chromosome"].isin(CHROMOSOMES) & features["start"].notna()).to_numpy()
        values[~is_covered & is_placed] = neutral
    if on_regions:
        if not is_measured.any():
            raise InputError(f"{label}: no region is covered in half of the samples; give genes=.")
        values, features = values.compress(is_measured, axis=1), features[is_measured]
        log.info(f"{label}: {len(segments):,} segments are laid on {len(features):,} common regions.")
    else:
        log.info(f"{label}: each of {len(features):,} features takes the segment at its midpoint.")
    uns = {"kind": kind} | ({} if build is None else {"build": build})
    obs = pd.DataFrame(index=segments["sample"].cat.categories)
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
    value_column: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> AnnData:
    """Read copy-number segments as a matrix of samples by genes, or by regions common to all samples.

    Parameters
    ----------
    path
        A SEG file, with or without a header; the segments of ASCAT, FACETS, CNVkit, QDNAseq or another
        caller, with a column of samples; or a DataFrame or saved R table of these.
    genes
        A table with a gene's name, ``chromosome``, ``start`` and ``end``, or a BED file. Each gene takes the
        value of the segment at its midpoint. Without it, the genome is cut at the samples' breakpoints.
    build, genes_build
        The genome builds of the segments and of the genes: "hg18", "hg19" or "hg38". By default the one in
        the file's name, or the only one whose chromosomes hold its positions. Both are checked.
    max_regions
        The most regions to make; breakpoints are rounded to a grid that fine. Regions that most samples do
        not cover are left out.
    value_column
        The column of log2 ratios or total copy numbers; in a file without a header, its number. By default
        the caller's log2 ratio, else its total copy number, else the sum of the two alleles' copies.
    separator, decimal
        As in `read_matrix`.

    Returns
    -------
    AnnData
        Every sample of the file, normals too: `read_cohort` chooses among them. ``X`` is NaN where no segment
        lies, unless the file lists only altered segments: then it is neutral there. ``var`` has
        ``chromosome``, ``start`` and ``end``; ``uns`` has ``kind`` and any ``build``.

    Raises
    ------
    InputError
        If the file holds no segments, their column of values cannot be told, or genes are given and the
        two builds differ or cannot be told.
    """
    max_regions = checks.count("max_regions", max_regions, low=len(CHROMOSOMES) + 1)
    table = open_any_table(path, "The table of segments", separator=separator, decimal=decimal)
    positions, genes_build = placed_genes(genes, genes_build)
    return seg_view(
        table,
        positions,
        build=build,
        features_build=genes_build,
        max_regions=max_regions,
        value_column=value_column,
    )

"""The table of formats. Each is recognised by its own marks, and the first that has them reads the file."""

from collections.abc import Callable
from typing import NamedTuple

from anndata import AnnData

from ..._base.errors import InputError
from .._parsing.grid import Grid
from .._parsing.matrix import read_plain
from .._parsing.tables import Table
from . import feature_counts, gct, geo, gistic, long, maf, measures, one_sample, seg
from .opening import Tables
from .settings import Settings


def read_segments(tables: Tables, settings: Settings, label: str = "") -> AnnData:
    reference = settings.reference
    if reference is None or settings.genes is not None:
        features, build = settings.positions
    elif {"chromosome", "start", "end"} <= set(reference.var.columns):
        features, build = reference.var, reference.uns.get("build")
    else:
        raise InputError(f"The fit has no positions to map {settings.view!r} to; give them with genes=.")
    return seg.seg_view(
        tables,
        features,
        build=settings.build,
        features_build=build,
        value_column=settings.value_column,
        label=label,
    )


def read_mutations(tables: Tables, settings: Settings, label: str = "") -> AnnData:
    genes = [] if settings.reference is None else settings.reference.var_names
    return maf.maf_view(tables, sequenced=settings.sequenced, genes=genes, label=label)


class Format(NamedTuple):
    name: str
    has_marks: Callable[[Table], bool]
    read: Callable[[Table, Settings], Grid | AnnData]
    takes: tuple[str, ...] = ()
    """Which of ``value_column`` and ``id_column`` it has a use for."""


_BOTH = ("value_column", "id_column")
MUTATIONS = Format("a list of mutations", maf.is_maf, read_mutations)
SEGMENTS = Format("a list of segments", seg.is_seg, read_segments, ("value_column",))
LONG = Format("a long table", long.is_long, long.read_long, _BOTH)
MATRIX = Format(
    "a matrix", lambda _: True, lambda table, given: read_plain(table, given.id_column), ("id_column",)
)
FORMATS = (
    Format("a GEO series matrix", geo.is_series_matrix, geo.read_series_matrix),
    Format("a GCT file", gct.is_gct, gct.read_gct, ("id_column",)),
    Format("GISTIC2's lesions", gistic.is_lesion_table, gistic.read_lesion_table),
    Format("GISTIC2's genes or arms", gistic.is_gene_table, gistic.read_gene_table, ("id_column",)),
    Format("featureCounts' output", feature_counts.is_feature_counts, feature_counts.read_feature_counts),
    Format(
        "a table with two header rows",
        measures.has_second_header,
        measures.read_two_headers,
        ("value_column",),
    ),
    Format("one sample's file", one_sample.is_one_sample, one_sample.read_alone, _BOTH),
    Format("an ICGC table", long.is_icgc, long.read_icgc, _BOTH),
    MUTATIONS,
    SEGMENTS,
    LONG,
    Format("a table with several columns a sample", measures.has_measures, measures.read_measures, _BOTH),
    MATRIX,
)


def format_of(table: Table, settings: Settings) -> Format:
    found = next(entry for entry in FORMATS if entry.has_marks(table))
    if found is MATRIX and settings.value_column is not None and long.sample_column(table) is not None:
        return LONG
    for option in _BOTH:
        if getattr(settings, option) is not None and option not in found.takes:
            raise InputError(f"{table.label} is {found.name}, which has no {option} to choose.")
    return found

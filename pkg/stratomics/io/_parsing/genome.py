"""Chromosome names, genome builds and gene positions."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core.cells import id_text, squash
from ..._core.genome import CHROMOSOMES
from .tables import FileTable, open_table

CHROMOSOME_COLUMNS = (
    *("chromosome", "chrom", "chr", "seqnames"),
    *("chromosomename", "chromosomescaffoldname", "contig"),
)
START_COLUMNS = (
    *("start", "locstart", "startposition", "startbp", "startpos", "chromstart", "genestartbp"),
    *("chromosomestart", "startpositionbp", "segstart", "segmentstart"),
)
END_COLUMNS = (
    *("end", "locend", "endposition", "endbp", "endpos", "chromend", "geneendbp", "stop"),
    *("chromosomeend", "endpositionbp", "segend", "segmentend"),
)
SYMBOL_COLUMNS = ("hugosymbol", "genesymbol", "symbol", "hgncsymbol", "genename", "externalgenename", "gene")

_NUMBERED = {"23": "X", "24": "Y", "25": "MT", "M": "MT"}
_BUILDS = {
    "hg18": ("hg18", "ncbi36", "b36", "36"),
    "hg19": ("hg19", "grch37", "b37", "37"),
    "hg38": ("hg38", "grch38", "b38", "38"),
}
_LENGTHS = {
    "hg18": (
        *(247249719, 242951149, 199501827, 191273063, 180857866, 170899992, 158821424, 146274826),
        *(140273252, 135374737, 134452384, 132349534, 114142980, 106368585, 100338915, 88827254),
        *(78774742, 76117153, 63811651, 62435964, 46944323, 49691432, 154913754, 57772954),
    ),
    "hg19": (
        *(249250621, 243199373, 198022430, 191154276, 180915260, 171115067, 159138663, 146364022),
        *(141213431, 135534747, 135006516, 133851895, 115169878, 107349540, 102531392, 90354753),
        *(81195210, 78077248, 59128983, 63025520, 48129895, 51304566, 155270560, 59373566),
    ),
    "hg38": (
        *(248956422, 242193529, 198295559, 190214555, 181538259, 170805979, 159345973, 145138636),
        *(138394717, 133797422, 135086622, 133275309, 114364328, 107043718, 101991189, 90338345),
        *(83257441, 80373285, 58617616, 64444167, 46709983, 50818468, 156040895, 57227415),
    ),
}


def chromosome_names(values: Iterable[object]) -> np.ndarray:
    """Names without "chr", with X and Y for 23 and 24; empty where unknown."""
    codes, names = pd.factorize(np.array(list(values), dtype=object))
    spellings = (normalize("NFKC", id_text(name)).upper() for name in names)
    plain = [re.sub(r"^CHR_?|^NA$|\.0+$", "", name).lstrip("0") for name in spellings]
    return np.array([*(_NUMBERED.get(name, name) for name in plain), ""], dtype=object)[codes]


def build_name(argument: str, value: object) -> str:
    for build, spellings in _BUILDS.items():
        if squash(id_text(value)) in spellings:
            return build
    raise InputError(f"{argument} must be 'hg18', 'hg19' or 'hg38', not {value!r}.")


def build_in_name(source: object) -> str | None:
    """The build that a file's name states, as in data_cna_hg19.seg."""
    name = squash(source.path.name) if isinstance(source, FileTable) else ""
    stated = [build for build, spellings in _BUILDS.items() if any(word in name for word in spellings[:2])]
    return stated[0] if len(stated) == 1 else None


def checked_build(intervals: pd.DataFrame, stated: str | None, label: str) -> str | None:
    """The build of some intervals: the one stated, or else the only one whose chromosomes hold them all.

    Each build has chromosomes that are longer than in the other two, so genome-wide data fit only their own.
    """
    ends = intervals.groupby("chromosome", observed=True)["end"].max().reindex(list(CHROMOSOMES))
    overshoot = {build: ends - np.array(_LENGTHS[build]) for build in _BUILDS}
    fitting = [build for build in _BUILDS if not (overshoot[build] > 1).any()]
    # Callers that work in bins may pad the last one past the chromosome's end.
    is_binned = (ends.dropna() % 1000 <= 1).all()
    if stated is not None and stated not in fitting and not (is_binned and overshoot[stated].max() < 1e6):
        worst = overshoot[stated].idxmax()
        likely = f"; its positions fit {' and '.join(fitting)}" if fitting else ""
        raise InputError(
            f"{label} is not on {stated}: position {ends[worst]:,.0f} lies past the end of "
            f"chromosome {worst}{likely}."
        )
    if stated is None and len(fitting) == 1:
        log.info(f"{label} is on {fitting[0]}, the only build whose chromosomes hold its positions.")
        return fitting[0]
    return stated


def read_genes(source: Any, build: str | None) -> tuple[pd.DataFrame, str | None]:
    """A table of gene positions, indexed by name, and its build if that can be known."""
    table = open_table(source, "The table of genes")
    stated = build_in_name(table) if build is None else build_name("genes_build", build)
    is_bed = isinstance(table, FileTable) and ".bed" in Path(table.label).suffixes and len(table.header) > 3
    if isinstance(table, FileTable) and is_bed and table.header[1].isdigit():
        table.header_is_data()
        table.header[:4] = ["chromosome", "start", "end", "gene"]
    chromosome, start, end = (
        table.find(*names) for names in (CHROMOSOME_COLUMNS, START_COLUMNS, END_COLUMNS)
    )
    others = [at for at in range(len(table.header)) if at not in (chromosome, start, end)]
    if chromosome is None or start is None or end is None or not others:
        raise InputError(f"{table.label} must have columns for the gene, 'chromosome', 'start' and 'end'.")
    name = table.find(*SYMBOL_COLUMNS, "name")
    text = {"gene": others[0] if name is None else name, "chromosome": chromosome}
    listed = table.read(text, {"start": start, "end": end})
    genes = listed.dropna().copy()
    genes["chromosome"] = chromosome_names(genes["chromosome"])
    genes["start"] += is_bed
    genes = genes[genes["chromosome"].isin(CHROMOSOMES) & (genes["gene"] != "")]
    if genes.empty:
        raise InputError(f"{table.label} places no gene on chromosomes 1 to 22, X or Y.")
    if len(genes) < len(listed):
        unplaced = listed["gene"].drop(genes.index)
        log.info(
            f"{table.label}: {len(unplaced):,} rows without a position are left out ({examples(unplaced)})."
        )
    # Of several places for one name the longest is kept; genes on both X and Y stay on X.
    ranked = genes.assign(length=genes["start"] - genes["end"], on_y=genes["chromosome"] == "Y")
    kept = ranked.sort_values(["on_y", "length", "chromosome", "start"]).drop_duplicates("gene").index
    if len(kept) < len(genes):
        log.info(f"{table.label}: {len(genes) - len(kept):,} rows repeat a gene; its longest span is used.")
    genes = genes.loc[kept.sort_values()].astype({"start": np.int64, "end": np.int64})
    return genes.set_index("gene").rename_axis(None), checked_build(genes, stated, table.label)

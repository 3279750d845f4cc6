"""What is known of features' genes and positions."""

import gzip
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from . import genes as human
from .kinds import COPY_NUMBER_KINDS, QUANTILE_KINDS

CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y")
# In megabases, on hg19. Genes lie so far from them that they part the arms on hg18 and hg38 too.
CENTROMERES = (
    *(125.0, 93.3, 91.0, 50.4, 48.4, 61.0, 59.9, 45.6, 49.0, 40.2, 53.7, 35.8),
    *(17.9, 17.6, 19.0, 36.6, 24.0, 17.2, 26.5, 27.5, 13.2, 14.7, 60.6, 12.5),
)
# An arm, band, region or site in a feature's name: "8q", "17q12", "chrX:100-200", "X:48100", "chrX_48100".
_PLACE = re.compile(r"(chr|ch\.)?([12]?\d|X|Y)(?:([pq])(?![a-zA-Z])|(?(1)[:_.-]|:)(?=\d{3}|\d+[-_]\d))")
_SEX_PROBES = Path(__file__).with_name("sex_probes") / "probes.txt.gz"


def genes_of(view: AnnData) -> pd.Index:
    """Each feature's gene: `var["gene"]` where the features are probes, else its name."""
    return pd.Index(view.var["gene"].astype(object) if "gene" in view.var else view.var_names, dtype=object)


def _table_rows(view: AnnData) -> np.ndarray:
    """Each feature's row in the table of genes, or -1."""
    names = genes_of(view)
    rows = human.rows_of(names)
    # Where most names are not genes, one that looks like an alias ("p1", "AML") is a coincidence.
    if 2 * (rows >= 0).sum() < has_gene(names).sum():
        rows[rows >= 0] = human.rows_of(names[rows >= 0], aliases=False)
    if "gene" in view.var and (rows < 0).any():
        by_id = (rows < 0) & np.asarray(view.var_names.astype(str).str.startswith("ENSG"))
        rows[by_id] = human.rows_of(view.var_names[by_id])
    return rows


def canonical_genes(view: AnnData) -> pd.Index:
    """Each feature's current gene symbol, or `genes_of` where unknown. For matching, not for showing."""
    return human.symbols_at(_table_rows(view), genes_of(view))


def has_gene(genes: pd.Index) -> np.ndarray:
    """A mask of the entries that name a gene; Affymetrix writes "---" where there is none."""
    return np.asarray(genes.notna() & ~genes.isin(["", "---"]))


def chromosomes_of(view: AnnData) -> pd.Series:
    """Each feature's chromosome as `var` gives it, as text without "chr"; "" where it does not."""
    if "chromosome" not in view.var:
        return pd.Series("", index=view.var_names)
    given = view.var["chromosome"].astype(object)
    text = given.where(given.notna(), "").astype(str).str.upper()
    return text.str.removeprefix("CHR").str.removesuffix(".0")


def positions_of(view: AnnData) -> pd.DataFrame:
    """The features that have a position, indexed by their place in `var`: chrom, start, end."""
    absent = pd.Series(np.nan, index=view.var_names)
    start, end = (
        pd.to_numeric(view.var.get(column, absent), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        for column in ("start", "end")
    )
    table = pd.DataFrame(
        {
            "chrom": pd.Series(chromosomes_of(view).replace({"23": "X", "24": "Y"}).to_numpy(), dtype=object),
            "start": np.fmin(start, end),
            "end": np.fmax(start, end),
        }
    )
    return table[(table["chrom"] != "") & table["start"].notna()].astype({"start": np.int64, "end": np.int64})


def places_of(view: AnnData) -> pd.DataFrame:
    """Where each feature lies, indexed like `var`: from its position, else from its gene or its name.

    The columns are chromosome ("17"), arm ("17p") and band ("17p13.1"), which are "" where unknown, and
    order: the feature's rank along the genome. Features without a place come last, in their own order.
    """
    rows = _table_rows(view)
    listed, band = (np.append(human.table()[column], "")[rows] for column in ("chromosome", "band"))
    for feature in np.flatnonzero(rows < 0):
        if found := _PLACE.match(str(view.var_names[feature])):
            listed[feature], band[feature] = found[2], found[3] or ""
    given = chromosomes_of(view).replace({"23": "X", "24": "Y"}).to_numpy(dtype=object)
    chromosome = np.where(given != "", given, listed)
    band[chromosome != listed] = ""
    number = pd.Index(CHROMOSOMES).get_indexer(chromosome)

    start = positions_of(view)["start"].reindex(range(view.n_vars)).to_numpy(dtype=float)
    side = band.astype("U1").astype(object)
    placed = ~np.isnan(start) & (number >= 0)
    side[placed] = np.where(start[placed] < 1e6 * np.take(CENTROMERES, number[placed]), "p", "q")

    contig = np.where(number >= 0, number, len(CHROMOSOMES) + pd.factorize(chromosome, sort=True)[0])
    # On each arm, the features with a position come first; NaN sorts last.
    in_order = np.lexsort((np.where(chromosome == "", 0, rows), start, side == "q", contig, chromosome == ""))
    return pd.DataFrame(
        {
            "chromosome": chromosome,
            "arm": np.where(side != "", chromosome + side, ""),
            "band": np.where(band != "", chromosome + band, ""),
            "order": np.argsort(in_order),
        },
        index=view.var_names,
    )


@cache
def _sex_probes() -> frozenset[str]:
    return frozenset(gzip.decompress(_SEX_PROBES.read_bytes()).decode().split())


def _are_sex_probes(view: AnnData) -> np.ndarray:
    """By the ids of Illumina's methylation arrays, to which EPIC's second version adds an ending."""
    names = map(str, view.var_names.tolist())
    return np.array([name.startswith("cg") and name[:10] in _sex_probes() for name in names], dtype=bool)


def on_sex_chromosomes(mdata: MuData, name: str, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Masks of a view's features that lie on X or Y, and of those that may, since they have no place.

    Where the view measures dosage or expression, the table of genes and other views' positions count too.
    A mutation of a gene on X, such as ATRX, says nothing of the patient's sex.
    """
    view, sex_chromosomes = mdata.mod[name], ("X", "Y", "23", "24")
    given, found = chromosomes_of(view), _are_sex_probes(view)
    if kind in COPY_NUMBER_KINDS + QUANTILE_KINDS:
        known: set[str] = set()
        for other in mdata.mod.values():
            known.update(genes_of(other)[chromosomes_of(other).isin(sex_chromosomes).to_numpy()].dropna())
        found |= genes_of(view).isin(known - {""}) & (given == "").to_numpy()
        given = places_of(view)["chromosome"]
    found |= given.isin(sex_chromosomes).to_numpy()
    return found, (given == "").to_numpy() & ~found

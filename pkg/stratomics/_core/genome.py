"""What is known of features' genes and positions."""

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .kinds import COPY_NUMBER_KINDS, QUANTILE_KINDS

_SEX_CHROMOSOMES = ("X", "Y", "23", "24")
# The genes whose expression tells the sexes apart, for tables that come without positions.
_SEX_GENES = (
    *("XIST", "TSIX", "RPS4Y1", "RPS4Y2", "DDX3Y", "KDM5D", "EIF1AY", "USP9Y", "UTY", "ZFY", "PRKY"),
    *("NLGN4Y", "TMSB4Y", "TXLNGY", "CYorf15A", "CYorf15B", "TTTY14", "TTTY15", "TBL1Y", "SRY"),
)


def genes_of(view: AnnData) -> pd.Index:
    """Each feature's gene: `var["gene"]` where the features are probes, else its name."""
    return pd.Index(view.var["gene"].astype(object) if "gene" in view.var else view.var_names, dtype=object)


def has_gene(genes: pd.Index) -> np.ndarray:
    """A mask of the entries that name a gene; Affymetrix writes "---" where there is none."""
    return np.asarray(genes.notna() & ~genes.isin(["", "---"]))


def chromosomes_of(view: AnnData) -> pd.Series:
    """Each feature's chromosome as text without "chr"; "" where it is not known."""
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


def on_sex_chromosomes(mdata: MuData, name: str, kind: str) -> np.ndarray:
    """A mask of a view's features on X or Y.

    Where the view measures dosage or expression, other views' positions count too. A mutation of a gene
    on X, such as ATRX, says nothing of the patient's sex.
    """
    view = mdata.mod[name]
    chromosomes = chromosomes_of(view)
    found = chromosomes.isin(_SEX_CHROMOSOMES).to_numpy()
    if kind not in COPY_NUMBER_KINDS + QUANTILE_KINDS:
        return found
    known = set(_SEX_GENES)
    for other in mdata.mod.values():
        known.update(genes_of(other)[chromosomes_of(other).isin(_SEX_CHROMOSOMES).to_numpy()].dropna())
    return found | (genes_of(view).isin(known - {""}) & (chromosomes == "").to_numpy())

"""Tables of tests, ours or limma's, as evidence about genes."""

import numpy as np
import pandas as pd

from .._base.errors import InputError
from .._base.log import examples
from .._core.genome import has_gene
from ..stats.beta_uniform import smallest_of


def _first_of(table: pd.DataFrame, *names: str) -> pd.Series | None:
    return next((table[name] for name in names if name in table), None)


def evidence_of(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that test a gene, as ``group``, ``view``, ``gene``, ``log_p`` and ``direction``."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"markers must be a table, not {type(table).__name__}.")
    given = _first_of(table, "p_value", "P.Value")
    if given is None:
        raise InputError(f"The markers need a column 'p_value'; they have {examples(table.columns, 8)}.")
    if not pd.api.types.is_numeric_dtype(given.dtype) or ((given < 0) | (given > 1)).any():
        raise InputError(f"Column {given.name!r} of the markers must hold numbers from 0 to 1.")
    log_p = np.log(
        np.maximum(given.to_numpy(dtype=float, na_value=np.nan), np.finfo(float).smallest_subnormal)
    )
    if "log10_p" in table:
        log_p = np.where(log_p < -690, np.fmin(table["log10_p"].to_numpy() * np.log(10), log_p), log_p)
    named = _first_of(table, "gene", "feature")
    genes = pd.Index(table.index if named is None else named).astype(object)
    signed = _first_of(table, "effect", "t", "logFC")
    evidence = pd.DataFrame(
        {
            "group": table["group"].to_numpy(dtype=str) if "group" in table else "all",
            "view": table["view"].to_numpy(dtype=str) if "view" in table else "expression",
            "gene": genes.astype(str).to_numpy(dtype=object),
            "log_p": log_p,
            "direction": 0 if signed is None else np.sign(signed.fillna(0).to_numpy()).astype(int),
        }
    )
    return evidence[has_gene(genes) & ~np.isnan(log_p)]


def by_gene(evidence: pd.DataFrame) -> pd.DataFrame:
    """One group's ``log_p`` and ``direction`` for each gene, sorted by name, from its strongest test."""
    strongest = (
        evidence.sort_values("log_p", kind="stable").drop_duplicates("gene").set_index("gene").sort_index()
    )
    n_tests = evidence["gene"].value_counts().reindex(strongest.index).to_numpy()
    return strongest[["direction"]].assign(log_p=smallest_of(strongest["log_p"].to_numpy(), n_tests))

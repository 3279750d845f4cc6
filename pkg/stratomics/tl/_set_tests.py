"""Gene sets against one group's ranked genes, or against a list."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .._base.errors import InputError
from .._core.genes import match
from ..stats.adjust import benjamini_hochberg
from ..stats.camera import camera
from ..stats.hypergeometric import upper_tail

_LEADING_GENES = 20
_FEWEST_RANKED = 3


class GeneSets(NamedTuple):
    """The sets to test, cut to the background."""

    names: np.ndarray
    members: sparse.csr_array
    """0/1, sets by the genes of `background`."""
    background: pd.Index

    def of_size(self, low: int, high: int) -> "GeneSets":
        sizes = np.diff(self.members.indptr)
        kept = np.flatnonzero((sizes >= low) & (sizes <= high))
        return self._replace(names=self.names[kept], members=self.members[kept])


def as_list(genes: Any) -> list[Any]:
    """R sends a vector of one as a bare string."""
    if isinstance(genes, pd.DataFrame) or not isinstance(genes, Iterable):
        raise InputError(f"Expected a list of genes, not {type(genes).__name__}.")
    return [genes] if isinstance(genes, str) else list(genes)


def within(gene_sets: Any, background: pd.Index) -> GeneSets:
    """The sets' genes among the background's, under whichever of its names either side knows a gene."""
    if not isinstance(gene_sets, Mapping) or not gene_sets:
        raise InputError("gene_sets must be a GMT file, or a mapping from names to genes, with a set in it.")
    sets = [as_list(genes) for genes in gene_sets.values()]
    codes, genes = pd.factorize(pd.Index([*map(str, chain.from_iterable(sets))], dtype=object))
    columns, rows = match(genes, background)[codes], np.repeat(np.arange(len(sets)), [*map(len, sets)])
    known = columns >= 0
    members = sparse.csr_array(
        (np.ones(known.sum(), dtype=int), (rows[known], columns[known])), shape=(len(sets), len(background))
    )
    members.data[:] = 1
    return GeneSets(np.array([*map(str, gene_sets)], dtype=object), members, background)


def ranked_test(sets: GeneSets, markers: pd.DataFrame, min_size: int) -> pd.DataFrame:
    """One group's `t` and `effect`, indexed by gene, against every set; indexed by the set's position."""
    t, effect = markers.reindex(sets.background)[["t", "effect"]].to_numpy(dtype=float).T
    # From the strongest up to the strongest down, so that a set's leading genes are at one end of its row.
    order = np.argsort(-effect, kind="stable")
    order = order[~np.isnan(t[order])]
    members, genes, t, effect = (
        sets.members[:, order],
        sets.background.to_numpy()[order],
        t[order],
        effect[order],
    )
    sizes = np.diff(members.indptr)
    tested = np.flatnonzero((sizes >= min_size) & (sizes < len(t)) & (len(t) >= _FEWEST_RANKED))
    if not len(tested):
        return pd.DataFrame()
    members, sizes = members[tested].sorted_indices(), sizes[tested]
    statistic, p_value = camera(t, members)
    mean_effect, n_up, n_down = members @ effect / sizes, members @ (effect > 0), members @ (effect < 0)
    is_up = mean_effect > 0
    overlap, opposed = np.where(is_up, n_up, n_down), np.where(is_up, n_down, n_up)
    n_moved = np.where(is_up, (effect > 0).sum(), (effect < 0).sum())
    # The test is competitive: where most genes fall, it calls a set "up" whose genes only fall less.
    agrees = ((statistic > 0) == is_up) & (overlap > opposed)
    rows = np.split(members.indices, members.indptr[1:-1])
    table = {
        "gene_set": sets.names[tested],
        "direction": np.where(is_up, "up", "down"),
        "effect": mean_effect,
        "statistic": statistic,
        "overlap": overlap,
        "set_size": sizes,
        "list_size": n_moved,
        "background": len(t),
        "fold": overlap / sizes / np.maximum(n_moved, 1) * len(t),
        "p_value": p_value,
        "p_adjusted": np.where(agrees, benjamini_hochberg(p_value), 1),
        "genes": [
            ", ".join(genes[row[:: 1 if up else -1][: min(n, _LEADING_GENES)]])
            for row, up, n in zip(rows, is_up, overlap, strict=True)
        ],
    }
    return pd.DataFrame(table, index=tested)


def list_test(sets: GeneSets, listed: pd.DataFrame) -> pd.DataFrame:
    """Genes with their `direction` and `effect`, indexed by place in the background, each direction apart."""
    sizes, n_genes, parts = np.diff(sets.members.indptr), len(sets.background), []
    for direction, part in listed.sort_index().groupby("direction"):
        hits, genes = (
            sets.members[:, part.index.to_numpy()].sorted_indices(),
            sets.background[part.index].to_numpy(),
        )
        overlap = np.diff(hits.indptr)
        table = {
            "gene_set": sets.names,
            "direction": direction,
            "effect": hits @ part["effect"].to_numpy(dtype=float) / np.maximum(overlap, 1),
            "overlap": overlap,
            "set_size": sizes,
            "list_size": len(part),
            "background": n_genes,
            "fold": overlap / sizes / len(part) * n_genes,
            "p_value": upper_tail(overlap, len(part), sizes, n_genes),
            "genes": [", ".join(genes[row]) for row in np.split(hits.indices, hits.indptr)[1:-1]],
        }
        parts.append(pd.DataFrame(table))
    if not parts:
        return pd.DataFrame()
    both = pd.concat(parts)
    return both.assign(p_adjusted=benjamini_hochberg(both["p_value"].to_numpy()))[both["overlap"] > 0]


def overlaps(names: np.ndarray, members: sparse.csr_array, min_overlap: float) -> pd.DataFrame:
    """The pairs of sets that share enough genes (Merico et al. 2010)."""
    pairs = sparse.triu(members @ members.T, k=1)
    sizes = np.diff(members.indptr)
    first, second, shared = sizes[pairs.row], sizes[pairs.col], pairs.data
    edges = pd.DataFrame(
        {
            "source": names[pairs.row],
            "target": names[pairs.col],
            "shared": shared,
            "overlap": shared / np.minimum(first, second),
            "jaccard": shared / (first + second - shared),
        }
    )
    return edges[edges["overlap"] >= min_overlap]

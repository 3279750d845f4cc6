"""The gene sets that a module or a list of markers holds more of than chance would give."""

from collections.abc import Iterable, Mapping
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from scipy import sparse
from scipy.stats import hypergeom

from .. import io
from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .._core import answers, store
from .._core.genome import genes_of, has_gene
from .._core.grouping import Grouping, grouping_of, table_of
from .._core.views import view_names
from ..stats.adjust import benjamini_hochberg
from ._gene_evidence import evidence_of
from ._markers import current_markers

Genes = Iterable[str]
_TABLE_COLUMNS = {
    **dict.fromkeys(["group", "gene_set"], object),
    **dict.fromkeys(["overlap", "set_size", "list_size", "background"], int),
    **dict.fromkeys(["fold", "p_value", "p_adjusted"], float),
    "genes": object,
    "in_map": bool,
}


def enrichment(
    mdata: MuData,
    gene_sets: str | PathLike[str] | Mapping[str, Genes],
    *,
    groupby: str | None = None,
    genes: str | Genes | Mapping[str, Genes] | None = None,
    background: Genes | None = None,
    min_size: int = 5,
    max_size: int = 500,
    alpha: float = 0.05,
    n_top: int = 200,
    min_overlap: float = 0.5,
    max_nodes: int = 30,
) -> dict[str, Any]:
    """Test gene sets for over-representation, by the hypergeometric test, and join those that overlap.

    Parameters
    ----------
    mdata
        The cohort.
    gene_sets
        A GMT file, or each set's genes by its name.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    genes
        ``"modules"`` (from `tl.network_modules`), ``"markers"``, a list of genes, or several lists by name.
        By default the modules if there are any, and otherwise the markers.
    background
        The genes that could have been listed; by default those measured. Lists and sets are cut to it.
    min_size, max_size
        Sets are tested if they have this many genes in the background.
    alpha
        The adjusted p-value below which a gene is a marker, and a set enters the map.
    n_top
        The most marker genes to take for a group.
    min_overlap
        The map joins two sets that share this much of the smaller.
    max_nodes
        The most sets in a group's map.

    Returns
    -------
    dict
        Also kept as ``mdata.uns[groupby]["enrichment"]``.

        - ``table``: for each group and each set that holds one of its genes, best first: ``overlap``,
          ``set_size``, ``list_size``, ``background``, ``fold``, ``p_value``, ``p_adjusted``
          (Benjamini-Hochberg over all sets tested), ``genes`` and ``in_map``.
        - ``map``: the joined sets of each group, with ``shared``, ``overlap`` and ``jaccard``.
        - ``params``.

    Raises
    ------
    InputError
        If the sets cannot be read, or share no gene with the background.
    """
    arguments = dict(locals())
    min_size = checks.count("min_size", min_size)
    params: dict[str, Any] = {
        "min_size": min_size,
        "max_size": checks.count("max_size", max_size, low=min_size),
        "alpha": checks.number("alpha", alpha, high=1),
        "n_top": checks.count("n_top", n_top),
        "min_overlap": checks.number("min_overlap", min_overlap, high=1),
        "max_nodes": checks.count("max_nodes", max_nodes, high=2000),
    }
    views = view_names(mdata, None)
    is_custom = not (genes is None or isinstance(genes, str))
    is_ungrouped = is_custom and groupby is None and not store.fit_keys(mdata)
    grouping = None if is_ungrouped else grouping_of(mdata, groupby)
    if grouping is not None and (genes is None or isinstance(genes, str)):
        source, lists, measured = _found_lists(mdata, grouping, genes, params["alpha"], params["n_top"])
    else:
        given = genes if isinstance(genes, Mapping) else {"all": genes}
        source, lists = "custom", {str(label): _names(listed) for label, listed in given.items()}
        measured = pd.Index(np.concatenate([genes_of(mdata.mod[view]) for view in views]))
    universe = _names(measured if background is None else background)
    if isinstance(gene_sets, str | PathLike):
        gene_sets = arguments["gene_sets"] = io.read_gene_sets(gene_sets)
    names, members = _memberships(gene_sets, universe, min_size, params["max_size"])

    rows, edges = [], []
    for label, listed in lists.items():
        chosen = universe.isin(listed)
        if len(listed) and not chosen.any():
            raise InputError(f"No gene of {label!r} ({examples(listed)}) is in the background.")
        table = _test(names, members, universe, chosen).assign(group=label)
        table["in_map"] = (table["p_adjusted"] < alpha) & (np.arange(len(table)) < max_nodes)
        mapped = table.index[table["in_map"]].to_numpy()
        rows += table.to_dict("records")
        edges += _map(names[mapped], members[mapped], min_overlap).assign(group=label).to_dict("records")
    params.update(genes=source, n_background=len(universe), n_sets=len(names))
    answer = {
        "params": params,
        "table": table_of(rows, **_TABLE_COLUMNS),
        "map": table_of(
            edges, group=object, source=object, target=object, shared=int, overlap=float, jaccard=float
        ),
    }
    if grouping is not None:
        params["groupby"] = grouping.name
        answers.keep(
            mdata,
            grouping.name,
            "enrichment",
            answer,
            arguments,
            columns=[grouping.name],
            answers={"modules": ["network_modules"], "markers": ["markers"]}.get(source, []),
        )
    return answer


def _listed(genes: Any) -> list[Any]:
    """R sends a vector of one as a bare string."""
    if isinstance(genes, pd.DataFrame) or not isinstance(genes, Iterable):
        raise InputError(f"Expected a list of genes, not {type(genes).__name__}.")
    return [genes] if isinstance(genes, str) else list(genes)


def _names(genes: Any) -> pd.Index:
    listed = pd.Index(_listed(genes), dtype=object)
    return listed[has_gene(listed)].astype(str).astype(object).unique().sort_values()


def _found_lists(
    mdata: MuData, grouping: Grouping, source: str | None, alpha: float, n_top: int
) -> tuple[str, dict[str, pd.Index], Any]:
    """Where the lists come from, each group's list, and the genes that were tested to make them."""
    modules = answers.current(mdata, grouping.name, "network_modules")
    default = "markers" if modules is None else "modules"
    source = checks.choice("genes", default if source is None else source, ("modules", "markers"))
    if source == "modules":
        if modules is None:
            raise InputError(
                f"No modules are stored for the groups of {grouping.name!r}; run tl.network_modules."
            )
        found, measured = modules["nodes"], modules["measured"]
    else:
        table = current_markers(mdata, grouping)
        measured = evidence_of(table)["gene"].unique()
        passing = evidence_of(table[table["p_adjusted"] < alpha]).sort_values("log_p", kind="stable")
        found = passing.drop_duplicates(["group", "gene"]).groupby("group").head(n_top).sort_index()
    lists = {label: _names(part) for label, part in found.groupby("group", sort=False, observed=True)["gene"]}
    return source, lists, measured


def _memberships(
    gene_sets: Any, universe: pd.Index, min_size: int, max_size: int
) -> tuple[np.ndarray, sparse.csr_array]:
    """The names of the sets to test, and a 0/1 matrix of those sets by the background's genes."""
    if not isinstance(gene_sets, Mapping) or not gene_sets:
        raise InputError("gene_sets must be a GMT file, or a mapping from names to genes, with a set in it.")
    sets = [_listed(genes) for genes in gene_sets.values()]
    listed = pd.Index([*map(str, chain.from_iterable(sets))], dtype=object)
    columns, rows = universe.get_indexer(listed), np.repeat(np.arange(len(sets)), [*map(len, sets)])
    known = columns >= 0
    if len(universe) and not known.any():
        raise InputError(
            f"The sets' genes ({examples(listed)}) are not among those measured ({examples(universe)}); "
            "both must use the same kind of name."
        )
    members = sparse.csr_array(
        (np.ones(known.sum(), dtype=int), (rows[known], columns[known])), shape=(len(sets), len(universe))
    )
    members.data[:] = 1
    sizes = np.diff(members.indptr)
    tested = np.flatnonzero((sizes >= min_size) & (sizes <= max_size))
    if len(universe) and not len(tested):
        log.warning(f"No gene set has from {min_size} to {max_size} measured genes, so none is tested.")
    return np.array([*map(str, gene_sets)], dtype=object)[tested], members[tested]


def _test(
    names: np.ndarray, members: sparse.csr_array, universe: pd.Index, chosen: np.ndarray
) -> pd.DataFrame:
    """One list against every set; indexed by the set's row in `members`."""
    hits, listed = members[:, np.flatnonzero(chosen)], universe.to_numpy()[chosen]
    overlap, sizes = np.diff(hits.indptr), np.diff(members.indptr)
    met = np.flatnonzero(overlap)
    p_value = np.ones(len(names))
    # Many sets share their pair of counts, and the tail is slow to compute.
    pairs, which = np.unique(np.c_[overlap[met], sizes[met]], axis=0, return_inverse=True)
    p_value[met] = hypergeom.sf(pairs[:, 0] - 1, len(universe), pairs[:, 1], len(listed))[which.ravel()]
    table = {
        "gene_set": names[met],
        "overlap": overlap[met],
        "set_size": sizes[met],
        "list_size": len(listed),
        "background": len(universe),
        "fold": overlap[met] / sizes[met] / len(listed) * len(universe),
        "p_value": p_value[met],
        "p_adjusted": benjamini_hochberg(p_value)[met],
        "genes": [", ".join(listed[hits.indices[hits.indptr[row] : hits.indptr[row + 1]]]) for row in met],
    }
    return pd.DataFrame(table, index=met).sort_values("p_value", kind="stable")


def _map(names: np.ndarray, members: sparse.csr_array, min_overlap: float) -> pd.DataFrame:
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

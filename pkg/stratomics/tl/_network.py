"""The connected part of an interaction network that a group's markers light up."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from scipy import sparse

from .. import io
from .._base import checks
from .._base.errors import InputError
from .._base.log import examples
from .._core import answers, store
from .._core.genes import match
from .._core.grouping import grouping_of, table_of
from ..stats import beta_uniform
from ..stats.subgraph import best_subgraph
from ._gene_evidence import by_gene, evidence_of
from ._markers import current_markers

_LOOSEST_FDR = 0.01
_READABLE_SIZE = 30
_LADDER_STEP = 1.2
_MODULE_COLUMNS = {
    "group": object,
    **dict.fromkeys(["n_genes", "n_edges"], int),
    **dict.fromkeys(["score", "upper_bound"], float),
    "optimal": bool,
    **dict.fromkeys(["fdr", "log10_threshold"], float),
    "n_positive": int,
    **dict.fromkeys(["bum_lambda", "bum_a"], float),
}


def network_modules(
    mdata: MuData | pd.DataFrame,
    network: str | PathLike[str] | pd.DataFrame,
    *,
    groupby: str | None = None,
    groups: str | Iterable[str] | None = None,
    markers: pd.DataFrame | None = None,
    fdr: float | None = None,
) -> dict[str, Any]:
    """Find each group's best-scoring connected subnetwork.

    A gene's p-value is the smallest among its views and probes, corrected for their number. A beta-uniform
    mixture turns p-values into scores, positive for the genes that pass `fdr`, as in BioNet. The module is
    the connected set of measured genes with the largest total score.

    Parameters
    ----------
    mdata
        The cohort, whose stored markers are used; `tl.markers` is run if there are none. A table such as
        `markers` takes may stand in its place.
    network
        A file that `io.read_network` reads, or a table whose first two columns are interacting genes.
        Symbols, Entrez ids and Ensembl ids match each other.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    groups
        The groups to find modules for; by default all.
    markers
        Other evidence, such as `r.from_limma` returns: ``p_value`` and ``gene`` (or genes as the index) for
        every gene tested, and optionally ``group``, ``view`` and a signed ``effect`` or ``t``.
    fdr
        The false discovery rate at which a gene scores 0. By default the strictest that gives a module of
        about 30 genes, and at most 0.01: clear subtypes differ in most genes at any usual rate.

    Returns
    -------
    dict
        Also kept as ``mdata.uns[groupby]["network_modules"]``.

        - ``modules``: each group's ``n_genes``, ``n_edges``, ``score``, ``fdr`` and fitted mixture.
          ``optimal`` says whether the score is proven best; none exceeds ``upper_bound``.
        - ``nodes``: each module's genes, with ``score``, ``p_value``, ``direction`` (1 up, -1 down) and
          the views in which they pass the threshold (``view``, joined by "+").
        - ``edges``: the interactions within each module.
        - ``measured``: all genes tested; and ``params``.

    Raises
    ------
    InputError
        If the network or the table cannot be read, or they share no gene.

    References
    ----------
    Dittrich et al. (2008), Bioinformatics 24:i223. Pounds and Morris (2003), Bioinformatics 19:1236.
    """
    arguments = dict(locals())
    if fdr is not None and not 0 < checks.number("fdr", fdr, high=1) < 1:
        raise InputError(f"fdr must be above 0 and below 1, not {fdr!r}.")
    genes, links = _read_links(network)
    if isinstance(mdata, pd.DataFrame):
        markers, grouping = mdata, None
    elif markers is not None and groupby is None and not store.fit_keys(mdata):
        grouping = None
    else:
        grouping = grouping_of(mdata, groupby)
        markers = current_markers(mdata, grouping) if markers is None else markers
    evidence = evidence_of(markers)
    measured = pd.Index(evidence["gene"].unique()).sort_values()
    positions = pd.Series(match(measured, genes), measured)
    n_scored = int((positions >= 0).sum())
    if len(measured) and not n_scored:
        raise InputError(
            f"The network's genes ({examples(genes)}) are not among those measured ({examples(measured)}); "
            "both must be human genes, or use the same kind of name."
        )
    labels = list(evidence["group"].unique())
    if groups is not None:
        labels = checks.choices("groups", groups, labels)

    modules, nodes, edges = [], [], []
    for label in labels:
        summary, of_nodes, of_edges = _module(evidence[evidence["group"] == label], positions, links, fdr)
        modules.append({"group": label, **summary})
        nodes += of_nodes.assign(group=label).to_dict("records")
        edges += of_edges.assign(group=label).to_dict("records")
    params: dict[str, Any] = {"n_network_genes": len(genes), "n_scored_genes": n_scored}
    if fdr is not None:
        params["fdr"] = float(fdr)
    answer = {
        "params": params,
        "modules": table_of(modules, **_MODULE_COLUMNS).set_index("group"),
        "nodes": table_of(
            nodes, group=object, gene=object, score=float, p_value=float, direction=int, view=object
        ),
        "edges": table_of(edges, group=object, source=object, target=object),
        "measured": measured.to_numpy(dtype=object),
    }
    if grouping is not None:
        params.update(groupby=grouping.name)
        ends = sparse.triu(links).nonzero()
        arguments["network"] = pd.DataFrame(
            {end: pd.Categorical.from_codes(at, genes) for end, at in zip("ab", ends, strict=True)}
        )
        answers.keep(
            mdata,
            grouping.name,
            "network_modules",
            answer,
            arguments,
            columns=[grouping.name],
            answers=["markers"] * (arguments["markers"] is None),
        )
    return answer


def _read_links(network: str | PathLike[str] | pd.DataFrame) -> tuple[pd.Index, sparse.csr_array]:
    """The network's genes, sorted, and which interact."""
    if isinstance(network, str | PathLike):
        network = io.read_network(network)
    if not isinstance(network, pd.DataFrame) or network.shape[1] < 2:
        raise InputError("network must be a file, or a table whose first two columns are interacting genes.")
    codes, genes = pd.factorize(network.iloc[:, :2].dropna().astype(str).to_numpy().ravel(), sort=True)
    pairs = codes.reshape(-1, 2)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    if not len(pairs):
        raise InputError("The network holds no interaction between two genes.")
    links = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(genes), len(genes)))
    return pd.Index(genes, dtype=object), links + links.T


def _module(
    evidence: pd.DataFrame, in_network: pd.Series, links: sparse.csr_array, fdr: float | None
) -> tuple[dict[str, object], pd.DataFrame, pd.DataFrame]:
    """One group's summary, genes and interactions. `in_network` has each gene's row in `links`, or -1."""
    table = by_gene(evidence)
    mixture = beta_uniform.fit(table["log_p"].to_numpy())
    positions = in_network[table.index].to_numpy()
    table, positions = table[positions >= 0], positions[positions >= 0]
    links, log_p = links[positions][:, positions], table["log_p"].to_numpy()
    threshold = mixture.log_threshold(fdr or _LOOSEST_FDR)
    if fdr is None:
        threshold = _readable_threshold(links, log_p, threshold)
    scores = mixture.scores(log_p, threshold)
    best = best_subgraph(links, scores)

    nodes = table.assign(score=scores, p_value=np.exp(log_p)).iloc[best.nodes]
    source, target = sparse.triu(links[best.nodes][:, best.nodes]).nonzero()
    edges = pd.DataFrame({"source": nodes.index[source], "target": nodes.index[target]})
    passing = evidence[
        (evidence["log_p"] < threshold) & evidence["gene"].isin(nodes.index[nodes["score"] > 0])
    ]
    views = passing.drop_duplicates(["gene", "view"]).groupby("gene")["view"].agg("+".join).to_dict()
    nodes["view"] = [views.get(gene, "") for gene in nodes.index]
    summary = {
        "n_genes": len(nodes),
        "n_edges": len(edges),
        "score": best.score,
        "upper_bound": best.upper_bound,
        "optimal": best.upper_bound == best.score,
        "fdr": fdr or min(mixture.fdr(threshold), _LOOSEST_FDR),
        "log10_threshold": threshold / np.log(10),
        "n_positive": (scores > 0).sum(),
        "bum_lambda": mixture.uniform,
        "bum_a": mixture.shape,
    }
    return summary, nodes.sort_values("score", ascending=False, kind="stable").reset_index(), edges


def _readable_threshold(links: sparse.csr_array, log_p: np.ndarray, loosest: float) -> float:
    """Let more and more genes score, until a quick search finds a module that is large enough."""
    ordered, n_positive = np.sort(log_p), _READABLE_SIZE
    while n_positive < len(ordered):
        last = ordered[n_positive - 1]
        # Genes of one segment share a p-value, and pass together.
        n_positive = int(ordered.searchsorted(last + 1e-9 * abs(last), side="right"))
        threshold = ordered[n_positive - 1 : n_positive + 1].mean()
        if threshold >= loosest:
            break
        if len(best_subgraph(links, threshold - log_p, effort=0, max_roots=3).nodes) >= _READABLE_SIZE:
            return float(threshold)
        n_positive = int(n_positive * _LADDER_STEP)
    return loosest

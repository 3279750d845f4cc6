"""The pathways that are up or down in each group."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData

from .. import io
from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .._core import answers, store
from .._core.gene_sets import HALLMARK
from .._core.genes import match, rows_of
from .._core.genome import genes_of, has_gene
from .._core.grouping import Grouping, grouping_of, table_of
from .._core.views import view_names
from ..pp.alterations import LEVELS, expression_views, views_measuring
from ._gene_evidence import evidence_of
from ._markers import current_markers, markers_of_view
from ._set_tests import GeneSets, as_list, list_test, overlaps, ranked_test, within

Genes = Iterable[str]
_TABLE_COLUMNS = {
    **dict.fromkeys(["group", "gene_set", "direction"], object),
    **dict.fromkeys(["effect", "statistic"], float),
    **dict.fromkeys(["overlap", "set_size", "list_size", "background"], int),
    **dict.fromkeys(["fold", "p_value", "p_adjusted"], float),
    "genes": object,
    "in_map": bool,
}
_MIN_SIZE, _MAX_SIZE = 5, 500
_DIRECTIONS = {1: "up", -1: "down", 0: "none"}


class _Evidence(NamedTuple):
    source: str
    groups: dict[str, pd.DataFrame]
    """Indexed by gene: `t` and `effect` of all genes if ranked, else `direction` and `effect` of the list."""
    measured: Any
    answers: list[str]
    view: str | None = None


def enrichment(
    mdata: MuData,
    gene_sets: str | PathLike[str] | Mapping[str, Genes] | None = None,
    *,
    groupby: str | None = None,
    genes: str | Genes | Mapping[str, Genes] | None = None,
    background: Genes | None = None,
    min_size: int = _MIN_SIZE,
    max_size: int = _MAX_SIZE,
    alpha: float = 0.05,
    n_top: int = 200,
    min_overlap: float = 0.5,
    max_nodes: int = 30,
    view: str | None = None,
) -> dict[str, Any]:
    """Find the gene sets that are up or down in each group, and join those that overlap.

    The p-values say that a set stands out among the genes. They do not say that the groups are real.

    Parameters
    ----------
    mdata
        The cohort. Its stored markers are used; `tl.markers` is run if there are none.
    gene_sets
        A GMT file, or each set's genes by its name; by default MSigDB's 50 Hallmark sets. Symbols, Entrez
        ids and Ensembl ids match each other.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    genes
        ``"ranked"``, the default, tests the moderated t of all genes in the expression view, as limma's
        ``cameraPR`` does. The others test a list for over-representation, its up and down genes apart:
        ``"markers"`` (the default without an expression view), ``"modules"`` (from `tl.network_modules`),
        a list of genes, or several lists by name. A list that bears a group's label takes its genes'
        directions from that group's markers; any other has the direction "none".
    background
        The genes to compare with; by default those measured. Lists and sets are cut to it.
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
    view
        The expression view; by default one named like RNA, else like protein, else one of human genes.

    Returns
    -------
    dict
        Also kept as ``mdata.uns[groupby]["enrichment"]``.

        - ``table``: for each ``group``, each ``gene_set``, best first (of a list, those that meet it).
          ``direction`` is "up" or "down", the sign of ``effect``, the mean effect of the set's genes
          (of a list, its listed genes). ``overlap`` of its ``set_size`` genes go that way, and ``list_size``
          of the ``background``; ``fold`` is the ratio of those shares, and ``genes`` names them (if ranked,
          the first 20). ``statistic`` is the ranked test's t. ``p_adjusted`` is Benjamini and Hochberg's
          within a group, and 1 where a set stands out in another direction than most of its genes move.
          ``in_map`` marks the sets of the map.
        - ``map``: the joined sets of each group, with ``shared``, ``overlap`` and ``jaccard``.
        - ``params``.

    Raises
    ------
    InputError
        If the sets cannot be read, or those given share no gene with the background.

    References
    ----------
    Wu and Smyth (2012), Nucleic Acids Research 40:e133. Liberzon et al. (2015), Cell Systems 1:417.

    Examples
    --------
    >>> import stratomics as stx
    >>> table = stx.tl.enrichment(stx.datasets.tcga_acc(), groupby="COC")["table"].set_index("group")
    >>> table.loc["COC1", ["gene_set", "direction"]].iloc[0].tolist()
    ['HALLMARK_G2M_CHECKPOINT', 'down']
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
    checks.cohort(mdata)
    is_custom = not (genes is None or isinstance(genes, str))
    is_ungrouped = is_custom and groupby is None and not store.fit_keys(mdata)
    grouping = None if is_ungrouped else grouping_of(mdata, groupby)
    view = (
        expression_view(mdata)
        if view is None
        else checks.choice("view", view, views_measuring(mdata, LEVELS))
    )
    if grouping is None or is_custom:
        lists = genes if isinstance(genes, Mapping) else {"all": genes}
        lists = {str(label): as_list(listed) for label, listed in lists.items()}
        evidence, arguments["genes"] = _given_lists(mdata, grouping, lists, view), lists
    else:
        evidence = _found(mdata, grouping, genes, view, params)
    if isinstance(gene_sets, str | PathLike):
        gene_sets = arguments["gene_sets"] = io.read_gene_sets(gene_sets)
    if background is not None:
        background = arguments["background"] = as_list(background)
    sets = _sets(gene_sets, _background(evidence.measured, background), min_size, params["max_size"])

    rows, edges = [], []
    for label, of_group in evidence.groups.items():
        if evidence.source == "ranked":
            table = ranked_test(sets, of_group, min_size)
        else:
            places = match(of_group.index, sets.background)
            if len(places) and not (places >= 0).any():
                raise InputError(f"No gene of {label!r} ({examples(of_group.index)}) is in the background.")
            table = list_test(sets, of_group.set_axis(places)[places >= 0])
        if len(table):
            table = table.sort_values(["p_adjusted", "p_value"]).assign(group=label)
            passes = (table["p_adjusted"] < alpha).to_numpy() & ~table.index.duplicated()
            table["in_map"] = passes & (passes.cumsum() <= max_nodes)
            mapped = table.index[table["in_map"]].to_numpy()
            joined = overlaps(sets.names[mapped], sets.members[mapped], min_overlap)
            rows += table.to_dict("records")
            edges += joined.assign(group=label).to_dict("records")
    params.update(genes=evidence.source, n_background=len(sets.background), n_sets=len(sets.names))
    params.update(collection="Hallmark" if gene_sets is None else "given", view=evidence.view or "")
    answer = {
        "params": params,
        "table": table_of(rows, **_TABLE_COLUMNS),
        "map": table_of(
            edges, group=object, source=object, target=object, shared=int, overlap=float, jaccard=float
        ),
    }
    if grouping is not None:
        params["groupby"] = grouping.name
        read = {"columns": [grouping.name], "views": [evidence.view] if evidence.view else []}
        answers.keep(mdata, grouping.name, "enrichment", answer, arguments, answers=evidence.answers, **read)
    return answer


def ranked_hallmarks(mdata: MuData, grouping: Grouping, view: str) -> pd.DataFrame:
    """The table of the default test, for a caller who must not replace the stored answer."""
    markers = _gene_markers(mdata, grouping, view, ranked=True)
    sets = _sets(None, _names(markers["gene"].unique()), _MIN_SIZE, _MAX_SIZE)
    tables = [
        ranked_test(sets, genes, _MIN_SIZE).assign(group=label)
        for label, genes in _scores_by_group(markers).items()
    ]
    rows = [row | {"in_map": False} for table in tables for row in table.to_dict("records")]
    return table_of(rows, **_TABLE_COLUMNS).sort_values("p_value", kind="stable")


def expression_view(mdata: MuData) -> str | None:
    """The first view of expression whose features are genes, or else the first."""
    names = expression_views(mdata)
    if len(names) > 1:
        names.sort(key=lambda name: (rows_of(genes_of(mdata.mod[name])[:500]) >= 0).mean() < 0.5)
    return names[0] if names else None


def _names(genes: Any) -> pd.Index:
    listed = pd.Index(as_list(genes), dtype=object)
    return listed[has_gene(listed)].astype(str).astype(object).unique().sort_values()


def _background(measured: Any, given: list[Any] | None) -> pd.Index:
    """The background's genes, under the cohort's own names where it has them."""
    measured = _names(measured)
    if given is None:
        return measured
    names = _names(given)
    places = match(names, measured)
    return _names(np.where(places >= 0, np.append(measured, "")[places], names))


def _sets(gene_sets: Any, background: pd.Index, min_size: int, max_size: int) -> GeneSets:
    sets = within(io.read_gene_sets(HALLMARK) if gene_sets is None else gene_sets, background)
    if gene_sets is not None and len(background) and not sets.members.nnz:
        first = as_list(next(iter(gene_sets.values())))
        raise InputError(
            f"The sets' genes ({examples(first)}) are not among those measured ({examples(background)}); "
            "both must be human genes, or use the same kind of name."
        )
    sets = sets.of_size(min_size, max_size)
    if len(background) and not len(sets.names):
        say, which = (log.info, "Hallmark") if gene_sets is None else (log.warning, "gene")
        say(f"No {which} set has from {min_size} to {max_size} measured genes, so none is tested.")
    return sets


def _gene_markers(
    mdata: MuData, grouping: Grouping, view: str | None, *, ranked: bool = False
) -> pd.DataFrame:
    """The markers of the expression view, or without one of all views, as evidence about genes."""
    table = (
        current_markers(mdata, grouping)
        if view is None
        else markers_of_view(mdata, grouping, view, ranked=ranked)
    )
    evidence = evidence_of(table.reset_index(drop=True))
    return evidence.join(table[["t", "effect", "p_adjusted"]].reset_index(drop=True))


def _scores_by_group(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each group's t and effect by gene. A gene with several probes counts once."""
    by_group = table.groupby("group", sort=False)
    return {str(label): part.groupby("gene", sort=False)[["t", "effect"]].mean() for label, part in by_group}


def _by_group(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each group's genes, with the direction of each one's first row in words."""
    table = table.drop_duplicates(["group", "gene"]).set_index("gene")
    table = table.assign(direction=table["direction"].map(_DIRECTIONS))
    return {str(label): part for label, part in table.groupby("group", sort=False, observed=True)}


def _found(
    mdata: MuData, grouping: Grouping, source: Any, view: str | None, params: dict[str, Any]
) -> _Evidence:
    default = "markers" if view is None else "ranked"
    source = checks.choice("genes", default if source is None else source, ("ranked", "markers", "modules"))
    if source == "modules":
        modules = answers.kept(mdata, grouping.name, "network_modules")
        lists = _by_group(modules["nodes"].assign(effect=np.nan))
        return _Evidence(source, lists, modules["measured"], ["network_modules"])
    if source == "ranked" and view is None:
        raise InputError(
            "A ranked test needs a view of expression; name one as view, or pass genes='markers'."
        )
    table = _gene_markers(mdata, grouping, view)
    if source == "ranked":
        groups = _scores_by_group(table)
    else:
        passing = table[table["p_adjusted"] < params["alpha"]].sort_values("log_p", kind="stable")
        best = passing.drop_duplicates(["group", "gene"]).groupby("group").head(params["n_top"])
        groups = _by_group(best.sort_index())
    return _Evidence(source, groups, table["gene"].unique(), ["markers"], view)


def _given_lists(
    mdata: MuData, grouping: Grouping | None, lists: dict[str, list[Any]], view: str | None
) -> _Evidence:
    signed = {}
    if grouping is not None and set(lists) & set(grouping.labels):
        signed = _by_group(_gene_markers(mdata, grouping, view).sort_values("log_p", kind="stable"))
    groups = {}
    for label, listed in lists.items():
        groups[label] = part = pd.DataFrame({"direction": "none", "effect": np.nan}, index=_names(listed))
        if label in signed:
            places = match(part.index, signed[label].index)
            for column in part:
                part[column] = np.where(places >= 0, signed[label][column].to_numpy()[places], part[column])
    measured = np.concatenate([genes_of(mdata.mod[name]) for name in view_names(mdata, None)])
    return _Evidence("custom", groups, measured, ["markers"] * bool(signed), view if signed else None)

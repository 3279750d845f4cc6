"""From probes to genes."""

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import io
from .._base.errors import InputError
from .._base.log import examples, log
from .._core import genes as human
from .._core.blocks import block_width, column_blocks, gather, row_medians
from .._core.genome import canonical_genes, genes_of, has_gene, positions_of
from .._core.kinds import kind_of
from ._correlation import paired_views, rank_correlations
from ._variability import variability


def aggregate_genes(mdata: MuData, *, copy_number: str = "cn", expression: str = "expression") -> MuData:
    """A new cohort in which copy number and expression have one feature a gene.

    A gene's copy number is the median over its probes; a median between two calls takes the one nearer to
    neutral. Its expression is that of the probe with the highest Spearman correlation to that copy number
    or, where there is none to compare, of its most variable probe. Genes are read from ``var["gene"]``,
    and a view without that column is taken to hold genes already. Probes without a gene are left out.

    Parameters
    ----------
    mdata
        The cohort, which is not changed.
    copy_number, expression
        The names of the two views.

    Returns
    -------
    The cohort with its clinical data and other views, and these two as raw values to be discretised. Both
    have ``var["n_probes"]`` and any positions; the expression view has ``var["probe"]``, the one chosen.

    Raises
    ------
    InputError
        If the two views share no gene, or too few patients.
    """
    cn, rna = paired_views(mdata, copy_number, expression)
    cn_genes, rna_genes = genes_of(cn), genes_of(rna)
    if not (has_gene(rna_genes) & canonical_genes(rna).isin(canonical_genes(cn))).any():
        raise InputError(
            f"Views {copy_number!r} ({examples(cn_genes)}) and {expression!r} ({examples(rna_genes)}) share "
            "no gene; put each probe's symbol in var['gene']."
        )
    by_gene = {copy_number: _median_of_probes(cn, copy_number)}
    by_gene[expression] = _best_probes(rna, by_gene[copy_number], expression, copy_number)
    for name, view in by_gene.items():
        n_used, n_probes = view.var["n_probes"].sum(), mdata.mod[name].n_vars
        left_out = f"; {n_probes - n_used:,} without a gene are left out" if n_used < n_probes else ""
        log.info(f"{name}: {n_used:,} probes became {view.n_vars:,} genes{left_out}.")
        if "adjustment" in mdata.mod[name].uns:
            log.warning(f"{name}: the genes hold unadjusted values; run pp.adjust on the new cohort.")
    views = {
        name: by_gene[name] if name in by_gene else mdata.mod[name].to_memory(copy=True) for name in mdata.mod
    }
    cohort = io.make_cohort(views, obs=mdata.obs.copy())
    if "matching" in mdata.uns:
        cohort.uns["matching"] = mdata.uns["matching"]
    return cohort


def _gene_table(view: AnnData) -> tuple[np.ndarray, pd.DataFrame]:
    """Each probe's gene as a number (-1 for none), and the genes' annotation."""
    genes = genes_of(view)
    codes, names = pd.factorize(genes.where(has_gene(genes)))
    var = pd.DataFrame({"n_probes": np.bincount(codes[codes >= 0])})
    places = positions_of(view)
    if len(places):
        # A symbol can occur on two chromosomes; its span is then that on the first.
        spans = places.groupby([codes[places.index], "chrom"], sort=False).agg({"start": "min", "end": "max"})
        spans = spans.reset_index("chrom").rename(columns={"chrom": "chromosome"})
        var = var.join(spans[~spans.index.duplicated()]).fillna({"chromosome": ""})
    return codes, var.set_axis(names.astype(str))


def _gene_view(source: AnnData, name: str, values: np.ndarray, var: pd.DataFrame) -> AnnData:
    uns = {"kind": kind_of(source, name)} | ({"build": source.uns["build"]} if "build" in source.uns else {})
    return AnnData(values, obs=source.obs.copy(), var=var, uns=uns)


def _median_of_probes(view: AnnData, name: str) -> AnnData:
    codes, var = _gene_table(view)
    kind = kind_of(view, name)
    if kind == "categorical":
        raise InputError(f"View {name!r} is categorical, and categories have no median.")
    sizes = var["n_probes"].to_numpy()
    probes = np.flatnonzero(codes >= 0)
    probes = probes[np.argsort(codes[probes], kind="stable")]
    medians = np.empty((view.n_obs, len(var)), dtype=np.float32)
    for size in np.unique(sizes):
        width = size * max(1, block_width(view.n_obs) // size)
        for columns, block in column_blocks(view, probes[sizes[codes[probes]] == size], width):
            block[np.isinf(block)] = np.nan
            middle = block if size == 1 else row_medians(block.reshape(-1, size)).reshape(view.n_obs, -1)
            medians[:, codes[columns[::size]]] = middle
    return _gene_view(view, name, np.trunc(medians) if kind in {"calls", "binary"} else medians, var)


def _best_probes(view: AnnData, cn: AnnData, name: str, cn_name: str) -> AnnData:
    codes, var = _gene_table(view)
    partners = human.match(var.index, cn.var_names)[codes]
    probes = np.flatnonzero(codes >= 0)
    rivals = probes[(partners[probes] >= 0) & (var["n_probes"].to_numpy()[codes[probes]] > 1)]
    correlation = np.full(view.n_vars, np.nan)
    correlation[rivals] = rank_correlations((cn, view), (cn_name, name), (partners[rivals], rivals))[0]
    # NaN sorts last, so variability decides only where no correlation does.
    ranked = probes[np.lexsort((-variability(view, name)[probes], -correlation[probes]))]
    chosen = ranked[np.unique(codes[ranked], return_index=True)[1]]
    var["probe"] = view.var_names[chosen].to_numpy(dtype=object)
    return _gene_view(view, name, gather(column_blocks(view, chosen), view.n_obs, len(chosen)), var)

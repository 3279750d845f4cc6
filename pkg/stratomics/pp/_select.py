"""Mark the features that a model should use. None is deleted: markers are sought among them all."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .._core import genes, preparation
from .._core.blocks import check_matrix
from .._core.copying import copied_if
from .._core.genome import canonical_genes, genes_of, has_gene, places_of
from .._core.kinds import current_kind, kind_of, set_kind
from .._core.views import view_names
from ._adjust import refresh_adjustment
from ._correlation import paired_views, rank_correlations
from ._sex import sex_linked
from ._variability import variability
from .values import settle_scale

_DEFAULT_FDR = 0.05


def select_variable(
    mdata: MuData,
    *,
    n_top: int = 2000,
    views: str | Iterable[str] | None = None,
    along_genome: bool = False,
    copy: bool = False,
) -> MuData | None:
    """Select each view's most variable features, by a measure that outliers cannot move.

    The measure is the standard deviation after the top and bottom 5% of values are pulled in. Counts are
    first scaled for library size, and unlogged values are logged. Constant features, and those that
    `discretize` sets aside, are never selected. An earlier selection is replaced.

    Parameters
    ----------
    mdata
        The cohort.
    n_top
        How many features to select in each view.
    views
        The views to select in; by default all.
    along_genome
        Cut the features into `n_top` runs along the genome (by their positions, else by their genes,
        else in their own order), and take the most variable of each run. For copy number, whose most
        variable genes all lie on a few chromosome arms.
    copy
        Work on a copy, and return it.

    Returns
    -------
    The copy, if one was asked for. Each view gets ``var["selected"]``, ``var["variability"]`` and
    ``uns["selection"]`` (the settings, and a record of what was read).

    Raises
    ------
    InputError
        If an argument is out of range, or a view holds no numbers.
    """
    names = view_names(mdata, views)
    n_top = checks.count("n_top", n_top)
    for name in names:
        check_matrix(mdata.mod[name], name)
    mdata = copied_if(copy, mdata)
    for name in names:
        view = mdata.mod[name]
        _settle(mdata, name)
        scores = variability(view, name)
        candidates = np.flatnonzero(_usable(mdata, name) & (scores > 0))
        if along_genome:
            chosen = _best_of_each_run(view, candidates, scores, n_top)
        else:
            chosen = _best(view, candidates, scores, n_top)
        view.var["variability"] = scores
        _mark(mdata, name, chosen, method="variable", n_top=n_top, along_genome=bool(along_genome))
        how = "the most variable of each stretch of the genome" if along_genome else "the most variable"
        log.info(f"{name}: selected {len(chosen):,} of {view.n_vars:,} features, {how}.")
    return mdata if copy else None


def select_cis(
    mdata: MuData,
    *,
    copy_number: str = "cn",
    expression: str = "expression",
    fdr: float | None = None,
    n_top: int | None = None,
    copy: bool = False,
) -> MuData | None:
    """Select, in both views, the genes whose expression rises with their own copy number.

    Features are paired as `match_probes` left them, or else by gene. Each pair gets a one-sided test of
    Spearman's correlation, adjusted by Benjamini and Hochberg's method. An earlier selection is replaced.

    Parameters
    ----------
    mdata
        The cohort.
    copy_number, expression
        The names of the two views.
    fdr
        The largest adjusted p-value to keep; 0.05 unless `n_top` is given.
    n_top
        Keep at most this many pairs, those with the smallest p-values.
    copy
        Work on a copy, and return it.

    Returns
    -------
    The copy, if one was asked for. Both views get ``var["selected"]`` and ``uns["selection"]``. The
    expression view gets ``var["cis_correlation"]``, ``var["cis_p_value"]`` and ``var["cis_p_adjusted"]``,
    NaN for a feature that was not tested.

    Raises
    ------
    InputError
        If the views share no gene or too few patients, or no pair passes. Nothing is then changed.
    """
    from scipy.special import stdtr

    from ..stats.adjust import benjamini_hochberg

    views = paired_views(mdata, copy_number, expression)
    settings: dict[str, Any] = {"copy_number": copy_number, "expression": expression}
    if n_top is not None:
        settings["n_top"] = checks.count("n_top", n_top)
    if fdr is not None or n_top is None:
        settings["fdr"] = checks.number("fdr", _DEFAULT_FDR if fdr is None else fdr, high=1)

    partners = _partners(*views, copy_number, expression)
    paired = np.flatnonzero(
        (partners >= 0) & _usable(mdata, expression) & _usable(mdata, copy_number)[partners]
    )
    rho, n = rank_correlations(views, (copy_number, expression), (partners[paired], paired))
    tested = ~np.isnan(rho)
    paired, rho, n = paired[tested], rho[tested], n[tested]
    with np.errstate(divide="ignore"):
        t = rho * np.sqrt((n - 2) / (1 - rho**2))
    table = np.full((4, views[1].n_vars), np.nan)
    p_values = stdtr(n - 2, -t)
    table[:, paired] = rho, p_values, benjamini_hochberg(p_values), t

    passing = paired[(rho > 0) & (table[2, paired] <= settings.get("fdr", 1))]
    if not len(passing):
        raise InputError(
            f"The expression of none of {len(paired):,} tested genes follows its copy number closely enough; "
            "raise fdr, give n_top, or use select_variable."
        )
    # Where p-values underflow to 0, the statistic still ranks.
    chosen = passing[np.lexsort((-table[3, passing], table[1, passing]))][: settings.get("n_top")]

    mdata = copied_if(copy, mdata)
    for column, values in zip(("cis_correlation", "cis_p_value", "cis_p_adjusted"), table, strict=False):
        mdata.mod[expression].var[column] = values
    for name in (copy_number, expression):
        _settle(mdata, name)
    _mark(mdata, expression, chosen, method="cis", **settings)
    _mark(mdata, copy_number, partners[chosen], method="cis", **settings)
    log.info(
        f"{expression}: selected {len(chosen):,} of {len(paired):,} tested features, which follow their own "
        f"copy number, and their {len(np.unique(partners[chosen])):,} partners in {copy_number}."
    )
    return mdata if copy else None


def _settle(mdata: MuData, name: str) -> None:
    """Store the kind that a selection rests on, so that discretising later does not outdate it."""
    view = mdata.mod[name]
    if "levels" not in view.uns:
        kind, source = current_kind(view, name)
        refresh_adjustment(mdata, name, kind, source)
        set_kind(view, kind, source)
        settle_scale(view, kind, name)


def _mark(mdata: MuData, name: str, chosen: np.ndarray, **settings: Any) -> None:
    mdata.mod[name].var["selected"] = np.isin(np.arange(mdata.mod[name].n_vars), chosen)
    preparation.record_selection(mdata, name, settings)


def select_again(mdata: MuData, name: str, settings: dict[str, Any]) -> None:
    """Redo a view's recorded selection. One of pairs does not replace another selection in the other view."""
    arguments = {key: value for key, value in settings.items() if key != "method"}
    if settings["method"] == "variable":
        select_variable(mdata, views=name, **arguments)
        return
    (other,) = (mdata.mod[settings[role]] for role in ("copy_number", "expression") if settings[role] != name)
    paired = preparation.selection_settings(other) == settings
    selected, record = other.var.get("selected"), other.uns.get("selection")
    select_cis(mdata, **arguments)
    if not paired:
        del other.var["selected"], other.uns["selection"]
        if selected is not None:
            other.var["selected"] = selected
        if record is not None:
            other.uns["selection"] = record


def _usable(mdata: MuData, name: str) -> np.ndarray:
    view = mdata.mod[name]
    if "set_aside" in view.var:
        return np.asarray((view.var["set_aside"] == "").to_numpy(dtype=bool))
    return ~sex_linked(mdata, name, kind_of(view, name))


def _best(view: AnnData, candidates: np.ndarray, scores: np.ndarray, n_top: int | None) -> np.ndarray:
    """The candidates by falling score. Names break ties, so that the order of a file's rows does not."""
    names = view.var_names.to_numpy(dtype=str)[candidates]
    return candidates[np.lexsort((names, -scores[candidates].astype(np.float32)))][:n_top]


def _best_of_each_run(view: AnnData, candidates: np.ndarray, scores: np.ndarray, n_runs: int) -> np.ndarray:
    in_order = candidates[np.argsort(places_of(view)["order"].to_numpy()[candidates])]
    runs = np.empty(view.n_vars, dtype=int)
    runs[in_order] = np.arange(len(in_order)) * min(n_runs, len(in_order)) // max(1, len(in_order))
    ranked = _best(view, candidates, scores, None)
    return ranked[np.unique(runs[ranked], return_index=True)[1]]


def _partners(cn: AnnData, rna: AnnData, cn_name: str, rna_name: str) -> np.ndarray:
    """For each expression feature, the position of its copy-number feature, or -1."""
    if "cn_probe" in rna.var:
        wanted, offered = pd.Index(rna.var["cn_probe"].astype(object)), cn.var_names
    else:
        wanted, offered = genes_of(rna), genes_of(cn)
    named = np.flatnonzero(has_gene(offered) & offered.isin(wanted))
    by_gene = np.full(rna.n_vars, -1)
    if "cn_probe" not in rna.var:
        # Several probes may share a gene, and so a partner.
        codes, distinct = pd.factorize(canonical_genes(rna).where(has_gene(wanted)))
        by_gene = np.append(genes.match(distinct, canonical_genes(cn)), -1)[codes]
    if not len(named) and (by_gene < 0).all():
        raise InputError(
            f"Views {cn_name!r} ({examples(offered)}) and {rna_name!r} ({examples(wanted)}) share no gene; "
            "pair their features by position with pp.match_probes first."
        )
    offered = offered[named]
    if not offered.is_unique:
        raise InputError(
            f"View {cn_name!r} has several features for {examples(offered[offered.duplicated()].unique())}; "
            "run pp.aggregate_genes or pp.match_probes first."
        )
    found = offered.get_indexer(wanted)
    return np.where(found >= 0, np.append(named, -1)[found], by_gene)

"""New patients as they arrive: reading them, and finding a reference's features among theirs."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import io
from .._base.errors import InputError
from .._base.log import examples, log
from .._core.blocks import check_matrix, row_blocks
from .._core.genome import canonical_genes, genes_of, has_gene
from .._core.signature import Signature


def read_new(new: Any, reference: MuData | Signature, names: list[str]) -> MuData:
    """The new patients as a cohort, which must not have all of the views `names` under other names."""
    if isinstance(new, pd.DataFrame):
        new = clinical_only(new)
    elif not isinstance(new, MuData):
        new = io.read_cohort(new, reference=reference)
    known = reference.mod if isinstance(reference, MuData) else reference["views"]
    unknown = [name for name, view in new.mod.items() if view.n_vars and name not in known]
    if unknown and not set(names) <= set(new.mod):
        # A view under another name would otherwise count as missing, and its data be ignored.
        problem = f"The fit has no view {examples(unknown)}; its views are {examples(names, 10)}."
        if not set(names) & set(new.mod):
            raise InputError(problem)
        log.warning(problem)
    if not new.obs_names.is_unique:
        raise InputError(f"Patient ids repeat: {examples(new.obs_names[new.obs_names.duplicated()])}.")
    return new


def clinical_only(obs: pd.DataFrame) -> MuData:
    """A cohort lists only the patients of its views, so these get a view without features."""
    obs = obs.set_axis(obs.index.astype(str))
    if not obs.index.is_unique:
        raise InputError(f"Patient ids repeat: {examples(obs.index[obs.index.duplicated()])}.")
    view = AnnData(np.empty((len(obs), 0), dtype=np.float32), obs=pd.DataFrame(index=obs.index))
    return io.make_cohort({"clinical": view}, obs=obs.copy())


def find_features(reference: AnnData, source: AnnData, name: str, in_use: np.ndarray) -> pd.Series:
    """Pairs of features: positions in `reference` as the rising index, and positions in `source`.

    A feature is found by its name, or else by its gene: under another id, or as that gene's probes.
    """
    check_matrix(source, name)
    ours, theirs = reference.var_names, source.var_names
    if theirs.equals(ours):
        return pd.Series(np.arange(len(ours)))
    offered = np.flatnonzero(theirs.isin(ours))
    if not (shared := theirs[offered]).is_unique:
        raise InputError(f"Feature names repeat in view {name!r}: {examples(shared[shared.duplicated()])}.")
    found = np.append(offered, -1)[shared.get_indexer(ours)]
    pairs = pd.Series(found)[found >= 0]
    # On one array, another probe of a gene is no stand-in for a probe that is absent.
    same_probes = len(pairs) > 0 and not genes_of(reference).is_unique
    if len(pairs) < len(ours) and len(offered) < len(theirs) and not same_probes:
        wanted, spare = _genes(reference)[found < 0], _genes(source).drop(offered)
        by_gene = wanted.dropna().reset_index().merge(spare.dropna().reset_index(), on="gene")
        more = pd.Series(by_gene["index_y"].to_numpy(), by_gene["index_x"].to_numpy())
        pairs = pd.Series(np.append(pairs, more), np.append(pairs.index, more.index)).sort_index(
            kind="stable"
        )

    lacking = ours[in_use & ~np.isin(np.arange(len(ours)), pairs.index)]
    if len(lacking) == in_use.sum() > 0:
        raise InputError(
            f"View {name!r} has none of the fit's features: it has {examples(theirs)}, "
            f"and the fit {examples(lacking)}."
        )
    if len(lacking):
        say = log.warning if 2 * len(lacking) > in_use.sum() else log.info
        say(f"{name}: lacks {len(lacking):,} of the fit's {in_use.sum():,} features ({examples(lacking)}).")
    return pairs


def _genes(view: AnnData) -> pd.Series:
    genes = canonical_genes(view)
    return pd.Series(genes.where(has_gene(genes)), dtype=object, name="gene")


def paired_values(source: AnnData, pairs: pd.Series) -> np.ndarray:
    """The raw values of the paired features, a column for each of the reference's. Probes are averaged."""
    starts = np.flatnonzero(~pairs.index.duplicated())
    values = np.empty((source.n_obs, len(starts)), dtype=np.float32)
    for rows, whole in row_blocks(source):
        block = whole.take(pairs.to_numpy(), axis=1)
        block[np.isinf(block)] = np.nan
        if len(starts) < len(pairs):
            counts = np.add.reduceat(~np.isnan(block), starts, axis=1, dtype=np.float32)
            block = np.add.reduceat(np.nan_to_num(block), starts, axis=1) / np.where(counts, counts, np.nan)
        values[rows] = block
    return values

"""Apply a cohort's adjustment to new patients, who may come in a batch that it has not seen."""

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base.log import examples, log
from .._core.kinds import QUANTILE_KINDS
from ..stats.shrinkage import shrink
from ._adjust import patients_with_values
from ._covariates import coded, find_column, labels_of
from ._effects import N_AXES, Effects, learned_effects, to_additive
from .misfits import shared_shifts
from .values import scale_of, scaled_blocks

MIN_NEW_BATCH = 10
_MIN_FOR_AXES = 20
# Of what the fit does not explain, a batch of one subtype shares up to 0.05, and a shifted one 0.18 or more.
_NAMESAKE_SHARE = 0.15
_UNNAMED = "(new patients)"


def carry_over(reference: AnnData, view: AnnData, name: str, new: MuData, *, trust: bool) -> None:
    """Give `view`, which holds patients of `new` on the reference's features and scale, its adjustment.

    Known batches, slopes and purity take the stored effects, so each patient's result is their own. A new
    batch is moved onto the reference as a whole, less what an unusual mix of subtypes explains. Unless names
    are to be trusted, so is one that has a known batch's name but not its effect.
    """
    if "adjustment" not in reference.uns:
        return
    present = patients_with_values(view)
    effects = learned_effects(reference, np.empty(0))
    columns = [_column(new, view, term.column, term.role, bool(present.any())) for term in effects.terms]
    patients = np.column_stack([coded(*each) for each in zip(effects.terms, columns, strict=True)])
    effects = effects._replace(patients=patients)
    are_batches = [term.role == "batch" for term in effects.terms]
    for position, column in enumerate(columns):
        if effects.terms[position].role != "batch":
            continue
        labels = labels_of(column).where(present)
        # A batch that is new in another column would make its patients' known ones look new too.
        is_judged = (effects.patients[:, are_batches] >= 0).all(axis=1)
        if is_judged.any() and not trust:
            effects.store(view)
            is_namesake = labels.isin(_namesakes(reference, view, name, labels.where(is_judged)))
            labels = labels.mask(is_namesake, labels + " (new)")
            effects.patients[is_namesake.to_numpy(), position] = -1
        labels = labels.where(effects.patients[:, position] < 0)
        sizes = labels.value_counts().sort_index()
        if (small := sizes < MIN_NEW_BATCH).any():
            log.warning(
                f"{name}: {sizes[small].sum():,} patients are not adjusted for {column.name!r}. The fit has "
                f"no effect for their batches ({examples(sizes.index[small])}), and estimating one takes "
                f"{MIN_NEW_BATCH} patients."
            )
        if not small.all():
            log.info(f"{name}: adjusted for new batches of {column.name!r}: {examples(sizes.index[~small])}.")
            effects = _with_batches(effects, position, labels, list(sizes.index[~small]), view, name)
    effects.store(view)


def _namesakes(reference: AnnData, view: AnnData, name: str, labels: pd.Series) -> list[str]:
    """The batches that are still shifted after their stored effect, as another laboratory's "1" would be."""
    sizes = labels.value_counts()
    batches = sizes.index[sizes >= MIN_NEW_BATCH]
    shares = shared_shifts(reference, view, name, [np.flatnonzero(labels == batch) for batch in batches])
    return [batch for batch, share in zip(batches, shares, strict=True) if share > _NAMESAKE_SHARE]


def _column(new: MuData, view: AnnData, name: str, role: str, warn: bool) -> pd.Series:
    if (column := find_column(new, name)) is not None:
        return column.reindex(view.obs_names).rename(name)
    if warn:
        what = "count as one new batch" if role == "batch" else "count as the fit's median"
        log.warning(f"The fit was adjusted for {name!r}, which the new patients lack; they {what}.")
    return pd.Series(_UNNAMED if role == "batch" else np.nan, index=view.obs_names, name=name)


def _with_batches(
    effects: Effects, position: int, labels: pd.Series, batches: list[str], view: AnnData, name: str
) -> Effects:
    """The effects with further levels of one term, estimated from what the others leave."""
    from ._estimate import medians, residual_sizes, stretch_of, tied_minimum
    from ._mix import biological_part, standardised

    scale, codes = scale_of(view, name), pd.Index(batches, dtype=object).get_indexer(labels)
    members = [np.flatnonzero(codes == code) for code in range(len(batches))]
    (centre, spread, error, floor, bound), axes = np.split(effects.reference, [-N_AXES])
    products = np.zeros((view.n_obs, N_AXES))
    shifts, sizes, n_seen, floors = np.zeros((4, len(batches), view.n_vars), dtype=np.float32)
    unfloored = effects._replace(reference=np.vstack([centre, spread, error, floor * np.nan, bound, axes]))
    for columns, block in scaled_blocks(view, scale):
        values = unfloored.remove(to_additive(block, effects.link), columns) - centre[columns]
        for code, rows in enumerate(members):
            own, limit = values[rows], bound[columns]
            shift, n = medians(own), np.count_nonzero(~np.isnan(own), axis=0)
            for _ in range(3):
                clipped = np.nan_to_num(np.clip(own - shift, -limit, limit))
                shift += clipped.sum(axis=0) / np.maximum(n, 1)
            shifts[code, columns], n_seen[code, columns] = shift, n
            sizes[code, columns] = residual_sizes(own - shift, limit).sum(axis=0) / np.maximum(n, 1)
            floors[code, columns] = tied_minimum(own)
            products[rows] += standardised(own - shift, limit) @ axes[:, columns].T

    stretches = np.zeros_like(shifts)
    for code, n in enumerate(n_seen):
        if (usable := (n > 1) & (sizes[code] > 0) & (spread > 0)).sum() >= _MIN_FOR_AXES:
            stretch = float(np.median(sizes[code, usable] / spread[usable]))
            shifts[code] -= biological_part(
                shifts[code], products[members[code]], axes * (n > 1), bound, stretch
            )
        shifts[code] = shrink(shifts[code], np.where(n > 1, error / np.sqrt(np.maximum(n, 1)), np.inf))
        if scale.kind in QUANTILE_KINDS:
            stretches[code] = stretch_of(sizes[code], n, spread)
            # The floor is the fit's, so a batch's undetected values must not end above it.
            onto_floor = floors[code] - (floor - centre) * np.exp(stretches[code])
            shifts[code] = np.fmax(shifts[code], onto_floor + 1e-5 * (np.abs(centre) + spread))

    term, _, span = effects.rows()[position]
    terms, patients = list(effects.terms), effects.patients.copy()
    terms[position] = term._replace(levels=[*term.levels, *batches])
    patients[codes >= 0, position] = term.width + codes[codes >= 0]
    shifts, stretches = (
        np.vstack([known[: span.stop], added, known[span.stop :]])
        for known, added in ((effects.shifts, shifts), (effects.stretches, stretches))
    )
    return effects._replace(terms=terms, patients=patients, shifts=shifts, stretches=stretches)

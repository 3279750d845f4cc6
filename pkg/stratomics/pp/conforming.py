"""Lay new patients on a reference cohort's features, and discretise them by its rules."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import io
from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .._base.memory import require_memory
from .._core.blocks import check_matrix, check_size, column_blocks
from .._core.kinds import QUANTILE_KINDS
from .._core.views import cohort_rows, features_in_use, view_names
from ._recalibrate import MIN_TO_RECALIBRATE, recalibrated_calls
from ._rules import apply_rule, stored_rule
from ._scale import Misfit, find_misfit
from .values import value_blocks

SCALES = ("check", "recalibrate", "trust")


def conform(
    reference: MuData, new: Any, *, views: str | Iterable[str] | None = None, scale: str = "check"
) -> MuData:
    """New patients, on the views and features of a reference cohort and discretised by its stored rules.

    Parameters
    ----------
    reference
        A discretised cohort.
    new
        The new patients' raw values: a MuData, whatever `io.read_cohort` takes, or a DataFrame of clinical
        data alone. It may lack views and features, and hold others. It is not changed.
    views
        The reference's views to fill; by default all that are discretised.
    scale
        "check" refuses a view whose values are on another scale or platform than the reference's; where
        that holds for only a few patients, their values in that view are left out, with a warning.
        "recalibrate" cuts values at the new cohort's own quantiles, which takes 30 patients and a mix
        of subtypes like the reference's; copy number of another kind is called by that kind's rule.
        "trust" applies the stored rules unchecked.

    Returns
    -------
    A cohort with the `obs` of `new`. Each view has all its patients and the reference's features, with
    `X` and ``layers["calls"]`` NaN where they are absent.

    Raises
    ------
    InputError
        If the cohorts share no view, a shared view has no feature in common or is on another scale,
        or too few patients are given to recalibrate.
    """
    scale = checks.choice("scale", scale, SCALES)
    if views is None:
        names = [name for name in view_names(reference, None) if "levels" in reference.mod[name].uns]
    else:
        names = [] if isinstance(views, list) and not views else view_names(reference, views)
    if isinstance(new, pd.DataFrame):
        new = _clinical_only(new)
    elif not isinstance(new, MuData):
        new = io.read_cohort(new, reference=reference)
    unknown = [name for name, view in new.mod.items() if view.n_vars and name not in reference.mod]
    if unknown and not set(names) <= set(new.mod):
        # A view under another name would otherwise count as missing, and its data be ignored.
        problem = f"The fit has no view {examples(unknown)}; its views are {examples(names, 10)}."
        if not set(names) & set(new.mod):
            raise InputError(problem)
        log.warning(problem)
    if not new.obs_names.is_unique:
        raise InputError(f"Patient ids repeat: {examples(new.obs_names[new.obs_names.duplicated()])}.")
    conformed = {name: _conform_view(reference.mod[name], new, name, scale) for name in names}
    return io.make_cohort(conformed, obs=new.obs.copy()) if conformed else _clinical_only(new.obs)


def _clinical_only(obs: pd.DataFrame) -> MuData:
    """A cohort lists only the patients of its views, so these get a view without features."""
    obs = obs.set_axis(obs.index.astype(str))
    if not obs.index.is_unique:
        raise InputError(f"Patient ids repeat: {examples(obs.index[obs.index.duplicated()])}.")
    view = AnnData(np.empty((len(obs), 0), dtype=np.float32), obs=pd.DataFrame(index=obs.index))
    return io.make_cohort({"clinical": view}, obs=obs.copy())


def _conform_view(reference: AnnData, new: MuData, name: str, scale: str) -> AnnData:
    rule = stored_rule(reference, name)
    if rule.kind in QUANTILE_KINDS and "cut_points" not in reference.varm:
        raise InputError(f"View {name!r} of the fit holds no cut points; discretise it with pp.discretize.")
    check_size(new.n_obs, reference.n_vars, name)
    require_memory(8 * new.n_obs * reference.n_vars, f"View {name!r} of the new patients")
    view = AnnData(
        np.full((new.n_obs, reference.n_vars), np.nan, dtype=np.float32),
        obs=pd.DataFrame(index=new.obs_names),
        var=reference.var.copy(),
        uns=dict(reference.uns),
    )
    calls = view.X.copy()
    if name in new.mod and new.mod[name].n_obs:
        _copy_values(view, new, name)
        n_patients = int(_patients_with_values(view).sum())
        misfit = None if scale == "trust" else find_misfit(reference, view, name)
        if scale == "recalibrate" and (misfit or n_patients >= MIN_TO_RECALIBRATE):
            calls = recalibrated_calls(reference, view, name, n_patients)
        else:
            if misfit:
                _leave_out(misfit, view, name)
            cuts = np.asarray(reference.varm["cut_points"]) if rule.kind in QUANTILE_KINDS else None
            for columns, values in value_blocks(view, name):
                part = slice(columns[0], columns[-1] + 1)
                calls[:, part] = apply_rule(values, name, rule, None if cuts is None else cuts[part])
    view.layers["calls"] = calls
    return view


def _copy_values(view: AnnData, new: MuData, name: str) -> None:
    source = new.mod[name]
    check_matrix(source, name)
    rows = cohort_rows(new, name)
    if source.var_names.equals(view.var_names):
        found = np.arange(view.n_vars)
    else:
        offered = np.flatnonzero(source.var_names.isin(view.var_names))
        shared = source.var_names[offered]
        if not shared.is_unique:
            raise InputError(
                f"Feature names repeat in view {name!r}: {examples(shared[shared.duplicated()])}."
            )
        found = np.append(offered, -1)[shared.get_indexer(view.var_names)]
    in_use = features_in_use(view)
    lacking = view.var_names[in_use & (found < 0)]
    if len(lacking) == in_use.sum() > 0:
        raise InputError(
            f"View {name!r} has none of the fit's features: it has {examples(source.var_names)}, "
            f"and the fit {examples(lacking)}."
        )
    if len(lacking):
        say = log.warning if 2 * len(lacking) > in_use.sum() else log.info
        say(f"{name}: lacks {len(lacking):,} of the fit's {in_use.sum():,} features ({examples(lacking)}).")
    targets, done = np.flatnonzero(found >= 0), 0
    for columns, block in column_blocks(source, found[targets]):
        view.X[np.ix_(rows, targets[done : done + len(columns)])] = block
        done += len(columns)


def _patients_with_values(view: AnnData) -> np.ndarray:
    return np.asarray(~np.isnan(np.fmax.reduce(view.X, axis=1)))


def _leave_out(misfit: Misfit, view: AnnData, name: str) -> None:
    present = _patients_with_values(view)
    odd = misfit.patients & present
    if 2 * odd.sum() >= present.sum():
        remedy = f", or scale='recalibrate' for an unselected cohort of {MIN_TO_RECALIBRATE} or more"
        if view.uns["kind"] in {"binary", "categorical"}:
            remedy = ""
        raise InputError(
            f"View {name!r} is not on the scale of the fit: {misfit.cause}. "
            f"Give values that were processed as the fit's were{remedy}."
        )
    log.warning(
        f"View {name!r} is left out for {odd.sum():,} of {present.sum():,} patients "
        f"({examples(view.obs_names[odd])}), who are not on the scale of the fit: {misfit.cause}."
    )
    view.X[odd] = np.nan

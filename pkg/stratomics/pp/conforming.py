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
from .._core.blocks import check_size
from .._core.kinds import QUANTILE_KINDS
from .._core.views import cohort_rows, features_in_use, view_names
from ._recalibrate import MIN_TO_RECALIBRATE, recalibrated_calls
from ._rules import apply_rule, stored_rule
from .adjustment import carry_over
from .arriving import clinical_only, find_features, paired_values, read_new
from .misfits import Misfit, find_misfit
from .values import rules_of, value_blocks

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
    new = read_new(new, reference, names)
    conformed = {name: _conform_view(reference.mod[name], new, name, scale) for name in names}
    return io.make_cohort(conformed, obs=new.obs.copy()) if conformed else clinical_only(new.obs)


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
        uns=rules_of(reference),
    )
    calls = view.X.copy()
    arrived = name in new.mod and new.mod[name].n_obs > 0
    if arrived:
        pairs = find_features(view, new.mod[name], name, features_in_use(view))
        view.X[np.ix_(cohort_rows(new, name), pairs.index.unique())] = paired_values(new.mod[name], pairs)
    carry_over(reference, view, name, new, trust=scale == "trust")
    if arrived:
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

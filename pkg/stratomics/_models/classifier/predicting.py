"""Each new patient's probabilities, from a signature or from a fit of any model."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core.container import in_order_of
from ..._core.renaming import subtype_names
from ..._core.signature import Signature
from ..._core.views import cohort_rows
from ...pp.arriving import clinical_only, read_new
from ...pp.conforming import conform
from ..protocol import Fit
from .adjusted import carry_adjusted
from .calibration import log_softmax
from .carrying import Carried, carry
from .sources import signature_of_fit

_ENOUGH_FOR_MODEL = 0.5
_EVERYONE = "(all patients)"


class Prediction(NamedTuple):
    probabilities: pd.DataFrame
    """Patients by subtypes, whose names may repeat. NaN for a patient with too little."""
    atypical: np.ndarray
    fields: pd.DataFrame
    views: list[str]


def from_signature(signature: Signature, new: Any, scale: str) -> Prediction:
    views = list(signature["views"])
    return prediction_of(carry(signature, read_new(new, signature, views), scale))


def prediction_of(carried: Carried) -> Prediction:
    table = pd.DataFrame(carried.probabilities, carried.patients, list(carried.signature["subtypes"]["name"]))
    return Prediction(table, carried.atypical, table.iloc[:, :0], list(carried.signature["views"]))


def from_fit(fit: Fit, new: Any, scale: str) -> Prediction:
    """Through the classifier of the fit's labels, or by the model's own likelihood where that is sound."""
    features, names = fit.features, subtype_names(fit.mdata, fit.key)
    new = read_new(new, fit.mdata, list(features))
    if set(features) & set(new.mod):
        carried = carry_adjusted(fit, new, scale) or carry(signature_of_fit(fit), new, scale)
        prediction = prediction_of(carried)
    elif fit.model.own_likelihood:
        carried, nothing = None, pd.DataFrame(index=new.obs_names)
        prediction = Prediction(nothing, np.zeros(new.n_obs, dtype=bool), nothing, list(features))
    else:
        raise InputError(f"The new patients have none of the data that the fit uses ({', '.join(features)}).")

    if fit.model.own_likelihood:
        prediction = _by_model(fit, new, carried, prediction)
    elif carried is not None and fit.model.own_fields and len(carried.views) > 1:
        answer = _assigned(fit, new, {name: _on_scale(carried, name) for name in carried.views})
        prediction = prediction._replace(
            fields=answer[answer.columns.intersection(list(fit.model.own_fields))]
        )
    return prediction._replace(probabilities=prediction.probabilities.rename(columns=names))


def _on_scale(carried: Carried, name: str) -> np.ndarray:
    """The patients whose raw values in a view can be cut at the fit's own cut points."""
    evidence = carried.views[name]
    return np.asarray((evidence.counts > 0) & ~evidence.other_units)


def _assigned(fit: Fit, new: MuData, usable: dict[str, np.ndarray]) -> pd.DataFrame:
    """The model's own answer, given each view only for the patients of its mask."""
    views: dict[str, AnnData] = {_EVERYONE: clinical_only(new.obs.iloc[:, :0]).mod["clinical"]}
    for name in fit.features.keys() & new.mod.keys():
        rows = (
            usable[name][cohort_rows(new, name)]
            if name in usable
            else np.ones(new.mod[name].n_obs, dtype=bool)
        )
        if rows.any():
            views[name] = new.mod[name] if rows.all() else new.mod[name][rows]
    names = [str(name) for name in fit.params.get("views", ())]
    return fit.model.assign(fit, conform(fit.mdata, in_order_of(new.obs, views), views=names, scale="trust"))


def _by_model(fit: Fit, new: MuData, carried: Carried | None, prediction: Prediction) -> Prediction:
    """A view goes to the model if it is on the fit's scale and mostly there, and else to the classifier."""
    usable = {}
    if carried is not None:
        for name in carried.views:
            usable[name] = _on_scale(carried, name) & (carried.coverage(name) >= _ENOUGH_FOR_MODEL)
    answer = _assigned(fit, new, usable)
    fields = answer[answer.columns.intersection(list(fit.model.own_fields))]
    table = answer.drop(columns=fields.columns).astype(float)
    if carried is not None:
        others = {name: (carried.views[name].counts > 0) & ~mask for name, mask in usable.items()}
        helped = np.any(list(others.values()), axis=0) & carried.has_enough
        labels = prediction.probabilities.columns
        evidence = pd.DataFrame(carried.log_likelihoods(others), table.index, labels)
        # A subtype without patients, of which the classifier knows nothing, is taken to fit least.
        evidence = evidence.reindex(columns=table.columns).T.fillna(evidence.min(axis=1)).T
        combined = np.exp(log_softmax(np.log(np.maximum(table.to_numpy(), 1e-300)) + evidence.to_numpy()))
        alone = prediction.probabilities.reindex(columns=table.columns, fill_value=0.0).to_numpy()
        table.iloc[helped] = np.where(np.isnan(combined), alone, combined)[helped]
    return prediction._replace(probabilities=table, fields=fields)


def table_of(prediction: Prediction) -> pd.DataFrame:
    """What `tl.predict` returns."""
    # Subtypes that the user has merged under one name pool their probabilities.
    pooled = prediction.probabilities.T.groupby(level=0, sort=False).sum(min_count=1).T
    values, patients = pooled.to_numpy(dtype=float), pooled.index
    assigned = ~np.isnan(values).all(axis=1)
    if not assigned.any():
        raise InputError(
            "The new patients have none of the data that the fit uses, or too few of its features "
            f"(its views: {examples(prediction.views, 10)})."
        )
    if not assigned.all():
        log.warning(
            f"{(~assigned).sum():,} of {len(assigned):,} new patients have no usable data, or too little, "
            f"and get no subtype: {examples(patients[~assigned])}."
        )
    atypical = prediction.atypical & assigned
    if 2 * atypical.sum() > assigned.sum():
        log.warning(
            f"{atypical.sum():,} of {assigned.sum():,} new patients are unlike every subtype, as tumours of "
            "another tissue would be. Their subtype is only the nearest one."
        )
    labels = pd.Index([str(label) for label in pooled.columns], dtype=object)
    best = np.where(assigned, np.nan_to_num(values).argmax(axis=1), -1)
    columns = {
        "subtype": pd.Categorical.from_codes(best, categories=labels),
        "confidence": np.fmax.reduce(values, axis=1),
        "p_fused": np.nan,
        **{str(name): column.array for name, column in prediction.fields.items()},
    }
    for label, column in zip(labels, values.T, strict=True):
        columns[f"p_{label}" + "_subtype" * (f"p_{label}" in columns)] = column
    return pd.DataFrame({**columns, "atypical": atypical}, index=patients.rename("patient"))

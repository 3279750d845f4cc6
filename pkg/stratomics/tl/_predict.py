"""Assign new patients to the subtypes of a fit."""

from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .._base.errors import InputError
from .._base.log import examples, log
from .._core.renaming import subtype_names
from .._models.registry import fitted
from ..pp.conforming import conform


def predict(mdata: MuData, new: Any, *, key: str | None = None, scale: str = "check") -> pd.DataFrame:
    """Assign new patients to the subtypes of a fit of any model.

    Their raw values are discretised at the fit's stored cut points, so a patient's answer does not depend
    on who else is in the batch. Views and features that they lack count as missing.

    Parameters
    ----------
    mdata
        A cohort that holds a fit, in memory or read back from a file. It is not changed.
    new
        The new patients: a MuData, or whatever `io.read_cohort` takes, with views named as in the fit.
        Models with phenotypes read them from its `obs`.
    key
        The fit, if the cohort holds several.
    scale
        "check" refuses data on another scale or platform; "recalibrate" cuts it at the new cohort's own
        quantiles; "trust" skips the check. See `pp.conform`.

    Returns
    -------
    A table indexed by patient: `subtype` (categorical), its probability `confidence`, `p_fused` (NaN but
    for the fusion model, and patients with both main views), and each subtype's probability as `p_1`,
    `p_2`, ... A patient without usable data has a row of missing values.

    Raises
    ------
    InputError
        If there is no fit, the new patients have none of its data, or their data are on another scale.
    """
    if not isinstance(mdata, MuData):
        raise InputError(f"Expected the MuData that holds the fit, not {type(mdata).__name__}.")
    fit = fitted(mdata, key)
    views = [str(name) for name in fit.params.get("views", ())]
    answer = fit.model.assign(fit, conform(mdata, new, views=views, scale=scale))

    extra = answer[answer.columns.intersection(list(fit.model.own_fields))]
    probabilities, names = answer.drop(columns=extra.columns), subtype_names(mdata, fit.key)
    # Subtypes that the user has merged under one name pool their probabilities.
    probabilities = (
        probabilities.T.groupby(lambda label: names.get(label, label), sort=False).sum(min_count=1).T
    )
    values = probabilities.to_numpy(dtype=float)
    assigned = ~np.isnan(values).all(axis=1)
    if not assigned.any():
        raise InputError(
            f"The new patients have none of the data that the fit uses (its views: {examples(views, 10)})."
        )
    if not assigned.all():
        log.warning(
            f"{(~assigned).sum():,} of {len(assigned):,} new patients have no usable data, and get no "
            f"subtype: {examples(answer.index[~assigned])}."
        )
    labels = pd.Index([str(label) for label in probabilities.columns], dtype=object)
    best = np.where(assigned, np.nan_to_num(values).argmax(axis=1), -1)
    columns = {
        "subtype": pd.Categorical.from_codes(best, categories=labels),
        "confidence": np.fmax.reduce(values, axis=1),
        "p_fused": np.nan,
        **{str(name): column.array for name, column in extra.items()},
        **{f"p_{label}": column for label, column in zip(labels, values.T, strict=True)},
    }
    return pd.DataFrame(columns, index=answer.index.rename("patient"))

"""How probable new patients are under a fit."""

from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .._base.errors import InputError
from .._models.mixed.family import family_fit
from .._models.mixed.scoring import mean_scores, stored_offsets
from .._models.mixed.variables import encode
from ..chains import granted_cores
from ..pp.conforming import conform


def log_predictive(mdata: MuData, new: Any, *, key: str | None = None, scale: str = "check") -> pd.DataFrame:
    """The log probability of each new patient's values under a fit, averaged over its draws.

    The patients are coded by the fit's own bands, levels, cut points and features, and nothing is learned
    from them. In the simplex factor model each patient's own mix of factors is integrated out.

    Parameters
    ----------
    mdata
        A cohort that holds a fit of `mixed_factor`, `product_multinomial` or `simplex_factor`.
    new
        The new patients' raw values, as `predict` takes them, with the phenotypes in ``obs``. Whatever they
        lack is summed out, and so is a level that the fit never saw.
    key
        The fit; by default the latest of these.
    scale
        As in `predict`.

    Returns
    -------
    A table indexed by patient: `log_likelihood` in nats (NaN for a patient without data), and `n_observed`,
    the number of values that it covers.

    Raises
    ------
    InputError
        If there is no such fit, or the new patients have none of its data or are on another scale.
    """
    _, key, fit, _ = family_fit(mdata, key)
    if "stages" in fit:
        raise InputError(
            "A two-stage fit is not one probability model of all its variables, so it has no likelihood."
        )
    new = conform(mdata, new, views=[str(name) for name in fit["params"].get("views", ())], scale=scale)
    codes = encode(fit["coding"], new)
    n_observed = np.count_nonzero(codes >= 0, axis=1)
    if not n_observed.any():
        raise InputError("The new patients have none of the phenotypes and features that the fit uses.")
    log_likelihood, _ = mean_scores(codes, stored_offsets(fit), fit["draws"], granted_cores())
    columns = {"log_likelihood": log_likelihood, "n_observed": n_observed}
    return pd.DataFrame(columns, index=new.obs_names.rename("patient"))

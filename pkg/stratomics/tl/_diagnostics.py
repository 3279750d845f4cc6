"""Whether a fit's chains agree."""

from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .._base.errors import InputError
from .._core.store import find_key, fit_of

_MIN_DRAWS = 4


def diagnostics(mdata: MuData, key: str | None = None) -> dict[str, Any]:
    """The diagnostics of any model's fit.

    Read ``chain_agreement`` first. On real cohorts chains settle in different modes, so R-hat is often far
    above 1 while the consensus of many chains is stable.

    Parameters
    ----------
    mdata
        A fitted cohort.
    key
        The fit; by default the latest.

    Returns
    -------
    ``uns[key]["diagnostics"]``, which holds

    ``chain_agreement``, ``converged``
        How far another seed would agree, and whether that is enough. For the fusion model it is the share of
        patients called alike as fused or not; for the others, the adjusted Rand index between the subgroups
        of two halves of the chains.
    ``n_chains``, ``n_sweeps``
        What was run.
    ``spread``
        For the fusion model, the standard deviation between chains of ``p_fused`` and ``p_selected``,
        averaged over patients and features.
    ``table``
        Added by this call. For each traced quantity its ``mean``, ``sd``, ``chain_sd`` (between the chains'
        means), and ArviZ's rank-normalised ``r_hat`` and ``ess``; NaN where it is constant or draws are few.

    Raises
    ------
    InputError
        If there is no fit, or its model runs no chains.
    """
    from arviz_stats.base import array_stats

    key = find_key(mdata, key)
    fit = fit_of(mdata, key)
    if "trace" not in fit.get("draws", {}):
        raise InputError(f"The fit {key!r} ran no Markov chains, so it has no diagnostics.")
    rows = {}
    for name, stored in sorted(fit["draws"]["trace"].items()):
        trace = np.asarray(stored, dtype=float)
        several, varies = len(trace) > 1, trace.shape[1] >= _MIN_DRAWS and np.ptp(trace) > 0
        # Chains that each stay at their own value have an infinite R-hat, which is the right answer.
        with np.errstate(divide="ignore", invalid="ignore"):
            rows[name] = {
                "mean": trace.mean(),
                "sd": trace.std(),
                "chain_sd": trace.mean(axis=1).std(ddof=1) if several else np.nan,
                "r_hat": float(array_stats.rhat(trace)) if several and varies else np.nan,
                "ess": float(array_stats.ess(trace)) if varies else np.nan,
            }
    found: dict[str, Any] = fit["diagnostics"]
    found["table"] = pd.DataFrame.from_dict(rows, orient="index")
    return found

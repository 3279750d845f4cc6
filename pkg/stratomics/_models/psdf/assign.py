"""New patients against a fusion fit's draws."""

import numpy as np
import pandas as pd
from mudata import MuData

from ...kernels.fusion.layout import lay_out
from ...kernels.fusion.membership import memberships
from .inputs import calls_by_name, gather_again


def assign(mdata: MuData, key: str, new: MuData) -> pd.DataFrame:
    """Each subtype's probability, and ``p_fused``, for patients whom `pp.conform` has prepared."""
    fit, inputs = mdata.uns[key], gather_again(mdata, key)
    main = [inputs.names.index(name) for name in fit["params"]["main_views"]]
    together = []
    for name, calls in zip(inputs.names, inputs.calls, strict=True):
        added = calls_by_name(new, name, mdata.mod[name].var[f"{key}_weight"].notna().to_numpy()).codes
        # A category that the cohort never had for a feature says nothing about its clusters.
        added[calls.frequencies[np.arange(added.shape[1]), added] == 0] = -1
        together.append(calls._replace(codes=np.concatenate([calls.codes, added])))
    layout = lay_out(together)
    draws = fit["draws"]
    found = []
    for index in range(len(draws["snapshots"]["beta"])):
        snapshot = {name: np.asarray(values[index]) for name, values in draws["snapshots"].items()}
        snapshot["beta"] = np.trim_zeros(snapshot["beta"], "b")
        snapshot["switched_on"] = np.bincount(layout.stored_as, snapshot["switched_on"]) / layout.copies
        groups = np.asarray(draws["subtypes"], dtype=int)
        found.append(memberships(layout, snapshot, groups, (main[0], main[-1]), new.n_obs))
    shares, p_fused = (np.mean(part, axis=0) for part in zip(*found, strict=True))
    shares, p_fused = shares / shares.sum(axis=1, keepdims=True), p_fused.clip(0, 1)
    present = layout.present[:, len(inputs.rows) :]
    shares[~present.any(axis=0)] = np.nan
    table = pd.DataFrame(shares, index=new.obs_names, columns=[str(k + 1) for k in range(shares.shape[1])])
    return table.assign(p_fused=np.where(present[main].all(axis=0) & (len(main) == 2), p_fused, np.nan))

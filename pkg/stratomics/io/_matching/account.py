"""The account of what matching did, as it is logged and stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._base.log import examples, log


@dataclass
class Account:
    """What matching did, as it is logged and stored."""

    sources: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    set_aside: list[tuple[str, str, str]] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(text)
        log.info(text)

    def leave_out(self, view: str, samples: Sequence[str], reason: str) -> None:
        if len(samples):
            self.set_aside += [(view, sample, reason) for sample in samples]
            self.note(f"{view}: {len(samples):,} set aside, {reason} ({examples(samples)}).")

    def name(self, view: str) -> str:
        return f"{view!r} ({self.sources[view]})" if self.sources.get(view) else repr(view)


def record(
    views: Mapping[str, AnnData], clinical: pd.Index | None, n: int, account: Account
) -> dict[str, Any]:
    patients = {name: view.obs_names for name, view in views.items()}
    if clinical is not None:
        patients["clinical" if "clinical" not in views else "clinical table"] = clinical
    counts = [[len(one.intersection(other)) for other in patients.values()] for one in patients.values()]
    overlap = pd.DataFrame(counts, index=list(patients), columns=list(patients))
    set_aside = pd.DataFrame(account.set_aside, columns=["view", "sample", "reason"], dtype=object)
    n_set_aside = set_aside["view"].value_counts().reindex(list(views), fill_value=0).to_numpy()
    n_patients = np.array([view.n_obs for view in views.values()])
    summary = {
        "source": [account.sources.get(name, "") for name in views],
        "samples": n_patients + n_set_aside,
        "patients": n_patients,
        "features": [view.n_vars for view in views.values()],
        "set_aside": n_set_aside,
        "lacking": n - n_patients,
    }
    sizes = ", ".join(f"{name} {view.n_obs:,} x {view.n_vars:,}" for name, view in views.items())
    account.note(f"{n:,} patient{'s' * (n != 1)}: {sizes}.")
    if len(patients) > 1:
        log.info("Patients in common:\n" + overlap.to_string())
    return {
        "views": pd.DataFrame(summary, index=list(views)),
        "overlap": overlap,
        "set_aside": set_aside,
        "notes": np.array(account.notes, dtype=object),
    }

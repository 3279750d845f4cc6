"""How often the fusion model puts two patients together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples
from .._base.memory import require_memory
from .._models.psdf.results import similarity_among
from .._models.registry import fitted
from ..stats.similarity import every_view


def similarity(
    mdata: MuData, key: str | None = None, *, view: str | None = None, patients: Sequence[str] | None = None
) -> pd.DataFrame:
    """The share of a fusion fit's draws in which each two patients share a cluster.

    It works from the stored draws, so it also serves cohorts too large to have the matrix in `obsp`.

    Parameters
    ----------
    mdata
        A cohort fitted by `tl.psdf`.
    key
        The fit; by default the latest of `tl.psdf`.
    view
        The view to compare in; by default, patients must share a cluster in every view.
    patients
        The ids wanted, in order; all by default.

    Returns
    -------
    A square table, with NaN for a patient who had no data.

    Raises
    ------
    InputError
        If the fit is of another model, an id is unknown, or the table would not fit in memory.
    """
    fit = fitted(mdata, key, holding="n_clusters", source="tl.psdf").record
    ids = mdata.obs_names if patients is None else pd.Index(np.atleast_1d(patients))
    if not ids.isin(mdata.obs_names).all():
        raise InputError(f"The cohort has no patients {examples(ids[~ids.isin(mdata.obs_names)])}.")
    require_memory(4 * len(ids) ** 2, f"The similarity of {len(ids):,} patients")

    positions = pd.Index(fit["draws"]["patients"]).get_indexer(ids)
    labels = np.asarray(fit["draws"]["labels"])[:, :, positions]
    names = [str(name) for name in fit["params"]["views"]]
    partitions = (
        every_view(labels) if view is None else labels[:, names.index(checks.choice("view", view, names))]
    )
    matrix = similarity_among(partitions, np.where(positions < 0, -1, np.arange(len(ids))))
    return pd.DataFrame(matrix, index=ids, columns=ids, copy=False)

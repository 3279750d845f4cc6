"""Assign new patients to the subtypes of a fit or a signature."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.paths import FilePath
from .._models.classifier.predicting import from_fit, from_signature, table_of
from .._models.classifier.sources import given_signature
from .._models.registry import fitted
from ..pp.conforming import SCALES


def predict(
    mdata: MuData | Mapping[str, Any] | FilePath, new: Any, *, key: str | None = None, scale: str = "check"
) -> pd.DataFrame:
    """Assign new patients to the subtypes of a fit of any model, or of a signature.

    Whatever features arrive are used: a whole view, a small panel, or values with gaps. The probabilities
    widen as the evidence shrinks. Genes are matched under any of their ids, and probes by ``var["gene"]``.
    From a fit, the first call learns a classifier, which later calls reuse until the fit or its data change.

    Parameters
    ----------
    mdata
        A cohort that holds a fit, a signature from `tl.signature`, or a signature's path. It is not changed.
    new
        The new patients: a MuData, or whatever `io.read_cohort` takes, with views named as in the fit.
        Models with phenotypes read them from its `obs`.
    key
        The fit, if the cohort holds several; by default the latest.
    scale
        "check" brings counts, TPM, logarithms and arrays to the fit's scale, and refuses what cannot be
        brought there. "recalibrate" standardises each feature within the new cohort, which takes 30
        patients and a mix of subtypes, and converts copy number of another kind. "trust" does neither.

    Returns
    -------
    A table indexed by patient: `subtype` (categorical), its probability `confidence`, `p_fused` (NaN but
    for a fit of the fusion model, and patients with both main views on its scale), each subtype's
    probability as `p_1`, `p_2`, ..., and `atypical`, which is true for a tumour unlike every subtype.
    A patient with fewer than five usable features gets no subtype.

    Raises
    ------
    InputError
        If there is no fit or it is stale, the new patients have none of its data, or their data cannot be
        brought to its scale.

    Examples
    --------
    >>> import stratomics as stx
    >>> acc = stx.datasets.tcga_acc()
    >>> table = stx.tl.predict(stx.tl.signature(acc, key="C1A_C1B"), acc)
    >>> list(table.columns)
    ['subtype', 'confidence', 'p_fused', 'p_C1A', 'p_C1B', 'atypical']
    """
    scale = checks.choice("scale", scale, SCALES)
    if isinstance(mdata, MuData):
        return table_of(from_fit(fitted(mdata, key), new, scale))
    return table_of(from_signature(given_signature(mdata, key), new, scale))

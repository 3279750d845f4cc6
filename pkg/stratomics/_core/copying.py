"""The ``copy=`` argument, and slices of a cohort."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .container import rebuilt


def _own_copy(value: Any) -> Any:
    """A slice's tables and arrays are view classes, which only their own ``copy`` turns into plain ones."""
    if isinstance(value, Mapping):
        return {key: _own_copy(item) for key, item in value.items()}
    return value.copy() if isinstance(value, pd.DataFrame | np.ndarray) else deepcopy(value)


def _copy(mdata: MuData) -> MuData:
    """A copy with the patients in the same order.

    mudata's own copy, which a first write to a slice also makes, may reorder the patients, and results
    would then land in the wrong rows. It would also pull the views' columns into the cohort.
    """
    return rebuilt(mdata, {name: view.copy() for name, view in mdata.mod.items()}, _own_copy)


def own(mdata: MuData) -> MuData:
    """The cohort itself, ready to be written into: a slice stops sharing its parent's data."""
    if mdata.is_view:
        # The package's one use of a private part of mudata, which has no public way to do this in place.
        mdata._init_as_actual(_copy(mdata))
    return mdata


def copied_if(copy: bool, mdata: MuData) -> MuData:
    """The cohort to write into: a copy, or else the cohort itself."""
    return _copy(mdata) if copy else own(mdata)

"""The table of groups and covariates that R's models are fitted to."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
from mudata import MuData

from .. import _checks, io
from .._errors import InputError
from .._store import find_key
from .._views import view_names


class Design(NamedTuple):
    groupby: str
    patients: pd.DataFrame
    """The column "group", then the covariates under neutral names, which are safe in a formula."""
    covariates: dict[str, str]
    """The user's name for each neutral one."""


def design_of(mdata: MuData, groupby: str | None, covariates: str | Iterable[str] | None) -> Design:
    view_names(mdata, None)
    columns = list(mdata.obs)
    groupby = _checks.choice("groupby", find_key(mdata, None) if groupby is None else groupby, columns)
    given = [covariates] if isinstance(covariates, str) else list(() if covariates is None else covariates)
    chosen = (
        _checks.choices("covariates", given, [name for name in columns if name != groupby]) if given else []
    )
    names = {f"covariate{at}_": name for at, name in enumerate(chosen)}
    patients = pd.DataFrame({"group": io.clean_levels(mdata.obs[groupby])})
    for neutral, name in names.items():
        values = mdata.obs[name]
        is_measured = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
        patients[neutral] = values.astype(float) if is_measured else io.clean_levels(values)
    return Design(groupby, patients, names)


def with_contrast(patients: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The patients' table without unused levels, once each column is known to vary among complete rows."""
    for neutral, name in {"group": design.groupby, **design.covariates}.items():
        if patients.dropna()[neutral].nunique() < 2:
            raise InputError(f"{name!r} takes fewer than two values among the patients with complete data.")
    factors = patients.select_dtypes("category")
    return patients.assign(
        **{name: values.cat.remove_unused_categories() for name, values in factors.items()}
    )

"""The table of groups and covariates that R's models are fitted to."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core.grouping import MAX_GROUPS, clinical_variable, grouping_of


class Design(NamedTuple):
    groupby: str
    patients: pd.DataFrame
    """The column "group", then the covariates under neutral names, which are safe in a formula."""
    covariates: dict[str, str]
    """The user's name for each neutral one."""


def design_of(mdata: MuData, groupby: str | None, covariates: str | Iterable[str] | None) -> Design:
    grouping = grouping_of(mdata, groupby)
    given = [covariates] if isinstance(covariates, str) else list(() if covariates is None else covariates)
    others = [name for name in mdata.obs if name != grouping.name]
    chosen = checks.choices("covariates", given, others) if given else []
    names = {f"covariate{at}_": name for at, name in enumerate(chosen)}
    groups = pd.Categorical.from_codes(grouping.codes, grouping.labels)
    patients = pd.DataFrame({"group": groups}, index=mdata.obs_names)
    for neutral, name in names.items():
        patients[neutral] = values = clinical_variable(mdata.obs[name])
        if values.dtype == "category" and values.nunique() > MAX_GROUPS:
            raise InputError(
                f"Covariate {name!r} has {values.nunique():,} levels; the limit is {MAX_GROUPS}."
            )
    return Design(grouping.name, patients, names)


def with_contrast(patients: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The patients' table without unused levels, once each column is known to vary among complete rows."""
    for neutral, name in {"group": design.groupby, **design.covariates}.items():
        if patients.dropna()[neutral].nunique() < 2:
            raise InputError(f"{name!r} takes fewer than two values among the patients with complete data.")
    factors = patients.select_dtypes("category")
    return patients.assign(
        **{name: values.cat.remove_unused_categories() for name, values in factors.items()}
    )

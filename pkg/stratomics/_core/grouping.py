"""The groups of patients, and the clinical variables, that the analyses after a fit compare."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from . import store
from .cells import NumberStyle
from .levels import clean_levels, numbers_or_levels
from .renaming import follow_renaming

MAX_GROUPS = 200
# These are censored, so a test that ignores follow-up would mislead.
_SURVIVAL_COLUMN = re.compile(
    r"(os|dss|dfi|dfs|pfi|pfs|rfs|overallsurvival)(days|months|years|time|event|status|ind)?"
    r"|vitalstatus|daysto(death|lastfollowup)"
)


class Grouping(NamedTuple):
    name: str
    codes: np.ndarray
    """For each row of `mdata.obs`, a position in `labels`, or -1."""
    labels: list[str]

    def among(self, patients: np.ndarray) -> "Grouping":
        """The grouping of some patients who all have a group, without the groups that this empties."""
        present, codes = np.unique(self.codes[patients], return_inverse=True)
        return Grouping(self.name, codes, [self.labels[code] for code in present])


def grouping_name(mdata: MuData, groupby: str | None) -> str:
    """`groupby`, checked; the fit's key if it is None."""
    checks.cohort(mdata)
    follow_renaming(mdata)
    name = store.find_key(mdata, None) if groupby is None else groupby
    return checks.choice("groupby", name, list(mdata.obs.columns))


def grouping_of(mdata: MuData, groupby: str | None) -> Grouping:
    """The groups in a column of `mdata.obs`. Categories keep their order; other values are cleaned."""
    name = grouping_name(mdata, groupby)
    if not isinstance(mdata.uns.get(name, {}), dict):
        raise InputError(f"Answers about {name!r} cannot be kept: mdata.uns[{name!r}] holds something else.")
    column = mdata.obs[name]
    if not isinstance(column.dtype, pd.CategoricalDtype):
        column = clean_levels(column)
    groups = column.cat.remove_unused_categories().cat
    if len(groups.categories) > MAX_GROUPS:
        raise InputError(
            f"Column {name!r} has {len(groups.categories):,} different values; the limit is {MAX_GROUPS} "
            "groups. Band a measurement with io.as_levels."
        )
    return Grouping(name, groups.codes.to_numpy(dtype=np.intp), [str(label) for label in groups.categories])


def clinical_columns(mdata: MuData, groupby: str) -> list[str]:
    """The columns of `obs` that are not the grouping, the output of a fit, or a survival record."""
    keys = store.fit_keys(mdata)
    followed = [mdata.uns[key]["params"].get(part) for key in keys for part in ("time", "event")]

    def is_clinical(name: str) -> bool:
        view, _, own = name.partition(":")
        name = own if view in mdata.mod and own else name
        is_survival = name in followed or _SURVIVAL_COLUMN.fullmatch(re.sub(r"[\W_]", "", name.casefold()))
        return not is_survival and not any(name == key or name.startswith(f"{key}_") for key in keys)

    return [name for name in mdata.obs.columns if name != groupby and is_clinical(str(name))]


def clinical_variable(column: pd.Series) -> pd.Series:
    """A column as floats (dates and spans in days) or as clean levels. What is not finite is missing."""
    if pd.api.types.is_datetime64_any_dtype(column.dtype):
        column = column - column.min()
    if pd.api.types.is_timedelta64_dtype(column.dtype):
        column = column / pd.Timedelta(days=1)
    if isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.infer_dtype(column) == "boolean":
        return clean_levels(column)
    if not pd.api.types.is_numeric_dtype(column.dtype):
        column = numbers_or_levels(column, NumberStyle(is_certain=False))
        if isinstance(column.dtype, pd.CategoricalDtype):
            return column
    numbers = column.astype(float)
    return numbers.where(np.isfinite(numbers))


def other_columns(
    mdata: MuData, argument: str, given: str | Iterable[str] | None, taken: Collection[str]
) -> list[str]:
    """The columns of `obs` that an argument names, if any. None of them may be among `taken`."""
    names = [] if given is None else list(given) if pd.api.types.is_list_like(given) else [str(given)]
    return checks.choices(argument, names, [name for name in mdata.obs if name not in taken]) if names else []


def strata_of(mdata: MuData, columns: list[str]) -> np.ndarray:
    """A number for each combination of the columns' values, or -1 for a patient who lacks one."""
    codes = np.zeros(mdata.n_obs, dtype=np.intp)
    for column in columns:
        own = clean_levels(mdata.obs[column]).cat.codes.to_numpy()
        codes = pd.factorize(np.where((codes < 0) | (own < 0), np.nan, codes * mdata.n_obs + own), sort=True)[
            0
        ]
    if codes.max(initial=0) >= MAX_GROUPS:
        raise InputError(
            f"strata makes {codes.max() + 1:,} strata; the limit is {MAX_GROUPS}. Band a measurement with "
            "io.as_levels, or give it in covariates."
        )
    return codes


def table_of(rows: list[dict[str, object]], **types: type) -> pd.DataFrame:
    """A table with the given columns, whose types hold even without rows, so that it can be saved."""
    return pd.DataFrame(rows, columns=list(types)).astype(types)

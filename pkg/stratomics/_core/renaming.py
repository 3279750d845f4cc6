"""The names that a user has given to a fit's subtypes."""

import pandas as pd
from mudata import MuData

from . import format1
from .store import column_name, fit_keys


def given_labels(mdata: MuData, key: str) -> pd.Series:
    """Each patient's label as the fit gave it."""
    fit = mdata.uns[key]
    return fit["assigned"]["subtype"] if "assigned" in fit else format1.assigned(mdata, key)


def subtype_names(mdata: MuData, key: str) -> dict[str, str]:
    """For each label that the fit gave, the one that most of those patients now have in ``obs[key]``."""
    given = given_labels(mdata, key)
    names = {str(label): str(label) for label in given.dropna().unique()}
    if key in mdata.obs and mdata.obs_names.is_unique:
        pairs = pd.DataFrame({"given": given, "now": mdata.obs[key].reindex(given.index)})
        counts = pairs.groupby(["given", "now"], observed=True).size().sort_values(kind="stable")
        names |= {str(label): str(now) for label, now in counts.index}
    return names


def follow_renaming(mdata: MuData) -> None:
    """Carry new names of subtypes over to the fits' other labels, such as the fused patients' subtypes."""
    for key in () if mdata.is_view else fit_keys(mdata):
        fit = mdata.uns[key]
        columns = [column_name(key, field) for field in fit.get("named", format1.NAMED)]
        if key not in mdata.obs or not (columns := [name for name in columns if name in mdata.obs]):
            continue
        names = subtype_names(mdata, key)
        before = dict(zip(*fit["renamed"], strict=True)) if "renamed" in fit else {}
        changes = {before.get(label, label): name for label, name in names.items()}
        if all(old == new for old, new in changes.items()):
            continue
        for column in columns:
            labels = mdata.obs[column].astype("category")
            new = {label: _renamed(str(label), changes) for label in labels.cat.categories}
            categories = pd.Index(dict.fromkeys(new.values()), dtype=object)
            mdata.obs[column] = pd.Categorical(labels.astype(object).map(new), categories)
        fit["renamed"] = pd.DataFrame([list(names), list(names.values())]).to_numpy(dtype=object)


def _renamed(label: str, changes: dict[str, str]) -> str:
    parent, dot, child = label.rpartition(".")
    return changes.get(label, changes.get(parent, parent) + dot + child)

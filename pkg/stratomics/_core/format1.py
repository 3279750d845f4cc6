"""What fits and answers stored in format 1 need in order to be read as today's."""

import json
from typing import Any

import pandas as pd
from mudata import MuData

from .provenance import column_hashes

FIELDS = ("subtype", "confidence", "p_fused", "fused", "fine", "broad")
NAMED = ("fused", "fine")


def rank(mdata: MuData, key: str) -> tuple[bool, bool, bool]:
    """Format 1 kept no order of its fits: the shell noted its last, and otherwise these keys came first."""
    return str(mdata.uns.get("last_run")) == key, key == "psdf", key == "mixed_factor"


def note_latest(mdata: MuData, key: str) -> None:
    """R kept the key of its latest fit outside the cohort."""
    fits = [
        entry
        for entry in mdata.uns.values()
        if isinstance(entry, dict) and entry.keys() >= {"model", "format"}
    ]
    if len(fits) > 1 and all(fit["format"] == 1 for fit in fits):
        mdata.uns["last_run"] = key


def upgrade(fit: dict[str, Any]) -> None:
    """Numbers of groups were stored as text."""
    for name in fit.keys() & {"levels", "n_clusters"}:
        fit[name].index = fit[name].index.astype(int)


def features(mdata: MuData, key: str) -> dict[str, pd.Index]:
    """The features that a fit took, from where each model left them."""
    fit, found = mdata.uns[key], {}
    for name in (str(name) for name in fit["params"].get("views", ()) if name in mdata.mod):
        var = mdata.mod[name].var
        if f"{key}_weight" in var:
            found[name] = var.index[var[f"{key}_weight"].notna()]
        elif (coded := fit["coding"]["view"] == name).any():
            found[name] = pd.Index(fit["coding"]["feature"][coded].unique(), dtype=object)
        else:
            found[name] = var.index[(var["set_aside"] == "") & var.get("selected", True)]
    return found


def assigned(mdata: MuData, key: str) -> pd.Series:
    """Each patient's label as the fit gave it, where the numbers can be told from the order of the names."""
    labels = mdata.obs[key].astype("category")
    names = labels.cat.categories.astype(str)
    if names.str.fullmatch(r"\d+(\.\d+)?").all() or "stages" in mdata.uns[key]:
        return labels.cat.rename_categories(names)
    return labels.cat.rename_categories([str(number + 1) for number in range(len(names))])


def answer_holds(mdata: MuData, based_on: str) -> bool:
    """An answer recorded one digest, of the columns of `obs` that it read, and not its arguments."""
    columns, digest = json.loads(based_on)
    hashes = (column_hashes(mdata.obs[name]) for name in columns if name in mdata.obs)
    return bool(digest == f"{sum(int(each.sum()) for each in hashes):x}")

"""Build a MuData in the same way on every supported version of mudata."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

import mudata
import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base.errors import InputError


@contextmanager
def separate_views() -> Iterator[None]:
    """Keep the views' columns out of the cohort's tables, and accept one gene in several views."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", message=".*var_names.*")
        warnings.filterwarnings("ignore", message="The inplace keyword", module="mudata|anndata")
        if version("mudata").startswith("0.3."):
            # As a context manager, set_options would configure the program's root logger.
            before = mudata.set_options(pull_on_update=False).opts
            stack.callback(mudata.set_options, **before)
        yield


def make_cohort(views: Mapping[str, AnnData], obs: pd.DataFrame | None = None, **fields: Any) -> MuData:
    """Put views whose patient ids already agree into one cohort, without copying them.

    Parameters
    ----------
    views
        The views by name, patients in rows.
    obs
        Data on the patients, in any order. Those who are in no view are left out.
    **fields
        Other fields of the MuData, such as ``uns``.

    Returns
    -------
    MuData
        Its patients are in the order in which the views first list them: `mudata.read_h5mu` keeps no other.
    """
    ids = [view.obs_names.to_numpy(dtype=object) for view in views.values()]
    patients = pd.Index(list(dict.fromkeys(name for names in ids for name in names)), dtype=object)
    obs = pd.DataFrame(index=patients) if obs is None else obs.reindex(patients.rename(obs.index.name))
    return in_order_of(obs, views, **fields)


def rebuilt(mdata: MuData, views: Mapping[str, AnnData], convert: Callable[[Any], Any]) -> MuData:
    """A new cohort of these views, with all else from `mdata` through `convert`, in the same order."""
    obs = convert(mdata.obs)
    for name, view in views.items():
        if not (view.obs_names.is_unique and view.obs_names.isin(obs.index).all()):
            raise InputError(f"View {name!r} has patients that repeat or that the cohort does not list.")
    if not np.any([obs.index.isin(view.obs_names) for view in views.values()], axis=0).all():
        raise InputError("The cohort lists patients who are in no view; call mdata.update().")
    cohort = in_order_of(obs, views, uns=convert(mdata.uns))
    fields = ["obsm", "obsp"]
    if cohort.var_names.equals(mdata.var_names):
        cohort.var = convert(mdata.var)
        fields += ["varm", "varp"]
    for field in fields:
        for key, value in convert(dict(getattr(mdata, field))).items():
            getattr(cohort, field)[key] = value
    return cohort


def in_order_of(obs: pd.DataFrame, views: Mapping[str, AnnData], **fields: Any) -> MuData:
    """A cohort whose patients are the rows of `obs`."""
    maps = {
        name: (view.obs_names.get_indexer(obs.index) + 1).astype("uint32") for name, view in views.items()
    }
    with separate_views():
        cohort = MuData(dict(views), obs=obs.iloc[:, :0], obsmap=maps, **fields)
    # Set afterwards, since the constructor would turn whole floats into nullable integers.
    cohort.obs = obs
    return cohort

"""Broad groups from the phenotypes, then finer genomic groups inside each."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import _checks, _store, io
from .._errors import InputError
from .._log import log
from .._store import new_key
from .._views import coded_view
from ..chains import Runner
from ..io._copy import copied_if
from . import _psdf
from ._mixed_fit import describe, fit_model, label_names, likeliest, subgroup_probabilities
from ._mixed_models import Size, finite_mixture_model
from ._mixed_phenotypes import Bands
from ._mixed_search import Effort
from ._mixed_variables import Names, Source, genomic_views

_INNER = "two_stage_inner"


def two_stage(
    mdata: MuData,
    *,
    phenotypes: Names,
    views: Names = None,
    bands: Bands = None,
    n_subgroups: Size = None,
    min_patients: int = 20,
    n_chains: int | None = None,
    n_sweeps: int | None = None,
    rng: _checks.Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: str | Path | None = None,
    key_added: str = "two_stage",
    copy: bool = False,
) -> MuData | None:
    """Find broad subgroups from the phenotypes, then genomic subtypes inside each.

    The first stage is a product multinomial mixture of the phenotypes; the second is `psdf` on the patients
    of each subgroup. Where that finds one subtype, the subgroup stays whole. Run `pp.discretize` first.

    Parameters
    ----------
    mdata
        The cohort. Reads the `phenotypes` in ``obs``, and each view's ``layers["calls"]``.
    phenotypes, bands
        As in `mixed_factor`. At least two phenotypes are needed.
    views
        The views of the second stage; by default all.
    n_subgroups
        The number of broad subgroups, or several to choose from. By default it is chosen by cross-validated
        likelihood.
    min_patients
        A subgroup with fewer patients who have genomic data stays whole.
    n_chains, n_sweeps
        For both stages; by default each takes its own.
    rng, n_jobs, client, checkpoint, key_added, copy
        As in `mixed_factor`.

    Returns
    -------
    The copy, if one was asked for. Writes the nested labels ("1", "2.1", "2.2") to ``obs[key_added]``, with
    ``obs[key_added + "_confidence"]``; a patient without genomic data in a divided subgroup has none. The
    first stage is in ``obs[key_added + "_broad"]`` and ``obsm[key_added + "_probabilities"]``, and in
    ``uns[key_added]`` as `product_multinomial` stores it, beside `stages`, the table of what was found in
    each subgroup.

    Raises
    ------
    InputError
        As `mixed_factor` and `psdf` do.
    """
    key, effort = new_key(mdata, key_added), Effort.checked(rng, n_chains, n_sweeps)
    model, names = finite_mixture_model("n_subgroups", n_subgroups), genomic_views(mdata, views)
    min_patients = _checks.count("min_patients", min_patients, low=2)
    source = Source(mdata, phenotypes, [], bands, None)
    if len(source.phenotypes) < 2 or not names:
        raise InputError("Two stages need at least two phenotypes for the first, and a view for the second.")
    present = {name: coded_view(mdata, name).codes.max(axis=1, initial=-1) >= 0 for name in names}

    def running(stage: str) -> dict[str, Any]:
        folder = None if checkpoint is None else Path(checkpoint) / stage
        return {"n_jobs": n_jobs, "client": client, "checkpoint": folder}

    with Runner("two_stage", **running("phenotypes")) as runner:
        first = fit_model(model, source, runner, effort)
    broad = likeliest(first.probabilities)
    labels = pd.Series(np.nan, mdata.obs_names, dtype=object)
    confidence = pd.Series(np.fmax.reduce(first.probabilities, axis=1), mdata.obs_names)
    inner, stages, categories = {}, [], []
    for group, name in enumerate(label_names(first.probabilities.shape[1])):
        members, n_subtypes, agreement = broad == group, 1, np.nan
        usable = _usable_views({view: has & members for view, has in present.items()}, min_patients)
        if usable:
            part = _part(mdata, usable, mdata.obs_names[members])
            with _silence():
                options = {"n_chains": n_chains, "n_sweeps": n_sweeps, **running(f"subgroup_{name}")}
                _psdf.psdf(part, rng=effort.seed, key_added=_INNER, **options)
            n_subtypes = len(part.obs[_INNER].cat.categories)
            agreement = part.uns[_INNER]["diagnostics"]["chain_agreement"]
        stages.append((name, int(members.sum()), n_subtypes, agreement))
        if n_subtypes == 1:
            labels[members] = name
            categories.append(name)
            continue
        nested = [f"{name}.{subtype}" for subtype in part.obs[_INNER].cat.categories]
        labels[part.obs_names] = part.obs[_INNER].cat.rename_categories(nested).astype(object)
        confidence[part.obs_names] *= part.obs[f"{_INNER}_confidence"]
        categories += nested
        weights = {view: part.mod[view].var[f"{_INNER}_weight"].to_numpy(float) for view in usable}
        sizes = part.obs[_INNER].value_counts(sort=False).to_numpy()
        inner[name] = {"fit": part.uns[_INNER], "weights": weights, "sizes": sizes}

    mdata = copied_if(copy, mdata)
    table = pd.DataFrame(stages, columns=["subgroup", "n_patients", "n_subtypes", "chain_agreement"])
    diagnostics = first.fields["diagnostics"]
    for each in (entry["fit"]["diagnostics"] for entry in inner.values()):
        diagnostics["chain_agreement"] = min(diagnostics["chain_agreement"], each["chain_agreement"])
        diagnostics["converged"] &= bool(each["converged"])
    params = {**first.params, "views": names, "min_patients": min_patients}
    _store.record_fit(mdata, key, model="two_stage", params=params, stages=table, inner=inner, **first.fields)
    mdata.uns.pop(f"{key}_broad", None)
    mdata.obs[key] = pd.Categorical(labels, pd.Index(categories, dtype=object))
    mdata.obs[f"{key}_confidence"] = confidence.where(labels.notna())
    mdata.obs[f"{key}_broad"] = _store.as_labels(broad)
    mdata.obsm[f"{key}_probabilities"] = first.probabilities
    describe(mdata, key)
    return mdata if copy else None


def _usable_views(present: Mapping[str, np.ndarray], min_patients: int) -> list[str]:
    """The views of a subgroup's patients; the largest alone, if no patient links two."""
    names = [name for name, has in present.items() if has.sum() > 1]
    if names and np.sum([present[name] for name in names], axis=0).max() < 2:
        names = [max(names, key=lambda name: present[name].sum())]
    return names if np.any([present[name] for name in names], axis=0).sum() >= min_patients else []


def _part(mdata: MuData, names: list[str], patients: pd.Index) -> MuData:
    """Some patients' calls, by the whole cohort's rules."""
    views = {}
    for name in names:
        view = mdata.mod[name]
        rows = np.flatnonzero(view.obs_names.isin(patients))
        views[name] = AnnData(
            obs=pd.DataFrame(index=view.obs_names[rows]),
            var=view.var.copy(),
            layers={"calls": view.layers["calls"][rows]},
            uns=dict(view.uns),
        )
    return io.make_cohort(views)


@contextmanager
def _silence() -> Iterator[None]:
    """An inner fit's messages are about a cohort and a key that the user never sees."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    log.addFilter(drop)
    try:
        yield
    finally:
        log.removeFilter(drop)


def assign(mdata: MuData, key: str, new: MuData) -> pd.DataFrame:
    """Each subgroup's probability, shared among its subtypes: by size, for a patient without genomics."""
    fit = _store.fit_of(mdata, key)
    columns = {}
    for name, chance in subgroup_probabilities(fit, new).items():
        if name not in fit["inner"]:
            columns[name] = chance
            continue
        inner = fit["inner"][name]
        part = _part(mdata, list(inner["weights"]), pd.Index(inner["fit"]["draws"]["patients"]))
        part.uns[_INNER] = inner["fit"]
        for view, weights in inner["weights"].items():
            if len(weights) != part.mod[view].n_vars:
                raise InputError(
                    f"The features of view {view!r} changed after the fit {key!r}; fit it again."
                )
            part.mod[view].var[f"{_INNER}_weight"] = weights
        try:
            shares = _psdf.assign(part, _INNER, new).drop(columns="p_fused")
        except InputError as error:
            raise InputError(str(error).replace(repr(_INNER), repr(key))) from None
        for subtype, size in zip(shares, inner["sizes"], strict=True):
            columns[f"{name}.{subtype}"] = chance * shares[subtype].fillna(size / inner["sizes"].sum())
    return pd.DataFrame(columns)

"""Fit the two stages, and assign new patients through both."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import log
from ..._core import store
from ..._core.container import make_cohort
from ..._core.copying import copied_if
from ..._core.store import new_key
from ..._core.views import coded_view, features_in_use
from ...chains import Runner
from ..mixed.fit import describe, fit_model, label_names, likeliest, subgroup_probabilities
from ..mixed.phenotypes import Bands
from ..mixed.search import Effort
from ..mixed.sizes import Size, finite_mixture_model
from ..mixed.variables import Names, Source, genomic_views
from ..psdf.assign import assign as assign_fusion
from ..psdf.fit import fit_psdf

_INNER = "two_stage_inner"


def fit_two_stage(
    mdata: MuData,
    *,
    phenotypes: Names,
    views: Names,
    bands: Bands,
    n_subgroups: Size,
    min_patients: int,
    n_chains: int | None,
    n_sweeps: int | None,
    rng: checks.Seed,
    n_jobs: int | None,
    client: Any,
    checkpoint: str | Path | None,
    key_added: str,
    copy: bool,
) -> MuData | None:
    """What `tl.two_stage` documents."""
    key, effort = new_key(mdata, key_added), Effort.checked(rng, n_chains, n_sweeps)
    model, names = finite_mixture_model("n_subgroups", n_subgroups), genomic_views(mdata, views)
    min_patients = checks.count("min_patients", min_patients, low=2)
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
            with _warnings_only(name):
                options = {"n_chains": n_chains, "n_sweeps": n_sweeps, **running(f"subgroup_{name}")}
                fit_psdf(part, rng=effort.seed, key_added=_INNER, **options)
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
    columns = {
        "subtype": pd.Categorical(labels, pd.Index(categories, dtype=object)),
        "confidence": confidence.where(labels.notna()),
        "broad": store.as_labels(broad),
    }
    features = {name: mdata.mod[name].var_names[features_in_use(mdata.mod[name])] for name in names}
    store.record_fit(
        mdata,
        key,
        model="two_stage",
        params=params,
        columns=columns,
        features=features,
        clinical=list(source.phenotypes),
        stages=table,
        inner=inner,
        **first.fields,
    )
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
    return make_cohort(views)


@contextmanager
def _warnings_only(subgroup: str) -> Iterator[None]:
    """Say which subgroup an inner fit warns about. Its other messages name a key that the user never sees."""

    def reword(record: logging.LogRecord) -> bool:
        record.msg, record.args = f"In subgroup {subgroup}: {record.getMessage()}", ()
        return record.levelno >= logging.WARNING

    log.addFilter(reword)
    try:
        yield
    finally:
        log.removeFilter(reword)


def assign(mdata: MuData, key: str, new: MuData) -> pd.DataFrame:
    """Each subgroup's probability, shared among its subtypes: by size, for a patient without genomics."""
    fit = mdata.uns[key]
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
            shares = assign_fusion(part, _INNER, new).drop(columns="p_fused")
        except InputError as error:
            raise InputError(str(error).replace(repr(_INNER), repr(key))) from None
        for subtype, size in zip(shares, inner["sizes"], strict=True):
            columns[f"{name}.{subtype}"] = chance * shares[subtype].fillna(size / inner["sizes"].sum())
    return pd.DataFrame(columns)

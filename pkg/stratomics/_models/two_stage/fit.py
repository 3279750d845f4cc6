"""Fit the two stages."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from threadpoolctl import threadpool_limits

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import log
from ..._core import store
from ..._core.container import make_cohort
from ..._core.copying import copied_if
from ..._core.views import coded_view, features_in_use
from ...chains import Runner
from ..mixed.fit import fit_model
from ..mixed.phenotypes import Bands
from ..mixed.search import Sampling
from ..mixed.specification import Size, finite_mixture_model
from ..mixed.storing import announce
from ..mixed.variables import Names, Source, genomic_views
from ..psdf.inputs import gather
from ..psdf.subtypes import find_subtypes, space_of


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
    key, model = store.new_key(mdata, key_added), finite_mixture_model("n_subgroups", n_subgroups)
    sampling = Sampling.checked(rng, n_chains, n_sweeps, few_groups=model.by_replicability)
    names, min_patients = genomic_views(mdata, views), checks.count("min_patients", min_patients, low=2)
    source = Source(mdata, phenotypes, [], bands, None)
    if len(source.phenotypes) < 2 or not names:
        raise InputError("Two stages need at least two phenotypes for the first, and a view for the second.")
    present = {name: coded_view(mdata, name).codes.max(axis=1, initial=-1) >= 0 for name in names}

    def running(stage: str) -> dict[str, Any]:
        folder = None if checkpoint is None else Path(checkpoint) / stage
        return {"n_jobs": n_jobs, "client": client, "checkpoint": folder}

    with Runner("two_stage", **running("phenotypes")) as runner:
        first = fit_model(model, source, runner, sampling)
    broad = first.patients["subtype"].array
    patients = first.patients.astype({"subtype": object, "second": object})
    stages, categories = [], []
    for name in broad.categories:
        members = np.asarray(broad == name)
        stage: dict[str, Any] = {"subgroup": name, "n_patients": int(members.sum()), "n_subtypes": 1}
        stage |= {"p_value": np.nan, "n_gaps": 0}
        if usable := _usable_views({view: has & members for view, has in present.items()}, min_patients):
            part = _part(mdata, usable, mdata.obs_names[members])
            with Runner("two_stage", **running(f"subgroup_{name}")) as runner, _warnings_only(name):
                inner, evidence = _subtypes_within(part, name, runner)
            patients.loc[members] = _nested(patients.loc[members], inner)
            stage |= {
                "n_subtypes": inner["subtype"].nunique(),
                "p_value": evidence["p_value"],
                "n_gaps": int(evidence["gaps"]["gap"].sum()),
            }
        stages.append(stage)
        n_subtypes = stage["n_subtypes"]
        categories += [f"{name}.{number + 1}" for number in range(n_subtypes)] if n_subtypes > 1 else [name]

    mdata = copied_if(copy, mdata)
    seconds = sorted({*categories, *broad.categories}, key=lambda label: [*map(int, label.split("."))])
    columns = {
        "subtype": pd.Categorical(patients["subtype"], pd.Index(categories, dtype=object)),
        "confidence": patients["confidence"].to_numpy(),
        "second": pd.Categorical(patients["second"], pd.Index(seconds, dtype=object)),
        "atypical": patients["atypical"].to_numpy(bool),
        "broad": broad,
    }
    store.record_fit(
        mdata,
        key,
        model="two_stage",
        params={**first.params, "views": names, "min_patients": min_patients},
        columns=columns,
        features={name: mdata.mod[name].var_names[features_in_use(mdata.mod[name])] for name in names},
        clinical=list(source.phenotypes),
        named=["second"],
        stages=pd.DataFrame(stages),
        **first.fields,
    )
    mdata.obsm[f"{key}_probabilities"] = first.probabilities
    announce(mdata, key)
    return mdata if copy else None


def _subtypes_within(part: MuData, subgroup: str, runner: Runner) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The fields and evidence that `tl.psdf` would give. Its subtypes need none of its chains."""
    with threadpool_limits(1):
        inputs = gather(part, list(part.mod), None)
        pair = (0, min(1, len(part.mod) - 1))
        space = space_of(part, inputs.names, inputs.rows, pair)
        found = find_subtypes(part, inputs, space, pair, None, runner)
    names = np.array([f"{subgroup}.{number + 1}" for number in range(found.labels.max() + 1)], dtype=object)
    columns = {
        "subtype": names[found.labels],
        "confidence": found.assessment.confidence,
        "second": names[found.assessment.second],
        "atypical": found.assessment.atypical,
    }
    return pd.DataFrame(columns, index=part.obs_names[inputs.rows]), found.evidence


def _nested(members: pd.DataFrame, inner: pd.DataFrame) -> pd.DataFrame:
    """The fields of a subgroup's patients after both stages. The second choice is that of the less sure."""
    inner = inner.reindex(members.index)
    members = members.assign(atypical=members["atypical"] | inner["atypical"].eq(True))
    if inner["subtype"].nunique() < 2:
        return members
    keeps_broad = members["second"].notna() & (members["confidence"] < inner["confidence"])
    return members.assign(
        subtype=inner["subtype"],
        confidence=members["confidence"] * inner["confidence"],
        second=members["second"].where(keeps_broad, inner["second"]),
    )


def _usable_views(present: Mapping[str, np.ndarray], min_patients: int) -> list[str]:
    """The views of a subgroup's patients; the largest alone, if no patient links two."""
    names = [name for name, has in present.items() if has.sum() > 1]
    if names and np.sum([present[name] for name in names], axis=0).max() < 2:
        names = [max(names, key=lambda name: present[name].sum())]
    return names if np.any([present[name] for name in names], axis=0).sum() >= min_patients else []


def _part(mdata: MuData, names: list[str], patients: pd.Index) -> MuData:
    """Some patients' views, with the whole cohort's calls and selections."""
    views = {name: mdata.mod[name][mdata.mod[name].obs_names.isin(patients)].copy() for name in names}
    return make_cohort(views, mdata.obs)


@contextmanager
def _warnings_only(subgroup: str) -> Iterator[None]:
    """Say which subgroup an inner fit warns about. Its other messages would only repeat."""

    def reword(record: logging.LogRecord) -> bool:
        record.msg, record.args = f"In subgroup {subgroup}: {record.getMessage()}", ()
        return record.levelno >= logging.WARNING

    log.addFilter(reword)
    try:
        yield
    finally:
        log.removeFilter(reword)

"""Match the samples of several views and clinical tables to patients, and keep the account of it."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from ..._base.errors import InputError
from ..._base.log import examples
from ..._core.cells import MISSING, NumberStyle, fold
from ..._core.container import make_cohort
from ..._core.levels import natural_key
from .._formats.clinical import ClinicalTable, by_patient, with_survival
from .._parsing.features import check_repeats, take_rows
from .._patients.ids import (
    Marks,
    Sample,
    SampleMap,
    common_spellings,
    identify,
    loose,
    marks_among,
    preferred,
)
from .._patients.sheets import PATIENT_COLUMNS, column_of, other_ids, sample_map, texts, tissues_of
from .._patients.tissue import NORMAL, UNSTATED
from .account import Account, record
from .clinical import clinical_data, joined, map_of, patients_described

# A column with fewer values than one for this many samples names groups, not patients.
_MAX_SAMPLES_A_PATIENT = 4


def _owners(obs: pd.DataFrame) -> list[str]:
    """The patients that a view's own columns name, if any."""
    column = column_of(obs, PATIENT_COLUMNS)
    return [] if column is None else texts(obs[column])


def _own_map(obs: pd.DataFrame, elsewhere: set[str]) -> SampleMap:
    """What a view's own columns say of its samples.

    Its column of patients counts where it joins samples, or is what the ids `elsewhere` match.
    """
    ids, owners = list(obs["sample"]), [""] * len(obs)
    if listed := _owners(obs):
        distinct = {name for name in listed if fold(name) not in MISSING}
        are_ids = any(character.isdigit() for name in distinct for character in name) or len(distinct) > 2
        joins = are_ids and len(distinct) < sum(
            name in distinct for name in listed
        ) <= _MAX_SAMPLES_A_PATIENT * len(distinct)
        matches = elsewhere.isdisjoint(map(loose, ids)) and not elsewhere.isdisjoint(map(loose, distinct))
        if joins or matches or "icgc_donor_id" in obs:
            owners = [name if name in distinct else "" for name in listed]
    return sample_map(
        [ids], list(map(Sample, owners, tissues_of(obs.drop(columns="sample")))), is_stated=False
    )


def _identified(obs: pd.DataFrame, maps: Sequence[SampleMap], marks: Marks) -> list[Sample]:
    """A view's samples. A sheet may list them under another id, such as the specimen's or the file's."""
    ids = list(obs["sample"])
    samples = identify(ids, maps, marks)
    for others in other_ids(obs.drop(columns="sample")):
        for row, other in enumerate(identify(others, maps, marks)):
            own, is_listed = samples[row], any(known.is_stated and known.get(others[row]) for known in maps)
            samples[row] = Sample(
                other.patient if is_listed and own.patient == ids[row] else own.patient,
                other.tissue if own.tissue == UNSTATED else own.tissue,
            )
    return samples


def _check_specimens(obs: pd.DataFrame, samples: Sequence[Sample], label: str) -> None:
    """ICGC's tables hold normals beside tumours, and only its table of specimens tells which is which."""
    if "icgc_specimen_id" in obs:
        unstated = obs[[sample.tissue == UNSTATED for sample in samples]]
        n_specimens = unstated.groupby("icgc_donor_id", observed=True)["icgc_specimen_id"].nunique()
        if (n_specimens > 1).any():
            raise InputError(
                f"{label} has several specimens of donor {n_specimens.idxmax()!r}, and does not say "
                "which is the tumour; give ICGC's specimen.tsv as samples=."
            )


def _own_clinical(views: Mapping[str, AnnData]) -> list[ClinicalTable]:
    """What the views say about the samples in use, as an .h5ad file or a GEO series does."""
    tables = []
    for name, view in views.items():
        if view.obs.shape[1] > 1:
            ids, cells = list(view.obs_names), view.obs.drop(columns="sample").reset_index(drop=True)
            tables.append(
                ClinicalTable(f"View {name!r}", cells, NumberStyle(), ids, list(map(Sample, ids)), None)
            )
    return tables


def _is_empty(view: AnnData) -> np.ndarray:
    """A mask of the samples without any finite value."""
    if hasattr(view.X, "tocsr"):
        matrix = view.X.tocsr()
        n_missing = np.diff(np.searchsorted(np.flatnonzero(~np.isfinite(matrix.data)), matrix.indptr))
        return np.asarray(n_missing == view.n_vars)
    is_empty = ~np.isfinite(view.X[:, :: 1 + view.n_vars // 50]).any(axis=1)
    for row in np.flatnonzero(is_empty):
        is_empty[row] = not np.isfinite(view.X[row]).any()
    return np.asarray(is_empty)


def _choose_samples(
    name: str, view: AnnData, samples: Sequence[Sample], account: Account, *, keep_empty: bool
) -> dict[str, int]:
    """For each patient of a view, the row that stands for them."""
    check_repeats(view, f"View {account.name(name)}")
    ids = view.obs["sample"].to_numpy()
    _check_specimens(view.obs, samples, f"View {account.name(name)}")
    is_normal = np.array([sample.tissue == NORMAL for sample in samples])
    is_empty = _is_empty(view) & ~is_normal & (not keep_empty)
    usable = np.flatnonzero(~is_normal & ~is_empty)
    if not len(usable):
        cause = "only normal samples" if is_normal.all() else "no tumour sample with any value"
        raise InputError(f"View {account.name(name)} has {cause} ({examples(ids)}).")
    chosen = preferred(list(ids), samples, usable)
    account.leave_out(name, list(ids[is_normal]), "normal tissue")
    account.leave_out(name, list(ids[is_empty]), "no data")
    account.leave_out(
        name, list(ids[np.setdiff1d(usable, list(chosen.values()))]), "a patient's second sample"
    )
    if later := [ids[row] for row in chosen.values() if samples[row].tissue > UNSTATED]:
        account.note(f"{name}: {len(later):,} patients have no primary tumour; used {examples(later)}.")
    return chosen


def _check_overlap(patients: Mapping[str, pd.Index], account: Account) -> None:
    """Every view must be linked to the first by shared patients, directly or through other views."""
    first, *apart = patients
    linked = set(patients[first])
    while joining := [name for name in apart if not linked.isdisjoint(patients[name])]:
        linked.update(*(patients[name] for name in joining))
        apart = [name for name in apart if name not in joining]
    if apart:
        raise InputError(
            f"Views {account.name(first)} and {account.name(apart[0])} share no patients: one has "
            f"{examples(patients[first])} and the other {examples(patients[apart[0]])}. "
            "If these are samples, give their patients with samples=."
        )


def match(
    views: dict[str, AnnData],
    clinical: Sequence[ClinicalTable],
    account: Account,
    *,
    samples: SampleMap | None = None,
    event_values: Any = None,
    is_for_prediction: bool = False,
) -> MuData:
    """A cohort from tidy views, which are replaced in `views` one by one to keep the peak of memory low."""
    ids = {name: list(view.obs["sample"]) for name, view in views.items()}
    listed = [name for table in clinical for name in table.ids]
    maps = [map_of(table) for table in clinical]
    for name, view in views.items():
        if view.obs.shape[1] > 1:
            elsewhere = [*listed, *(sample for other in ids if other != name for sample in ids[other])]
            elsewhere += [owner for other in views if other != name for owner in _owners(views[other].obs)]
            maps.append(_own_map(view.obs, set(map(loose, elsewhere))))
    every_map = maps if samples is None else [samples, *maps]
    owners = [] if samples is None else [sample.patient for sample in samples.samples.values()]
    marks = marks_among(chain(listed, owners, *ids.values()))
    chosen = {
        name: _choose_samples(
            name, view, _identified(view.obs, every_map, marks), account, keep_empty=is_for_prediction
        )
        for name, view in views.items()
    }
    described = patients_described(clinical, samples, maps, marks)
    spelling = common_spellings([*described, *chosen.values()])

    for name, rows in chosen.items():
        # Sorted, so that the order of a file's columns has no effect on a fit.
        patients = sorted(rows, key=lambda patient: natural_key(spelling[patient]))
        order = np.array([rows[patient] for patient in patients])
        views[name] = view = take_rows(views[name], order, [spelling[patient] for patient in patients])
        renamed = view.obs["sample"][view.obs["sample"] != view.obs_names]
        if len(renamed):
            example = f"{renamed.iloc[0]!r} is {renamed.index[0]!r}"
            account.note(f"{name}: {len(renamed):,} ids are matched to a patient's, as {example}.")
    if not is_for_prediction:
        _check_overlap({name: view.obs_names for name, view in views.items()}, account)

    everyone = pd.Index(np.concatenate([view.obs_names for view in views.values()]), dtype=object).unique()
    obs, described_ids = pd.DataFrame(index=everyone), None
    tables = [clinical_data(clinical, described, spelling, everyone, views)] if clinical else []
    if tables:
        account.leave_out("clinical", list(tables[0].index.difference(everyone)), "in no view")
    own = _own_clinical(views)
    if tables := tables + [by_patient(table, table.ids) for table in own]:
        obs = joined(tables)
        obs = with_survival(obs[obs.index.isin(everyone)], event_values, [*clinical, *own][0].label)
        described_ids = obs.index
    matching = record(views, described_ids, len(everyone), account)
    return make_cohort(views, obs.rename_axis(None), uns={"matching": matching})

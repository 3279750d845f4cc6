"""Match the samples of several views and clinical tables to patients, and keep the account of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core.container import make_cohort
from ..._core.levels import natural_key
from .._formats.clinical import ClinicalTable, by_patient, with_survival
from .._parsing.features import dense, take_rows
from .ids import NORMAL, UNSTATED, SampleMap, common_spellings, identify, loose, preferred


@dataclass
class Account:
    """What matching did, as it is logged and stored."""

    sources: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    set_aside: list[tuple[str, str, str]] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(text)
        log.info(text)

    def leave_out(self, view: str, samples: Sequence[str], reason: str) -> None:
        if len(samples):
            self.set_aside += [(view, sample, reason) for sample in samples]
            self.note(f"{view}: {len(samples):,} set aside, {reason} ({examples(samples)}).")

    def name(self, view: str) -> str:
        return f"{view!r} ({self.sources[view]})" if self.sources.get(view) else repr(view)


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


def check_repeats(view: AnnData, label: str) -> None:
    """An id may repeat only with the same values."""
    ids = view.obs["sample"].to_numpy()
    if (ids == "").any():
        raise InputError(f"{label}: sample {(ids == '').argmax() + 1:,} has no id.")
    first: dict[str, int] = {}
    for row, name in enumerate(ids):
        if first.setdefault(name, row) != row:
            pair = dense((view.X.tocsr() if hasattr(view.X, "tocsr") else view.X)[[first[name], row]])
            if not np.array_equal(pair[0], pair[1], equal_nan=True):
                raise InputError(f"{label} has {name!r} twice, with different values; rename or remove one.")


def _choose_samples(
    name: str, view: AnnData, maps: Sequence[SampleMap], account: Account, *, keep_empty: bool
) -> dict[str, int]:
    """For each patient of a view, the row that stands for them."""
    check_repeats(view, f"View {account.name(name)}")
    ids = view.obs["sample"].to_numpy()
    samples = identify(list(ids), maps)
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


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Several clinical tables as one. Where they share a column, the earliest that has a value gives it."""
    joined = tables[0]
    for table in tables[1:]:
        shared = table.columns.intersection(joined.columns)
        joined = joined.join(table.drop(columns=shared), how="outer")
        for name in shared:
            gaps = joined[name].isna() & table[name].reindex(joined.index).notna()
            if gaps.any():
                merged = joined[name].astype(object).where(~gaps, table[name].astype(object))
                is_levels = isinstance(joined[name].dtype, pd.CategoricalDtype)
                joined[name] = merged.astype("category") if is_levels else merged.infer_objects()
    return joined


def _record(
    views: Mapping[str, AnnData], clinical: pd.Index | None, n: int, account: Account
) -> dict[str, Any]:
    patients = {name: view.obs_names for name, view in views.items()}
    if clinical is not None:
        patients["clinical" if "clinical" not in views else "clinical table"] = clinical
    counts = [[len(one.intersection(other)) for other in patients.values()] for one in patients.values()]
    overlap = pd.DataFrame(counts, index=list(patients), columns=list(patients))
    set_aside = pd.DataFrame(account.set_aside, columns=["view", "sample", "reason"], dtype=object)
    n_set_aside = set_aside["view"].value_counts().reindex(list(views), fill_value=0).to_numpy()
    n_patients = np.array([view.n_obs for view in views.values()])
    summary = {
        "source": [account.sources.get(name, "") for name in views],
        "samples": n_patients + n_set_aside,
        "patients": n_patients,
        "features": [view.n_vars for view in views.values()],
        "set_aside": n_set_aside,
        "lacking": n - n_patients,
    }
    sizes = ", ".join(f"{name} {view.n_obs:,} x {view.n_vars:,}" for name, view in views.items())
    account.note(f"{n:,} patient{'s' * (n != 1)}: {sizes}.")
    if len(patients) > 1:
        log.info("Patients in common:\n" + overlap.to_string())
    return {
        "views": pd.DataFrame(summary, index=list(views)),
        "overlap": overlap,
        "set_aside": set_aside,
        "notes": np.array(account.notes, dtype=object),
    }


def _patients_described(clinical: Sequence[ClinicalTable], samples: SampleMap | None) -> list[list[str]]:
    """For each clinical table, the patient of each row. A table may list samples that another one maps."""
    maps = [table.sample_map() for table in clinical]
    described = []
    for table in clinical:
        names = [sample.patient for sample in table.samples]
        others = list(maps) if table.sample_column is None else []
        if samples is not None and not any(loose(name) in samples.patients for name in names):
            others.insert(0, samples)
        described.append([sample.patient for sample in identify(names, others)])
    return described


def _clinical_data(
    clinical: Sequence[ClinicalTable],
    described: Sequence[Sequence[str]],
    spelling: Mapping[str, str],
    everyone: pd.Index,
    views: Mapping[str, AnnData],
) -> pd.DataFrame:
    in_use = {loose(str(sample)) for view in views.values() for sample in view.obs.get("sample", ())}
    tables = []
    for table, names in zip(clinical, described, strict=True):
        tables.append(by_patient(table, [spelling[name] for name in names], in_use))
        if not tables[-1].index.isin(everyone).any():
            raise InputError(
                f"{table.label} shares no patients with the views: it has {examples(tables[-1].index)} "
                f"and they have {examples(everyone)}."
            )
    return _joined(tables)


def add_clinical(
    cohort: MuData, clinical: Sequence[ClinicalTable], samples: SampleMap | None, event_values: Any
) -> None:
    """Put clinical columns in a cohort whose patients are settled, in place of any with the same names."""
    patients = [sample.patient for sample in identify(list(cohort.obs_names))]
    described = _patients_described(clinical, samples)
    spelling = common_spellings([patients, *described])
    everyone = pd.Index([spelling[name] for name in patients], dtype=object)
    added = _clinical_data(clinical, described, spelling, everyone, cohort.mod)
    log.info(
        f"Clinical data are added for {everyone.isin(added.index).sum():,} of {len(everyone):,} patients."
    )
    added = with_survival(added.reindex(everyone), event_values, clinical[0].label)
    for name, column in added.items():
        cohort.obs[name] = column.array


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
    stated = [] if samples is None else [samples]
    maps = stated + [table.sample_map() for table in clinical]
    chosen = {
        name: _choose_samples(name, view, maps, account, keep_empty=is_for_prediction)
        for name, view in views.items()
    }
    described = _patients_described(clinical, samples)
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
    obs = pd.DataFrame(index=everyone)
    if clinical:
        obs = _clinical_data(clinical, described, spelling, everyone, views)
        account.leave_out("clinical", list(obs.index.difference(everyone)), "in no view")
        obs = with_survival(obs[obs.index.isin(everyone)], event_values, clinical[0].label)
    record = _record(views, obs.index if clinical else None, len(everyone), account)
    return make_cohort(views, obs.rename_axis(None), uns={"matching": record})

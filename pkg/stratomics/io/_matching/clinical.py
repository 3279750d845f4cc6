"""Clinical tables, matched to the patients of a cohort."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from anndata import AnnData
from mudata import MuData

from ..._base.errors import InputError
from ..._base.log import examples, log
from .._formats.clinical import ClinicalTable, by_patient, with_survival
from .._patients.ids import Marks, Sample, SampleMap, common_spellings, identify, loose
from .._patients.sheets import other_ids, sample_map, tissues_of
from .._patients.tissue import UNSTATED


def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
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


def map_of(table: ClinicalTable) -> SampleMap:
    """What a clinical table says of samples. Without a column of patients it still tells the normals."""
    samples = [
        Sample(sample.patient if table.sample_column else "", sample.tissue if tissue == UNSTATED else tissue)
        for sample, tissue in zip(table.samples, tissues_of(table.cells), strict=True)
    ]
    named = [Sample(own.patient, sample.tissue) for own, sample in zip(table.samples, samples, strict=True)]
    by_other_ids = sample_map(other_ids(table.cells), named, is_stated=False)
    own = sample_map([table.ids], samples, is_stated=False)
    return SampleMap(by_other_ids.samples | own.samples, is_stated=False)


def patients_described(
    clinical: Sequence[ClinicalTable],
    samples: SampleMap | None,
    maps: Sequence[SampleMap],
    marks: Marks | None = None,
) -> list[list[str]]:
    """For each clinical table, the patient of each row. A table may list samples that another one maps."""
    described = []
    for table in clinical:
        names = [sample.patient for sample in table.samples]
        others = list(maps) if table.sample_column is None else []
        if samples is not None and not any(loose(name) in samples.patients for name in names):
            others.insert(0, samples)
        described.append([sample.patient for sample in identify(names, others, marks)])
    return described


def clinical_data(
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
    return joined(tables)


def add_clinical(
    cohort: MuData, clinical: Sequence[ClinicalTable], samples: SampleMap | None, event_values: Any
) -> None:
    """Put clinical columns in a cohort whose patients are settled, in place of any with the same names."""
    patients = [sample.patient for sample in identify(list(cohort.obs_names))]
    described = patients_described(clinical, samples, [map_of(table) for table in clinical])
    spelling = common_spellings([patients, *described])
    everyone = pd.Index([spelling[name] for name in patients], dtype=object)
    added = clinical_data(clinical, described, spelling, everyone, cohort.mod)
    log.info(
        f"Clinical data are added for {everyone.isin(added.index).sum():,} of {len(everyone):,} patients."
    )
    added = with_survival(added.reindex(everyone), event_values, clinical[0].label)
    for name, column in added.items():
        cohort.obs[name] = column.array

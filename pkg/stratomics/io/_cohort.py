"""From a user's files or objects to a cohort."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples
from .._base.paths import FilePath, as_path
from .._core.cells import id_text
from .._core.copying import copied_if
from .._core.store import fit_keys
from ._formats.clinical import ClinicalTable, open_clinical
from ._parsing.features import are_logged_counts, view_of_grid
from ._parsing.files import sort_of
from ._parsing.genome import read_genes
from ._parsing.matrix import Grid
from ._parsing.orientation import orient, patient_keys
from ._parsing.tables import Table, open_table
from ._patients.ids import Sample, SampleMap
from ._patients.matching import Account, add_clinical, match
from .sources import AXES, Settings, load, open_view

Source: TypeAlias = FilePath | pd.DataFrame | AnnData


def _clinical_tables(clinical: Any) -> list[ClinicalTable]:
    sources = [] if clinical is None else clinical if isinstance(clinical, list | tuple) else [clinical]
    tables = []
    for source in sources:
        loaded = load(source, "The clinical table")
        tables.append(open_clinical(loaded if isinstance(loaded, Table) else loaded.obs))
    return tables


def _sample_map(samples: Any) -> SampleMap | None:
    if samples is None:
        return None
    if isinstance(samples, Mapping | pd.Series):
        pairs = [(id_text(sample), id_text(patient)) for sample, patient in samples.items()]
    else:
        table = open_table(samples, "samples")
        sample, patient = (
            table.find("sample", "sampleid", "colname"),
            table.find("patient", "patientid", "primary"),
        )
        if sample is None or patient is None:
            raise InputError(
                f"{table.label} must have columns 'sample' and 'patient', not {examples(table.header)}."
            )
        pairs = list(table.read({"sample": sample, "patient": patient}).itertuples(index=False))
    patients: dict[str, Sample] = {}
    for name, owner in pairs:
        if owner and patients.setdefault(name, Sample(owner)).patient != owner:
            raise InputError(f"samples gives {name!r} to both {patients[name].patient!r} and {owner!r}.")
    if pairs and not patients:
        raise InputError("samples gives no sample a patient.")
    return SampleMap(patients, is_stated=True)


def _stated_rows(patients_in: Any, names: list[str]) -> dict[str, bool]:
    if patients_in is None:
        return {}
    stated = patients_in if isinstance(patients_in, Mapping) else dict.fromkeys(names, patients_in)
    return {
        checks.choice("A view in patients_in", name, names): checks.choice("patients_in", axis, AXES)
        == "rows"
        for name, axis in stated.items()
    }


def _place_genes(views: Iterable[AnnData], settings: Settings) -> None:
    """Give positions to the features that have none."""
    unplaced = [view for view in views if "start" not in view.var]
    if settings.genes is None or not unplaced:
        return
    positions, build = read_genes(settings.genes, settings.genes_build)
    for view in unplaced:
        found = positions.reindex(view.var["gene"].astype(str) if "gene" in view.var else view.var_names)
        if found["start"].notna().any():
            found.index = view.var_names
            stated = view.var["chromosome"].astype(object) if "chromosome" in view.var else ""
            found["chromosome"] = found["chromosome"].where(found["start"].notna(), stated)
            view.var[list(found.columns)] = found
            view.uns |= {} if build is None else {"build": build}


def _own_clinical(views: Mapping[str, AnnData]) -> list[ClinicalTable]:
    """What the views themselves say about their samples, as an .h5ad file or an ExpressionSet does."""
    described = [view.obs.set_index("sample").rename_axis(None) for view in views.values()]
    return [open_clinical(obs) for obs in described if len(obs.columns)]


def _restore_counts(grid: Grid, name: str, account: Account) -> None:
    """Xena's GDC hub gives counts as logarithms. Left so, their calls would follow library size."""
    if grid.kind is None and are_logged_counts(grid.values):
        account.note(f"{name}: the values are log2(count + 1), and are turned back into counts.")
        np.exp2(grid.values, out=grid.values)
        np.rint(grid.values, out=grid.values)
        grid.values -= 1
        grid.kind = "counts"


def _refuse_positions(source: Any, view: AnnData, name: str) -> None:
    """An object without ids has its patients numbered from 0, and those numbers would match another's."""
    is_file = isinstance(source, str | PathLike) and sort_of(as_path(source), source) in {"text", "workbook"}
    if not is_file and list(view.obs["sample"]) == [str(at) for at in range(view.n_obs)]:
        raise InputError(
            f"View {name!r} has no patient ids, only the positions 0, 1, ...; name its patients."
        )


def assemble(
    sources: Mapping[str, Any],
    clinical: Sequence[ClinicalTable],
    settings: Settings,
    account: Account,
    *,
    samples: SampleMap | None = None,
    patients_in: Any = None,
    event_values: Any = None,
    reference: MuData | None = None,
    needs_ids: bool = False,
) -> MuData:
    """Open each view, turn it the right way round, and match its patients."""
    if not sources:
        raise InputError("views must hold at least one view, as in {'cn': 'cn.tsv'}.")
    for name in sources:
        if not isinstance(name, str) or name in {"", "."} or "/" in name:
            raise InputError(f"A view's name must be text without '/', not {name!r}.")
    stated = _stated_rows(patients_in, list(sources))
    fitted = {} if reference is None else reference.mod
    views = {name: open_view(source, name, settings, fitted.get(name)) for name, source in sources.items()}
    for name, source in sources.items():
        account.sources.setdefault(name, Path(source).name if isinstance(source, str | PathLike) else "")

    grids = {name: view for name, view in views.items() if isinstance(view, Grid)}
    if grids:
        known = [view.obs["sample"] for view in views.values() if isinstance(view, AnnData)]
        known += [[*table.ids, *(sample.patient for sample in table.samples)] for table in clinical]
        known += [] if samples is None else [samples.samples]
        features = {name: view.var_names for name, view in fitted.items()}
        orientations = orient(grids, set().union(*map(patient_keys, known)), stated, features)
        for name, (in_rows, reason) in orientations.items():
            account.note(f"{name}: patients are in {AXES[not in_rows]} ({reason}).")
            if name not in fitted or fitted[name].uns.get("kind") == "counts":
                _restore_counts(grids[name], name, account)
            views[name] = view_of_grid(grids.pop(name), patients_in_rows=in_rows)
    for name in views if needs_ids else ():
        _refuse_positions(sources[name], views[name], name)
    _place_genes(views.values(), settings)
    options = {"samples": samples, "event_values": event_values, "is_for_prediction": reference is not None}
    return match(views, clinical or _own_clinical(views), account, **options)


def read_cohort(
    views: Mapping[str, Source] | FilePath | MuData,
    *,
    clinical: Source | Sequence[Source] | None = None,
    samples: Mapping[str, str] | pd.Series | pd.DataFrame | FilePath | None = None,
    patients_in: str | Mapping[str, str] | None = None,
    genes: FilePath | pd.DataFrame | None = None,
    build: str | None = None,
    genes_build: str | None = None,
    sequenced: Iterable[str] | FilePath | None = None,
    event_values: Any = None,
    reference: MuData | None = None,
) -> MuData:
    """Read several kinds of data on the same patients, and match them by id.

    Ids are matched by pattern, never by position: ``TCGA.A1.A0SB.01A`` is ``TCGA-A1-A0SB``, and ``X2079`` is
    ``2079``. Of a patient's samples the primary tumour is used, and never a normal. A patient who lacks a
    view is kept. A table of log2(count + 1) is turned back into counts, so that libraries can be sized.

    Parameters
    ----------
    views
        For each view's name, a path, a DataFrame or an AnnData. A file is recognised from its content: any
        that `read_matrix`, `read_seg` or `read_maf` reads. Or a whole cohort: a cBioPortal study's folder or
        archive, an .h5mu file, a saved MultiAssayExperiment or a MuData. One that is already matched,
        discretised or fitted keeps all that it holds, and only gains the columns of `clinical`.
    clinical
        One or more tables that `read_clinical` reads. By default, the ``obs`` of views given as AnnData.
    samples
        The patient of each sample, where no pattern and no clinical table tells: a mapping, or a table with
        the columns ``sample`` and ``patient``.
    patients_in
        "rows" or "columns", for all tables or for each by name. By default it is found from the ids.
    genes, build, genes_build
        As in `read_seg`. `genes` also gives positions to the features of other views.
    sequenced
        As in `read_maf`.
    event_values
        As in `read_clinical`.
    reference
        A fitted cohort, when reading new patients for `tl.predict`. Segments are then laid on its features,
        and a MAF gives zeros for its genes.

    Returns
    -------
    MuData
        Each view has its patients in rows, sorted by id, with the id that the file gave in ``obs["sample"]``.
        ``obs`` has the clinical data. ``uns["matching"]`` has the tables ``views``, ``overlap`` and
        ``set_aside``, and the ``notes`` that were logged.

    Raises
    ------
    InputError
        If a file cannot be read, or the views or the clinical data share no patients.
    """
    if reference is not None and not isinstance(reference, MuData):
        raise InputError(f"reference must be a fitted MuData, not {type(reference).__name__}.")
    settings = Settings(genes, build, genes_build, sequenced)
    tables = _clinical_tables(clinical)
    options: dict[str, Any] = {
        "samples": _sample_map(samples),
        "event_values": event_values,
        "reference": reference,
    }
    if isinstance(views, Mapping):
        options |= {"patients_in": patients_in, "needs_ids": len(views) + len(tables) > 1}
        return assemble(views, tables, settings, Account(), **options)

    is_path = isinstance(views, str | PathLike)
    if is_path and sort_of(as_path(views), views) in {"folder", "archive"}:
        from ._cbioportal import read_study

        return read_study(views, tables, settings, **options)
    label = str(views) if is_path else "views"
    cohort = load(views, label)
    if not isinstance(cohort, MuData):
        raise InputError(f"{label} is not a whole cohort; name each view, as in {{'cn': 'cn.tsv'}}.")
    is_discretised = any("levels" in view.uns for view in cohort.mod.values())
    if "matching" in cohort.uns or is_discretised or fit_keys(cohort):
        if isinstance(views, MuData) and (tables or genes is not None):
            cohort = copied_if(True, views)
        _place_genes(cohort.mod.values(), settings)
        if tables:
            add_clinical(cohort, tables, options["samples"], event_values)
        return cohort
    own = cohort.obs.drop(columns=[name for name in cohort.obs if name.split(":")[0] in cohort.mod])
    tables += [open_clinical(own)] if len(own.columns) else []
    matched = assemble(cohort.mod, tables, settings, Account(), **options)
    matched.uns.update(cohort.uns)
    return matched

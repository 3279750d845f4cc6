"""Open the views, turn each the right way round, and match them."""

from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData
from mudata import MuData

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.paths import as_path
from ..._core import genes
from .._folder import is_many_files
from .._formats.clinical import ClinicalTable
from .._formats.settings import Settings
from .._parsing.features import are_logged_counts, view_of_grid
from .._parsing.files import sort_of
from .._parsing.genome import read_genes
from .._parsing.grid import Grid
from .._patients.ids import SampleMap
from ..sources import AXES, open_view
from .account import Account
from .orientation import orient, patient_keys
from .patients import match


def _stated_rows(patients_in: Any, names: list[str]) -> dict[str, bool]:
    if patients_in is None:
        return {}
    stated = patients_in if isinstance(patients_in, Mapping) else dict.fromkeys(names, patients_in)
    return {
        checks.choice("A view in patients_in", name, names): checks.choice("patients_in", axis, AXES)
        == "rows"
        for name, axis in stated.items()
    }


def place_genes(views: Collection[AnnData], settings: Settings) -> None:
    """Give positions to the features that have none."""
    unplaced = [view for view in views if "start" not in view.var]
    if settings.genes is None or not unplaced:
        return
    positions, build = read_genes(settings.genes, settings.genes_build)
    for view in unplaced:
        names = view.var_names.to_numpy(dtype=object)
        if "gene" in view.var:
            names = np.where(view.var_names.isin(positions.index), names, view.var["gene"].astype(str))
        found = positions.reset_index(drop=True).reindex(genes.match(names, positions.index))
        if found["start"].notna().any():
            found.index = view.var_names
            stated = view.var["chromosome"].astype(object) if "chromosome" in view.var else ""
            found["chromosome"] = found["chromosome"].where(found["start"].notna(), stated)
            view.var[list(found.columns)] = found
            view.uns |= {} if build is None else {"build": build}
    if not any("start" in view.var for view in views):
        log.warning(
            f"genes= places no feature: it has {examples(positions.index)}, "
            f"and the views {examples(unplaced[0].var_names)}."
        )


def _restore_counts(grid: Grid, name: str, account: Account) -> None:
    """Xena's GDC hub gives counts as logarithms. Left so, their calls would follow library size."""
    if grid.kind is None and are_logged_counts(grid.values):
        account.note(f"{name}: the values are log2(count + 1), and are turned back into counts.")
        np.exp2(grid.values, out=grid.values)
        np.rint(grid.values, out=grid.values)
        grid.values -= 1
        grid.kind = "counts"


def _is_text_file(source: Any) -> bool:
    if not isinstance(source, str | PathLike):
        return False
    return is_many_files(source) or sort_of(as_path(source), source) in {"text", "workbook"}


def _refuse_positions(ids: Collection[str], name: str) -> None:
    """Patients without ids are 0, 1, ... in pandas and V1, V2, ... in R, and would match another view's."""
    for prefix, first in (("", 0), ("V", 1)):
        if all(own == f"{prefix}{at}" for at, own in enumerate(ids, first)):
            raise InputError(
                f"View {name!r} has no patient ids, only the positions {examples(ids)}; name its patients."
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
    views = {
        name: open_view(source, settings.of_view(name, fitted.get(name))) for name, source in sources.items()
    }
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
            if needs_ids and in_rows and not grids[name].corner:
                _refuse_positions(grids[name].rows.index, name)
            views[name] = view_of_grid(grids.pop(name), patients_in_rows=in_rows)
    for name in views if needs_ids else ():
        if not _is_text_file(sources[name]) or views[name].obs["sample"].iloc[0] != "0":
            _refuse_positions(views[name].obs["sample"], name)
    place_genes(views.values(), settings)
    options = {"samples": samples, "event_values": event_values, "is_for_prediction": reference is not None}
    return match(views, clinical, account, **options)

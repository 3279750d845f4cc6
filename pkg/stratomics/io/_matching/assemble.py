"""Open the views, turn each the right way round, and match them."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData
from mudata import MuData

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples
from ..._base.paths import as_path
from ..._base.spreading import results_of
from ..._core import depth
from .._folder import is_many_files
from .._formats.clinical import ClinicalTable
from .._formats.settings import Settings
from .._parsing.features import are_logged_counts, view_of_grid
from .._parsing.files import sort_of
from .._parsing.grid import Grid
from .._parsing.odd_columns import refuse_only_words, without_odd_columns
from .._patients.ids import SampleMap, loose, patient_keys
from .._patients.sheets import other_ids
from ..sources import AXES, open_view
from .account import Account
from .orientation import Orientation, orient
from .patients import match
from .positions import place_genes


def _stated_rows(patients_in: Any, names: list[str]) -> dict[str, bool]:
    if patients_in is None:
        return {}
    stated = patients_in if isinstance(patients_in, Mapping) else dict.fromkeys(names, patients_in)
    return {
        checks.choice("A view in patients_in", name, names): checks.choice("patients_in", axis, AXES)
        == "rows"
        for name, axis in stated.items()
    }


def _restore_counts(grid: Grid, name: str, in_rows: bool, account: Account) -> None:
    """Xena's GDC hub gives counts as logarithms. Left so, their calls would follow library size."""
    if grid.kind is None and are_logged_counts(grid.values):
        account.note(f"{name}: the values are log2(count + 1), and are turned back into counts.")
        np.exp2(grid.values, out=grid.values)
        np.rint(grid.values, out=grid.values)
        grid.values -= 1
        counts = grid.values if in_rows else grid.values.T
        sample = counts[:: 1 + len(counts) // 300, : depth.PANEL]
        # Where depth cannot be told from biology, the kind is left open, and preparing asks for it.
        is_sure = depth.follows_depth(sample, counts.shape[1], logged=False, whole=True)
        grid.kind = "counts" if is_sure else None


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


def _check_stated(
    grids: Mapping[str, Grid], found: Mapping[str, Orientation], known: set[str], stated: Collection[str]
) -> None:
    """Refuse a stated way round with which a table shares no patients, if the other way it would."""

    def keys(name: str, *, turned: bool = False) -> set[str]:
        return patient_keys((grids[name].rows if found[name][0] != turned else grids[name].columns).index)

    for name in (name for name in grids if name in stated):
        others = known.union(*(keys(other) for other in grids if other != name))
        if others.isdisjoint(keys(name)) and not others.isdisjoint(keys(name, turned=True)):
            raise InputError(
                f"{grids[name].label} shares no patients with the other tables the way round that is stated, "
                "but does on the other axis; leave patients_in out, or give it for each view."
            )


def _known_patients(
    views: Mapping[str, Grid | AnnData], clinical: Sequence[ClinicalTable], samples: SampleMap | None
) -> set[str]:
    """The keys of those whom the clinical data list, or the views that cannot be turned."""
    if not any(isinstance(view, Grid) for view in views.values()):
        return set()
    known = [view.obs["sample"] for view in views.values() if isinstance(view, AnnData)]
    known += [{*table.ids, *(sample.patient for sample in table.samples)} for table in clinical]
    known += [ids for table in clinical for ids in other_ids(table.cells)]
    known += [] if samples is None else [samples.samples]
    return set[str]().union(*map(patient_keys, known))


def _turn_grids(
    views: dict[str, Any],
    known: set[str],
    stated: Mapping[str, bool],
    fitted: Mapping[str, AnnData],
    account: Account,
    *,
    needs_ids: bool,
) -> None:
    """Replace each grid among the views by a view with its patients in rows."""
    grids = {name: view for name, view in views.items() if isinstance(view, Grid)}
    found = orient(grids, known, stated, {name: view.var_names for name, view in fitted.items()})
    _check_stated(grids, found, known, stated)
    ids = {name: (grid.rows if found[name][0] else grid.columns).index for name, grid in grids.items()}
    for name, (in_rows, reason) in found.items():
        grid = grids.pop(name)
        account.note(f"{name}: patients are in {AXES[not in_rows]} ({reason}).")
        if needs_ids and in_rows and not grid.corner:
            _refuse_positions(ids[name], name)
        if not in_rows and name not in stated:
            elsewhere = known.union(*(map(loose, ids[other]) for other in ids if other != name))
            grid = without_odd_columns(grid, elsewhere)
            # A new patient or two may well go by a name.
            refuse_only_words(grid, elsewhere, fewest=3 if name in fitted else 2)
        if name not in fitted or fitted[name].uns.get("kind") == "counts":
            _restore_counts(grid, name, in_rows, account)
        views[name] = view_of_grid(grid, patients_in_rows=in_rows)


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
    openers = {
        name: partial(open_view, source, settings.of_view(name, fitted.get(name)))
        for name, source in sources.items()
    }
    # What is in memory already is not worth sending from one process to another.
    on_disk = [name for name, source in sources.items() if isinstance(source, str | PathLike)]
    opened = dict(zip(on_disk, results_of(*(openers[name] for name in on_disk)), strict=True))
    views: dict[str, Any] = {
        name: opened.pop(name) if name in opened else openers[name]() for name in sources
    }
    for name, source in sources.items():
        account.sources.setdefault(name, Path(source).name if isinstance(source, str | PathLike) else "")

    _turn_grids(
        views, _known_patients(views, clinical, samples), stated, fitted, account, needs_ids=needs_ids
    )
    for name in views if needs_ids else ():
        if not _is_text_file(sources[name]) or views[name].obs["sample"].iloc[0] != "0":
            _refuse_positions(views[name].obs["sample"], name)
    place_genes(views.values(), settings)
    options = {"samples": samples, "event_values": event_values, "is_for_prediction": reference is not None}
    return match(views, clinical, account, **options)

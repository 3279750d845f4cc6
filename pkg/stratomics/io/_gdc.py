"""A download from the Genomic Data Commons: a folder for each file, and a sample sheet."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .._base.paths import as_path
from .._core.cells import squash
from .._core.levels import natural_key
from ._folder import read_files
from ._formats import catalog
from ._formats.clinical import ClinicalTable, open_clinical
from ._formats.one_sample import sample_format
from ._formats.settings import Settings
from ._matching.account import Account
from ._matching.assemble import assemble
from ._parsing.archives import unpacked
from ._parsing.files import sort_of
from ._parsing.tables import FileTable, FrameTable, Table
from ._patients.ids import SampleMap
from ._patients.sheets import stated_map, tissues_of
from ._patients.tissue import NORMAL

_MARKS = ("File ID", "File Name", "Case ID", "Sample ID")
_OF_SAMPLES = (
    *("Case ID", "Sample ID", "Sample Type", "Tissue Type", "Tumor Descriptor", "Specimen Type"),
    *("Preservation Method",),
)
_FILE_ID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")
_TABLE_NAME = re.compile(r".*\.(tsv|txt|maf|seg|counts)(\.gz)?", re.IGNORECASE)
# Files of different pipelines are never mixed in a view. Among equally large sets, the earliest here is read.
_PIPELINES = (
    *("ascat3", "ascat2", "ascat", "absolute", "nocnv", "wgs", "gatk", "htseq.counts", "fpkm-uq", "fpkm"),
    *("ensemble_masked", "ensemble", "mutect", "muse", "varscan", "somaticsniper"),
)
_VIEW_ORDER = ("cn", "expression", "mutations", "methylation", "mirna", "protein")


def is_sample_sheet(table: Table) -> bool:
    return all(table.find(squash(name)) is not None for name in _MARKS)


def read_sheet(table: Table) -> pd.DataFrame:
    """A row for each file, with the one sample that it is about.

    A file made from a tumour and its normal lists both, in either order, and is about the tumour.
    """
    columns = {
        name: table.find(squash(name)) for name in ("File ID", "File Name", "Project ID", *_OF_SAMPLES)
    }
    sheet = table.read({name: at for name, at in columns.items() if at is not None})
    paired = [name for name in _OF_SAMPLES if name in sheet]
    rows = []
    for row in sheet.to_dict("records"):
        cells = {name: [cell.strip() for cell in row[name].split(",")] for name in paired}
        n_samples = len(cells["Sample ID"])
        # A file of several cases, such as a project's MAF, is no sample's.
        for at in range(n_samples if len(set(cells["Case ID"])) == 1 and row["Sample ID"] else 0):
            rows.append(row | {name: own[at if len(own) == n_samples else 0] for name, own in cells.items()})
    if not rows:
        raise InputError(f"{table.label} lists no file of a sample.")
    listed = pd.DataFrame(rows, dtype=object)
    order = pd.Series(tissues_of(listed)).sort_values(kind="stable").index
    return listed.loc[order].drop_duplicates("File ID").sort_index().reset_index(drop=True)


def _is_sheet(sheet: Any) -> bool:
    return isinstance(sheet, pd.DataFrame) and set(_MARKS) <= set(sheet.columns)


def sheet_as_clinical(sheet: pd.DataFrame) -> ClinicalTable:
    samples = sheet.drop(columns=["File ID", "File Name"]).drop_duplicates("Sample ID")
    return open_clinical(FrameTable(samples, "The sample sheet"), id_column="Case ID")


def is_download(folder: Path, sheet: Any) -> bool:
    """Whether a folder is laid out by file id, or comes with a sample sheet and is no cBioPortal study."""
    names = [path.name for depth in ("*", "*/*") for path in folder.glob(depth)]
    if any(re.fullmatch(r"meta.*study.*\.txt", name) for name in names):
        return False
    return _is_sheet(sheet) or any(
        _FILE_ID.fullmatch(name) or name.startswith("gdc_sample_sheet") for name in names
    )


def _sheet_in(folder: Path, label: str) -> pd.DataFrame:
    paths = [
        path for depth in ("", "*/") for path in sorted(folder.glob(f"{depth}*sheet*")) if path.is_file()
    ]
    tables = [FileTable(path) for path in paths if not path.name.startswith(".")]
    if not (sheets := [read_sheet(table) for table in tables if is_sample_sheet(table)]):
        raise InputError(
            f"{label} is a GDC download, and only its sample sheet says whose each file is; get the sheet "
            "from the cart, and put it in the folder or give it as samples=."
        )
    return pd.concat(sheets).drop_duplicates("File ID").reset_index(drop=True)


def _located(folder: Path, sheet: pd.DataFrame) -> list[Path | None]:
    """Each row's file: by its name, unpacked or not, or else the only table in its id's folder."""
    by_name, by_folder = defaultdict(list), defaultdict(list)
    for path in sorted(folder.rglob("[!.]*")):
        if _TABLE_NAME.fullmatch(path.name) and path.name != "annotations.txt":
            by_name[path.name.removesuffix(".gz")].append(path)
            by_folder[path.parent.name].append(path)
    names = sheet["File Name"].str.removesuffix(".gz")
    repeated = set(names[names.duplicated()])
    located = []
    for file_id, name in zip(sheet["File ID"], names, strict=True):
        own = by_folder[file_id]
        named = [path for path in by_name[name] if path in own or not (own or name in repeated)]
        located.append(named[0] if named else own[0] if len(own) == 1 else None)
    return located


def _sort_of_file(path: Path) -> tuple[str, str] | None:
    """The view that a file belongs in and what sort of file it is; None if it is of no use."""
    table = FileTable(path)
    if found := sample_format(table):
        view, name = found.view, found.name
    elif catalog.MUTATIONS.has_marks(table):
        view, name = "mutations", "MAFs"
    elif catalog.SEGMENTS.has_marks(table):
        view, name = "cn", "segments" if table.find("copynumber") is None else "allele-specific segments"
    else:
        return None
    pipeline = next((f" ({word})" for word in _PIPELINES if word in path.name.casefold()), "")
    return view, name + pipeline


def _rank(sort: str, files: pd.DataFrame) -> tuple[int, bool, int]:
    pipeline = next((at for at, word in enumerate(_PIPELINES) if f"({word})" in sort), len(_PIPELINES))
    return -files["Case ID"][files["tissue"] != NORMAL].nunique(), "segments" in sort, pipeline


def _files_by_view(
    folder: Path, label: str, sheet: pd.DataFrame, account: Account
) -> dict[str, pd.DataFrame]:
    """For each view, the rows of the sheet with the sort of file that covers the most patients."""
    files = sheet.assign(path=_located(folder, sheet), tissue=tissues_of(sheet))
    absent = files["File Name"][files["path"].isna() & files["File Name"].str.fullmatch(_TABLE_NAME.pattern)]
    if files["path"].isna().all():
        raise InputError(
            f"{label} has none of the sample sheet's tables, such as {examples(files['File Name'])}."
        )
    if len(absent):
        log.warning(f"{label} lacks {len(absent):,} files of the sample sheet ({examples(absent)}).")
    rows = defaultdict[Any, list[int]](list)
    for row, path in files["path"].dropna().items():
        rows[_sort_of_file(path)].append(row)
    if unused := rows.pop(None, []):
        account.note(
            f"{len(unused):,} files are of no sort that is read ({examples(files['File Name'][unused])})."
        )
    chosen = {}
    for view in _VIEW_ORDER:
        sorts = {sort: files.loc[own] for (name, sort), own in rows.items() if name == view}
        if ranked := sorted(sorts, key=lambda sort: _rank(sort, sorts[sort])):
            chosen[view], account.sources[view] = sorts[ranked[0]], ranked[0]
            others = "".join(f", not {len(sorts[sort]):,} of {sort}" for sort in ranked[1:])
            account.note(f"{view}: reading {len(chosen[view]):,} files of {ranked[0]}{others}.")
    if not chosen:
        raise InputError(f"{label} has no counts, copy number, mutations, methylation or protein values.")
    return chosen


def _read_view(files: pd.DataFrame, label: str, settings: Settings, account: Account) -> Any:
    """Normals and a sample's further aliquots are set aside unread."""
    is_normal = files["tissue"] == NORMAL
    if is_normal.all():
        raise InputError(
            f"{label} has only normal samples for {settings.view!r} ({examples(files['Sample ID'])})."
        )
    tumours = files[~is_normal].sort_values("File Name")
    is_repeat = tumours["Sample ID"].duplicated()
    account.leave_out(settings.view, list(files["Sample ID"][is_normal]), "normal tissue")
    account.leave_out(settings.view, list(tumours["File Name"][is_repeat]), "a sample's second file")
    paths = dict(tumours[~is_repeat][["Sample ID", "path"]].to_numpy())
    in_order = {name: paths[name] for name in sorted(paths, key=natural_key)}
    return read_files(in_order, label, replace(settings, build=settings.build or "hg38"))


def _clinical_tables(folder: Path) -> list[ClinicalTable]:
    """The last contact with a living patient may be only in follow_up.tsv, so that is read too."""
    tables = []
    for path in (path for depth in ("", "*/", "*/*/") for path in sorted(folder.glob(f"{depth}clinical*"))):
        if path.name in {"clinical.tsv", "clinical.tsv.gz"}:
            visits = map(FileTable, path.parent.glob("follow_up.tsv*"))
            tables += [open_clinical(table) for table in (FileTable(path), *visits) if table.rows]
        elif path.name.endswith(".tar.gz"):
            tables += clinical_in(path)
    return tables


def clinical_in(source: Any) -> list[ClinicalTable]:
    """The tables in the GDC's clinical download, as an archive or unpacked."""
    with unpacked(source) as folder:
        tables = _clinical_tables(folder)
    if not tables:
        raise InputError(f"{source} holds no clinical.tsv; give the clinical table itself.")
    return tables


def read_download(
    folder: Path,
    label: str,
    sheet: Any,
    clinical: Sequence[ClinicalTable],
    settings: Settings,
    *,
    profiles: Any,
    samples: SampleMap | None,
    reference: MuData | None,
    **options: Any,
) -> MuData:
    account, fitted = Account(), {} if reference is None else reference.mod
    if not _is_sheet(sheet):
        sheet = _sheet_in(folder, label)
        own = stated_map(sheet, label)
        samples = SampleMap(own.samples | (samples.samples if samples else {}), is_stated=True)
    files = _files_by_view(folder, label, sheet, account)
    if profiles is not None:
        files = {name: files[name] for name in checks.choices("profiles", profiles, list(files))}
    settings.check_views(files)
    views = {
        name: _read_view(rows, label, settings.of_view(name, fitted.get(name)), account)
        for name, rows in files.items()
    }
    tables = [*clinical, *_clinical_tables(folder)]
    return assemble(views, tables, settings, account, samples=samples, reference=reference, **options)


def with_downloads_read(
    sources: Mapping[str, Any],
    sheet: Any,
    settings: Settings,
    account: Account,
    samples: SampleMap | None,
    reference: MuData | None,
) -> tuple[dict[str, Any], SampleMap | None]:
    """The views' sources with each GDC download among them read, and the samples of their sheets."""
    views, listed = dict(sources), dict(samples.samples if samples else {})
    for name, source in sources.items():
        is_path = isinstance(source, str | PathLike) and "*" not in str(source)
        if not (is_path and sort_of(as_path(source), source) in {"folder", "archive"}):
            continue
        with unpacked(source) as folder:
            if not is_download(folder, sheet):
                continue
            own = sheet if _is_sheet(sheet) else _sheet_in(folder, str(source))
            found = _files_by_view(folder, str(source), own, Account())
            if name not in found and len(found) > 1:
                raise InputError(f"{source} holds {examples(found, 6)}; name the view as one of these.")
            fitted = None if reference is None else reference.mod.get(name)
            files = found.get(name, next(iter(found.values())))
            views[name] = _read_view(files, str(source), settings.of_view(name, fitted), account)
        listed = stated_map(own, str(source)).samples | listed
        samples = SampleMap(listed, is_stated=True)
    return views, samples

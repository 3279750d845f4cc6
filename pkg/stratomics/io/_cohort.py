"""From a user's files or objects to a cohort."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base.errors import InputError
from .._base.paths import FilePath, as_path
from .._core.copying import copied_if
from .._core.signature import checked, outline
from .._core.store import fit_keys
from . import _gdc
from ._cbioportal import read_study
from ._formats import long
from ._formats.clinical import ClinicalTable, open_clinical
from ._formats.settings import Settings
from ._matching.account import Account
from ._matching.assemble import assemble
from ._matching.clinical import add_clinical
from ._matching.positions import place_genes
from ._parsing.archives import unpacked
from ._parsing.files import sort_of
from ._parsing.tables import Table
from ._patients.sheets import stated_map
from .r_objects.multiassay import MultiAssay
from .sources import load

Source: TypeAlias = FilePath | pd.DataFrame | AnnData
ByView: TypeAlias = str | Mapping[str, str] | None


def _clinical_tables(clinical: Any, settings: Settings) -> tuple[list[ClinicalTable], pd.DataFrame | None]:
    """The clinical tables, and the GDC sample sheet if one is among them."""
    sources = [] if clinical is None else clinical if isinstance(clinical, list | tuple) else [clinical]
    tables, sheet = [], None
    for source in sources:
        if _holds_files(source):
            tables += _gdc.clinical_in(source)
            continue
        loaded = load(source, "The clinical table", separator=settings.separator, decimal=settings.decimal)
        if isinstance(loaded, MultiAssay):
            raise InputError(f"{source} is a whole cohort, not a clinical table.")
        if not isinstance(loaded, Table):
            tables.append(open_clinical(loaded.obs, id_column=settings.id_column))
        elif _gdc.is_sample_sheet(loaded):
            sheet = _gdc.read_sheet(loaded)
            tables.append(_gdc.sheet_as_clinical(sheet))
        else:
            tables.append(open_clinical(loaded, id_column=settings.id_column))
    return tables, sheet


def _holds_files(source: Any) -> bool:
    return isinstance(source, str | PathLike) and sort_of(as_path(source), source) in {"folder", "archive"}


def _sample_sheet(samples: Any) -> Any:
    """`samples` as a mapping or a DataFrame."""
    if samples is None or isinstance(samples, Mapping | pd.Series):
        return samples
    table = load(samples, "samples")
    if not isinstance(table, Table):
        raise InputError("samples must be a mapping, or a table with columns 'sample' and 'patient'.")
    return _gdc.read_sheet(table) if _gdc.is_sample_sheet(table) else table.as_text()


def _own_table(cohort: MuData) -> list[ClinicalTable]:
    """A MuData's own clinical columns, without those that mudata has copied from its views."""
    own = cohort.obs.drop(columns=[name for name in cohort.obs if name.split(":")[0] in cohort.mod])
    return [open_clinical(own)] if len(own.columns) else []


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
    reference: MuData | Mapping[str, Any] | None = None,
    value_column: ByView = None,
    id_column: ByView = None,
    separator: ByView = None,
    decimal: ByView = None,
    profiles: Mapping[str, str] | Sequence[str] | None = None,
) -> MuData:
    """Read several kinds of data on the same patients, and match them by id.

    Ids are matched by pattern, never by position: ``TCGA.A1.A0SB.01A`` is ``TCGA-A1-A0SB``, and ``X2079`` is
    ``2079``. Of a patient's samples the primary tumour is used, and never a normal. A patient who lacks a
    view is kept. A table of log2(count + 1) is turned back into counts, so that libraries can be sized.

    Parameters
    ----------
    views
        For each view's name, a path, a DataFrame or an AnnData. A file is recognised from its content: any
        that `read_matrix`, `read_seg` or `read_maf` reads. A folder, or a pattern such as ``"cnvkit/*.cns"``,
        has a file for each sample. Or a whole cohort: a cBioPortal study or a GDC download, as a folder or
        an archive, an .h5mu file, a saved MultiAssayExperiment, a MuData, or a long table with a ``view``
        column. One that is already matched, discretised or fitted keeps all that it holds, and only gains
        the columns of `clinical`.
    clinical
        One or more tables that `read_clinical` reads, GEO series matrices, or the GDC's clinical archive.
        What the views say of their samples, as in an AnnData's ``obs``, is added after them.
    samples
        The patient of each sample, where no pattern and no clinical table tells: a mapping, a table with the
        columns ``sample`` and ``patient`` and perhaps ``tissue_type``, or a sample sheet of the GDC or ICGC.
    patients_in
        "rows" or "columns", for all tables or for each by name. By default it is found from the ids.
    genes, build, genes_build
        As in `read_seg`. `genes` also gives positions to the features of other views.
    sequenced
        As in `read_maf`.
    event_values
        As in `read_clinical`.
    reference
        A fitted cohort or a signature, when reading new patients for `tl.predict`. Segments are then laid on
        its features, and a MAF gives zeros for its genes.
    value_column
        The column to read where a file has several measures, such as ``"tpm_unstranded"``. With several
        views, a mapping from their names, as in ``{"expression": "tpm_unstranded"}``.
    id_column
        The column that names the rows, likewise. Under the name "clinical", the patients' ids.
    separator, decimal
        The character between cells (or "tab", or "space") and the decimal mark, for all text files or by
        view, with "clinical" for those tables. By default they are found from the first lines.
    profiles
        For a cBioPortal study, as in `read_cbioportal`. For a GDC download, a list of the views to read.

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

    Examples
    --------
    >>> import pandas as pd
    >>> import stratomics as stx
    >>> cn = pd.DataFrame({"P1_T": [1, 0], "P1_N": [0, 0], "P2_T": [-1, 1]}, index=["MYC", "TP53"])
    >>> rna = pd.DataFrame({"P2": [5.1, 7.3], "P1": [8.2, 6.4]}, index=["MYC", "TP53"])
    >>> stx.io.read_cohort({"cn": cn, "expression": rna})["cn"].obs["sample"].to_dict()
    {'P1': 'P1_T', 'P2': 'P2_T'}
    """
    if isinstance(reference, Mapping) and not isinstance(reference, MuData):
        reference = outline(checked(reference, "reference"))
    if reference is not None and not isinstance(reference, MuData):
        raise InputError(f"reference must be a fitted MuData or a signature, not {type(reference).__name__}.")
    settings = Settings(genes, build, genes_build, sequenced, value_column, id_column, separator, decimal)
    tables, sheet = _clinical_tables(clinical, settings.of_clinical())
    sheet = sheet if samples is None else _sample_sheet(samples)
    sheet_label = str(samples) if isinstance(samples, str | PathLike) else "samples"
    stated = None if sheet is None else stated_map(sheet, sheet_label)
    options: dict[str, Any] = {"samples": stated, "event_values": event_values, "reference": reference}

    label = str(views) if isinstance(views, str | PathLike) else "views"
    if isinstance(views, str | PathLike) and _holds_files(views):
        with unpacked(views) as folder:
            if _gdc.is_download(folder, sheet):
                return _gdc.read_download(
                    folder, label, sheet, tables, settings, profiles=profiles, **options
                )
            return read_study(folder, tables, settings, label=label, profiles=profiles, **options)
    cohort: Any = views
    if not isinstance(views, Mapping | MultiAssay):
        common = settings.of_view("")
        cohort = load(views, label, separator=common.separator, decimal=common.decimal)
    if isinstance(cohort, Table) and long.is_long(cohort) and (names := long.views_in(cohort)):
        cohort = dict.fromkeys(names, cohort)
    if isinstance(cohort, Mapping):
        settings.check_views(cohort)
        account = Account()
        sources, options["samples"] = _gdc.with_downloads_read(
            cohort, sheet, settings, account, stated, reference
        )
        options |= {"patients_in": patients_in, "needs_ids": len(cohort) + len(tables) > 1}
        return assemble(sources, tables, settings, account, **options)
    if isinstance(cohort, MultiAssay):
        tables += [] if cohort.clinical is None else [open_clinical(cohort.clinical)]
        options["samples"] = stated or stated_map(cohort.patients, label)
        matched = assemble(cohort.views, tables, settings, Account(), **options)
        return matched if stated else cohort.under_primary_ids(matched)
    if not isinstance(cohort, MuData):
        raise InputError(f"{label} is not a whole cohort; name each view, as in {{'cn': 'cn.tsv'}}.")
    is_discretised = any("levels" in view.uns for view in cohort.mod.values())
    if "matching" in cohort.uns or is_discretised or fit_keys(cohort):
        cohort = copied_if(True, cohort) if cohort is views and (tables or genes is not None) else cohort
        place_genes(cohort.mod.values(), settings)
        if tables:
            add_clinical(cohort, tables, stated, event_values)
        return cohort
    options["needs_ids"] = len(cohort.mod) + len(tables) > 1
    matched = assemble(cohort.mod, tables + _own_table(cohort), settings, Account(), **options)
    matched.uns.update(cohort.uns)
    return matched

"""A study's profiles as views, with zeros only where a sample was tested."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from ..._base.paths import FilePath
from .._formats.clinical import ClinicalTable, open_clinical
from .._formats.long import read_long
from .._formats.maf import maf_view, mask_off_panel
from .._formats.seg import seg_view
from .._formats.settings import Settings
from .._matching.account import Account
from .._matching.assemble import assemble
from .._parsing.archives import unpacked
from .._parsing.features import by_sample, view_of_grid
from .._parsing.genome import build_name
from .._parsing.grid import Grid, read_grid
from .._parsing.matrix import read_plain
from .._parsing.tables import Table
from .profiles import ARM_LEVEL, chosen_profiles, name_of
from .study import Meta, Study

_CASE_LISTS = {"MAF": "_sequenced", "SV": "_sv"}
_COPY_NUMBER_KINDS = {"DISCRETE": "calls", "DISCRETE_LONG": "calls", "LOG2-VALUE": "log_ratio"}
_ENTITY_COLUMNS = ("NAME", "DESCRIPTION", "URL")
_PARTIAL_DELETION = -1.5


def _generic_assay(table: Table, meta: Meta) -> Grid:
    """The meta file lists the columns that describe each row. All others are samples."""
    described = {*_ENTITY_COLUMNS, *re.findall(r"[^,\s]+", meta.get("generic_entity_meta_properties", ""))}
    columns = dict(enumerate(table.header[1:], start=1))
    annotations = {at: columns.pop(at) for at, name in list(columns.items()) if name in described}
    grid = read_grid(table, 0, annotations, columns)
    if ARM_LEVEL in name_of(meta):
        grid.rows.index = grid.rows.index.str.removesuffix("_status")
        grid.kind = "calls"
    elif "methylation" in name_of(meta) and "NAME" in grid.rows:
        grid.rows["gene"] = grid.rows.pop("NAME").replace("NA", "")
    return grid


def _matrix_view(study: Study, meta: Meta) -> AnnData:
    table, alteration, datatype = study.table(meta), meta.get("genetic_alteration_type"), meta.get("datatype")
    if alteration == "GENERIC_ASSAY":
        grid = _generic_assay(table, meta)
    else:
        grid = read_long(table, Settings()) if datatype == "DISCRETE_LONG" else read_plain(table)
    if alteration == "COPY_NUMBER_ALTERATION":
        grid.kind = _COPY_NUMBER_KINDS.get(str(datatype), grid.kind)
    elif datatype == "Z-SCORE" or alteration == "PROTEIN_LEVEL":
        grid.kind = "continuous"
    if grid.kind == "calls":
        # The portal loads a deep deletion of part of a gene as a deep deletion.
        grid.values[grid.values == _PARTIAL_DELETION] = -2
    return by_sample(view_of_grid(grid, patients_in_rows=False), table.label)


def _genes_on_panels(study: Study, mutations: AnnData, meta: Meta, account: Account) -> dict[str, set[str]]:
    """Each panel's genes: as the study lists them, or else those that the study shows it to cover."""
    genes = study.listed_panels()
    panel_of = pd.Series(study.panel_of_samples(meta, mutations.obs_names), dtype=object)
    unlisted = sorted(set(panel_of) - set(genes))
    if not unlisted:
        return genes
    evidence = [(mutations, mutations.X == 1, panel_of)]
    for calls in study.of_type("DISCRETE", "DISCRETE_LONG")[:1]:
        view = _matrix_view(study, calls)
        panels = pd.Series(study.panel_of_samples(calls, view.obs_names), dtype=object)
        # Zeros show that a gene was covered only if the table leaves it missing on another panel.
        is_known = ~np.isnan(view.X)
        evidence.append((view, is_known & ((view.X != 0) | ~is_known.all(axis=0)), panels))
    covered = defaultdict(set)
    for view, is_covered, panels in evidence:
        for panel in unlisted:
            rows = (panels.reindex(view.obs_names) == panel).to_numpy()
            covered[panel].update(view.var_names[is_covered[rows].any(axis=0)])
    # Each version of MSK-IMPACT holds the genes of the one before.
    versions = [panel for panel in unlisted if re.fullmatch(r"(MSK-)?IMPACT\d{3}", panel)]
    for earlier, later in pairwise(versions):
        covered[later] |= covered[earlier]
    sizes = ", ".join(f"{panel} {len(covered[panel]):,}" for panel in unlisted)
    account.note(
        f"The study does not list its panels' genes; those with any call on a panel count ({sizes})."
    )
    return genes | covered


def _read_profile(
    study: Study, name: str, meta: Meta, settings: Settings, account: Account, reference: AnnData | None
) -> AnnData:
    if meta.get("datatype") == "SEG":
        build = settings.build or meta.get("reference_genome_id")
        positions, genes_build = settings.positions
        if positions is None and reference is not None and "start" in reference.var:
            positions, genes_build = reference.var, reference.uns.get("build")
        stated = None if build is None else build_name(f"The genome of {study.label}", build)
        return seg_view(study.table(meta), positions, build=stated, features_build=genes_build)
    if meta.get("datatype") in _CASE_LISTS:
        listed = study.cases(_CASE_LISTS[meta["datatype"]])
        view = maf_view(
            study.table(meta),
            sequenced=listed if settings.sequenced is None else settings.sequenced,
            genes=[] if reference is None else reference.var_names,
            keep_filtered=True,
            is_dense="gene_panel" in meta or bool(study.panel_of_samples(meta, [])),
        )
        genes = _genes_on_panels(study, view, meta, account)
    else:
        view, genes = _matrix_view(study, meta), study.listed_panels()
        profiled = study.cases("_cna") if view.uns.get("kind") == "calls" else None
        # A table of calls is filled with zeros for the samples that were never profiled.
        is_filling = ~view.obs_names.isin(profiled or view.obs_names) & ~(np.abs(view.X) > 0).any(axis=1)
        view.X[is_filling] = np.nan
    panel_of = study.panel_of_samples(meta, view.obs_names)
    mask_off_panel(view, {sample: genes[panel] for sample, panel in panel_of.items() if panel in genes})
    return view


def read_study(
    path: Any,
    clinical: Sequence[ClinicalTable],
    settings: Settings,
    *,
    label: str | None = None,
    profiles: Mapping[str, str] | Sequence[str] | None = None,
    reference: MuData | None = None,
    **options: Any,
) -> MuData:
    account = Account()
    with unpacked(path, "a cBioPortal study's folder or archive") as folder:
        study = Study(folder, label or str(path))
        chosen = chosen_profiles(study, profiles, account, () if reference is None else list(reference.mod))
        views = {}
        for name, meta in chosen.items():
            account.sources[name] = meta["data_filename"]
            account.note(f"{name}: reading {meta['data_filename']} ({meta.get('datatype', 'no data type')}).")
            fitted = None if reference is None else reference.mod.get(name)
            views[name] = _read_profile(study, name, meta, settings, account, fitted)
        attributes = study.of_type("PATIENT_ATTRIBUTES", "SAMPLE_ATTRIBUTES")
        tables = [*clinical, *(open_clinical(study.table(meta)) for meta in attributes)]
    return assemble(views, tables, settings, account, reference=reference, **options)


def read_cbioportal(
    path: FilePath,
    *,
    profiles: Mapping[str, str] | Sequence[str] | None = None,
    genes: FilePath | pd.DataFrame | None = None,
    genes_build: str | None = None,
    event_values: Any = None,
) -> MuData:
    """Read a study as cBioPortal gives it for download.

    Parameters
    ----------
    path
        The study's folder, or its .tar.gz or .zip archive.
    profiles
        The views to read, among "cn", "expression", "mutations", "methylation", "protein" and "mirna"; by
        default the first three, as far as the study has them. Each comes from the best profile that has at
        least 80% as many samples as the largest: discrete calls before log ratios, segments and arms, and
        RNA-seq before arrays and z-scores. Or, for each view, the ``stable_id`` or file name of its profile.
    genes, genes_build
        As in `read_seg`.
    event_values
        As in `read_clinical`.

    Returns
    -------
    MuData
        As from `read_cohort`, with the attributes of patients and of their samples in ``obs``. A sequenced
        sample without a mutation has zeros; a gene off its panel is missing.

    Raises
    ------
    InputError
        If the path is not a study, the archive is damaged, or a file that is needed is absent or unreadable.
    """
    settings = Settings(genes=genes, genes_build=genes_build)
    return read_study(path, [], settings, profiles=profiles, event_values=event_values)

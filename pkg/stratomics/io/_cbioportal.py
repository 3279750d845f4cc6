"""A cBioPortal study, through its meta files, case lists and gene panels."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base.errors import InputError
from .._base.log import examples
from .._base.paths import FilePath
from ._formats.clinical import ClinicalTable, open_clinical
from ._formats.maf import maf_view, mask_off_panel
from ._formats.seg import seg_view
from ._formats.settings import Settings
from ._matching.account import Account
from ._matching.assemble import assemble
from ._parsing.archives import unpacked
from ._parsing.files import open_file, reading
from ._parsing.genome import build_name
from ._parsing.tables import FileTable
from .sources import matrix_view

Meta = dict[str, str]

# For each view, the alteration type and the data types in order of preference.
_DEFAULTS = {
    "cn": ("COPY_NUMBER_ALTERATION", ["DISCRETE", "DISCRETE_LONG", "LOG2-VALUE", "CONTINUOUS", "SEG"]),
    "expression": ("MRNA_EXPRESSION", ["CONTINUOUS", "Z-SCORE"]),
    "mutations": ("MUTATION_EXTENDED", ["MAF"]),
}
_CASE_LISTS = {"MAF": "_sequenced", "SV": "_sv"}
_KINDS = {"DISCRETE": "calls", "DISCRETE_LONG": "calls", "LOG2-VALUE": "log_ratio", "Z-SCORE": "continuous"}


class _Study:
    """A study's folder. `label` is what the user calls it, which for an archive is not where it lies."""

    def __init__(self, root: Path, label: str) -> None:
        homes = [path.parent for depth in ("", "*/", "*/*/") for path in root.glob(f"{depth}meta*study*.txt")]
        homes = sorted(set(homes)) if root not in homes else [root]
        if len(homes) != 1:
            found = f"holds {len(homes)} studies; give one" if homes else "has no meta_study.txt"
            raise InputError(f"{label} is not a cBioPortal study: it {found}.")
        self.folder = homes[0]
        self.label = str(Path(label) / self.folder.relative_to(root))
        self.metas = self.fields_of("*meta*")
        self.profiles = [meta for meta in self.metas if "data_filename" in meta]

    def fields_of(self, pattern: str) -> list[Meta]:
        """The "name: value" lines of each file that fits the pattern."""
        files = []
        for path in sorted(self.folder.glob(pattern)):
            # Data files can have "meta" in their names too; "._" files are macOS's.
            if path.is_file() and not re.match(r"\.|data_(?!gene_panel)", path.name):
                with reading(f"{self.label}/{path.name}"), open_file(path, "rb") as content:
                    text = content.read().decode("utf-8-sig", errors="replace")
                files.append({name: value.strip() for name, value in re.findall(r"(?m)^(\w+):(.*)", text)})
        return files

    def table(self, meta: Meta) -> FileTable:
        name = meta["data_filename"]
        path = self.folder / name
        if Path(name).is_absolute() or ".." in Path(name).parts or not path.exists():
            raise InputError(f"{self.label} lacks {name}, which one of its meta files names.")
        return FileTable(path, label=f"{self.label}/{name}")

    def of_type(self, *datatypes: str) -> list[Meta]:
        return [meta for datatype in datatypes for meta in self.profiles if meta.get("datatype") == datatype]

    def cases(self, suffix: str) -> list[str] | None:
        for listed in self.fields_of("case_lists/*"):
            if listed.get("stable_id", "").endswith(suffix):
                return listed.get("case_list_ids", "").split()
        return None

    def panel_of_samples(self, meta: Meta) -> dict[str, str]:
        """The panel of each sample in a profile; samples with whole exomes or genomes are absent."""
        for matrix in self.of_type("GENE_PANEL_MATRIX"):
            table = self.table(matrix)
            if meta.get("stable_id") in table.header:
                listed = table.read({"sample": 0, "panel": table.header.index(meta["stable_id"])})
                return dict(listed[~listed["panel"].isin(["", "NA", "WXS", "WGS", "WXS/WGS"])].to_numpy())
        return {}


def _default_profiles(study: _Study) -> dict[str, Meta]:
    chosen = {}
    for view, (alteration, datatypes) in _DEFAULTS.items():
        ranked = []
        for meta in study.of_type(*datatypes):
            name = (meta.get("stable_id", "") + meta["data_filename"]).casefold()
            if meta.get("genetic_alteration_type") == alteration and "mirna" not in name:
                rank = (datatypes.index(meta["datatype"]), "seq" not in name, "all_sample" not in name)
                ranked.append((rank, name, meta))
        if ranked:
            chosen[view] = min(ranked, key=lambda entry: entry[:2])[2]
    if not chosen:
        raise InputError(f"{study.label} has no copy number, expression or mutations; name profiles=.")
    return chosen


def _named_profiles(study: _Study, profiles: Mapping[str, str]) -> dict[str, Meta]:
    if not isinstance(profiles, Mapping):
        raise InputError(f"profiles must map views to profiles, as in {{'cn': 'gistic'}}, not {profiles!r}.")
    data = [meta for meta in study.profiles if meta.get("genetic_alteration_type") != "CLINICAL"]
    known = {meta.get(field): meta for field in ("data_filename", "stable_id") for meta in data}
    for wanted in profiles.values():
        if wanted not in known:
            names = [meta.get("stable_id", meta["data_filename"]) for meta in data]
            raise InputError(f"{study.label} has no profile {wanted!r}; it has {examples(names, 20)}.")
    return {view: known[wanted] for view, wanted in profiles.items()}


def _matrix_view(study: _Study, meta: Meta) -> AnnData:
    view = matrix_view(study.table(meta))
    is_copy_number = meta.get("genetic_alteration_type") == "COPY_NUMBER_ALTERATION"
    if meta.get("datatype") in _KINDS and (is_copy_number or meta["datatype"] == "Z-SCORE"):
        view.uns["kind"] = _KINDS[meta["datatype"]]
    return view


def _genes_on_panels(study: _Study, mutations: AnnData, meta: Meta, account: Account) -> dict[str, set[str]]:
    """Each panel's genes: as the study lists them, or else those that the study shows it to cover."""
    genes = _listed_panels(study)
    panel_of = pd.Series(study.panel_of_samples(meta), dtype=object)
    unlisted = sorted(set(panel_of) - set(genes))
    if not unlisted:
        return genes
    evidence = [(mutations, mutations.X == 1, panel_of)]
    for calls in study.of_type("DISCRETE", "DISCRETE_LONG")[:1]:
        view, panels = _matrix_view(study, calls), pd.Series(study.panel_of_samples(calls), dtype=object)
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


def _listed_panels(study: _Study) -> dict[str, set[str]]:
    files = study.fields_of("*gene_panel*") + study.fields_of("gene_panels/*")
    return {
        file["stable_id"]: set(file["gene_list"].split())
        for file in files
        if {"stable_id", "gene_list"} <= set(file)
    }


def _read_profile(
    study: _Study, name: str, meta: Meta, settings: Settings, account: Account, reference: AnnData | None
) -> AnnData:
    if meta.get("datatype") == "SEG":
        build = settings.build or meta.get("reference_genome_id")
        positions, genes_build = settings.positions
        if positions is None and reference is not None and "start" in reference.var:
            positions, genes_build = reference.var, reference.uns.get("build")
        stated = None if build is None else build_name(f"The genome of {study.label}", build)
        return seg_view(study.table(meta), positions, build=stated, features_build=genes_build)
    panel_of = study.panel_of_samples(meta)
    if meta.get("datatype") in _CASE_LISTS:
        listed = study.cases(_CASE_LISTS[meta["datatype"]])
        view = maf_view(
            study.table(meta),
            sequenced=listed if settings.sequenced is None else settings.sequenced,
            genes=[] if reference is None else reference.var_names,
            keep_filtered=True,
            is_dense=bool(panel_of),
        )
        genes = _genes_on_panels(study, view, meta, account)
    else:
        view, genes = _matrix_view(study, meta), _listed_panels(study)
        profiled = study.cases("_cna") if view.uns.get("kind") == "calls" else None
        # A table of calls is filled with zeros for the samples that were never profiled.
        is_filling = ~view.obs_names.isin(profiled or view.obs_names) & ~(np.abs(view.X) > 0).any(axis=1)
        view.X[is_filling] = np.nan
    mask_off_panel(view, {sample: genes[panel] for sample, panel in panel_of.items() if panel in genes})
    return view


def read_study(
    path: Any,
    clinical: Sequence[ClinicalTable],
    settings: Settings,
    *,
    label: str | None = None,
    profiles: Mapping[str, str] | None = None,
    reference: MuData | None = None,
    **options: Any,
) -> MuData:
    account = Account()
    with unpacked(path, "a cBioPortal study's folder or archive") as folder:
        study = _Study(folder, label or str(path))
        chosen = _default_profiles(study) if profiles is None else _named_profiles(study, profiles)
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
    profiles: Mapping[str, str] | None = None,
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
        For each view, the ``stable_id`` or the file name of the profile to read. By default "cn" is the
        discrete calls (else log ratios, else segments), "expression" the RNA-seq or array values (else
        z-scores), and "mutations" the MAF, as far as the study has them.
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

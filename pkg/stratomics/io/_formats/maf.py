"""Mutation calls as a matrix of samples by genes."""

import re
from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.paths import FilePath, as_path
from ..._core.cells import id_text, squash
from .._parsing.files import open_file, reading, sort_of, wrong_sort
from .._parsing.genome import CHROMOSOME_COLUMNS, SYMBOL_COLUMNS, chromosome_names
from .._parsing.tables import Table, open_table
from .._patients.ids import identify, loose

_MAX_DENSE_CELLS = 50_000_000
_SAMPLE_COLUMNS = ("tumorsamplebarcode", "sampleid", "sample", "patientid", "patient")
_EFFECT_COLUMNS = ("variantclassification", "effect", "consequence", "mutationtype")
_PARTNER_COLUMNS = ("site1hugosymbol", "site2hugosymbol")
# MAF classes, Sequence Ontology terms and ANNOVAR's words, without case or punctuation.
_NON_SILENT = re.compile(
    "missense|nonsense(?!mediated)|nonstop|frameshift|inframe|splicesite|spliceacceptor|splicedonor(?!5th|region)"
    "|translationstartsite|startlost|startloss|stopgain|stoplost|stoploss|nonsynonymous|proteinaltering"
    "|transcriptablation|startcodon|stopcodon|^splicing$|^rearranged$"
)
_SILENT = re.compile(
    "silent|synonymous|utr|flank|intron|igr|intergenic|rna|splice|stream|noncoding|retained|targetedregion"
    "|regulatory|denovostart|fusion|unknown|codingsequence|nmdtranscript|^na$|^$"
)
# "wga" marks amplified DNA in TCGA's calls, not a doubtful call.
_PASSED = {"pass", "", "na", "wga", "nativewgamix"}


def _columns(table: Table) -> dict[str, int | None]:
    names = {"gene": SYMBOL_COLUMNS, "sample": _SAMPLE_COLUMNS, "effect": _EFFECT_COLUMNS}
    return {column: table.find(*spellings) for column, spellings in names.items()}


def is_maf(table: Table) -> bool:
    has_own_column = table.find("tumorsamplebarcode", *_PARTNER_COLUMNS) is not None
    return has_own_column or None not in _columns(table).values()


def read_ids(source: Any) -> list[str]:
    """Ids from a collection, from a cBioPortal case list, or from a file with one on each line."""
    if not isinstance(source, str | PathLike):
        if not isinstance(source, Iterable):
            raise InputError(f"sequenced must be a list of ids or a file of them, not {source!r}.")
        return [id_text(name) for name in source]
    path = as_path(source)
    if (sort := sort_of(path, source)) != "text":
        raise wrong_sort(source, sort, "a list of ids")
    with reading(source), open_file(path) as content:
        text = content.read()
    if listed := re.search(r"^case_list_ids:(.*)", text, re.MULTILINE):
        return listed[1].split()
    names = [line.strip().strip('"') for line in text.splitlines() if not line.startswith("#")]
    names = [name for name in names if name and squash(name) not in {*_SAMPLE_COLUMNS, "x", "id"}]
    if not names:
        raise InputError(f"{source} is empty, or lists no ids.")
    return names


def _counts(calls: pd.DataFrame, label: str, *, keep_filtered: bool) -> np.ndarray:
    """A mask of the calls that count as a mutation of their gene."""
    effects = {effect: squash(effect) for effect in calls["effect"].unique()}
    non_silent = [effect for effect, word in effects.items() if _NON_SILENT.search(word)]
    unknown = [effect for effect, word in effects.items() if not _SILENT.search(word)]
    unknown = [effect for effect in unknown if effect not in non_silent]
    if unknown and not non_silent:
        raise InputError(f"{label}: cannot tell whether {examples(unknown)} are silent; use MAF's classes.")
    if unknown:
        n_unknown = calls["effect"].isin(unknown).sum()
        log.warning(f"{label}: {n_unknown:,} calls of unknown classes ({examples(unknown)}) are not counted.")
    counts = calls["effect"].isin(non_silent) & ~calls["gene"].isin(["", "Unknown", "."])
    if "status" in calls:
        counts &= ~calls["status"].str.casefold().isin(["wildtype", "loh"])
    if "filter" in calls and not keep_filtered:
        failing = [mark for mark in calls["filter"].unique() if squash(mark) not in _PASSED]
        failed = counts & calls["filter"].isin(failing)
        if failed.any():
            log.info(
                f"{label}: {failed.sum():,} calls that failed a filter ({examples(failing)}) are left out."
            )
        counts &= ~failed
    return counts.to_numpy(dtype=bool)


def _without_calls(listed: list[str], called: list[str], label: str) -> list[str]:
    """The sequenced samples that the file does not mention, under any spelling or as their patient."""
    patients = [loose(sample.patient) for sample in identify(called)]
    seen = {*map(loose, called), *patients}
    unplaced = {patient for patient, name in zip(patients, called, strict=True) if patient == loose(name)}
    absent = [
        name
        for name, sample in zip(listed, identify(listed), strict=True)
        if loose(name) not in seen and loose(sample.patient) not in unplaced
    ]
    # A list may hold "-01" where the file has "-01A-11D": the same tissue of the same patient.
    tissues = set(identify(called))
    absent = [name for name, sample in zip(absent, identify(absent), strict=True) if sample not in tissues]
    if listed and len(absent) == len(listed):
        raise InputError(
            f"{label} has none of the sequenced samples: it has {examples(called)}, "
            f"and the list has {examples(listed)}."
        )
    return list(dict.fromkeys(absent))


def _matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], *, is_dense: bool) -> Any:
    if is_dense:
        values = np.zeros(shape, dtype=np.float32)
        values[rows, columns] = 1
        return values
    from scipy import sparse

    return sparse.csr_matrix((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=shape).sign()


def mask_off_panel(view: AnnData, panels: Mapping[str, Collection[str]]) -> None:
    """Make missing the zeros of genes that were not on a sample's panel, in place."""
    off_panel: dict[int, np.ndarray] = {}
    for row, sample in enumerate(view.obs_names):
        if (genes := panels.get(sample)) is not None:
            if id(genes) not in off_panel:
                off_panel[id(genes)] = ~view.var_names.isin(list(genes))
            view.X[row, off_panel[id(genes)] & (view.X[row] == 0)] = np.nan


def _read_calls(table: Table) -> pd.DataFrame:
    """A row for each call. A structural variant is a call in the gene at each of its ends."""
    columns = _columns(table)
    partners = [at for at in map(table.find, _PARTNER_COLUMNS) if at is not None]
    if partners and (sample := columns["sample"]) is not None:
        sites = [table.read({"gene": at, "sample": sample}) for at in partners]
        return pd.concat(sites).replace({"gene": {"NA": ""}}).assign(effect="rearranged")
    if None in columns.values():
        raise InputError(
            f"{table.label} is not a MAF, with Hugo_Symbol, Tumor_Sample_Barcode and Variant_Classification: "
            f"it starts with {examples(table.header, 4)}."
        )
    columns |= {"chromosome": table.find(*CHROMOSOME_COLUMNS), "filter": table.find("filter")}
    columns |= {"status": table.find("mutationstatus")}
    calls = table.read({name: at for name, at in columns.items() if at is not None})
    return calls[calls["gene"] != table.header[columns["gene"] or 0]]


def maf_view(
    table: Table,
    *,
    sequenced: Any = None,
    genes: Iterable[str] = (),
    keep_filtered: bool = False,
    is_dense: bool = False,
) -> AnnData:
    """Mutations by sample and gene. `genes` are added with zeros where the file has no mutation in them."""
    calls = _read_calls(table)
    if (calls["sample"] == "").any():
        raise InputError(
            f"{table.label}, row {(calls['sample'] == '').idxmax() + 1:,}: the sample is missing."
        )

    called = list(calls["sample"].unique())
    stated = [line.split()[1:] for line in table.comments if line.startswith("#sequenced_samples:")]
    listed = read_ids(sequenced) if sequenced is not None else next(iter(stated), [])
    samples = pd.Index(called + _without_calls(listed, called, table.label), dtype=object)
    mutations = calls[_counts(calls, table.label, keep_filtered=keep_filtered)]
    var = pd.DataFrame(index=pd.Index(sorted({*mutations["gene"], *genes}), dtype=object))
    if not len(var):
        raise InputError(f"{table.label} has no non-silent mutation.")
    if "chromosome" in mutations:
        places = mutations.groupby("gene")["chromosome"].min()
        var["chromosome"] = chromosome_names(places.reindex(var.index))
    values = _matrix(
        samples.get_indexer(mutations["sample"]),
        var.index.get_indexer(mutations["gene"]),
        (len(samples), len(var)),
        is_dense=is_dense or len(samples) * len(var) <= _MAX_DENSE_CELLS,
    )
    log.info(f"{table.label}: {len(mutations):,} of {len(calls):,} calls count, in {len(samples):,} samples.")
    return AnnData(values, obs=pd.DataFrame(index=samples), var=var, uns={"kind": "binary"})


def read_maf(
    path: FilePath | pd.DataFrame,
    *,
    sequenced: Iterable[str] | FilePath | None = None,
    panels: Mapping[str, Collection[str]] | None = None,
    keep_filtered: bool = False,
) -> AnnData:
    """Read mutation calls as a matrix: 1 where a sample has a non-silent mutation in a gene, else 0.

    Parameters
    ----------
    path
        A MAF, a Xena mutation table, cBioPortal's table of structural variants, or a DataFrame of one.
    sequenced
        The samples that were sequenced, or a file of them. Those without a call get zeros. By default they
        are the samples in the file; all others are absent from the view, and so missing.
    panels
        For each sample that was sequenced with a panel, the panel's genes. Other genes are missing for it.
    keep_filtered
        Count the calls whose ``FILTER`` is not ``PASS`` too.

    Returns
    -------
    AnnData
        Samples by the genes mutated in any of them, with ``uns["kind"]`` "binary". ``X`` is sparse above 50
        million cells, unless there are panels.

    Raises
    ------
    InputError
        If the file lacks a column for the gene, the sample or the class of the variant.
    """
    table = open_table(path, "The table of mutations")
    view = maf_view(table, sequenced=sequenced, keep_filtered=keep_filtered, is_dense=panels is not None)
    if panels is not None:
        if not isinstance(panels, Mapping) or not view.obs_names.isin(list(panels)).any():
            raise InputError(f"panels must map samples, such as {examples(view.obs_names)}, to their genes.")
        mask_off_panel(view, panels)
    return view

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
from ..._core.genes import canonical, match
from .._parsing.files import open_file, reading, sort_of, wrong_sort
from .._parsing.genome import chromosome_names
from .._parsing.tables import Table
from .._patients.ids import identify, loose
from .opening import Tables, each_table, open_any_table
from .variant_calls import SAMPLE_COLUMNS, counted, read_calls
from .variant_calls import is_maf as is_maf

_MAX_DENSE_CELLS = 50_000_000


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
    names = [name for name in names if name and squash(name) not in {*SAMPLE_COLUMNS, "x", "id"}]
    if not names:
        raise InputError(f"{source} is empty, or lists no ids.")
    return names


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
    # A panel's list may keep a gene's former symbol, such as MLL2 for KMT2D.
    symbols = canonical(view.var_names if panels else [])
    for row, sample in enumerate(view.obs_names):
        if (panel := panels.get(sample)) is not None:
            if id(panel) not in off_panel:
                off_panel[id(panel)] = ~symbols.isin(canonical(panel))
            view.X[row, off_panel[id(panel)] & (view.X[row] == 0)] = np.nan


def _calls_and_samples(tables: Tables) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The calls of all tables, their samples, and those that a header lists as sequenced."""
    parts, samples, listed = [], [], []
    for sample, table in each_table(tables):
        stated = [line.split()[1:] for line in table.comments if line.startswith("#sequenced_samples:")]
        listed += next(iter(stated), [])
        if sample is not None and not table.rows:
            samples.append(sample)
        else:
            parts.append(read_calls(table, sample))
            samples += list(parts[-1]["sample"].unique())
    calls = pd.concat(parts) if parts else pd.DataFrame(columns=["gene", "sample", "effect"], dtype=object)
    return calls, list(dict.fromkeys(samples)), listed


def _under_names(called: pd.Series, known: pd.Index) -> pd.Series:
    """Genes under the names that a fit knows them by: under any other, the fit's would be all zeros."""
    codes, names = pd.factorize(called)
    at = match(names, known)
    return pd.Series(np.where(at < 0, names, known[at])[codes], index=called.index, dtype=object)


def maf_view(
    tables: Tables,
    *,
    sequenced: Any = None,
    genes: Iterable[str] = (),
    keep_filtered: bool = False,
    keep_germline: bool = False,
    is_dense: bool = False,
    label: str = "The mutation calls",
) -> AnnData:
    """Mutations by sample and gene. `genes` are added with zeros where the file has no mutation in them.

    `label` stands for several files in messages.
    """
    label = tables.label if isinstance(tables, Table) else label
    calls, called, listed = _calls_and_samples(tables)
    listed = listed if sequenced is None else read_ids(sequenced)
    samples = pd.Index(called + _without_calls(listed, called, label), dtype=object)
    mutations = calls[counted(calls, label, keep_filtered=keep_filtered, keep_germline=keep_germline)]
    known = pd.Index(list(genes), dtype=object)
    if len(known):
        mutations = mutations.assign(gene=_under_names(mutations["gene"], known).array)
    var = pd.DataFrame(index=pd.Index(sorted({*mutations["gene"].unique(), *known}), dtype=object))
    if not len(var):
        raise InputError(f"{label} has no non-silent somatic mutation.")
    if "chromosome" in mutations:
        places = mutations[["gene", "chromosome"]].dropna().drop_duplicates().sort_values("chromosome")
        chromosomes = places.drop_duplicates("gene").set_index("gene")["chromosome"]
        var["chromosome"] = chromosome_names(chromosomes.reindex(var.index))
    values = _matrix(
        samples.get_indexer(mutations["sample"]),
        var.index.get_indexer(mutations["gene"]),
        (len(samples), len(var)),
        is_dense=is_dense or len(samples) * len(var) <= _MAX_DENSE_CELLS,
    )
    log.info(f"{label}: {len(mutations):,} of {len(calls):,} calls count, in {len(samples):,} samples.")
    return AnnData(values, obs=pd.DataFrame(index=samples), var=var, uns={"kind": "binary"})


def read_maf(
    path: FilePath | pd.DataFrame,
    *,
    sequenced: Iterable[str] | FilePath | None = None,
    panels: Mapping[str, Collection[str]] | None = None,
    keep_filtered: bool = False,
    keep_germline: bool = False,
) -> AnnData:
    """Read mutation calls as a matrix: 1 where a sample has a non-silent somatic mutation in a gene, else 0.

    Mutations in the promoter of TERT count too. Calls that are marked as invalid or redacted do not.

    Parameters
    ----------
    path
        A MAF, a mutation table of Xena, ICGC or ANNOVAR, cBioPortal's table of structural variants, or a
        DataFrame or saved R table of one.
    sequenced
        The samples that were sequenced, or a file of them. Those without a call get zeros. By default they
        are the samples in the file; all others are absent from the view, and so missing.
    panels
        For each sample that was sequenced with a panel, the panel's genes. Other genes are missing for it.
    keep_filtered
        Count the calls whose ``FILTER`` is not ``PASS`` too.
    keep_germline
        Count the calls whose ``Mutation_Status`` is ``Germline`` too.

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
    table = open_any_table(path, "The table of mutations")
    view = maf_view(
        table,
        sequenced=sequenced,
        keep_filtered=keep_filtered,
        keep_germline=keep_germline,
        is_dense=panels is not None,
    )
    if panels is not None:
        if not isinstance(panels, Mapping) or not view.obs_names.isin(list(panels)).any():
            raise InputError(f"panels must map samples, such as {examples(view.obs_names)}, to their genes.")
        mask_off_panel(view, panels)
    return view

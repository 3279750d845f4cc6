"""How each patient's samples were handled, as far as the data and the names of columns tell."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .blocks import row_blocks
from .kinds import kind_of

TCGA_SITE = "tcga_site"
_SITE = re.compile(r"^TCGA[-._ ]([A-Z\d]{2})[-._ ][A-Z\d]{4}", re.I)
# Project, site, patient, sample and portion come before the plate: TCGA-02-0001-01C-01D-0182-01.
_PLATE = re.compile(r"^TCGA(?:[-._ ][A-Z\d]+){4}[-._ ]([A-Z\d]{4})(?:[-._ ]|$)", re.I)

_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+")
_BATCH = re.compile(
    r"batch|platform|flow ?cell|sequencer|sentrix|institution|hospital|technician|ffpe|preservation"
    r"|\b(plate|site|cent(er|re)|lab|laboratory|run|lane|chip|slide|array|instrument|machine|scanner|kit|lot"
    r"|operator|tss|cohort|study|data ?set|plex|tmt|pool|assay|chemistry)(s|id|no)?\b"
    r"|\b(gene panel|library (prep|type|protocol)|(data|tissue|sample) source)"
    r"|\b(processing|extraction|scan|seq|sequencing|hybridi[sz]ation|shipment|ship) (date|day|group|year)"
)
_OF_THE_DISEASE = re.compile(
    r"\b(anatomic|primary|tumou?r|disease|biopsy|met|metasta\w+|icd|resection|recurrence|relapse|body|organ"
    r"|cancer|tissue(?! source))\b.*\bsites?\b|\bsites? of\b|\b(arm|drug|treatment|therapy|result|value)s?\b"
)
_PURITY = re.compile(
    r"purity|cellularity|\b(tumou?r|aberrant cell) (cell )?(content|fraction|nuclei|percent)"
)
_QUALITY = re.compile(
    r"\b(rin|dv|rna (integrity|quality)|lib(rary)? ?size|(seq|sequencing|read) depth|coverage"
    r"|(total|mapped|n) reads|(mapping|duplication) rate|isch(a?)emi\w+ time)\b"
)


def words_of(name: object) -> str:
    """A column's name as lower-case words: "seqRun_ID" is "seq run id"."""
    return " ".join(_WORD.findall(str(name))).casefold()


def is_technical(name: object) -> bool:
    """Whether a column's name says that it describes the handling of a sample, not the patient."""
    words = words_of(name)
    return bool(_QUALITY.search(words) or (_BATCH.search(words) and not _OF_THE_DISEASE.search(words)))


def is_purity(name: object) -> bool:
    """Whether a column's name says that it holds the share of tumour cells."""
    return _PURITY.search(words_of(name)) is not None


def is_batch_like(name: object, column: pd.Series) -> bool:
    """Whether a column names batches. Numbers do, under such a name, if they are whole and repeat."""
    if not is_technical(name) or _QUALITY.search(words_of(name)):
        return False
    known = column.dropna()
    if not pd.api.types.is_numeric_dtype(known.dtype):
        return not pd.api.types.is_datetime64_any_dtype(known.dtype)
    return bool((known.astype(float) % 1 == 0).all() and known.nunique() <= max(len(known) / 2, 2))


def _part_of_barcodes(barcodes: pd.Series, pattern: re.Pattern[str]) -> pd.Series:
    found = [match[1].upper() if (match := pattern.match(str(barcode))) else None for barcode in barcodes]
    return pd.Series(found, index=barcodes.index, dtype=object)


def _plates(view: AnnData, name: str) -> pd.Series:
    return _part_of_barcodes(view.obs.get("sample", view.obs_names.to_series()), _PLATE)


def _library_sizes(view: AnnData, name: str) -> pd.Series | None:
    if kind_of(view, name) != "counts":
        return None
    sums = [block.sum(axis=1, where=np.isfinite(block), dtype=float) for _, block in row_blocks(view)]
    totals = pd.Series(np.concatenate(sums), index=view.obs_names)
    return np.log10(totals.where(totals > 0))


def _missing_shares(view: AnnData, name: str) -> pd.Series:
    shares = np.concatenate([1 - np.isfinite(block).mean(axis=1) for _, block in row_blocks(view)])
    return pd.Series(shares, index=view.obs_names).where(shares < 1)


OF_A_VIEW: dict[str, Callable[[AnnData, str], pd.Series | None]] = {
    "plate": _plates,
    "library_size": _library_sizes,
    "missing": _missing_shares,
}


def derived_column(mdata: MuData, name: str) -> pd.Series | None:
    """A technical variable that needs no clinical table, indexed like `obs`; None if there is no such one.

    The names are "tcga_site" and "<view>_plate" (categories, from TCGA barcodes), "<view>_library_size"
    (log10 of the total count) and "<view>_missing" (the share of cells without a value).
    """
    values = _part_of_barcodes(mdata.obs_names.to_series(), _SITE) if name == TCGA_SITE else None
    for view_name, view in mdata.mod.items():
        for measure, measured in OF_A_VIEW.items():
            if name == f"{view_name}_{measure}" and view.X is not None and 0 not in view.shape:
                values = measured(view, view_name)
    if values is None or values.isna().all():
        return None
    values = values.reindex(mdata.obs_names).rename(name)
    return values.astype("category") if values.dtype == object else values

"""Whether a sample is of a tumour or of normal tissue, as a sample sheet says."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ..._core.cells import MISSING, fold, id_text, squash

# A patient's samples are preferred in this order.
PRIMARY, UNSTATED, RECURRENT, METASTATIC, CULTURED, NORMAL = range(6)

TYPE_CODES = {
    **dict.fromkeys([1, 3, 9], PRIMARY),
    **dict.fromkeys([2, 4, 5, 8, 40], RECURRENT),
    **dict.fromkeys([6, 7], METASTATIC),
    **dict.fromkeys(range(10, 30), NORMAL),
}
"""TCGA's and TARGET's sample type codes."""

# "Normal-like" is a subtype of breast cancer, and a normal karyotype one of leukaemia.
_NORMAL = re.compile(
    r"(?<![a-z])(?<!with )(?<!vs )(?<!vs\. )normal(?!i[sz]|.?(breast.)?like|.?karyo|.?cytog)|adjacent|healthy"
    r"|(non|para|peri).?(tumou?r|cancer|carcinoma|malignant|neoplastic)|^(n|nt|nb|nat|nbm|nbc|germline)$"
)
_WORDS = {
    NORMAL: _NORMAL,
    CULTURED: re.compile("cell.?line|xenograft|organoid"),
    METASTATIC: re.compile("(?<!non.)(?<!non)metast|^(tm|tam|met)$"),
    RECURRENT: re.compile("(?<!non.)(?<!non)(recurr|relapse)|^(tr|trb|trbm)$"),
    PRIMARY: re.compile("primary|^(tp|tb|tbm)$"),
}
_TUMOUR = re.compile(
    "tumou?r(?!.free)|cancer|oma(?![a-z])|malignan|leuka?emia|primary|metast|recurr|^(t|case)$"
)
_CONTROL = re.compile("control|ctrl|blood|benign")

# Names as `squash` gives them. The GDC puts "samples." before them, and Xena after.
_STATING = re.compile(
    "(samples|dcc|characteristics)?((sample|tissue|specimen)(type|class|status)|tumou?rdescriptor|definition"
    "|shortlettercode|tissue|tumou?r(or|vs)?normal|normaltumou?r|tn|sourcename|diseasestate)(samples|ch1)?"
)
_CONTRASTING = re.compile(
    "(sample|disease)?(type|group|condition|class|status|state|source|category|phenotype|diagnosis|histology"
    "|pathology|disease|origin|label|specimen|description)(ch1)?"
)
_CODE_COLUMNS = {"sampletypeid", "sampletypecode", "sampletypeidsamples", "samplessampletypeid"}
_NORMAL_ANSWERS = {
    **dict.fromkeys(["isnormal"], frozenset({"true", "yes", "y", "1"})),
    **dict.fromkeys(["istumor", "istumour"], frozenset({"false", "no", "n", "0"})),
}


def tissue_of(sample_type: object) -> int:
    """The tissue that words such as "Solid Tissue Normal" name."""
    text = fold(sample_type).replace("_", " ")
    return next((tissue for tissue, words in _WORDS.items() if words.search(text)), UNSTATED)


def is_tumour(text: str) -> bool:
    return tissue_of(text) != NORMAL and _TUMOUR.search(fold(text)) is not None


def _reader(name: str, levels: list[str]) -> Callable[[str], int] | None:
    """How a column with these values gives the tissue; None if it is about something else."""
    if name in _CODE_COLUMNS:
        return lambda code: TYPE_CODES.get(int(code), CULTURED) if code.isdecimal() else UNSTATED
    if name in _NORMAL_ANSWERS:
        return lambda answer: NORMAL if answer in _NORMAL_ANSWERS[name] else UNSTATED
    is_stating = _STATING.fullmatch(name) is not None
    if (
        is_stating
        or _CONTRASTING.fullmatch(name)
        or set(levels) in ({"tumor", "normal"}, {"tumour", "normal"})
    ):
        # Under a vague name "Normal" may be a subtype, so the other values must all name tumours.
        others = [level for level in levels if not is_tumour(level)]
        if len(others) < len(levels) and all(
            tissue_of(level) == NORMAL or _CONTROL.search(level) for level in others
        ):
            return lambda level: NORMAL if level in others and "blood" not in level else tissue_of(level)
    return tissue_of if is_stating else None


def tissues_in(sheet: pd.DataFrame) -> list[int]:
    """Each row's tissue, from every column that states it. A normal in any of them is a normal."""
    tissues = np.full(len(sheet), UNSTATED)
    for name, column in sheet.items():
        key = squash(name)
        if column.dtype.kind in "fiub" and key not in {*_CODE_COLUMNS, *_NORMAL_ANSWERS}:
            continue
        codes, cells = pd.factorize(column.to_numpy(dtype=object))
        if len(cells) > 10 and not (
            _STATING.fullmatch(key) or _CONTRASTING.fullmatch(key) or key in _CODE_COLUMNS
        ):
            continue
        levels = [fold(id_text(cell)) for cell in cells]
        if read := _reader(key, [level for level in levels if level not in MISSING]):
            stated = np.array([*map(read, levels), UNSTATED])[codes]
            tissues = np.where((tissues == UNSTATED) | (stated == NORMAL), stated, tissues)
    return tissues.tolist()

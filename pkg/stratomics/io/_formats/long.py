"""Tables with a row for each sample and feature: tidy data, cBioPortal's DISCRETE_LONG and ICGC's."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.memory import require_memory
from .._parsing.genome import SYMBOL_COLUMNS
from .._parsing.grid import Grid, kind_of_words, numbers_in
from .._parsing.names import ENTREZ_COLUMNS
from .._parsing.tables import Table, as_text
from .settings import Settings

_SAMPLE_COLUMNS = ("sampleid", "sample", "samplename", "colname", "patientid", "patient", "caseid", "barcode")
_FEATURE_COLUMNS = (
    *(*SYMBOL_COLUMNS, "feature", "featureid", "geneid", "ensemblgeneid", "ensemblid", "entrezgeneid"),
    *("probe", "probeid", "protein", "mirna", "mirnaid", "rowname", "variable"),
)
_VALUE_COLUMNS = (
    *("value", "count", "counts", "rawcount", "readcount", "expression", "expr", "tpm", "fpkm", "rpkm"),
    *("log2", "log2ratio", "copynumber", "beta", "betavalue", "abundance", "intensity", "zscore"),
)
_VIEW_COLUMNS = ("view", "assay", "omic", "omics", "modality", "layer", "datatype", "experiment")
_ICGC_VALUES = (
    *("rawreadcount", "normalizedreadcount", "normalizedexpressionvalue", "methylationvalue"),
    *("normalizedexpressionlevel",),
)
_ICGC_FEATURES = ("probeid", "mirnaid", "antibodyid", "geneid", "genestableid")
_ICGC_SAMPLE_IDS = ("icgcdonorid", "icgcspecimenid", "submittedsampleid")


def sample_column(table: Table) -> int | None:
    return table.find(*_SAMPLE_COLUMNS)


def is_long(table: Table) -> bool:
    return None not in (sample_column(table), table.find(*_FEATURE_COLUMNS), table.find(*_VALUE_COLUMNS))


def is_icgc(table: Table) -> bool:
    return None not in (table.find("icgcsampleid"), table.find(*_ICGC_VALUES), table.find(*_ICGC_FEATURES))


def views_in(table: Table) -> list[str]:
    """The kinds of data in a long table that has a column for them."""
    at = table.find(*_VIEW_COLUMNS)
    blocks = [] if at is None else table.blocks([at], [at])
    return list(dict.fromkeys(name for block in blocks for name in pd.unique(as_text(block[at]))))


def _coded(cells: np.ndarray, codes: dict[str, int]) -> np.ndarray:
    """Each cell's number in `codes`, which gains those that it lacks."""
    local, names = pd.factorize(cells)
    return np.array([codes.setdefault(name, len(codes)) for name in names], dtype=np.int32)[local]


def _pivoted(
    table: Table, keys: Mapping[str, int | None], value: int, traits: list[int], view: str, *, average: bool
) -> Grid:
    """`keys` has the positions of the sample, the feature, a fallback for its name, and the view."""
    text = {name: at for name, at in keys.items() if at is not None}
    features, samples, words = dict[str, int](), dict[str, int](), set[str]()
    parts, described = [], []
    for block in table.blocks({*text.values(), *traits}, sorted({*text.values(), *traits, value})):
        if "view" in text:
            block = block[as_text(block[text["view"]]) == view]
        names = as_text(block[text["feature"]])
        if "fallback" in text:
            names = np.where(names == "", as_text(block[text["fallback"]]), names)
        numbers = numbers_in(table, block[[value]], names, words)[:, 0]
        columns = _coded(as_text(block[text["sample"]]), samples)
        parts.append((_coded(names, features), columns, numbers))
        described.append(block[traits].set_axis(columns)[~pd.Index(columns).duplicated()])
    require_memory(12 * len(features) * len(samples), f"Reading {table.label}")
    rows, columns, numbers = map(np.concatenate, zip(*parts, strict=True))
    values = np.full((len(features), len(samples)), np.nan, dtype=np.float32)
    values[rows, columns] = numbers
    differs = ~((values[rows, columns] == numbers) | (np.isnan(numbers) & np.isnan(values[rows, columns])))
    if differs.any():
        pair = f"{list(features)[rows[differs][0]]!r} two values in {list(samples)[columns[differs][0]]!r}"
        if not average:
            raise InputError(f"{table.label} gives {pair}.")
        log.info(f"{table.label} gives {pair}; such features get their mean.")
        again = np.isin(rows, rows[differs])
        means = pd.Series(numbers[again]).groupby([rows[again], columns[again]]).mean()
        values[means.index.get_level_values(0), means.index.get_level_values(1)] = means.to_numpy()
    first = pd.concat(described).groupby(level=0).head(1)
    obs = pd.DataFrame({table.header[at]: as_text(first[at]) for at in traits}, index=list(samples))
    sample, feature = (table.header[text[key]] for key in ("sample", "feature"))
    log.info(f"{table.label}: {table.header[value]!r} is read for each {sample!r} and {feature!r}.")
    kind = kind_of_words(words, values, table.label)
    return Grid(table.label, values, pd.DataFrame(index=list(features)), obs, "gene", kind, True)


def _column(table: Table, argument: str, stated: str | None, names: tuple[str, ...]) -> int:
    at = table.find(*names) if stated is None else table.named(argument, stated)
    if at is None:
        raise InputError(
            f"{table.label} has the columns {examples(table.header, 8)}; name one with {argument}=."
        )
    return at


def read_long(table: Table, settings: Settings) -> Grid:
    views, at = views_in(table), table.find(*_VIEW_COLUMNS)
    if len(views) > 1 and at is not None and settings.view not in views:
        raise InputError(
            f"{table.label} holds several views in its column {table.header[at]!r} ({examples(views, 6)}); "
            "give the file by itself as the cohort, or name the view as one of these."
        )
    keys = {
        "sample": sample_column(table),
        "feature": _column(table, "id_column", settings.id_column, _FEATURE_COLUMNS),
        "fallback": table.find(*ENTREZ_COLUMNS),
        "view": at if len(views) > 1 else None,
    }
    value = _column(table, "value_column", settings.value_column, _VALUE_COLUMNS)
    about_samples = ("patientid", "patient", "primary", "sampletype", "tissuetype", "tissue")
    traits = [at for at in map(table.find, about_samples) if at is not None and at != keys["sample"]]
    return _pivoted(table, keys, value, traits, settings.view, average=False)


def read_icgc(table: Table, settings: Settings) -> Grid:
    """exp_seq, exp_array, mirna_seq, meth_array or protein_expression. A measure may be left empty."""
    filled = [
        name
        for name in _ICGC_VALUES
        if (at := table.find(name)) is not None
        and any((table.style.parse(row[at]) or 0) > 0 for row in table.rows)
    ]
    value = _column(table, "value_column", settings.value_column, (*filled, *_ICGC_VALUES))
    feature = _column(table, "id_column", settings.id_column, _ICGC_FEATURES)
    traits = [at for at in map(table.find, _ICGC_SAMPLE_IDS) if at is not None]
    keys = {"sample": table.find("icgcsampleid"), "feature": feature}
    return _pivoted(table, keys, value, traits, "", average=True)

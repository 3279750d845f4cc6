"""The calls in a table of variants, and which of them count as a somatic mutation of their gene."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core import genes
from ..._core.cells import squash
from .._parsing.genome import CHROMOSOME_COLUMNS, SYMBOL_COLUMNS
from .._parsing.tables import Table

SAMPLE_COLUMNS = (
    *("tumorsamplebarcode", "sampleid", "sample", "samplename", "patientid", "patient"),
    *("icgcdonorid", "donorid", "modelid", "depmapid"),
)
_GENE_COLUMNS = (*SYMBOL_COLUMNS, "hugogenesymbol", "geneaffected", "generefgene", "entrezgeneid")
_EFFECT_COLUMNS = (
    *("variantclassification", "effect", "consequence", "consequencetype", "variantinfo"),
    *("exonicfuncrefgene", "mutationdescription", "mutationtype"),
)
_OPTIONAL_COLUMNS = {
    "chromosome": CHROMOSOME_COLUMNS,
    "filter": ("filter",),
    "status": ("mutationstatus", "somaticstatus"),
    "validation": ("validationstatus",),
    "region": ("funcrefgene",),
}
_PARTNER_COLUMNS = ("site1hugosymbol", "site2hugosymbol")
# MAF classes, Sequence Ontology terms and the words of ANNOVAR and SnpEff, without case or punctuation.
_NON_SILENT = re.compile(
    "missense|nonsense(?!mediated)|nonstop|frameshift|inframe|splicesite|spliceacceptor|splicedonor(?!5th|region)"
    "|translationstartsite|startlost|startloss|stopgain|stoplost|stoploss|nonsynonymous|proteinaltering"
    "|transcriptablation|exonloss|(?<!premature)startcodon|initiatorcodon|stopcodon|codon(insertion|deletion)"
    "|^(exonic)?splicing$|^rearranged$"
)
_SILENT = re.compile(
    "silent|synonymous|utr|flank|intron|igr|intergenic|rna|splice|stream|noncoding|retained|targetedregion"
    "|regulatory|denovostart|fusion|unknown|codingsequence|nmdtranscript|exonvariant|intragenic|genevariant"
    "|transcriptvariant|tfb|promoter|^na$|^$"
)
_PROMOTER = re.compile("5flank|upstream|promoter")
_NO_GENE = ("", "Unknown", ".", "0")
# "wga" marks amplified DNA in TCGA's calls, not a doubtful call.
_PASSED = {"pass", "", "na", "wga", "nativewgamix"}
_NOT_MUTATED = {"wildtype", "loh", "posttranscriptionalmodification", "reference"}
_DISPROVED = {"invalid", "wildtype", "redacted"}


def _columns(table: Table) -> dict[str, int | None]:
    names = {"gene": _GENE_COLUMNS, "sample": SAMPLE_COLUMNS, "effect": _EFFECT_COLUMNS}
    return {column: table.find(*spellings) for column, spellings in names.items()}


def is_maf(table: Table) -> bool:
    # Tables of segments may name their samples as a MAF does, and ICGC's have a gene and a "mutation_type".
    if table.find("segmean", "segmentmean") is not None and table.find("variantclassification") is None:
        return False
    columns = _columns(table)
    lacks_one = table.find("tumorsamplebarcode") is not None and list(columns.values()).count(None) == 1
    return lacks_one or table.find(*_PARTNER_COLUMNS) is not None or None not in columns.values()


def read_calls(table: Table, own_sample: str | None) -> pd.DataFrame:
    """A row for each call. A structural variant is a call in the gene at each of its ends."""
    columns = _columns(table)
    partners = [at for at in map(table.find, _PARTNER_COLUMNS) if at is not None]
    if partners and (sample := columns["sample"]) is not None:
        status = {} if (at := table.find("svstatus")) is None else {"status": at}
        sites = [table.read({"gene": at, "sample": sample} | status) for at in partners]
        return pd.concat(sites).replace({"gene": {"NA": ""}}).assign(effect="rearranged")
    if (
        columns["gene"] is None
        or columns["effect"] is None
        or (columns["sample"], own_sample) == (None, None)
    ):
        raise InputError(
            f"{table.label} is not a MAF, with Hugo_Symbol, Tumor_Sample_Barcode and Variant_Classification: "
            f"it starts with {examples(table.header, 4)}."
        )
    columns |= {name: table.find(*spellings) for name, spellings in _OPTIONAL_COLUMNS.items()}
    columns |= {"other_id": table.find("sample", "sampleid")}
    calls = table.read({name: at for name, at in columns.items() if at is not None})
    calls = calls[calls["gene"] != table.header[columns["gene"] or 0]]
    if own_sample is not None and ("sample" not in calls or calls["sample"].nunique() == 1):
        return calls.assign(sample=own_sample)
    if "other_id" in calls and (calls["sample"] == "").any():
        # Xena's row for a sample without any call has only the short id.
        calls = calls.assign(sample=calls["other_id"])
    if (calls["sample"] == "").any():
        row = (calls["sample"] == "").idxmax()
        raise InputError(f"{table.label}, row {row + 1:,}: the sample is missing.")
    return calls


def _where(calls: pd.DataFrame, column: str, test: Callable[[str], object]) -> np.ndarray:
    """A mask of the calls whose word in that column, without case or punctuation, passes the test."""
    if column not in calls:
        return np.zeros(len(calls), dtype=bool)
    codes, words = pd.factorize(calls[column])
    return np.array([*(bool(test(squash(word))) for word in words), False])[codes]


def _are_non_silent(calls: pd.DataFrame, label: str) -> np.ndarray:
    # ANNOVAR puts splice sites and promoters in a column of regions, beside its column of coding effects.
    counts = _where(calls, "effect", _NON_SILENT.search) | _where(calls, "region", _NON_SILENT.search)
    is_unknown = ~counts & ~_where(calls, "effect", _SILENT.search)
    if is_unknown.any():
        unknown = examples(calls["effect"][is_unknown].unique())
        if not counts.any():
            raise InputError(f"{label}: cannot tell whether {unknown} are silent; use MAF's classes.")
        log.warning(f"{label}: {is_unknown.sum():,} calls of unknown classes ({unknown}) are not counted.")
    # TERT's promoter is the one non-coding place whose mutations are common drivers; cBioPortal keeps it too.
    in_promoter = _where(calls, "effect", _PROMOTER.search) | _where(calls, "region", _PROMOTER.search)
    if in_promoter.any():
        codes, names = pd.factorize(calls["gene"][in_promoter])
        counts[in_promoter] |= (genes.canonical(names) == "TERT")[codes]
    return np.asarray(counts & ~calls["gene"].isin(_NO_GENE).to_numpy())


def counted(calls: pd.DataFrame, label: str, *, keep_filtered: bool, keep_germline: bool) -> np.ndarray:
    """A mask of the calls that count as a mutation of their gene."""
    counts = _are_non_silent(calls, label)
    # The MAF standard's "None" is a call that proved false; a column of nothing else is just unfilled.
    not_mutated = _NOT_MUTATED | ({"none"} if _where(calls, "status", "somatic".__eq__).any() else set())
    is_disproved = _where(calls, "status", not_mutated.__contains__)
    is_disproved |= _where(calls, "validation", _DISPROVED.__contains__)
    exclusions = {"are disproved, redacted or only a loss of heterozygosity": is_disproved}
    if not keep_germline:
        exclusions["are germline"] = _where(calls, "status", lambda word: word.startswith("germline"))
    if not keep_filtered:
        exclusions["failed a filter"] = _where(calls, "filter", lambda word: word not in _PASSED)
    for reason, is_excluded in exclusions.items():
        if (n_excluded := np.count_nonzero(counts & is_excluded)) > 0:
            log.info(f"{label}: {n_excluded:,} calls that {reason} are left out.")
        counts &= ~is_excluded
    return counts

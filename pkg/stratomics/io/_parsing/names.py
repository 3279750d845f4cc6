"""Names of rows and columns that are neither a sample nor a feature. All are as `squash` gives them."""

import re

from ..._core.cells import TOTAL_ROW, squash
from .._patients.ids import from_barcode
from .genome import CHROMOSOME_COLUMNS, END_COLUMNS, START_COLUMNS, SYMBOL_COLUMNS

POSITION_COLUMNS = {*CHROMOSOME_COLUMNS, *START_COLUMNS, *END_COLUMNS, "position", "pos", "strand"}
ENTREZ_COLUMNS = ("entrezgeneid", "entrezid", "entrez", "ncbigeneid", "locusid", "geneid")
FEATURE_COLUMNS = {
    *POSITION_COLUMNS,
    *SYMBOL_COLUMNS,
    *ENTREZ_COLUMNS,
    *("cytoband", "band", "arm", "length", "genelength", "width", "biotype", "genetype"),
    *("ensemblid", "ensemblgeneid", "probe", "probeid"),
}
"""Columns which show that the rows are features."""

FEATURE_CORNER = re.compile("gene|probe|feature|region|peak|hugo|symbol|ensembl|entrez|mirna|arm")
PATIENT_CORNER = re.compile("patient|case|subject")
ROW_NUMBER_CORNERS = {"", "x", "index", "unnamed0"}

_ANNOTATION_WORDS = (
    "name|description|notes?|comments?|remarks?|id|index|number|accession|symbol|gene|transcript|probes?|probeset"
    "|proteins?|pep|peptides?|spectra|psms?|entrez|ncbi|hgnc|ensembl|refseq|uniprot|omim|locus|exons?|bins|markers?|mark"
    "|chr|chrom|chromosome|start|end|position|coordinate|mapinfo|length|size|width|gc|mappability|bases|mass"
)
_MEASURE_WORDS = (
    "mean|average|avg|ave|median|sum|total|min|max|minimum|maximum|sd|std|stdev|stddev|deviation|variance|var"
    "|mad|iqr|cv|se|sem|stderr|error|range|rank|score|zscore|statistic|stat|[pq]val|[pq]value|padj|fdr|fc|lfc"
    "|fold|change|log|log2|log10|logr|ratio|depth|coverage|weight|counts?|reads?|tpm|fpkm|rpkm|cpm|rpm|expr"
    "|expression|intensity|abundance|signal|value|beta|copy|copies|cn|baf|vaf|frequency|freq|fraction|percent"
    "|pct|prob|unstranded|stranded|dispersion|correlation|quality|missing|pool|pooled|blank"
)
_QUALIFIERS = (
    "base|row|all|of|per|num|raw|adj|adjusted|norm|normali[sz]ed|scaled|expected|effective|eff|est|estimate|abs"
    "|standard|grand|overall|detection|unique|mapped|million|first|second|uq|content|tumou?r|normal|control"
    "|group|samples?|seg|segment|mol|kda|bp|hg19|hg38|ci|lo|hi|lower|upper|sequence|level|major|minor|reference"
)
_ANNOTATION = re.compile(
    f"({_QUALIFIERS})*(({_ANNOTATION_WORDS}|{_MEASURE_WORDS})({_QUALIFIERS})*){{1,5}}|unnamed\\d+|pct[12]"
)
_GENES_LIKE_ANNOTATIONS = {"CNBP", "CPM", "GC", "MAX"}
_TEST_STATISTICS = {"t", "b", "f", "z", "p", "q", "lr"}

NOT_A_ROW = re.compile(
    "gene_id|Composite Element REF|__[a-z_A-Z]+|N_(unmapped|multimapping|noFeature|ambiguous)"
    f"|(?i:mean|average|median|sum|std ?dev|stdev)|{TOTAL_ROW}"
)
"""The totals that HTSeq, STAR and spreadsheets put among the genes, and headers left by joining files."""

SAMPLE_TRAIT = re.compile(
    "age(at.*|years)?|sex|gender|race|(tumou?r)?(purity|stage|grade)|ploidy|(tmt)?(batch|plex|plate|channel)(id)?"
    "|(sample|tissue)?(class|group|label|type)|tissue|subtype|cluster|condition|cohort|site|rin|lib(rary)?size"
    "|(os|pfs|dfs|rfs|dss|survival|vital)(time|days|months|years|status|event)?|time|status|event"
)


def annotation_columns(header: list[str], row_names: list[str]) -> set[int]:
    """The positions of columns named as annotations or statistics, such as NCBIGeneID, baseMean or depth."""
    names = [squash(name) for name in header]
    if PATIENT_CORNER.match(names[0]) or names[0] == "sampleid" or any(map(from_barcode, row_names)):
        # Where the rows are patients, a column such as "weight" or "variance" is a feature.
        return {at for at, name in enumerate(names) if name in {"id", "name", "note", "notes", "comment"}}
    found = {at for at, name in enumerate(names) if name in FEATURE_COLUMNS or _ANNOTATION.fullmatch(name)}
    if any(names[at] in {"logfc", "adjpval", "pvalue"} for at in found):
        found |= {at for at, name in enumerate(names) if name in _TEST_STATISTICS}
    # Where patients go by their initials, SD and CV are patients too.
    are_initials = 2 * sum(len(name) in (2, 3) and name.isalpha() for name in names) > len(names)
    found -= {at for at in found if are_initials and at and len(names[at]) == 2}
    return {at for at in found if header[at] not in _GENES_LIKE_ANNOTATIONS}

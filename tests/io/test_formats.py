"""Files laid out as each format's makers specify, and tables that are no matrix."""

import gzip

import numpy as np
import pandas as pd
import pytest

import stratomics as stx
from stratomics._core import genes
from stratomics.cli import _arguments, _inputs
from stratomics.io import read_cohort, read_matrix
from stratomics.io._parsing.names import NOT_A_ROW, SAMPLE_TRAIT, annotation_columns

EXPECTED = {"S1": {"TP53": 1, "MYC": 3, "RB1": 5}, "S2": {"TP53": 2, "MYC": 4, "RB1": 6}}
GEO = """\
!Series_title|"A 5" tumour, and "quotes"
!Series_geo_accession|"GSE1"

!Sample_title|"first"|"second"|"third"
!Sample_geo_accession|"S1"|"S2"|"S3"
!Sample_source_name_ch1|"colon"|"colon"|"colon"
!Sample_characteristics_ch1|"tissue: tumor"|"tissue: tumor"|"tissue: adjacent mucosa"
!Sample_characteristics_ch1|"age: 50"|"stage: II"|"age: 70"
!Sample_characteristics_ch1|"stage: I"|""|""
!series_matrix_table_begin
"ID_REF"|"S1"|"S2"|"S3"
"""
GEO_VALUES = '"TP53"|1|2|null\n"MYC"|3|4|9\n"RB1"|5|6|9\n'
GEO_END = "!series_matrix_table_end\n"
FORMATS = {
    "GCT 1.2": "#1.2\n3|2\nName|Description|S1|S2\nTP53|7157|1|2\nMYC|4609|3|4\nRB1|5925|5|6\n",
    "GCT from a spreadsheet": "#1.2|||\n3|2||\nName|Description|S1|S2\nTP53|na|1|2\nMYC|na|3|4\nRB1|na|5|6\n",
    "GCT 1.3": "#1.3\n3|2|1|2\nid|n7|S1|S2\narm2|na|a|b\ndose|na|8|9\nTP53|7|1|2\nMYC|7|3|4\nRB1|7|5|6\n",
    "GCT 1.3, bare": "#1.3\n3|2|0|0\nid|S1|S2\nTP53|1|2\nMYC|3|4\nRB1|5|6\n",
    "featureCounts": "# Program:featureCounts v2\n"
    "Geneid|Chr|Start|End|Strand|Length|out/S1/Aligned.out.bam|out/S2/Aligned.out.bam\n"
    "TP53|chr17;chr17|900;1000|950;1200|-;-|9|1|2\nMYC|chr8|1|2|+|9|3|4\nRB1|chrX;chrY|5;1|6;9|+;+|9|5|6\n",
    "Firehose, one measure": "Hybridization REF|S1|S2\ngene_id|normalized_count|normalized_count\n"
    "TP53|1|2\nMYC|3|4\nRB1|5|6\n",
    "Firehose RSEM": "Hybridization REF|S1|S1|S1|S2|S2|S2\ngene_id"
    + "|raw_count|scaled_estimate|transcript_id" * 2
    + "\nTP53|1|1e-6|uc1|2|1e-6|uc1\nMYC|3|1e-6|uc2|4|1e-6|uc2\nRB1|5|1e-6|uc3|6|1e-6|uc3\n",
    "Firehose methylation": "Hybridization REF|S1|S1|S1|S1|S2|S2|S2|S2\nComposite Element REF"
    + "|Beta_value|Gene_Symbol|Chromosome|Genomic_Coordinate" * 2
    + "\nTP53|1|A|1|9|2|A|1|9\nMYC|3|B|X|9|4|B|X|9\nRB1|5|C|2|9|6|C|2|9\n",
    "CPTAC": "Gene|S1 Log Ratio|S1 Unshared Log Ratio|S2 Log Ratio|S2 Unshared Log Ratio|NCBIGeneID|"
    "Organism\nMean|9|9|9|9||\nStdDev|9|9|9|9||\nTP53|1|9|2|9|7|Homo sapiens\nMYC|3|9|4|9|8|Homo sapiens\n"
    "RB1|5|9|6|9|9|Homo sapiens\n",
    "MaxQuant": "Gene names|Intensity|Intensity S1|Intensity S2|LFQ intensity S1|LFQ intensity S2|Score\n"
    "TP53|9|9|9|1|2|9\nMYC|9|9|9|3|4|9\nRB1|9|9|9|5|6|9\n",
    "counts beside FPKM": "id|S1_FPKM|S2_FPKM|S1_count|S2_count\nTP53|9|9|1|2\nMYC|9|9|3|4\nRB1|9|9|5|6\n",
    "TCGAbiolinks": "id|unstranded_S1|unstranded_S2|tpm_unstranded_S1|tpm_unstranded_S2\n"
    "TP53|1|2|9|9\nMYC|3|4|9|9\nRB1|5|6|9|9\n",
    "long": "gene|sample|tpm\nTP53|S1|1\nMYC|S1|3\nRB1|S1|5\nRB1|S2|6\nTP53|S2|2\nMYC|S2|4\nMYC|S2|4\n",
    "with limma's results": "gene|logFC|AveExpr|t|P.Value|adj.P.Val|B|S1|S2\n"
    "TP53|9|9|9|9|9|9|1|2\nMYC|9|9|9|9|9|9|3|4\nRB1|9|9|9|9|9|9|5|6\n",
    "with summaries": "gene|baseMean|S1|S2|Mean_tumor|Std. Dev|NCBIGeneID|Kommentar\n"
    "TP53|9|1|2|9|9|9|ja\nMYC|9|3|4|9|9|9|gut\nRB1|9|5|6|9|9|9|gut\nAverage|9|9|9|9|9|9|\n",
    "rows of metadata": "gene|S1|S2\nPAM50|LumA|Basal\nsmoker|never|past\nAge|50|60\n"
    "TP53|1|2\nMYC|3|4\nRB1|5|6\n",
    "row numbers after a filter": "|gene|S1|S2\n2|TP53|1|2\n7|MYC|3|4\n8|RB1|5|6\n",
    "joined with cat": "gene|S1|S2\nTP53|1|2\ngene|S1|S2\nMYC|3|4\nRB1|5|6\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.replace("|", "\t"))
        return tmp_path / name

    return save


def values(view):
    return view.to_df().to_dict("index")


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_matrix(saved, name):
    assert values(read_cohort({"view": saved(FORMATS[name])})["view"]) == EXPECTED


def test_what_a_file_says_of_its_samples_becomes_clinical_data(saved):
    assert read_cohort({"v": saved(FORMATS["GCT 1.3"])}).obs.to_dict("list") == {
        "arm2": ["a", "b"],
        "dose": [8, 9],
    }
    found = read_cohort({"v": saved(FORMATS["rows of metadata"])}).obs
    assert found.loc["S2"].to_dict() == {"PAM50": "Basal", "smoker": "past", "Age": 60}
    turned = read_cohort({"v": saved("id|purity|TP53|MAX|GC|arm2\nS1|0.7|1|2|3|a\nS2|0.9|4|5|6|b\n")})
    assert list(turned["v"].var_names) == ["TP53", "MAX", "GC"]
    assert turned.obs.loc["S1"].to_dict() == {"arm2": "a", "purity": 0.7}


def test_a_column_that_no_name_gives_away_is_told_by_its_values():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(8, 1, (30, 5)), columns=["MCF7", "T47D", "A549", "H23", "HeLa"]).rename(
        index="gene{}".format
    )
    frame = frame.assign(
        Mittelwert=frame.iloc[:, :4].mean(axis=1).round(2), codelen=rng.integers(500, 900, 30)
    )
    view = read_cohort({"rna": frame})["rna"]
    assert list(view.obs_names) == ["A549", "H23", "HeLa", "MCF7", "T47D"]
    assert list(view.var) == ["Mittelwert", "codelen"]


def test_a_row_or_column_of_tissues_is_no_call(saved):
    text = "id|S0|S9|S1\ntissue|Normal|Normal|Tumor\nTP53|9|9|1\nMYC|9|9|3\nRB1|9|9|5\n"
    turned = "\n".join(map("|".join, zip(*(line.split("|") for line in text.split()), strict=True)))
    for layout in (text, turned):
        assert values(read_cohort({"v": saved(layout)})["v"]) == {"S1": EXPECTED["S1"]}


def test_where_rows_are_patients_any_measure_is_a_feature(saved):
    view = read_cohort({"v": saved("patient|Mean|Variance|Energy\nS1|1|2|3\nS2|4|5|6\n")})["v"]
    assert list(view.var_names) == ["Mean", "Variance", "Energy"]


def test_exons_and_coordinates_give_positions(saved):
    var = read_matrix(saved(FORMATS["featureCounts"])).var
    assert var[["chromosome", "start", "end"]].to_numpy().tolist() == [
        ["17", 900, 1200],
        ["8", 1, 2],
        ["X", 5, 6],
    ]
    assert list(read_matrix(saved(FORMATS["Firehose methylation"])).var["chromosome"]) == ["1", "X", "2"]


def test_a_sheet_may_name_featurecounts_samples_by_their_files(saved):
    samples = {"out/S1/Aligned.out.bam": "A", "out/S2/Aligned.out.bam": "B"}
    assert list(read_cohort({"v": saved(FORMATS["featureCounts"])}, samples=samples).obs_names) == ["A", "B"]


def test_a_geo_series_brings_its_characteristics_and_loses_its_normals(saved):
    mdata = read_cohort({"rna": saved(GEO + GEO_VALUES + GEO_END)})
    assert values(mdata["rna"]) == EXPECTED
    assert list(mdata.obs["stage"]) == ["I", "II"]
    np.testing.assert_array_equal(mdata.obs["age"], [50, np.nan])


@pytest.mark.parametrize("ids", ["S1|S2|S3", "first|second|third"])
def test_a_sequencing_series_is_the_clinical_table_of_its_counts(saved, ids):
    series, counts = saved(GEO + GEO_END, "series.txt"), saved(f"GeneID|{ids}\n{GEO_VALUES}")
    with pytest.raises(stx.InputError, match=r"holds no values.*clinical table"):
        read_cohort({"rna": series})
    mdata = read_cohort({"rna": counts}, clinical=series)
    assert values(mdata["rna"]) == EXPECTED
    assert list(mdata.obs["stage"]) == ["I", "II"]


def test_two_series_are_matched_by_their_patients(saved):
    text = GEO.replace('"stage: I"|""|""', '"patient id: 7"|"patient id: 8"|"patient id: 9"') + GEO_VALUES
    other = text.replace('"S1"|"S2"|"S3"', '"S5"|"S4"|"S6"')
    mdata = read_cohort({"rna": saved(text), "cn": saved(other, "cn.txt")})
    assert mdata["cn"].obs["sample"].to_dict() == {"7": "S5", "8": "S4"}


def test_geos_files_are_named_by_their_accessions(saved, tmp_path):
    for name in ("GSM1_first.txt", "GSM2_second.txt", "GSM3_normal.txt"):
        saved("TP53|1\nMYC|3\n", f"raw/{name}")
    assert list(read_cohort({"rna": tmp_path / "raw"}).obs_names) == ["GSM1", "GSM2"]


def test_an_icgc_table_needs_its_specimens_where_a_donor_has_several(saved):
    header = "icgc_donor_id|icgc_specimen_id|icgc_sample_id|submitted_sample_id|gene_id|normalized_read_count"
    rows = ["DO1|SP1|SA1|a|TP53|0.5|1", "DO1|SP2|SA2|b|TP53|0.5|2", "DO2|SP3|SA3|c|TP53|0.5|3"]
    table = saved("\n".join([f"{header}|raw_read_count", *rows, "DO2|SP3|SA3|c|TP53|0.5|5\n"]))
    with pytest.raises(stx.InputError, match=r"'DO1'.*specimen\.tsv"):
        read_cohort({"rna": table})
    specimens = "icgc_specimen_id|icgc_donor_id|specimen_type\nSP1|DO1|Normal - tissue adjacent to primary\n"
    sheet = saved(
        specimens + "SP2|DO1|Primary tumour - solid tissue\nSP3|DO2|Metastatic tumour\n", "specimen.tsv"
    )
    assert values(read_cohort({"rna": table}, samples=sheet)["rna"]) == {
        "DO1": {"TP53": 2},
        "DO2": {"TP53": 4},
    }


def test_a_long_table_of_several_views_is_a_cohort(saved):
    path = saved("sample|feature|view|value\nS1|TP53|rna|5\nS1|TP53|cn|-1\nS2|TP53|rna|6\n")
    assert {name: view.X.tolist() for name, view in read_cohort(path).mod.items()} == {
        "rna": [[5], [6]],
        "cn": [[-1]],
    }
    assert read_cohort({"cn": path})["cn"].X.tolist() == [[-1]]
    with pytest.raises(stx.InputError, match="several views in its column 'view'"):
        read_cohort({"expression": path})


PER_SAMPLE = {
    "{}_counts.txt": "TP53|{}\nMYC|{}\nRB1|{}\n__no_feature|99\n",
    "{}.ReadsPerGene.out.tab": "N_unmapped|9|9|9\nTP53|{}|9|9\nMYC|{}|9|9\nRB1|{}|9|9\n",
    "{}/quant.sf": "Name|Length|EffectiveLength|TPM|NumReads\nTP53|9|9|9|{}\nMYC|9|9|9|{}\nRB1|9|9|9|{}\n",
    "{}.genes.results": "gene_id|transcript_id(s)|length|expected_count|TPM\n"
    "TP53|a|9|{}|9\nMYC|b|9|{}|9\nRB1|c|9|{}|9\n",
    "{}.tsv": "gene|level\nTP53|{}\nMYC|{}\nRB1|{}\n",
}


@pytest.mark.parametrize("name", PER_SAMPLE)
def test_a_folder_has_a_file_for_each_sample(saved, tmp_path, name):
    for sample, own in EXPECTED.items():
        saved(PER_SAMPLE[name].format(*own.values()), "counts/" + name.format(sample))
    saved("Made in March.\n", "counts/README.md")
    assert values(read_cohort({"rna": tmp_path / "counts"})["rna"]) == EXPECTED
    assert values(read_matrix(tmp_path / "counts" / name.format("*"))) == EXPECTED


def test_files_are_joined_by_gene_and_not_by_line(saved, tmp_path):
    saved("TP53|1\nMYC|3\n", "counts/S1.txt")
    saved("RB1|6\nMYC|4\nTP53|2\n", "counts/S2.txt")
    np.testing.assert_array_equal(read_matrix(tmp_path / "counts").X, [[1, 3, np.nan], [2, 4, 6]])


def test_one_new_patient_may_come_as_one_file(saved):
    reference = read_cohort({"rna": saved(FORMATS["long"])})
    path = saved(PER_SAMPLE["{}.genes.results"].format(1, 3, 5), "S1.genes.results")
    assert values(read_cohort({"rna": path}, reference=reference)["rna"]) == {"S1": EXPECTED["S1"]}


def test_of_cnvkits_files_the_segments_are_read(saved, tmp_path):
    header = "chromosome|start|end|gene|log2|depth|probes|weight\n"
    for sample, ratio in {"P1_T": 0.75, "P1_N": 0, "P2_T": -0.5}.items():
        saved(f"{header}chr1|0|5000000|A|{ratio}|80|9|9\n", f"cnvkit/{sample}.cns")
        for other in (".cnr", ".bintest.cns", ".targetcoverage.cnn"):
            saved(f"{header}chr1|0|100|A|3|80|9|9\n", f"cnvkit/{sample}{other}")
    assert read_cohort({"cn": tmp_path / "cnvkit"})["cn"].to_df().mean(axis=1).to_dict() == {
        "P1": 0.75,
        "P2": -0.5,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gene|baseMean|log2FoldChange|lfcSE|stat|pvalue|padj\nTP53|1|2|3|4|5|6\n", "not a matrix"),
        ("gene|depth|weight|spread\nTP53|1|2|3\nMYC|1|2|3\n", "not a matrix"),
        ("marker|who|level\n" + "A|S1|1\nB|S1|2\nA|S2|3\nB|S2|4\n", "not a matrix: its 'marker' repeat"),
        ("gene|codelen|nsil|pCV\nTP53|900|12|0.5\nMYC|800|3|0.1\n", "hold different measures"),
        ("gene|effect|shrunk|posterior\nTP53|0.4|0.3|0.2\nMYC|0.1|0.2|0.3\n", "are words.*patients_in="),
        ("gene|Effekt|Streuung|mean\nTP53|0.4|0.3|0.2\nMYC|0.1|0.2|0.3\n", "are words.*patients_in="),
        ("patient|years|smoker|days\nP1|50|past|100\nP2|60|never|200\n", "'smoker' hold text"),
        ("organism|gene|S1|S2|S3\n" + "".join(f"human|G{n}|1|2|3\n" for n in range(10)), "id_column="),
        ("target_id|length|eff_length|est_counts|tpm\nT1|1|2|3|4\n", "one sample's file"),
        ("cg00000029|0.5\ncg00000108|NA\n", "one sample's file"),
        ("Hybridization REF|S1|S1\nid|left|right\nA|1|2\nB|3|4\n", "several columns for each sample"),
        (FORMATS["GCT 1.3"].removesuffix("RB1|7|5|6\n"), "2 rows of values where line 2 says 3"),
    ],
)
def test_what_is_no_matrix_is_refused_by_name(saved, text, cause):
    with pytest.raises(stx.InputError, match=f"table.txt.*{cause}"):
        read_cohort({"view": saved(text)})


def test_words_are_patients_if_stated_or_listed_elsewhere(saved):
    views = {"rna": saved("gene|HELA|JURKAT|RAJI\nTP53|0.4|0.3|0.2\nMYC|0.1|0.2|0.3\n")}
    lines = saved("id|tissue\nHeLa|cervix\nRaji|blood\n", "lines.txt")
    for options in ({"patients_in": "columns"}, {"clinical": lines}):
        assert read_cohort(views, **options)["rna"].to_df().loc["JURKAT", "TP53"] == pytest.approx(0.3)


def test_a_probe_map_gives_positions_and_genes(saved, caplog):
    probes = saved(
        "#id|gene|chrom|chromStart|chromEnd|strand\ncg1|TP53,WRAP53|chr17|5|7|.\ncg2|.|chrX|8|9|.\n", "map"
    )
    views = {"beta": saved("id|S1\ncg1|0.5\ncg2|0.1\n")}
    var = read_cohort(views, genes=probes)["beta"].var
    assert var[["gene", "chromosome", "start"]].to_numpy().tolist() == [["TP53", "17", 5], ["", "X", 8]]
    read_cohort({"rna": saved(FORMATS["long"])}, genes=saved("gene|chrom|start|end\nEGFR|7|1|2\n", "genes"))
    assert "places no feature" in caplog.text


def test_a_firehose_clinical_table_may_have_its_names_in_any_column(saved):
    text = "tcga-aa-0001|tcga-aa-0002|Hybridization REF\n50|60|years_to_birth\nmale|female|gender\n"
    assert stx.io.read_clinical(saved(text)).loc["TCGA-AA-0002"].to_dict() == {
        "years_to_birth": 60,
        "gender": "female",
    }


def test_a_studys_other_views_are_read_for_the_shell_and_for_new_patients(saved, tmp_path):
    saved("cancer_study_identifier: x\n", "study/meta_study.txt")
    for name, kind in (("rna", "MRNA_EXPRESSION"), ("beta", "METHYLATION")):
        fields = f"genetic_alteration_type: {kind}\ndatatype: CONTINUOUS\ndata_filename: data_{name}.txt\n"
        saved(fields, f"study/meta_{name}.txt")
        saved("Hugo_Symbol|S1|S2\nTP53|0.1|0.2\n", f"study/data_{name}.txt")
    line = ["run", str(tmp_path / "study"), "--views", "expression,methylation", "--out", "unused"]
    fitted = _inputs.read_patients(_arguments.parse(line))
    assert list(read_cohort(tmp_path / "study").mod) == ["expression"]
    assert (
        list(read_cohort(tmp_path / "study", reference=fitted).mod)
        == list(fitted.mod)
        == ["expression", "methylation"]
    )


def test_gatks_segments_are_read_below_their_sam_header(saved, tmp_path):
    header = "@HD|VN:1.6\n@RG|ID:G|SM:x\nCONTIG|START|END|NUM_POINTS_COPY_RATIO|MEAN_LOG2_COPY_RATIO\n"
    for sample, ratio in {"S1": 0.5, "S2": -1}.items():
        saved(f"{header}chr1|1|9000000|40|{ratio}\n", f"gatk/{sample}.cr.seg")
    assert read_cohort({"cn": tmp_path / "gatk"})["cn"].to_df().mean(axis=1).to_dict() == {
        "S1": 0.5,
        "S2": -1,
    }


def test_a_sam_header_is_skipped(saved):
    text = "@HD|VN:1.6\n" + "@SQ|SN:chr1|LN:248956422\n" * 300 + FORMATS["long"]
    assert values(read_matrix(saved(text))) == EXPECTED


def test_no_gene_is_taken_for_an_annotation():
    symbols = list(genes.table()["symbol"])
    assert [symbols[at] for at in annotation_columns(symbols, [])] == []
    assert [
        name for name in symbols if NOT_A_ROW.fullmatch(name) or SAMPLE_TRAIT.fullmatch(name.lower())
    ] == []


def test_the_user_can_name_the_columns_and_the_marks(saved):
    both = saved(FORMATS["counts beside FPKM"])
    assert (read_cohort({"a": both, "b": both}, value_column={"b": "FPKM"})["b"].X == 9).all()
    with pytest.raises(stx.InputError, match="must name the view"):
        read_cohort({"a": both, "b": both}, value_column="FPKM")
    odd = saved("probe:label:S1:S2\np1:TP53:1,250:2\np2:MYC:3:1.000\n")
    view = read_matrix(odd, id_column="label", separator=":", decimal=",")
    assert values(view) == {"S1": {"TP53": 1.25, "MYC": 3}, "S2": {"TP53": 2, "MYC": 1000}}
    long = saved("sample|marker|level\nS1|A|1\nS2|A|2\n")
    assert read_matrix(long, id_column="marker", value_column="level").X.tolist() == [[1], [2]]
    with pytest.raises(stx.InputError, match="no column 'dose' for value_column"):
        read_matrix(long, id_column="marker", value_column="dose")


def test_a_table_over_a_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(pd, "read_csv", None)
    path = tmp_path / "table.gz"
    for content, limit in [
        (gzip.compress(b"gene" + b"\tS" * 2_000_000 + b"\nA" + b"\t1" * 2_000_000), "1,000,000 columns"),
        (gzip.compress(b"g\tS\n") + gzip.compress(b"A\t1\n" * 10**6) * 120, "50,000,000 rows"),
        (gzip.compress(b"g\tS\n") + gzip.compress(b"A\t1\n" * 10**6) * 10, "5,000,000 rows in a matrix"),
    ]:
        path.write_bytes(content)
        with pytest.raises(stx.InputError, match=f"table.gz is over the limit of {limit}"):
            read_cohort({"view": path})

"""A cart downloaded from the Genomic Data Commons."""

import gzip
import shutil
import uuid

import pytest

import stratomics as stx
from stratomics.cli import _arguments, _inputs

STAR = (
    "# gene-model: GENCODE v36\n"
    "gene_id|gene_name|gene_type|unstranded|stranded_first|stranded_second|tpm_unstranded|fpkm_unstranded\n"
    "N_unmapped|||9|9|9||\nN_ambiguous|||9|9|9||\n"
    "ENSG00000141510.18|TP53|protein_coding|{0}|9|9|{0}.5|9\nENSG00000136997.21|MYC|protein_coding|7|9|9|9|9\n"
)
GENES = (
    "gene_id|gene_name|chromosome|start|end|copy_number|min_copy_number|max_copy_number\n"
    "ENSG00000141510.18|TP53|chr17|7661779|7687538|{0}|9|9\nENSG00000136997.21|MYC|chr8|127735434|127742951|||\n"
)
SEGMENTS = "GDC_Aliquot|Chromosome|Start|End|Num_Probes|Segment_Mean\nu{0}|1|1000|9000000|99|0.{0}\n"
MAF = "#version gdc-1.0.0\nHugo_Symbol|Variant_Classification|Tumor_Sample_Barcode\n"
BETAS = "cg00000029|0.{0}\ncg00000108|NA\n"
MIRNA = "miRNA_ID|read_count|reads_per_million_miRNA_mapped|cross-mapped\nhsa-let-7a-1|{0}|9.5|N\n"
RPPA = (
    "AGID|lab_id|catalog_number|set_id|peptide_target|protein_expression\nAGID00100|882|sc-628|Old|P53|{0}\n"
)
CLINICAL = (
    "cases.case_id|cases.submitter_id|demographic.vital_status|demographic.days_to_death"
    "|diagnoses.days_to_last_follow_up|treatments.treatment_type\n"
    "x|C1|Dead|400|'--|Surgery\nx|C1|Dead|400|'--|Radiation\ny|C2|Alive|'--|'--|Surgery\n"
)
VISITS = "cases.submitter_id|follow_ups.days_to_follow_up\nC2|100\nC2|900\nC2|'--\n"
TISSUES = {
    "old": ("Sample Type", {"a": "Solid Tissue Normal", "b": "Metastatic", "c": "Primary Tumor"}),
    "new": (
        "Tissue Type|Tumor Descriptor",
        {"a": "Normal|Not Applicable", "b": "Tumor|Metastatic", "c": "Tumor|Primary"},
    ),
}
# Each file's name, text and samples. The ids sort the normal first, and do not show the tissue.
FILES = [
    *(
        (f"{n}.rna_seq.augmented_star_gene_counts.tsv", STAR.format(n), [own])
        for n, own in enumerate(["1a", "1b", "1c", "2c"])
    ),
    ("x.ascat3.gene_level_copy_number.v36.tsv", GENES.format(3), ["1a", "1c"]),
    ("y.ascat3.gene_level_copy_number.v36.tsv", GENES.format(1), ["2c", "2a"]),
    ("y.absolute_liftover.gene_level_copy_number.v36.tsv", GENES.format(8), ["2c"]),
    ("x.nocnv_grch38.seg.v2.txt", SEGMENTS.format(5), ["1c"]),
    ("x.wxs.aliquot_ensemble_masked.maf.gz", MAF + "TP53|Missense_Mutation|u\n", ["1a", "1c"]),
    ("y.wxs.aliquot_ensemble_masked.maf.gz", MAF, ["2c", "2a"]),
    ("x.methylation_array.sesame.level3betas.txt", BETAS.format(25), ["1c"]),
    ("x.mirbase21.mirnas.quantification.txt", MIRNA.format(12), ["1c"]),
    ("x_RPPA_data.tsv", RPPA.format(-0.5), ["2c"]),
    ("x.svs", "a slide", ["1c"]),
]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = text.replace("|", "\t").encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def download(folder, files=FILES, style="new"):
    columns, tissues = TISSUES[style]
    lines = [f"File ID|File Name|Data Category|Data Type|Project ID|Case ID|Sample ID|{columns}"]
    for number, (name, text, samples) in enumerate(files):
        file_id = uuid.UUID(int=number)
        write(folder / "cart" / str(file_id) / name, text)
        cells = zip(*([f"C{own[0]}", f"C{own}", *tissues[own[1]].split("|")] for own in samples), strict=True)
        lines.append(f"{file_id}|{name}|-|-|P|" + "|".join(map(", ".join, cells)))
    write(folder / "cart" / "MANIFEST.txt", "id|filename\n")
    return folder / "cart", write(folder / "gdc_sample_sheet.2025-01-01.tsv", "\n".join(lines))


def first_values(mdata):
    return {name: view.to_df().iloc[:, 0].to_dict() for name, view in mdata.mod.items()}


@pytest.mark.parametrize("style", TISSUES)
def test_every_kind_of_file_gives_its_view_of_the_primary_tumours(tmp_path, style):
    cart, sheet = download(tmp_path, style=style)
    mdata = stx.io.read_cohort(cart, samples=sheet)
    assert first_values(mdata) == {
        "cn": {"C1": 3, "C2": 1},
        "expression": {"C1": 2, "C2": 3},
        "mutations": {"C1": 1, "C2": 0},
        "methylation": {"C1": 0.25},
        "mirna": {"C1": 12},
        "protein": {"C2": -0.5},
    }
    assert list(mdata["expression"].var["gene"]) == ["TP53", "MYC"]
    assert [mdata[name].uns["kind"] for name in ("cn", "expression")] == ["absolute", "counts"]
    assert ["expression", "C1a", "normal tissue"] in mdata.uns["matching"]["set_aside"].to_numpy().tolist()


def test_the_sheet_and_the_clinical_download_are_found_in_the_folder_or_its_archive(tmp_path):
    download(tmp_path / "all", FILES[:4])
    write(tmp_path / "clinical" / "clinical.tsv", CLINICAL)
    write(tmp_path / "clinical" / "follow_up.tsv", VISITS)
    shutil.make_archive(tmp_path / "all" / "clinical.cart.2025-01-01", "gztar", tmp_path / "clinical")
    for source in (tmp_path / "all", shutil.make_archive(tmp_path / "packed", "gztar", tmp_path / "all")):
        survival = stx.io.read_cohort(source).obs[["os_days", "os_event"]]
        assert survival.to_numpy().tolist() == [[400, 1], [900, 0]]


def test_a_download_may_be_one_view_and_another_measure(tmp_path):
    cart, sheet = download(tmp_path)
    line = ["run", "--expression", str(cart), "--samples", str(sheet), "--out", "unused"]
    mdata = _inputs.read_patients(_arguments.parse([*line, "--value-column", "expression=tpm_unstranded"]))
    assert first_values(mdata) == {"expression": {"C1": 2.5, "C2": 3.5}}
    assert "kind" not in mdata["expression"].uns


def test_only_some_views_may_be_read(tmp_path):
    download(tmp_path)
    arguments = _arguments.parse(["run", str(tmp_path), "--views", "cn,mirna", "--out", "unused"])
    assert list(_inputs.read_patients(arguments).mod) == ["cn", "mirna"]


def test_segments_are_named_by_the_sheet_and_not_by_their_aliquots(tmp_path):
    files = [(f"{n}.seg.v2.txt", SEGMENTS.format(n), [own]) for n, own in ((1, "1a"), (5, "1c"), (25, "2c"))]
    download(tmp_path, files)
    assert first_values(stx.io.read_cohort(tmp_path)) == {"cn": {"C1": 0.5, "C2": 0.25}}


@pytest.mark.parametrize("argument", ["samples", "clinical"])
def test_a_merged_table_may_keep_the_names_of_the_files(tmp_path, argument):
    _, sheet = download(tmp_path)
    table = write(
        tmp_path / "merged.tsv", "|".join(["gene", *(name for name, _, _ in FILES[:4])]) + "\nA|0|1|2|3\n"
    )
    assert first_values(stx.io.read_cohort({"rna": table}, **{argument: sheet})) == {
        "rna": {"C1": 2, "C2": 3}
    }


def test_an_incomplete_download_says_what_it_lacks(tmp_path, caplog):
    cart, sheet = download(tmp_path, FILES[:4])
    with pytest.raises(stx.InputError, match="only its sample sheet says"):
        stx.io.read_cohort(cart)
    shutil.rmtree(cart / str(uuid.UUID(int=3)))
    assert list(stx.io.read_cohort(cart, samples=sheet).obs_names) == ["C1"]
    assert "lacks 1 files of the sample sheet ('3.rna_seq" in caplog.text

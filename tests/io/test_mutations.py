"""Which calls count, in MAFs and in the tables of Xena, ICGC and ANNOVAR."""

import numpy as np
import pandas as pd
import pytest

import stratomics as stx
from stratomics.io._formats.maf import maf_view

COLUMNS = ["Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification"]


def mutated(view):
    return {name: list(row.index[row == 1]) for name, row in view.to_df().iterrows()}


@pytest.mark.parametrize(
    ("status", "validation", "counts"),
    [
        ("Somatic", "Untested", True),
        ("Unknown", "", True),
        ("GERMLINE", "Valid", False),
        ("LOH", "Valid", False),
        ("None", "", False),
        ("Somatic", "Redacted", False),
        ("Somatic", "Invalid", False),
    ],
)
def test_only_somatic_calls_that_stand_count(status, validation, counts):
    rows = [
        ["TP53", "A", "Missense_Mutation", "Somatic", ""],
        ["RB1", "B", "Splice_Site", status, validation],
    ]
    calls = pd.DataFrame(rows, columns=[*COLUMNS, "Mutation_Status", "Validation_Status"])
    assert mutated(stx.io.read_maf(calls)) == {"A": ["TP53"], "B": ["RB1"] * counts}
    assert bool(mutated(stx.io.read_maf(calls, keep_germline=True))["B"]) == (counts or status == "GERMLINE")


TABLES = {
    "MAF": """Hugo_Symbol,Tumor_Sample_Barcode,Variant_Classification
        TERT,A,5'Flank  TP53,A,Nonsense_Mutation  MYC,B,5'Flank  TERT,B,3'Flank""",
    "Xena": """sample,gene,start,Tumor_Sample_Barcode,effect
        A,TERT,5,A-1,upstream_gene_variant  A,TP53,5,A-1,stop_gained;splice_region_variant  B,,-1,,""",
    "ICGC": """icgc_mutation_id,icgc_donor_id,icgc_sample_id,mutation_type,consequence_type,gene_affected
        MU1,A,SA1,deletion,upstream_gene_variant,ENSG00000164362
        MU2,A,SA1,deletion,initiator_codon_variant,ENSG00000141510
        MU2,A,SA1,deletion,exon_variant,ENSG00000141510
        MU3,B,SA2,deletion,5_prime_UTR_premature_start_codon_gain_variant,ENSG00000136997""",
    "ANNOVAR": """Chr,Func.refGene,Gene.refGene,ExonicFunc.refGene,Sample
        5,upstream,TERT,.,A  17,splicing,TP53,.,A  8,exonic,MYC,synonymous_SNV,B
        8,ncRNA_splicing,PVT1,.,B""",
}


@pytest.mark.parametrize("layout", TABLES)
def test_each_layout_gives_coding_and_tert_promoter_mutations(tmp_path, caplog, layout):
    (tmp_path / "calls.csv").write_text("\n".join(TABLES[layout].split()) + "\n")
    view = stx.io.read_cohort({"v": tmp_path / "calls.csv"})["v"]
    expected = ["ENSG00000141510", "ENSG00000164362"] if layout == "ICGC" else ["TERT", "TP53"]
    assert mutated(view) == {"A": expected, "B": []}
    assert "unknown classes" not in caplog.text


def test_a_file_for_each_sample_of_which_one_has_no_call(tmp_path):
    header = "#version gdc-1.0.0\n" + "\t".join(COLUMNS) + "\n"
    for name, calls in {
        "A": "TP53\tTUMOR\tMissense_Mutation\n",
        "B": "",
        "C": "RB1\tTUMOR\tSplice_Site\n",
    }.items():
        (tmp_path / name).write_text(header + calls)
    assert mutated(maf_view({name: tmp_path / name for name in "ABC"})) == {
        "A": ["TP53"],
        "B": [],
        "C": ["RB1"],
    }


def test_genes_are_known_by_their_former_symbols():
    def calls(*genes):
        return pd.DataFrame(
            [[gene, f"P{at}", "Frame_Shift_Del"] for at, gene in enumerate(genes)], columns=COLUMNS
        )

    reference = stx.io.read_cohort({"v": calls("KMT2C", "TP53")})
    assert mutated(stx.io.read_cohort({"v": calls("MLL3")}, reference=reference)["v"]) == {"P0": ["KMT2C"]}
    on_panel = stx.io.read_maf(calls("KMT2C", "TP53", "RB1"), panels={"P1": ["MLL3", "TP53"]})
    np.testing.assert_array_equal(on_panel.to_df().loc["P1", ["KMT2C", "RB1"]], [0, np.nan])

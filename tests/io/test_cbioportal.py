"""cBioPortal's profiles, panels and archives."""

import io
import tarfile

import numpy as np
import pytest

import stratomics as stx

SAMPLES = [f"S{at}" for at in range(10)]


def matrix(n_samples, corner="Hugo_Symbol", rows=("TP53", "MYC")):
    lines = [[corner, *SAMPLES[:n_samples]]]
    lines += [[row, *(f"0.{at}{len(row)}" for at in range(n_samples))] for row in rows]
    return "".join("\t".join(line) + "\n" for line in lines)


@pytest.fixture
def add(tmp_path):
    (tmp_path / "meta_study.txt").write_text("name: test\n")

    def add_profile(name, alteration, datatype, text, **fields):
        fields |= {"genetic_alteration_type": alteration, "datatype": datatype, "stable_id": name}
        lines = [
            f"{key}: {value}\n" for key, value in (fields | {"data_filename": f"data_{name}.txt"}).items()
        ]
        (tmp_path / f"meta_{name}.txt").write_text("".join(lines))
        (tmp_path / f"data_{name}.txt").write_text(text)

    return add_profile


@pytest.mark.parametrize(
    ("sizes", "chosen"),
    [
        ({"mrna_seq_a": 3, "mrna_seq_b": 10}, "mrna_seq_b"),
        ({"mrna_seq": 3, "mrna_array": 10}, "mrna_array"),
        ({"mrna_seq": 9, "mrna_array": 10, "mrna_seq_zscores": 10}, "mrna_seq"),
        ({"mrna_seq": 3, "mrna_seq_zscores": 10}, "mrna_seq_zscores"),
        ({"mrna_seq": 3, "mirna": 10, "mrna_seq_normal_samples": 10}, "mrna_seq"),
    ],
)
def test_expression_comes_from_a_profile_with_most_of_the_samples(tmp_path, add, sizes, chosen):
    for name, size in sizes.items():
        add(name, "MRNA_EXPRESSION", "Z-SCORE" if "zscores" in name else "CONTINUOUS", matrix(size))
    views = stx.io.read_cbioportal(tmp_path).uns["matching"]["views"]
    assert views.loc["expression", ["source", "patients"]].tolist() == [f"data_{chosen}.txt", sizes[chosen]]


def test_arms_methylation_and_protein(tmp_path, add):
    arms = "ENTITY_STABLE_ID\tNAME\tS0\tS1\n1p_status\t1p\tLoss\tNA\n8q_status\t8q\tUnchanged\tGain\n"
    add("armlevel_cna", "GENERIC_ASSAY", "CATEGORICAL", arms)
    probes = matrix(3, "ENTITY_STABLE_ID\tNAME\tTSS_DISTANCE", ["cg01\tTP53\t40", "cg02\tTP53\t900"])
    add(
        "methylation_hm450",
        "GENERIC_ASSAY",
        "LIMIT-VALUE",
        probes,
        generic_entity_meta_properties="NAME,TSS_DISTANCE",
    )
    add(
        "rppa",
        "PROTEIN_LEVEL",
        "LOG2-VALUE",
        matrix(2, "Composite.Element.REF", ["AKT1|Akt", "AKT1|Akt_pS473"]),
    )
    assert list(stx.io.read_cbioportal(tmp_path).mod) == ["cn"]
    mdata = stx.io.read_cbioportal(tmp_path, profiles=["cn", "methylation", "protein"])
    assert list(mdata.obs_names) == SAMPLES[:3]
    assert list(mdata["cn"].var_names) == ["1p", "8q"]
    np.testing.assert_array_equal(mdata["cn"].X, [[-1, 0], [np.nan, 1]])
    assert mdata["methylation"].var["gene"].to_dict() == {"cg01": "TP53", "cg02": "TP53"}
    assert mdata["protein"].var["gene"].to_dict() == {"AKT1|Akt": "AKT1", "AKT1|Akt_pS473": "AKT1"}
    with pytest.raises(stx.InputError, match="no profile of 'mirna'"):
        stx.io.read_cbioportal(tmp_path, profiles=["cn", "mirna"])


def test_a_partial_deletion_is_deep_also_in_a_repeated_gene(tmp_path, add):
    add(
        "cna",
        "COPY_NUMBER_ALTERATION",
        "DISCRETE",
        "Hugo_Symbol\tS0\tS1\nPTEN\t-1.5\t0\nPTEN\t0\t1\nMYC\t2\t0\n",
    )
    assert stx.io.read_cbioportal(tmp_path)["cn"].to_df().to_dict("list") == {"PTEN": [-2, 1], "MYC": [2, 0]}


def test_one_panel_for_a_whole_profile(tmp_path, add):
    add("cna", "COPY_NUMBER_ALTERATION", "DISCRETE", "Hugo_Symbol\tS0\nPTEN\t0\nTTN\t0\n", gene_panel="P")
    (tmp_path / "data_gene_panel_p.txt").write_text("stable_id: P\ngene_list: PTEN\tTP53\n")
    np.testing.assert_array_equal(stx.io.read_cbioportal(tmp_path)["cn"].X, [[0, np.nan]])


def test_an_archive_writes_nothing_outside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "study.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo(str(tmp_path / "escaped.txt")), io.BytesIO())
    with pytest.raises(stx.InputError, match="outside its own folder"):
        stx.io.read_cbioportal(tmp_path / "study.tar.gz")
    assert not (tmp_path / "escaped.txt").exists()

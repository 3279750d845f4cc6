"""Segments, mutation calls and studies, small enough to check by eye."""

import shutil

import bioframe
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stratomics as stx

COLUMNS = ["ID", "chrom", "loc.start", "loc.end", "seg.mean"]
SEGMENTS = pd.DataFrame([["A", 1, 1, 100, 0.5], ["A", 1, 101, 200, -1], ["B", 1, 1, 200, 0]], columns=COLUMNS)
GENES = pd.DataFrame({"gene": ["g", "h"], "chromosome": "chr1", "start": [90, 300], "end": [120, 400]})
MAF = "Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\n"
CALLS = (
    MAF + "TP53\ta1\tMissense_Mutation\nTP53\ta1\tSplice_Site\nMYC\ta1\tNonsense_Mutation\nMYC\tb1\tSilent\n"
)


def test_common_regions_are_cut_at_every_breakpoint():
    regions = stx.io.read_seg(SEGMENTS).to_df().to_dict("list")
    assert regions == {"chr1:1-100": [0.5, 0], "chr1:101-200": [-1, 0]}


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@given(st.lists(st.integers(1, 400), min_size=2, max_size=12, unique=True), st.integers(0, 9))
def test_genes_get_the_segment_that_bioframe_finds(breaks, seed):
    edges = np.sort(breaks[: len(breaks) // 2 * 2]).reshape(-1, 2)
    segments = pd.DataFrame([["A", "1", *span, -at] for at, span in enumerate(edges)], columns=COLUMNS)
    places = np.random.default_rng(seed).permutation(400) + 1
    genes = pd.DataFrame({"gene": [f"g{at}" for at in places], "chrom": "1", "start": places, "end": places})
    view = stx.io.read_seg(segments, genes=genes, build="hg19", genes_build="GRCh37")
    half_open = segments.assign(start=edges[:, 0], end=edges[:, 1] + 1)
    found = bioframe.overlap(genes.assign(end=places + 1), half_open, how="left").set_index("gene")
    np.testing.assert_array_equal(view.X[0], found["seg.mean_"][view.var_names].astype(float))


@pytest.mark.parametrize(
    ("last", "builds", "cause"),
    [
        (200, {"build": "hg18", "genes_build": "hg19"}, "is on hg18 but .* on hg19"),
        (200, {"genes_build": "hg19"}, "state it with build="),
        (200, {"build": "hg19"}, "state it with genes_build="),
        (249_200_123, {"build": "hg38", "genes_build": "hg38"}, "not on hg38.*fit hg19"),
    ],
)
def test_builds_are_never_mixed(last, builds, cause):
    with pytest.raises(stx.InputError, match=cause):
        stx.io.read_seg(SEGMENTS.assign(**{"loc.end": [100, 200, last]}), genes=GENES, **builds)


def test_segments_as_a_spreadsheet_leaves_them(tmp_path):
    text = SEGMENTS.astype({"chrom": float}).to_csv(index=False) + "Total,3,103,500,-0.5\n"
    (tmp_path / "cn.csv").write_text(text)
    assert stx.io.read_seg(tmp_path / "cn.csv").to_df().equals(stx.io.read_seg(SEGMENTS).to_df())


def test_counts_of_probes_are_not_taken_for_values():
    segments = pd.concat([SEGMENTS] * 2, ignore_index=True).rename(columns={"seg.mean": "num.mark"})
    with pytest.raises(stx.InputError, match="not a SEG file"):
        stx.io.read_cohort({"cn": segments})


def test_absolute_copy_numbers_are_not_taken_for_ratios():
    assert stx.io.read_seg(SEGMENTS.assign(**{"seg.mean": [2, 3, 2]})).uns["kind"] == "absolute"


def test_a_new_patient_is_laid_on_the_features_of_the_fit(tmp_path):
    (tmp_path / "old.maf").write_text(CALLS.replace("a1", "A"))
    (tmp_path / "new.maf").write_text(MAF + "MYC\tN\tMissense_Mutation\n")
    reference = stx.io.read_cohort({"cn": SEGMENTS, "mutations": tmp_path / "old.maf"})
    views = {
        "cn": pd.DataFrame([["N", 1, 120, 900, 0.25]], columns=COLUMNS),
        "mutations": tmp_path / "new.maf",
    }
    new = stx.io.read_cohort(views, reference=reference)
    np.testing.assert_array_equal(new["cn"].X, [[np.nan, 0.25]])
    assert new["mutations"].to_df().loc["N"].to_dict() == {"MYC": 1, "TP53": 0}


def test_zero_means_sequenced_and_on_the_panel(tmp_path):
    (tmp_path / "calls.maf").write_text(CALLS)
    view = stx.io.read_maf(tmp_path / "calls.maf", sequenced=["a1", "c1"], panels={"c1": ["TP53"]})
    assert (list(view.obs_names), list(view.var_names)) == (["a1", "b1", "c1"], ["MYC", "TP53"])
    np.testing.assert_array_equal(view.X, [[1, 1], [0, 0], [np.nan, 0]])
    (tmp_path / "ids.txt").touch()
    with pytest.raises(stx.InputError, match=r"ids\.txt is empty"):
        stx.io.read_maf(tmp_path / "calls.maf", sequenced=tmp_path / "ids.txt")


@pytest.fixture
def study(tmp_path):
    def meta(alteration, datatype, name):
        fields = {"genetic_alteration_type": alteration, "datatype": datatype, "data_filename": f"{name}.txt"}
        return "".join(f"{key}: {value}\n" for key, value in (fields | {"stable_id": name}).items())

    files = {
        "meta_study": "name: test\n",
        "meta_1": meta("COPY_NUMBER_ALTERATION", "DISCRETE", "cna"),
        "meta_2": meta("MUTATION_EXTENDED", "MAF", "mutations"),
        "meta_3": meta("CLINICAL", "SAMPLE_ATTRIBUTES", "samples"),
        "meta_4": meta("GENE_PANEL_MATRIX", "GENE_PANEL_MATRIX", "panels"),
        "cna": "Hugo_Symbol\ta1\tb1\tc1\td1\nTP53\t0\t-2\t0\t1\n",
        "mutations": CALLS,
        "samples": "#Patient\tSample\nPATIENT_ID\tSAMPLE_ID\nA\ta1\nB\tb1\nC\tc1\nD\td1\n",
        "panels": "SAMPLE_ID\tmutations\nc1\tSMALL\n",
        "data_gene_panel_small": "stable_id: SMALL\ngene_list:\tTP53\tKRAS\n",
        "case_lists/cases": "stable_id: test_sequenced\ncase_list_ids: a1\tb1\tc1\n",
    }
    (tmp_path / "study" / "case_lists").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "study" / f"{name}.txt").write_text(text)
    return tmp_path / "study"


@pytest.mark.parametrize("packing", [None, "gztar", "zip"])
def test_a_study_is_read_through_its_meta_files(study, packing):
    path = study if packing is None else shutil.make_archive(study, packing, study.parent, "study")
    mdata = stx.io.read_cohort(path)
    assert mdata["cn"].to_df()["TP53"].to_dict() == {"A": 0, "B": -2, "C": 0, "D": 1}
    assert list(mdata["mutations"].obs_names) == ["A", "B", "C"]
    np.testing.assert_array_equal(mdata["mutations"].X, [[1, 1], [0, 0], [np.nan, 0]])


def test_a_broken_study_is_named(study):
    archive = study.with_name("study.tar.gz")
    shutil.make_archive(study, "gztar", study.parent, "study")
    archive.write_bytes(archive.read_bytes()[:-40])
    with pytest.raises(stx.InputError, match=r"study\.tar\.gz is damaged"):
        stx.io.read_cbioportal(archive)
    (study / "cna.txt").unlink()
    with pytest.raises(stx.InputError, match=r"lacks cna\.txt"):
        stx.io.read_cbioportal(study)

"""Segments as the copy-number callers write them."""

import bioframe
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stratomics as stx
from stratomics.io._formats.seg import is_seg, seg_view
from stratomics.io._parsing.tables import FileTable

# Two samples on four chromosomes: the copies of the major and of the minor allele.
ALLELES = {"A": [(3, 1), (1, 1), (2, 0), (1, 0)], "B": [(1, 1), (1, 0), (1, 1), (2, 1)]}
COPIES = np.array([[4, 2, 2, 1], [2, 1, 2, 3]])
PLACE = "{chrom} 1 5000000"
LAYOUTS = {
    "ASCAT": ("sample chr startpos endpos nMajor nMinor", "{id} {place} {major} {minor}", "absolute"),
    "ASCAT, raw": (
        "sample chr startpos endpos nMajor nMinor nAraw nBraw",
        "{id} {place} {major} {minor} 1.1 0.2",
        "absolute",
    ),
    "GDC, allele-specific": (
        "GDC_Aliquot Chromosome Start End Copy_Number Major_Copy_Number Minor_Copy_Number",
        "{id} chr{place} {total} {major} {minor}",
        "absolute",
    ),
    "FACETS": (
        "ID chrom seg num.mark nhet cnlr.median mafR start end cf.em tcn.em lcn.em",
        "{id} {chrom} 1 90 8 {log2} 0.1 1 5000000 1 {total} {minor}",
        "log_ratio",
    ),
    "Sequenza": (
        "chromosome start.pos end.pos Bf N.BAF depth.ratio CNt A B Tumor_Sample_Barcode",
        "{place} 0.4 80 1.1 {total} {major} {minor} {id}",
        "absolute",
    ),
    "CNVkit, merged": (
        "chromosome start end gene log2 cn depth probes weight sample",
        "chr{place} G1,G2 {log2} {total} 80.5 100 90.2 {id}",
        "log_ratio",
    ),
    "ICGC": (
        "icgc_donor_id mutation_type copy_number segment_mean chromosome chromosome_start chromosome_end "
        "gene_affected",
        "{id} gain {total} NA {place} ENSG1",
        "absolute",
    ),
    "no header, probes and copies": ("", "{id} {place} 900 {total}", "absolute"),
}


def written(path, header, row, samples=ALLELES):
    lines = [header] if header else []
    for name in samples:
        for chrom, (major, minor) in enumerate(ALLELES[name], start=1):
            numbers = {"major": major, "minor": minor, "total": major + minor}
            numbers |= {"log2": np.log2((major + minor) / 2), "ratio": (major + minor) / 2}
            lines.append(row.format(id=name, chrom=chrom, place=PLACE.format(chrom=chrom), **numbers))
    path.write_text("\n".join(lines).replace(" ", "\t") + "\n")
    return path


def segments(rows, value="seg.mean"):
    return pd.DataFrame(rows, columns=["ID", "chrom", "loc.start", "loc.end", value])


@pytest.mark.parametrize("caller", LAYOUTS)
def test_each_callers_total_is_read(tmp_path, caller):
    header, row, kind = LAYOUTS[caller]
    view = stx.io.read_cohort({"v": written(tmp_path / "cn.txt", header, row)})["v"]
    assert (list(view.obs_names), view.uns["kind"]) == (["A", "B"], kind)
    np.testing.assert_allclose(view.X, COPIES if kind == "absolute" else np.log2(COPIES / 2), rtol=1e-6)


@pytest.mark.parametrize(
    ("header", "column"),
    [("sample chr start end one other", "one"), ("sample chr start end A B", "A"), ("", "5")],
)
def test_a_column_that_may_be_an_allele_must_be_named(tmp_path, header, column):
    path = written(tmp_path / "cn.txt", header, "{id} {place} {total} {minor}")
    with pytest.raises(stx.InputError, match=r"cn\.txt.*value_column="):
        stx.io.read_cohort({"cn": path})
    np.testing.assert_array_equal(stx.io.read_seg(path, value_column=column).X, COPIES)


def test_unlogged_ratios_are_called_as_their_logarithms(tmp_path):
    path = written(tmp_path / "cn.seg", "ID chrom start end seg.mean", "{id} {place} {ratio}")
    mdata = stx.io.read_cohort({"cn": path})
    stx.pp.discretize(mdata)
    np.testing.assert_array_equal(np.sign(mdata["cn"].layers["calls"]), np.sign(COPIES - 2))


@pytest.mark.parametrize(
    "text",
    [
        "chromosome start end S1 S2 Mean\n1 1 9 0.1 0.3 0.2\n1 10 19 0.1 0.3 0.2\n",
        "ID chromosome start end S1 S2\np1 1 1 9 0.1 0.3\np2 1 10 19 0.1 0.3\n",
        "gene_id gene_name chromosome start end copy_number\nENSG1 A 1 1 9 2\nENSG2 B 1 10 19 3\n",
    ],
)
def test_matrices_with_positions_are_not_segments(tmp_path, text):
    (tmp_path / "cn.txt").write_text(text.replace(" ", "\t"))
    assert not is_seg(FileTable(tmp_path / "cn.txt"))


def test_a_file_for_each_sample(tmp_path):
    header, row = "chromosome start end gene log2 depth", "{place} - {log2} 80"
    files = {name: written(tmp_path / f"{name}.cns", header, row, [name]) for name in ALLELES}
    view = seg_view(files, None, build=None, features_build=None)
    np.testing.assert_allclose(view.to_df().loc[["A", "B"]], np.log2(COPIES / 2), rtol=1e-6)
    with pytest.raises(stx.InputError, match=r"A\.cns holds the segments of one sample"):
        stx.io.read_seg(files["A"])
    written(files["B"], *LAYOUTS["ASCAT"][:2], ["B"])
    with pytest.raises(stx.InputError, match=r"one caller, but has log2 in .*A\.cns; nMajor \+ nMinor"):
        seg_view(files, None, build=None, features_build=None)


@pytest.mark.parametrize(
    ("name", "neutral", "gain", "loss"), [("LOG2_RATIO_MEAN", 0, 0.6, -1), ("cn", 2, 3, 1)]
)
def test_gaps_are_neutral_only_where_neutral_segments_were_left_out(name, neutral, gain, loss):
    altered = [["A", 1, 1, 99, gain], ["B", 1, 1, 99, loss], ["B", 2, 1, 99, gain], ["C", 3, 1, 99, gain]]
    view = stx.io.read_seg(segments(altered, name))
    expected = [[gain, neutral, neutral], [loss, gain, neutral], [neutral, neutral, gain]]
    np.testing.assert_allclose(view.X, expected, rtol=1e-6)
    on_panels = [*altered, ["A", 2, 1, 99, neutral], ["A", 3, 1, 99, neutral]]
    assert np.isnan(stx.io.read_seg(segments(on_panels, name)).X).sum() == 3


def test_rounding_leaves_no_sliver_at_a_chromosomes_end():
    whole = segments([[name, chrom, 1, 50_000_000, 0] for name in "AB" for chrom in range(1, 8)])
    assert stx.io.read_seg(whole).n_vars == 7


def test_one_new_patients_altered_segments_are_filled_in():
    cohort = segments([[name, chrom, 1, 99, 0] for name in "AB" for chrom in range(1, 23)])
    reference = stx.io.read_cohort({"cn": cohort})
    new = stx.io.read_cohort({"cn": segments([["N", 2, 1, 99, -1]])}, reference=reference)
    np.testing.assert_array_equal(new["cn"].X[0], -np.eye(22)[1])


def test_logarithms_of_zero():
    places = [[name, chrom, 1, 99] for name in "AB" for chrom in (1, 2)]
    deleted = segments([[*place, value] for place, value in zip(places, [0.02, -1022, 0.4, 0], strict=True)])
    assert stx.io.read_seg(deleted).X.min() == -10
    with pytest.raises(stx.InputError, match=r"-1022.*logTransform"):
        stx.io.read_seg(deleted.assign(**{"seg.mean": [-1022, -1022, 0, 1]}))


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 30)), min_size=1, max_size=8))
def test_of_overlapping_segments_the_one_that_starts_later_is_used(spans):
    spans = sorted(set(spans), key=lambda span: (span[0], -span[1]))
    expected = np.full(61, np.nan)
    for at, (start, length) in enumerate(spans):
        expected[start : start + length + 1] = -at
    rows = [["A", 1, start, start + length, -at] for at, (start, length) in enumerate(spans)]
    genes = pd.DataFrame({"gene": [f"g{at}" for at in range(61)], "chrom": 1, "start": range(61)})
    view = stx.io.read_seg(
        segments(rows[::-1]), genes=genes.assign(end=genes["start"]), build="hg19", genes_build="hg19"
    )
    np.testing.assert_array_equal(view.X[0], expected)


@pytest.mark.parametrize("build", ["hg19", "hg38"])
def test_whole_chromosomes_fit_only_their_build(build):
    lengths = bioframe.assembly_info(build).chromsizes.iloc[:24]
    whole = segments([["A", chrom, 1, length, 0] for chrom, length in lengths.items()])
    assert stx.io.read_seg(whole).uns["build"] == build

"""Files as their makers wrote them, against their raw text."""

import gzip

import numpy as np
import pandas as pd
import pytest

import stratomics as stx


def raw_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as text:
        return [line.rstrip("\n").split("\t") for line in text if not line.startswith("#")]


@pytest.mark.slow
def test_every_matrix_has_the_values_of_its_text(test_data):
    paths = [
        path for name in ("cn_*", "expr*", "mut_*") for path in test_data.glob(f"cohorts/*/{name}.tsv.gz")
    ]
    paths += [*test_data.glob("formats/gistic2/*/all_thresholded*"), *test_data.glob("formats/xena/KIRC*")]
    paths += test_data.glob("formats/cbioportal_study_es_0/data_expr*")
    paths += test_data.glob("formats/cbioportal_study_es_0/data_cna_log2*")
    assert len(paths) > 25
    words = {"NA": np.nan, "": np.nan, "none": np.nan, "null": np.nan, "Loss": -1, "Diploid": 0, "Gain": 1}
    for path in paths:
        view, (header, *rows) = stx.io.read_matrix(path), raw_rows(path)
        first = 1 + sum(name in {"Entrez_Gene_Id", "Locus ID", "Cytoband"} for name in header)
        assert list(view.obs_names) == header[first:], path
        assert view.n_vars == sum(row[0] != "" for row in rows), path
        for at in (0, -1):
            expected = np.float32([words.get(cell, cell) for cell in rows[at][first:]])
            np.testing.assert_allclose(view.X[:, at], expected, rtol=1e-6, err_msg=str(path))


def test_every_clinical_table_has_the_values_of_its_text(test_data):
    paths = [*test_data.glob("cohorts/*/clinical.tsv.gz"), test_data / "cohorts/chin2007/regions.tsv.gz"]
    for path in paths:
        clinical, (header, *rows) = stx.io.read_clinical(path), raw_rows(path)
        assert list(clinical.index) == [row[0] for row in rows]
        at = next(at for at, row in enumerate(rows) if row[1] != "NA")
        value = clinical[header[1]].iloc[at]
        assert value == (rows[at][1] if isinstance(value, str) else float(rows[at][1]))
    portal = stx.io.read_clinical(next(test_data.glob("formats/cbioportal_quirks/*")))
    assert portal.loc["TCGA-3C-AALI", "Diagnosis Age"] == 50
    assert {"Staging System", "Staging System (2)", "os_days"} <= set(portal)
    xena = stx.io.read_clinical(test_data / "formats/xena/TCGA-BRCA.survival.tsv.gz")
    assert xena.loc["TCGA-A8-A082", "_OS"] == -31
    assert np.isnan(xena.loc["TCGA-A8-A082", "os_days"])
    assert xena.loc["TCGA-AN-A0AM", ["os_days", "os_event"]].tolist() == [5, 0]


def test_every_seg_has_the_values_of_its_text(test_data):
    paths = [*test_data.glob("cohorts/*/*.seg.gz"), *test_data.glob("formats/seg/*")]
    paths += test_data.glob("formats/cbio*/*.seg")
    assert len(paths) >= 9
    for path in paths:
        rows = [[row[0], row[1].removeprefix("chr"), *row[2:]] for row in raw_rows(path)]
        rows = [row for row in rows if row[1].isdigit()]
        sample, chromosome, start, end, _, mean = max(rows, key=lambda row: float(row[3]) - float(row[2]))
        view, middle = stx.io.read_seg(path), (float(start) + float(end)) / 2
        assert view.n_obs == len({row[0] for row in rows})
        inside = view.var.eval(f"chromosome == '{chromosome}' and start <= {middle} <= end + 1").to_numpy()
        assert view.to_df().loc[sample, inside].iloc[0] == pytest.approx(float(mean)), path


@pytest.mark.parametrize("cohort", ["tcga_lgg", "tcga_luad"])
def test_segments_give_the_published_gene_values(test_data, cohort):
    folder, genes = test_data / "cohorts" / cohort, test_data / "reference/genes_hg19.tsv.gz"
    expected = pd.read_csv(folder / "cn_log2_from_seg.tsv.gz", sep="\t", index_col=0).T
    found = stx.io.read_cohort({"cn": folder / "cn_hg19.seg.gz"}, genes=genes)["cn"].to_df()
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected, atol=1e-6)


def test_an_hg18_seg_is_not_mapped_to_hg19_genes(test_data):
    segments = pd.read_csv(test_data / "cohorts/tcga_gbm/cn_hg18.seg.gz", sep="\t")
    with pytest.raises(stx.InputError, match="is on hg18"):
        stx.io.read_seg(segments, genes=test_data / "reference/genes_hg19.tsv.gz")


def test_mutation_files(test_data):
    expected = pd.read_csv(
        test_data / "cohorts/tcga_brca/mut_binary_from_maf.tsv.gz", sep="\t", index_col=0
    ).T
    # The table leaves out this Stop_Codon_Ins, but an insertion in a stop codon is not silent.
    expected.loc["TCGA-EW-A1OX", "GATA3"] = 1
    found = stx.io.read_maf(test_data / "cohorts/tcga_brca/mutations.maf.gz").to_df()
    np.testing.assert_array_equal(found.loc[expected.index, expected.columns], expected)
    for name, sample, gene in [
        ("maf/tcga_laml.maf.gz", "TCGA-AB-2988", "ABCA10"),
        ("maf/um_tcga_gdc_data_mutations.head300.txt", "TCGA-VD-A8KA-01B", "LCE3D"),
        ("xena/TCGA-BRCA.mutect2_snv.head300.tsv", "TCGA-A2-A0EN-01A", "SPEN"),
    ]:
        column = stx.io.read_maf(test_data / "formats" / name).to_df()[gene]
        assert column[sample] == 1
        assert column.min() == 0


def test_deletion_peaks_are_losses(test_data):
    path = test_data / "formats/gistic2/tcga_laml/all_lesions.conf_99.txt"
    view, rows = stx.io.read_matrix(path), raw_rows(path)
    assert view.shape == (191, 16)
    np.testing.assert_array_equal(view.to_df()["Amp 1p33"], np.float32(rows[1][9:-1]))
    np.testing.assert_array_equal(view.to_df()["Del 20q13.13"], -np.float32(rows[16][9:-1]))
    assert view.var.loc["Amp 1p33", ["chromosome", "start", "end"]].tolist() == ["1", 47516423, 47533836]


def test_the_portals_test_study(test_data):
    folder = test_data / "formats/cbioportal_study_es_0"
    mdata = stx.io.read_cbioportal(folder)
    calls = [float(row[3]) for row in raw_rows(folder / "data_cna_discrete.txt") if row[0] == "ERCC5"]
    assert sorted(mdata["cn"].to_df()["ERCC5"]) == sorted(calls)
    assert mdata["mutations"].to_df().loc["TCGA-A1-A0SB", ["TP53", "MYB"]].tolist() == [1, 0]
    assert mdata.obs.loc["TCGA-A1-A0SK", "os_days"] == pytest.approx(31.77 * 365.25 / 12)
    assert stx.io.read_cbioportal(folder, profiles={"cn": "log2CNA"})["cn"].uns["kind"] == "log_ratio"


def test_the_lung_study_and_its_panels(test_data):
    mdata = stx.io.read_cbioportal(test_data / "formats/cbioportal_nsclc_pd1_msk_2018")
    assert ((mdata["cn"].X == 2).sum(), (mdata["cn"].X == -2).sum()) == (346, 101)
    assert mdata["mutations"].to_df().loc["P-0012629", "MET"] == 1
    gaps = mdata["mutations"].to_df().isna().sum(axis=1).groupby(mdata.obs["GENE_PANEL"], observed=True).max()
    assert gaps["IMPACT341"] > gaps["IMPACT410"] > gaps["IMPACT468"] == 0


def test_structural_variants_mark_the_gene_at_each_end(test_data):
    folder = test_data / "formats/cbioportal_nsclc_pd1_msk_2018"
    rows = raw_rows(folder / "data_sv.txt")[1:]
    expected = {(row[0], gene) for row in rows for gene in (row[1], row[7]) if gene}
    found = stx.io.read_maf(folder / "data_sv.txt").to_df().stack()
    assert set(found.index[found == 1]) == expected
    view = stx.io.read_cbioportal(folder, profiles={"sv": "structural_variants"})["sv"]
    assert view.to_df().loc["P-0011192", ["TERT", "SDHAP3", "EGFR"]].tolist() == [1, 1, 0]


def test_reference_lists(test_data):
    assert len(stx.io.read_network(test_data / "reference/ppi_string.tsv.gz")) == 156_186
    sets = stx.io.read_gene_sets(test_data / "reference/hallmark_msigdb.gmt")
    assert (len(sets), sets["HALLMARK_HYPOXIA"][:2]) == (50, ["PGK1", "PDK1"])


def test_a_saved_r_object_is_a_view(test_data):
    expected = pd.read_csv(test_data / "cghcall/cghCall_nclass3.calls.tsv.gz", sep="\t", index_col=0).T
    view = stx.io.read_cohort({"cn": test_data / "cghcall/cghCall_nclass3.rds"})["cn"]
    np.testing.assert_array_equal(view.to_df().loc[expected.index], expected)

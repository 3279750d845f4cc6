"""Every folder of small inputs that readers have got wrong gives the result that its expected.txt states."""

import logging
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import stratomics as stx
from stratomics.io import read_cbioportal, read_clinical, read_cohort, read_matrix

SELF_CHECKING = [
    *("age-top-coded", "cptac-protein-report", "facets-segments", "featurecounts-exon-lists"),
    *("firehose-clinical-transposed", "firehose-several-columns-a-sample", "gct13-text-metadata"),
    *("icgc-mutations", "long-table-several-views", "network-in-rda", "os-time-in-months"),
    *("qdnaseq-logged-calls", "segments-read-as-matrix", "tcga-short-patient-id", "wrong-axis-message"),
    "continuum",
]
"""Folders with a script that exits with 0 only on the right result."""
CHECKS = {}
FITTING = {"continuum", "sex-split-without-positions"}


def case(check):
    CHECKS[check.__name__.replace("_", "-")] = check
    return check


def calls(views, **options):
    mdata = read_cohort(views) if isinstance(views, dict) else views
    stx.pp.discretize(mdata, **options)
    return next(iter(mdata.mod.values())).to_df("calls")


def by_chromosome(path):
    found = calls({"cn": path})
    return found.T.groupby(found.columns.str.extract(r"chr(\w+):", expand=False)).mean().T


def both():
    return read_cohort({"cn": "cn.tsv", "expression": "rna.tsv"})


@case
def ascat_minor_allele():
    found = by_chromosome("segments.txt")
    assert [found.loc["P1", "1"], found.loc["P2", "2"], found.loc["P3", "3"]] == [1, 0, 1]


@case
def cbio_armlevel():
    view = read_cbioportal("study", profiles={"cn": "armlevel_cna"})["cn"]
    assert (view.shape, set(view.X[~np.isnan(view.X)])) == ((3, 6), {-1, 0, 1})


@case
def cbio_expression_choice():
    assert read_cbioportal("study")["expression"].n_obs == 12


@case
def cbio_mutation_status():
    found = read_cbioportal("study")["mutations"].to_df()
    assert set(found.columns[found.any()]) - {"BRCA1"} == {"TP53", "TERT"}


@case
def cbio_panel_in_meta():
    reference = read_cohort({"mutations": "exome.maf"})
    assert read_cohort("study", reference=reference)["mutations"].to_df()["TTN"].isna().all()


@case
def cbio_partial_deletion():
    assert calls(read_cbioportal("study"))["PTEN"].iloc[1] == -1


@case
def cbio_status_prefix():
    found = stx.io.parse_survival(read_clinical("clinical.txt"), time="DSS_MONTHS", event="DSS_STATUS")
    assert list(found.iloc[:, 1]) == [0, 1, 0]


@case
def depth_in_any_form():
    whole, *others = (calls({"expression": f"{form}.tsv"}) for form in ("whole", "fractional", "logged"))
    depth = np.log(read_matrix("whole.tsv").to_df().sum(axis=1))
    for found in (whole, *others):
        assert (found == whole).to_numpy().mean() > 0.9
        assert abs(found.mean(axis=1).corr(depth)) < 0.5


@case
def gct_geo():
    for name in ("v12.gct", "v13.gct", "v13_text.gct", "series_matrix.txt"):
        assert read_matrix(name).shape == (3, 6)


@case
def gdc_aliquot_normal_used():
    mdata = read_cohort({"cn": "masked.seg"}, samples="samples.tsv")
    np.testing.assert_allclose(np.abs(mdata["cn"].X), 0.8)
    assert list(mdata.uns["matching"]["set_aside"]["reason"]) == ["normal tissue"] * 2


@case
def gdc_clinical():
    for name in ("clinical.tsv", "one_row_each.tsv", "xena_gdc_clinical.tsv"):
        assert read_clinical(name)[["os_days", "os_event"]].to_numpy().tolist() == [[400, 1], [900, 0]]


@case
def gdc_per_sample_files():
    assert list(read_cohort("download", samples="sheet.tsv").obs_names) == ["TCGA-ZZ-0001"]
    for path in (*Path("download").glob("*/*"), "gene_level_copy_number.v36.tsv", "beta.txt", "one.cns"):
        with pytest.raises(stx.InputError, match="one sample"):
            read_cohort({"view": path})


@case
def gdc_sheet_tissue_type():
    mdata = read_cohort({"expression": "rna.tsv"}, clinical="sheet.tsv")
    assert (
        list(mdata["expression"].obs["sample"])
        == list(mdata.obs["Sample ID"])
        == ["C9-0001-02", "C9-0002-01"]
    )


@case
def gene_sets_other_layouts():
    assert stx.io.read_gene_sets("sets.gmt")["A"] == ["TP53", "MYC", "RB1"]
    assert stx.io.read_gene_sets("columns.txt")["SetA"] == ["TP53", "EGFR"]


@case
def genotypes():
    mdata = read_cohort({"snp": "snp.tsv"})
    stx.pp.prepare(mdata)
    assert set(np.unique(mdata["snp"].layers["calls"])) == {0, 1, 2}


@case
def gistic_linear_values():
    assert list(calls({"cn": "all_data_by_genes.txt"}, five_levels=True).loc["S1"]) == [1, 0]


@case
def leading_zeros():
    assert list(both().obs_names) == ["007", "042", "099", "100", "101", "102"]


@case
def network_row_names():
    edges = {frozenset(edge) for edge in stx.io.read_network("edges.csv").to_numpy()}
    assert edges == {frozenset(pair.split("-")) for pair in ("TP53-MDM2", "EGFR-KRAS", "KRAS-BRAF")}


@case
def normals_no_patient_column():
    assert list(read_cohort({"rna": "rna.tsv"}, clinical="clinical.csv").obs_names) == [
        "S2",
        "S3",
        "S4",
        "S5",
    ]


@case
def normals_one_odd_id():
    samples = read_cohort({"rna": "rna.tsv"})["rna"].obs["sample"]
    assert samples.to_dict() == {"P1": "P1_T", "P2": "P2_T", "P3": "P3_T"}


@case
def qdnaseq_seg_no_neutral():
    found = calls({"cn": "cohort.seg"})
    assert found.shape[1] == 7
    assert found.notna().all(axis=None)


@case
def r_containers():
    assert read_cohort("mae.rds")["rna"].obs["sample"].to_dict() == {"A": "a2", "B": "b2"}
    assert {read_matrix(f"{name}.rds").shape for name in ("elist", "dgelist", "dds")} == {(4, 6)}
    assert calls({"cn": "qdnaseq.rds"}, five_levels=True).iloc[1, 0] == 2


@case
def seg_linear_ratio():
    found = by_chromosome("cohort.seg").stack()
    assert found[found != 0].to_dict() == {("P1", "1"): -1, ("P2", "2"): 1, ("P3", "3"): -1}


@case
def sex_split_without_positions():
    mdata = read_cbioportal("study")
    stx.pp.prepare(mdata)
    stx.tl.psdf(mdata, rng=0, n_jobs=1)
    assert pd.crosstab(mdata.obs["psdf"], mdata.obs["PLANTED"]).max(axis=1).sum() > 0.9 * mdata.n_obs
    assert adjusted_rand_score(mdata.obs["psdf"], mdata.obs["SEX"]) < 0.1


@case
def summary_column():
    assert list(both().obs_names) == ["S1", "S2", "S3"]


@case
def xena_averaged_aliquots():
    cohorts = [read_cohort({"expression": name}) for name in ("whole.tsv", "one_averaged.tsv")]
    whole, averaged = map(calls, cohorts)
    assert all("counts" in mdata["expression"].uns["kind"] for mdata in cohorts)
    assert (whole == averaged).to_numpy().mean() > 0.9


@case
def xena_gdc_unmutated_sample():
    found = stx.io.read_maf("somaticmutation_wxs.tsv").to_df()
    assert (len(found), found.loc["TCGA-ZZ-0002-01A"].sum()) == (3, 0)


@case
def xena_probemap():
    mdata = read_cohort({"cn": "cn.tsv"}, genes="genes_hg38.probemap")
    stx.pp.discretize(mdata)
    var = mdata["cn"].var
    assert list(var["chromosome"]) == ["1", "2", "3", "X"]
    assert list(var.index[var["set_aside"] == "sex chromosome"]) == ["ENSG00000000003.1"]


def run_script():
    log = logging.getLogger("stratomics")
    handlers, level = list(log.handlers), log.level
    try:
        with pytest.raises(SystemExit) as stop:
            runpy.run_path("check.py")
    finally:
        log.handlers[:] = handlers
        log.setLevel(level)
    assert stop.value.code == 0


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in FITTING)) for name in [*CHECKS, *SELF_CHECKING]],
)
def test_case(test_data, monkeypatch, name):
    monkeypatch.chdir(test_data / "cases" / name)
    CHECKS.get(name, run_script)()


def test_no_folder_is_left_out(test_data):
    folders = pd.Index([path.parent.name for path in test_data.glob("cases/*/expected.txt")])
    assert list(folders.difference([*CHECKS, *SELF_CHECKING])) == []

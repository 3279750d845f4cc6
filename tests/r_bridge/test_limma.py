import numpy as np
import pandas as pd
import pytest

import stratomics as stx

COLUMNS = {
    "effect": "logFC",
    "mean_expression": "AveExpr",
    "t": "t",
    "p_value": "P.Value",
    "p_adjusted": "adj.P.Val",
}


@pytest.fixture(autouse=True)
def fit(r):
    r("""
    set.seed(1)
    y <- matrix(rnorm(1200, sd = 1:3), 100, dimnames = list(paste0(1:100, "_at"), NULL))
    y[1:10, 5:8] <- y[1:10, 5:8] + 8
    y[3, 2] <- NA
    y[20, 9:12] <- NA
    arm <- gl(3, 4, labels = c("a", "b", "c"))
    plain <- suppressWarnings(limma::lmFit(y, model.matrix(~arm)))
    plain$genes <- data.frame(Symbol = c(NA, paste0("G", 2:100)))
    fit <- limma::eBayes(plain)
    """)


def assert_equals_r(r, table, top, columns=COLUMNS):
    top = r(top)
    assert list(table["feature"]) == list(top.rownames)
    for ours, theirs in columns.items():
        np.testing.assert_allclose(table[ours], np.array(top.rx2(theirs)), rtol=1e-10, atol=0)


def test_a_fit_has_top_table_s_figures(r, made):
    table = stx.r.from_limma(made("fit"))
    assert list(table["group"].unique()) == ["armb", "armc"]
    assert list(table["gene"][:2]) == ["1_at", "G2"]
    for name, part in table.groupby("group"):
        top = f"limma::topTable(fit, '{name}', Inf, sort.by = 'none')"
        assert_equals_r(r, part, top, {**COLUMNS, "log_odds": "B"})


def test_treat(r, made):
    table = stx.r.from_limma(made("limma::treat(plain[-20, ], lfc = 1)"), coef="armb")
    assert_equals_r(r, table, "limma::topTreat(made, 'armb', number = Inf, sort.by = 'none')")


def test_top_tables(r, made):
    table = stx.r.from_limma(made("limma::topTable(fit, 'armb', 30, confint = TRUE)"))
    assert_equals_r(r, table, "made", {**COLUMNS, "lower": "CI.L", "log_odds": "B"})
    table = stx.r.from_limma(made("limma::topTable(fit, 2:3, 30)"))
    assert_equals_r(r, table, "made", {"f": "F", "p_value": "P.Value", "armc": "armc"})


def test_repeated_probe_names_are_not_replaced_by_row_numbers(r, made):
    top = "rownames(y) <- rep(c('A', 'B'), 50); limma::topTable(limma::eBayes(limma::lmFit(y)))"
    assert set(stx.r.from_limma(made(top))["gene"]) == {"A", "B"}


def test_decide_tests(r, made):
    table = stx.r.from_limma(made("limma::decideTests(fit)"))
    np.testing.assert_array_equal(table["direction"], np.array(r("as.numeric(made@.Data[, 2:3])")))
    assert table["direction"].sum() >= 5


@pytest.mark.parametrize(("code", "cause"), [("plain", "eBayes"), ("y", "MArrayLM")])
def test_other_objects_are_refused(made, code, cause):
    with pytest.raises(stx.InputError, match=cause):
        stx.r.from_limma(made(code))


MINI_ACC = """
data(miniACC, package = "MultiAssayExperiment")
y <- SummarizedExperiment::assay(miniACC[["RNASeq2GeneNorm"]])
patients <- as.data.frame(SummarizedExperiment::colData(miniACC))[substr(colnames(y), 1, 12), ]
complete <- !is.na(patients$COC) & !is.na(patients$pathologic_stage)
design <- model.matrix(~ I(COC == "COC2") + years_to_birth + pathologic_stage, patients[complete, ])
y <- y[, complete]
"""


@pytest.mark.parametrize(
    ("kind", "fit_in_r"),
    [
        ("continuous", "limma::eBayes(limma::lmFit(log2(y + 1), design), trend = TRUE)"),
        ("counts", "limma::eBayes(limma::lmFit(limma::voom(y, design), design))"),
        ("log_ratio", "limma::eBayes(limma::lmFit(y, design))"),
    ],
)
def test_limma_on_subtypes_equals_a_script_in_r(r, tmp_path, kind, fit_in_r):
    r("loadNamespace('MultiAssayExperiment')\n" + MINI_ACC)
    mdata = stx.datasets.tcga_acc()
    # In double precision, as R has them.
    mdata["expression"].X = stx.r.from_bioconductor(r('miniACC[["RNASeq2GeneNorm"]]')).X
    mdata["expression"].uns["kind"] = kind
    mdata.obs["age`); stop('"] = mdata.obs["age"]

    table = stx.r.limma(mdata, "COC", covariates=["age`); stop('", "stage"])
    top = f"limma::topTable({fit_in_r}, 2, Inf, sort.by = 'p')"
    assert_equals_r(r, table[table["group"] == "COC2"], top)

    stx.io.write(mdata, tmp_path / "cohort.h5mu")
    np.testing.assert_array_equal(
        stx.io.read_cohort(tmp_path / "cohort.h5mu").uns["COC"]["limma"]["t"], table["t"]
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"groupby": None}, "no fit"),
        ({"groupby": "site"}, "'site' takes fewer than two"),
        ({"covariates": "site"}, "'site' takes fewer than two"),
        ({"covariates": "height"}, "'height'"),
        ({"view": "cn", "transform": "voom"}, "negative"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    mdata = stx.datasets.tcga_acc()
    mdata.obs["site"] = "adrenal"
    with pytest.raises(stx.InputError, match=cause):
        stx.r.limma(mdata, **{"groupby": "COC", **options})


def test_an_imported_table_finds_a_network_module(r):
    table = stx.r.from_limma(r("fit"), coef="armb")
    genes = list(table["gene"])
    network = pd.DataFrame({"gene_a": genes[:-1], "gene_b": genes[1:]})
    module = set(stx.tl.network_modules(table, network)["nodes"]["gene"])
    assert len(module) >= 8
    assert module <= set(genes[:10])

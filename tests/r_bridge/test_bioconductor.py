import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import stratomics as stx

IDS = ["TCGA-A1-A0SB-01", "1A2", "007"]


@pytest.fixture(autouse=True)
def _objects(r):
    r("""
    suppressPackageStartupMessages(library(MultiAssayExperiment))
    ids <- c("TCGA-A1-A0SB-01", "1A2", "007")
    counts <- matrix(c(1L, NA, 0L, 4L, 5L, 0L), 2, dimnames = list(c("HLA-A", "7SK"), ids))
    patients <- data.frame(
      double = c(0.5, NA, NaN), integer = c(1L, NA, -3L), logical = c(TRUE, NA, FALSE),
      text = c("NA", NA, "Z\\u00fcrich"), latin = iconv("\\u00e9", "UTF-8", "latin1"),
      factor = factor(c("low", NA, "high"), c("low", "high"), ordered = TRUE),
      with_na = addNA(c("a", NA, "b")),
      date = as.Date(c("2020-02-29", NA, "1960-01-01")), digits = as.character(c(100L, NA, 3L)),
      row.names = ids
    )
    """)


def cells(column):
    return [None if pd.isna(value) else value for value in column]


def assert_counts(view):
    assert (list(view.obs_names), list(view.var_names)) == (IDS, ["HLA-A", "7SK"])
    np.testing.assert_array_equal(view.to_df(), [[1, np.nan], [0, 4], [5, 0]])


@pytest.mark.parametrize(
    "code",
    [
        "ExpressionSet(counts, AnnotatedDataFrame(patients))",
        "SummarizedExperiment(list(counts = counts, other = -counts), colData = patients)",
        "SummarizedExperiment(list(as.data.frame(counts)), colData = patients)",
    ],
)
def test_values_ids_and_every_kind_of_na_arrive(made, tmp_path, code):
    view = stx.r.from_bioconductor(made(code))
    assert_counts(view)
    assert {name: cells(column) for name, column in view.obs.items()} == {
        "double": [0.5, None, None],
        "integer": [1, None, -3],
        "logical": [True, None, False],
        "text": ["NA", None, "Zürich"],
        "latin": ["é"] * 3,
        "factor": ["low", None, "high"],
        "with_na": ["a", None, "b"],
        "date": ["2020-02-29", None, "1960-01-01"],
        "digits": ["100", None, "3"],
    }
    assert view.obs["factor"].dtype == pd.CategoricalDtype(["low", "high"], ordered=True)
    view.write_h5ad(tmp_path / "view.h5ad")


def test_a_named_sparse_assay_stays_sparse(made):
    source = made("SummarizedExperiment(list(a = -counts, b = Matrix::Matrix(counts, sparse = TRUE)))")
    view = stx.r.from_bioconductor(source, assay="b")
    assert sparse.issparse(view.X)
    assert_counts(view)
    with pytest.raises(stx.InputError, match="assay must be one of 'a', 'b'"):
        stx.r.from_bioconductor(source, assay="c")


def test_a_delayed_assay_is_computed_by_r(r, tmp_path):
    experiment = r("SummarizedExperiment(list(DelayedArray::DelayedArray(counts) * 1))")
    assert_counts(stx.r.from_bioconductor(experiment))
    r["saveRDS"](experiment, str(tmp_path / "delayed.rds"))
    with pytest.raises(stx.InputError, match=r"as\.matrix"):
        stx.r.from_bioconductor(tmp_path / "delayed.rds")


@pytest.mark.parametrize(
    "ranges",
    [
        "GRanges(c('chr6:10-40', 'chrX:5-6'))",
        "split(GRanges(c('chr6:30-40', 'chr6:10-20', 'chrX:5-6')), c(1, 1, 2))",
    ],
)
def test_ranges_become_positions(made, ranges):
    code = f"""
    ranges <- setNames({ranges}, rownames(counts))
    mcols(ranges)$gene_name <- c(NA, "RN7SK")
    SummarizedExperiment(list(counts), rowRanges = ranges)
    """
    view = stx.r.from_bioconductor(made(code))
    assert_counts(view)
    found = view.var[["chromosome", "start", "end", "gene"]].to_numpy().tolist()
    assert found == [["6", 10, 40, "HLA-A"], ["X", 5, 6, "RN7SK"]]


def test_repeated_features_keep_their_gene(made):
    view = stx.r.from_bioconductor(made("SummarizedExperiment(list(counts[c(1, 1, 2), ]))"))
    assert view.var_names.is_unique
    assert list(view.var["gene"]) == ["HLA-A", "HLA-A", "7SK"]


def test_samples_without_names_are_refused(made):
    with pytest.raises(stx.InputError, match="colnames"):
        stx.r.from_bioconductor(made("SummarizedExperiment(list(unname(counts)))"))


def test_mini_acc_is_the_bundled_cohort(made):
    experiments = {"cn": "gistict", "expression": "RNASeq2GeneNorm", "mutations": "Mutations"}
    mdata = stx.r.from_bioconductor(made("data(miniACC); miniACC"), experiments=experiments)
    bundled = stx.datasets.tcga_acc()
    assert list(mdata.mod) == list(bundled.mod)
    for name, view in bundled.mod.items():
        assert mdata[name].shape == view.shape
        np.testing.assert_array_equal(mdata[name][view.obs_names, view.var_names].X.astype("float32"), view.X)
    clinical = mdata.obs.loc[bundled.obs_names]
    assert cells(clinical["COC"]) == cells(bundled.obs["COC"])
    assert cells(clinical["vital_status"]) == cells(bundled.obs["os_event"])
    days = clinical["days_to_death"].fillna(clinical["days_to_last_followup"])
    assert cells(days) == cells(bundled.obs["os_days"])


def test_the_sample_map_decides_whose_a_column_is(made):
    code = """
    values <- matrix(c(1.5, 2.5), 1, dimnames = list("gene", c("s1", "s2")))
    map <- DataFrame(assay = gl(2, 2, labels = c("a", "b")), primary = ids[c(2, 3, 3, 2)])
    map$colname <- c("s1", "s2")
    MultiAssayExperiment(list(a = values, b = values), patients[2:3, ], map)
    """
    mdata = stx.r.from_bioconductor(made(code))
    assert mdata["a"].to_df()["gene"].to_dict() == {"1A2": 1.5, "007": 2.5}
    assert mdata["b"].to_df()["gene"].to_dict() == {"1A2": 2.5, "007": 1.5}


def test_ids_and_every_kind_of_gap_reach_r_and_come_back(r, tmp_path):
    obs = pd.DataFrame(
        {
            "double": [0.5, np.nan, 2],
            "integer": pd.array([1, None, -3], "Int64"),
            "large": [2**40, 1, 2],
            "logical": pd.array([True, None, False], "boolean"),
            "odd name": ["NA", None, "Zürich"],
            "factor": pd.Categorical(["low", None, "high"], ["low", "high"], ordered=True),
        },
        index=IDS,
    )
    view = stx.r.from_bioconductor(r("ExpressionSet(counts)"))
    view.uns["kind"] = "counts"
    view.layers["calls"] = np.sign(view.X).astype(np.float32)
    thin = AnnData(sparse.csr_matrix([[0, 1.0, 0], [1, 0, 0]]), obs=pd.DataFrame(index=IDS[:0:-1]))
    mdata = stx.io.make_cohort({"rna": view, "thin": thin}, obs)

    sent = stx.r.to_multiassay(mdata, tmp_path / "cohort.rds")
    r("""function(x) stopifnot(
      validObject(x), identical(rownames(colData(x)), ids),
      identical(assay(x[["rna"]]), counts * 1), identical(assay(x[["rna"]], "calls"), sign(counts * 1)),
      is(assay(x[["thin"]]), "dgCMatrix"), assay(x[["thin"]])[2, "007"] == 1,
      identical(x$double, c(0.5, NA, 2)), identical(x$integer, patients$integer), x$large[1] == 2^40,
      identical(x$logical, patients$logical), identical(x$factor, patients$factor),
      identical(colData(x)[["odd name"]], patients$text)
    )""")(sent)

    for source in (sent, tmp_path / "cohort.rds"):
        back = stx.r.from_bioconductor(source)
        assert_counts(back["rna"][IDS])
        assert back["rna"].uns["kind"] == "counts"
        for name, column in obs.items():
            assert cells(back.obs.loc[IDS, name]) == cells(column)


TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=4)
CELLS = [st.floats(), st.integers(-(2**31) + 1, 2**31 - 1), st.booleans(), TEXT]


@given(values=st.one_of(st.lists(st.none() | cell, min_size=1, max_size=5) for cell in CELLS))
def test_any_column_survives_the_round_trip(values):
    from stratomics.io.r_objects.tables import column
    from stratomics.r._live import LiveNode
    from stratomics.r._to_r import to_r

    assert cells(column(LiveNode(to_r(pd.Series(values, dtype=object))))) == cells(values)


def test_plain_matrices_and_tables_come_as_saved(r, tmp_path):
    path = tmp_path / "workspace.RData"
    r("function(path) save(counts, patients, ids, file = path, compress = 'xz')")(str(path))
    matrix = stx.r.read_saved(path, name="counts")
    assert (list(matrix.index), list(matrix.columns), matrix.loc["7SK", "1A2"]) == (["HLA-A", "7SK"], IDS, 4)
    assert list(stx.r.read_saved(path, name="patients").index) == IDS
    with pytest.raises(stx.InputError, match=r"several .*'counts', 'patients'.*name="):
        stx.r.read_saved(path)
    with pytest.raises(stx.InputError, match="None of the objects"):
        stx.r.from_cghcall(path)


def test_files_that_hold_no_r_object_are_named(r, tmp_path):
    r["saveRDS"](r("counts"), str(tmp_path / "whole.rds"))
    contents = {"text": b"gene\ta\n", "empty": b"", "cut": (tmp_path / "whole.rds").read_bytes()[:60]}
    for name, content in contents.items():
        (tmp_path / f"{name}.rds").write_bytes(content)
    for name in (*contents, "absent"):
        with pytest.raises(stx.InputError, match=rf"Cannot read .*{name}\.rds|{name}\.rds is damaged"):
            stx.r.read_saved(tmp_path / f"{name}.rds")

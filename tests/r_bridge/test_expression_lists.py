"""The lists of limma and edgeR, and other objects that users save."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx

COUNTS = """
counts <- matrix(1:12 * 10L, 4, dimnames = list(paste0("g", 1:4), c("A", "B", "C")))
genes <- data.frame(Symbol = c("TP53", "MYC", NA, "RB1"))
"""


def test_an_elist_gives_its_log_values_and_annotation(made, r):
    source = made(COUNTS + "limma::voom(counts, lib.size = rep(1e6 - 1, 3)) -> e; e$genes <- genes; e")
    view = stx.r.from_bioconductor(source)
    np.testing.assert_allclose(view.X, np.log2(np.arange(1, 13).reshape(3, 4) * 10 + 0.5))
    assert view.uns["kind"] == "continuous"
    assert list(view.obs_names) == ["A", "B", "C"]
    assert view.var["gene"].to_dict() == {"g1": "TP53", "g2": "MYC", "g3": "g3", "g4": "RB1"}


def test_a_dgelist_gives_counts_with_its_samples(made, r):
    r('setClass("DGEList", representation("list"))')
    parts = 'list(counts = counts, samples = data.frame(group = c("x", "y", "x")))'
    view = stx.r.from_bioconductor(made(f'{COUNTS} new("DGEList", {parts})'))
    assert view.uns["kind"] == "counts"
    assert view.to_df().loc["B"].tolist() == [50, 60, 70, 80]
    assert view.obs["group"].to_dict() == {"A": "x", "B": "y", "C": "x"}


@pytest.mark.parametrize("options", ["", "version = 2", "ascii = TRUE", "compress = 'xz'"])
def test_text_keeps_its_encodings_and_gaps(r, tmp_path, options):
    r(f"""function(path) {{
      text <- c("plain", NA, "", "\\u00e9\\u03b2", iconv("\\u00e9", "UTF-8", "latin1"), "NA")
      saveRDS(data.frame(text), path, {options})
    }}""")(str(tmp_path / "text.rds"))
    text = stx.r.read_saved(tmp_path / "text.rds")["text"]
    assert list(text.isna()) == [False, True, False, False, False, False]
    assert list(text.dropna()) == ["plain", "", "é\N{GREEK SMALL LETTER BETA}", "é", "NA"]


def test_a_file_cut_short_within_its_text_is_refused(r, tmp_path):
    path = tmp_path / "cut.rds"
    r("function(path) saveRDS(data.frame(a = strrep(letters, 20)), path, compress = FALSE)")(str(path))
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(stx.InputError, match=r"Cannot read .*cut\.rds"):
        stx.r.read_saved(path)


def test_limma_takes_the_library_size_out_of_logged_counts(r):
    rng = np.random.default_rng(0)
    depth = np.repeat([1, 4], 10)
    counts = rng.poisson(depth[:, None] * rng.integers(200, 2000, 200))
    obs = pd.DataFrame({"deep": np.where(depth > 1, "yes", "no")}, index=[f"P{at}" for at in range(20)])
    view = AnnData(np.log2(counts + 1.0), obs=obs[[]], uns={"kind": "log_counts"})
    table = stx.r.limma(stx.io.make_cohort({"expression": view}, obs), "deep")
    assert table["effect"].abs().max() < 0.2

"""Sparse and backed views are never held densely as float64."""

import tracemalloc

import anndata
import numpy as np
import pytest
from scipy import sparse

import stratomics as stx
from stratomics._core import blocks


@pytest.mark.parametrize("backed", [None, "r"])
def test_reading_and_preparing_sparse_counts_takes_little_more_than_their_calls(
    tmp_path, monkeypatch, backed
):
    monkeypatch.setattr(blocks, "CELLS_PER_BLOCK", 50_000)
    rng = np.random.default_rng(0)
    counts = sparse.csr_matrix(
        rng.integers(1, 999, (800, 5000)) * (rng.random((800, 5000)) < 0.07), dtype=float
    )
    anndata.AnnData(counts).write_h5ad(tmp_path / "counts.h5ad")
    stored = anndata.read_h5ad(tmp_path / "counts.h5ad", backed=backed)
    read, prepare = stx.io.read_cohort, stx.pp.prepare

    tracemalloc.start()
    try:
        mdata = read({"rna": stored})
        prepare(mdata, max_features=100)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sparse.issparse(mdata["rna"].X)
    assert mdata["rna"].var["selected"].sum() == 100
    assert peak < 7 * np.prod(counts.shape)

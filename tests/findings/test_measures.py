import numpy as np
import pandas as pd
import pytest

import stratomics as stx
from stratomics._core.measures import derived_column, is_batch_like, is_technical


@pytest.mark.parametrize(
    "name",
    [
        "batch",
        "SeqBatch2",
        "plate_id",
        "mirna_platform",
        "Tissue Source Site",
        "site",
        "runID",
        "CENTER",
        "RIN",
    ],
)
def test_technical_names_are_known(name):
    assert is_technical(name)


@pytest.mark.parametrize(
    "name",
    ["platelets", "tumor_tissue_site", "MetSite", "site_of_resection", "study_arm", "breslow_depth", "label"],
)
def test_clinical_names_are_not_technical(name):
    assert not is_technical(name)


def test_numbers_are_batches_only_if_whole_and_repeated():
    assert is_batch_like("batch", pd.Series([39, 304, 39, np.nan, 304, 39]))
    assert not is_batch_like("run", pd.Series(range(10)))
    assert not is_batch_like("RIN", pd.Series([7, 8, 7, 8]))


def test_barcodes_and_counts_give_their_measures():
    barcodes = ["TCGA-02-0001-01C-01R-0182-01", "TCGA.A1.A0SH.01A.11R.A084.07", "TCGA-A1-A0SK-01"]
    counts = pd.DataFrame([[60, 900, np.nan], [40, 100, 10]], index=["A", "B"], columns=barcodes)
    mdata = stx.io.read_cohort({"rna": counts, "protein": counts.iloc[:, :2] / 7})

    assert list(derived_column(mdata, "tcga_site")) == ["02", "A1", "A1"]
    assert list(derived_column(mdata, "rna_plate").dropna()) == ["0182", "A084"]
    np.testing.assert_allclose(derived_column(mdata, "rna_library_size"), [2, 3, 1])
    np.testing.assert_allclose(derived_column(mdata, "rna_missing"), [0, 0, 0.5])
    np.testing.assert_allclose(derived_column(mdata, "protein_missing"), [0, 0, np.nan])
    assert derived_column(mdata, "protein_library_size") is derived_column(mdata, "rna_age") is None

"""A normal never stands in for a tumour and never becomes a patient, by whatever route it is marked."""

import mudata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx
from stratomics._core.container import separate_views


def table(samples):
    return pd.DataFrame(np.ones((2, len(samples))), index=["TP53", "MYC"], columns=samples)


def used(views, **options):
    return stx.io.read_cohort(views, **options)["cn"].obs["sample"].to_dict()


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ("P1_N P1_T P2_N P3_T P3_T2 odd", {"P1": "P1_T", "P3": "P3_T", "odd": "odd"}),
        ("C3L-1 C3L-1.N C3L-2.N C3L-3", {"C3L-1": "C3L-1", "C3L-3": "C3L-3"}),
        ("1N 1T 2N 2T 3T", {"1": "1T", "2": "2T", "3": "3T"}),
        ("a-N1 a-T1 b-T1 b-T2", {"a": "a-T1", "b": "b-T1"}),
        ("Lung_N1 Lung_T1 Lung_T2", {"Lung_T1": "Lung_T1", "Lung_T2": "Lung_T2"}),
        ("N1 N2 T1 T2", {"T1": "T1", "T2": "T2"}),
        ("a_NAT a_Tumor b_adjacent_normal Normal_7", {"a": "a_Tumor"}),
        ("TCGA-AA-0001.N TCGA-AA-0001.T", {"TCGA-AA-0001": "TCGA-AA-0001.T"}),
    ],
)
def test_ids_that_mark_the_tissue(ids, expected):
    assert used({"cn": table(ids.split())}) == expected


@pytest.mark.parametrize(
    "ids",
    [
        " ".join(f"plate_{row}1" for row in "ABCDEFGNT"),
        "BC-N1 BC-N2",
        "N1 N2 S3",
        "a_Y b_N",
        "A549 H1N x_T1 x_T2",
    ],
)
def test_other_ids_are_left_alone(ids):
    assert used({"cn": table(ids.split())}) == {name: name for name in ids.split()}


def test_a_view_of_tumours_follows_the_endings_of_the_others():
    mdata = stx.io.read_cohort({"cn": table(["1T", "1N", "2T", "2N"]), "rna": table(["1T", "2T"])})
    assert list(mdata.obs_names) == ["1", "2"]


COLUMNS = [
    ("sample_type", "Solid Tissue Normal", "Primary Tumor"),
    ("Tissue Type", "Normal", "Tumor"),
    ("samples.tissue_type", "Normal", "Tumor"),
    ("tissue:ch1", "non-tumor liver", "HCC"),
    ("shortLetterCode", "NT", "TP"),
    ("sample_type_id", 11, 1),
    ("is_tumor", False, True),
    ("condition", "control", "carcinoma"),
    ("Gewebe", "normal", "tumour"),
]


@pytest.mark.parametrize("route", ["samples", "clinical", "obs"])
@pytest.mark.parametrize(("column", "normal", "tumour"), COLUMNS)
def test_every_sheet_tells_the_tissue(route, column, normal, tumour):
    ids = ["s1", "s2", "s3", "s4"]
    sheet = pd.DataFrame({"sample": ids, "patient": ["P1", "P1", "P2", "P3"], column: [normal, tumour] * 2})
    for given, expected in [
        (sheet, {"P1": "s2", "P3": "s4"}),
        (sheet.drop(columns="patient"), {"s2": "s2", "s4": "s4"}),
    ]:
        view = AnnData(table(ids).T, obs=given.set_index("sample")) if route == "obs" else table(ids)
        assert used({"cn": view}, **({} if route == "obs" else {route: given})) == expected


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        ("PAM50", ["Normal", "Basal"]),
        ("type", ["Normal", "LumA"]),
        ("tissue", ["normal-like tumour", "basal tumour"]),
        ("diagnosis", ["AML with normal karyotype", "leukemia"]),
        ("tumor_status", ["TUMOR FREE", "WITH TUMOR"]),
        ("group", ["control", "treated"]),
    ],
)
def test_a_normal_subtype_or_finding_is_no_normal_tissue(column, levels):
    assert (
        len(used({"cn": table(["a", "b"])}, clinical=pd.DataFrame({column: levels}, index=["a", "b"]))) == 2
    )


@pytest.mark.parametrize("owners", [["TCGA-AA-0001-10A", "TCGA-AA-0001-01A"], ["P_N", "P_T"]])
def test_a_map_to_ids_that_tell_the_tissue(owners):
    assert list(
        used({"cn": table(["u1", "u2"])}, samples=dict(zip(["u1", "u2"], owners, strict=True))).values()
    ) == ["u2"]


def test_a_map_to_the_samples_of_a_clinical_table():
    clinical = pd.DataFrame({"sample": ["s1", "s2"], "patient": "P", "sample_type": ["Normal", "Tumor"]})
    assert used({"cn": table(["u1", "u2"])}, samples={"u1": "s1", "u2": "s2"}, clinical=clinical) == {
        "P": "u2"
    }


def test_the_user_can_say_that_an_ending_is_no_normal():
    sheet = pd.DataFrame({"sample": ["a_N", "b"], "patient": ["A", "B"], "tissue_type": "primary"})
    assert used({"cn": table(["a_N", "b"])}, samples=sheet) == {"A": "a_N", "B": "b"}
    sheet["tissue_type"] = "tumour"
    assert used({"cn": table(["a_N", "b"])}, samples=sheet) == {"A": "a_N", "B": "b"}


def test_a_views_own_columns_join_the_other_clinical_data():
    view = AnnData(
        table(["a", "b"]).T,
        obs=pd.DataFrame({"os_days": [5, 6], "os_event": [1, 0], "age": 1}, index=["a", "b"]),
    )
    mdata = stx.io.read_cohort({"cn": view}, clinical=pd.DataFrame({"age": [60, 70]}, index=["a", "b"]))
    assert mdata.obs.loc["a"].to_dict() == {"age": 60, "os_days": 5, "os_event": 1}


def test_row_numbers_are_no_ids_in_a_mudata_or_a_file(tmp_path):
    with separate_views():
        numbered = mudata.MuData({"cn": AnnData(np.ones((3, 2))), "rna": AnnData(np.ones((2, 2)))})
    table(["x", "y"]).T.reset_index(drop=True).to_csv(tmp_path / "cn.csv")
    for views in (
        numbered,
        {"cn": tmp_path / "cn.csv", "rna": table(["0"])},
        dict.fromkeys(["cn", "rna"], table(["V1", "V2"])),
    ):
        with pytest.raises(stx.InputError, match="'cn' has no patient ids"):
            stx.io.read_cohort(views)

"""Patients are matched by id, whichever way the tables lie."""

import logging

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st

import stratomics as stx


def table(samples, genes=("a", "b")):
    """Features in rows. Every value of a sample is its position, counted from 1."""
    return pd.DataFrame([np.arange(1.0, len(samples) + 1)] * len(genes), index=list(genes), columns=samples)


def positions(view):
    return dict(zip(view.obs_names, view.X[:, 0], strict=True))


@given(st.permutations(["P1", "P2", "P10", "P11"]), st.integers(1, 4))
def test_everyone_is_kept_with_their_own_values(order, n_shared):
    others = [*order[:n_shared], "Q"]
    mdata = stx.io.read_cohort({"cn": table(order), "rna": table(others)})
    assert list(mdata.obs_names) == ["P1", "P2", "P10", "P11", "Q"]
    assert positions(mdata["rna"]) == {name: at + 1 for at, name in enumerate(others)}
    assert mdata.uns["matching"]["overlap"].loc["cn", "rna"] == n_shared
    assert list(mdata.uns["matching"]["views"]["lacking"]) == [1, 4 - n_shared]


def test_ids_that_r_changed_are_matched():
    views = {"cn": table(["X2079", "TCGA.A1.A0SB.01A", "s.1"]), "rna": table(["s-1", "2079", "TCGA-A1-A0SB"])}
    mdata = stx.io.read_cohort(views)
    assert positions(mdata["cn"]) == {"2079": 1, "TCGA-A1-A0SB": 2, "s-1": 3}
    assert any("'X2079' is '2079'" in note for note in mdata.uns["matching"]["notes"])


def test_ids_that_one_file_tells_apart_stay_apart():
    mdata = stx.io.read_cohort({"cn": table(["A-1", "A.1", "007", "7"]), "rna": table(["A.1", "7"])})
    assert mdata.n_obs == 4
    assert positions(mdata["rna"]) == {"A.1": 1, "7": 2}


def test_the_primary_tumour_is_chosen_and_never_a_normal():
    samples = ["0001-11A", "0001-06A", "0001-01B", "0001-01A", "0002-10A", "0003-06"]
    mdata = stx.io.read_cohort({"cn": table([f"TCGA-AA-{sample}" for sample in samples])})
    assert positions(mdata["cn"]) == {"TCGA-AA-0001": 4, "TCGA-AA-0003": 6}
    reasons = mdata.uns["matching"]["set_aside"]["reason"].value_counts().to_dict()
    assert reasons == {"normal tissue": 2, "a patient's second sample": 2}


def test_samples_find_their_patients_through_a_map_or_the_clinical_table():
    views = {"cn": table(["c1", "c2", "c3"]), "rna": table(["Q", "P"])}
    clinical = pd.DataFrame(
        {
            "PATIENT_ID": [*"PPQ"],
            "SAMPLE_ID": ["c1", "c2", "c3"],
            "SAMPLE_TYPE": ["Metastasis", "Primary", ""],
        }
    )
    assert positions(stx.io.read_cohort(views, clinical=clinical)["cn"]) == {"P": 2, "Q": 3}
    mapped = stx.io.read_cohort(views, samples={"c1": "Q", "c2": "P", "c3": "R"})
    assert positions(mapped["cn"]) == {"P": 2, "Q": 1, "R": 3}
    with pytest.raises(stx.InputError, match="gives no sample a patient"):
        stx.io.read_cohort(views, samples={"c1": ""})


@pytest.mark.parametrize(
    ("views", "clinical", "expected"),
    [
        ({"cn": table(["p", "q"]), "rna": table(["p", "q"], "cd").T}, None, ["p", "q"]),
        ({"cn": table(["p", "q"]).T, "rna": table(["p", "q"], "cd")}, None, ["p", "q"]),
        ({"cn": table(["p", "q"]).T}, pd.DataFrame({"age": [1, 2]}, index=["q", "p"]), ["p", "q"]),
        ({"cn": table(["p", "q"]), "rna": table(["p", "q"]).T}, None, ["p", "q"]),
        ({"cn": table(["p", "q"]).T, "rna": table(["p", "q"])}, None, ["a", "b"]),
    ],
)
def test_patients_are_the_axis_that_matches(views, clinical, expected):
    views = {name: frame.rename(index=str) for name, frame in views.items()}
    assert list(stx.io.read_cohort(views, clinical=clinical).obs_names) == expected


def test_shared_genes_are_not_taken_for_patients():
    genes = ["TP53", "MYC"]
    with pytest.raises(stx.InputError, match=r"share no patients.*'p', 'q'.*'r', 's'"):
        stx.io.read_cohort({"cn": table(["p", "q"], genes), "rna": table(["r", "s"], genes)})


@pytest.mark.parametrize("container", [pd.DataFrame, AnnData])
def test_patients_without_ids_are_not_matched_by_position(container):
    with pytest.raises(stx.InputError, match="'cn' has no patient ids"):
        stx.io.read_cohort({"cn": container(np.ones((3, 4))), "rna": container(np.ones((2, 3)))})
    assert stx.io.read_cohort({"cn": container(np.ones((3, 3)))}).n_obs == 3


def test_clinical_data_of_other_patients_are_refused():
    with pytest.raises(stx.InputError, match=r"shares no patients.*'z'.*'p'"):
        stx.io.read_cohort({"cn": table(["p"])}, clinical=pd.DataFrame({"age": [1]}, index=["z"]))


def test_a_patient_without_data_is_set_aside():
    mdata = stx.io.read_cohort({"cn": table(["p", "q"]).assign(q=np.nan)})
    assert mdata.uns["matching"]["set_aside"].to_numpy().tolist() == [["cn", "q", "no data"]]
    assert list(mdata.obs_names) == ["p"]


def test_the_users_view_is_not_changed():
    view = AnnData(np.eye(2), obs=pd.DataFrame({"age": [5, 6]}, index=["TCGA-AA-0002-01", "TCGA-AA-0001-01"]))
    mdata = stx.io.read_cohort({"cn": view})
    assert list(view.obs) == ["age"]
    assert view.obs_names[0] == "TCGA-AA-0002-01"
    assert mdata.obs["age"].to_dict() == {"TCGA-AA-0001": 6, "TCGA-AA-0002": 5}


@pytest.mark.parametrize("text", ["id,new\na,1\nb,2\n", "new\na,1\nb,2\n", "id,a,b\nnew,1,2\n"])
def test_one_new_patient_in_one_file(tmp_path, text):
    (tmp_path / "new.csv").write_text(text)
    reference = stx.io.read_cohort({"cn": table(["p", "q"])})
    new = stx.io.read_cohort({"cn": tmp_path / "new.csv"}, reference=reference)
    assert new["cn"].to_df().to_dict("index") == {"new": {"a": 1, "b": 2}}


def test_clinical_data_join_a_prepared_cohort_without_loss():
    mdata = stx.io.read_cohort({"cn": table(["1", "2"])}, clinical=pd.DataFrame({"id": ["1"], "age": [9]}))
    mdata.uns["kept"] = 1
    added = stx.io.read_cohort(mdata, clinical=pd.DataFrame({"age": [60, 50]}, index=["X2", "X1"]))
    assert added.obs["age"].to_dict() == {"1": 50, "2": 60}
    assert added.uns["kept"] == 1
    assert mdata.obs["age"].iloc[0] == 9


def test_an_accent_matches_however_it_is_stored(tmp_path):
    (tmp_path / "cn.csv").write_text("gene,Zoe\u0308,Al\nTP53,1,2\n", encoding="utf-8")
    mdata = stx.io.read_cohort({"cn": tmp_path / "cn.csv", "rna": table(["Al", "Zo\xeb"])})
    assert positions(mdata["cn"]) == {"Al": 2, "Zo\xeb": 1}


def test_the_way_round_and_the_overlap_are_logged(caplog):
    caplog.set_level(logging.INFO)
    stx.io.read_cohort({"cn": table(["p", "q"]), "rna": table(["q", "r"], "cd").T})
    assert "rna: patients are in rows" in caplog.text
    assert "cn    2    1" in caplog.text


def test_a_gene_in_two_views_keeps_its_name_and_its_own_results(acc_fit):
    results = [acc_fit[name].var["psdf_log_bayes_factor"].dropna() for name in ("cn", "expression")]
    cn, expression = results[0].align(results[1], join="inner")
    assert len(cn) > 150
    assert (cn != expression).all()


def test_logged_counts_become_counts_and_other_logarithms_stay():
    counts = np.rint(np.random.default_rng(0).lognormal(4, 2, (200, 6)))
    counts = pd.DataFrame(counts, columns=[*"pqrstu"]).rename(index="gene{}".format)
    logged, scaled = np.log2(counts + 1).round(4), np.log2(counts / 1.37 + 1).astype("float32")
    before = logged.copy()
    mdata = stx.io.read_cohort({"logged": logged, "scaled": scaled})
    np.testing.assert_allclose(mdata["logged"].X, counts.T, rtol=1e-4)
    assert mdata["logged"].uns["kind"] == "counts"
    np.testing.assert_array_equal(mdata["scaled"].X, scaled.T)
    pd.testing.assert_frame_equal(logged, before)
    mdata["logged"].uns["kind"] = "continuous"
    assert stx.io.read_cohort({"logged": logged}, reference=mdata)["logged"].X.max() < 32


def test_a_lone_table_whose_columns_differ_as_features_do_has_to_be_settled():
    rng = np.random.default_rng(0)
    table = (
        pd.DataFrame(rng.normal(8, 2, 40) + rng.normal(size=(30, 40))).add_prefix("m").rename("s{}".format)
    )
    with pytest.raises(stx.InputError, match=r"differ as features do.*patients_in"):
        stx.io.read_cohort({"metabolites": table})
    for each, options in ((table, {"patients_in": "rows"}), (table.T, {})):
        assert set(stx.io.read_cohort({"metabolites": each}, **options).obs_names) == set(table.index)


def test_columns_named_as_patients_may_differ_in_their_levels():
    table = pd.DataFrame(np.random.default_rng(0).normal(np.arange(30) % 2 * 3, 0.5, (40, 30)))
    table = table.add_prefix("S").rename("m{}".format)
    assert set(stx.io.read_cohort({"metabolites": table}).obs_names) == set(table.columns)


def test_a_lone_table_of_cell_lines_is_a_matrix():
    rng, lines = np.random.default_rng(0), ["HeLa", "Jurkat", "Raji", "Daudi", "Ramos", "Kelly"]
    table = pd.DataFrame(rng.normal(8, 2, (40, 1)) + rng.normal(size=(40, 6)), columns=lines)
    table = table.rename("gene{}".format)
    for each in (table, table.T):
        assert set(stx.io.read_cohort({"rna": each}).obs_names) == set(lines)
    with pytest.raises(stx.InputError, match="are words"):
        stx.io.read_cohort({"rna": table * 10.0 ** np.arange(6)})

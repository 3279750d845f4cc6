"""Patients are matched by id, whichever way the tables lie."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st

import stratomics as stx


def table(samples, genes=("a", "b")):
    """Features in rows. Every value of a sample is its position, counted from 1."""
    return pd.DataFrame([np.arange(1.0, len(samples) + 1)] * len(genes), index=genes, columns=samples)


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
    views = {"cn": table(["c1", "c2", "c3"]), "rna": table(["B", "A"])}
    clinical = pd.DataFrame(
        {
            "PATIENT_ID": [*"AAB"],
            "SAMPLE_ID": ["c1", "c2", "c3"],
            "SAMPLE_TYPE": ["Metastasis", "Primary", ""],
        }
    )
    assert positions(stx.io.read_cohort(views, clinical=clinical)["cn"]) == {"A": 2, "B": 3}
    mapped = stx.io.read_cohort(views, samples={"c1": "B", "c2": "A", "c3": "C"})
    assert positions(mapped["cn"]) == {"A": 2, "B": 1, "C": 3}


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


def _as_r_would(frame, path):
    renamed = frame.rename(columns=lambda name: name.replace("-", ".") + ".01A")
    renamed.to_csv(path, sep="\t", index_label=False, na_rep="NA", quoting=2)


def _with_other_samples(frame, path):
    others = [frame.iloc[::-1].set_axis(frame.index).add_suffix(code) for code in ("-11A", "-06A", "-01B")]
    pd.concat([*others, frame.add_suffix("-01A")], axis=1).to_csv(path)


def _with_annotations(frame, path):
    annotated = frame.rename(index="{}|chr1".format)
    annotated.insert(0, "Entrez_Gene_Id", range(len(frame)))
    annotated.to_csv(path, sep="\t")


SAVERS = {
    "semicolons": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", lineterminator="\r\n"),
    "gzip with a mark": lambda frame, path: frame.to_csv(path, compression="gzip", encoding="utf-8-sig"),
    "title": lambda frame, path: path.write_text("ACC\n# v2\n\n" + frame.to_csv(sep="\t") + "\n\n"),
    "workbook": lambda frame, path: frame.to_excel(path, engine="openpyxl"),
    "patients in rows": lambda frame, path: frame.T.to_csv(path),
    "shuffled": lambda frame, path: frame.sample(frac=1, axis=1, random_state=len(frame.T)).to_csv(path),
    "genes twice": lambda frame, path: pd.concat([frame, frame.head(9)]).to_csv(path),
    "R": _as_r_would,
    "other samples": _with_other_samples,
    "annotations": _with_annotations,
}


def _subtypes(folder, save):
    acc = stx.datasets.tcga_acc()
    files = {name: folder / f"{name}.xlsx" for name in ("cn", "expression")}
    for name, path in files.items():
        save(acc[name].to_df().T.astype(float), path)
    mdata = stx.io.read_cohort(files)
    stx.pp.discretize(mdata)
    stx.tl.psdf(mdata, n_chains=2, n_sweeps=60, n_subtypes=3, n_jobs=1)
    return mdata.obs[["psdf", "psdf_p_fused"]]


@pytest.fixture(scope="module")
def clean_subtypes(tmp_path_factory):
    return _subtypes(tmp_path_factory.mktemp("clean"), lambda frame, path: frame.to_csv(path, sep="\t"))


@pytest.mark.parametrize("form", SAVERS)
def test_acc_gives_the_same_subtypes_however_it_is_saved(tmp_path, clean_subtypes, form):
    assert clean_subtypes["psdf"].nunique() == 3
    pd.testing.assert_frame_equal(_subtypes(tmp_path, SAVERS[form]), clean_subtypes)

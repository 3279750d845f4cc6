"""Phenotypes and features as users bring them, and bad arguments."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import stratomics as stx

pytestmark = pytest.mark.usefixtures("few_resamples")

QUICK = {"n_chains": 1, "n_sweeps": 8}


def levels_of(mdata, name, key="product_multinomial"):
    return list(mdata.uns[key]["coding"].query("variable == @name")["level"])


def features_of(mdata, view):
    return list(mdata.uns["product_multinomial"]["variables"].query("view == @view")["feature"])


def test_text_categories_and_numbers_become_levels(cohort):
    clinical = {
        "stage": ["Stage I", "stage i", "Stage II ", "Stage X", None] * 8,
        "grade": pd.Categorical(["low", "high"] * 20, categories=["low", "unused", "high"], ordered=True),
        "treated": pd.array([True, False, None, True] * 10, dtype="boolean"),
        "score": pd.array([1, 2, 3, None] * 10, dtype="Int64"),
        "age": [str(30 + 2 * (row // 2)) for row in range(39)] + ["[Not Available]"],
        "nodes": [0] * 33 + [1, 2, 3, 5, 8, 13, np.inf],
        "size": np.linspace(0, 3.9, 40),
    }
    mdata = cohort(clinical)
    stx.tl.product_multinomial(mdata, phenotypes=list(clinical), bands={"size": [1, 2.5]}, **QUICK)
    assert levels_of(mdata, "stage") == ["Stage I", "Stage II"]
    assert levels_of(mdata, "grade") == ["low", "high"]
    assert levels_of(mdata, "treated") == ["False", "True"]
    assert levels_of(mdata, "score") == ["1", "2", "3"]
    assert levels_of(mdata, "age") == ["<38", "38 to <46", "46 to <52", "52 to <60", ">=60"]
    assert levels_of(mdata, "nodes") == ["<1", ">=1"]
    assert levels_of(mdata, "size") == ["<1", "1 to <2.5", ">=2.5"]


def test_new_patients_are_coded_as_the_fit_was(cohort, caplog):
    mdata = cohort(
        {
            "age": np.arange(40) * 1.5 + 20,
            "er": ["Positive"] * 30 + ["Negative"] * 10,
            "grade": [1, 2, 2, 2] * 10,
        }
    )
    stx.tl.product_multinomial(
        mdata, phenotypes=["age", "er", "grade"], bands={"age": 30}, n_classes=2, **QUICK
    )
    new = pd.DataFrame(
        {
            "age": ["30", "99", "29.9", None, None],
            "er": ["Positive", " POSITIVE", "Positive", "Borderline", "Negative"],
            "grade": ["2", "2.0", "2", None, "7"],
        },
        index=list("abcde"),
    )
    scores = stx.tl.log_predictive(mdata, new)
    assert list(scores["n_observed"]) == [3, 3, 3, 0, 1]
    assert scores["log_likelihood"]["a"] == scores["log_likelihood"]["b"] != scores["log_likelihood"]["c"]
    assert np.isnan(scores["log_likelihood"]["d"])
    assert "'Borderline' is not among the fit's levels" in caplog.text
    with pytest.raises(stx.InputError, match="must hold numbers, not 'old'"):
        stx.tl.predict(mdata, new.assign(age="old"))
    with pytest.raises(stx.InputError, match="none of the phenotypes"):
        stx.tl.log_predictive(mdata, new.rename(columns=str.upper))


def test_frequent_features_are_taken_without_their_copies_and_views_share_the_limit(cohort):
    rng = np.random.default_rng(0)
    mutations = rng.random((300, 30)) < np.where(np.arange(30) < 6, 0.3, 0.03)
    mutations[:, 1] = mutations[:, 0]
    programme = np.repeat([0, 1, 2], [20, 8, 12])
    expression = rng.normal(size=(300, 40)) + 1.5 * (programme > 0) * rng.normal(size=(300, 3))[:, programme]
    views = {"cn": ("calls", rng.integers(-1, 2, (300, 2))), "mutations": ("binary", mutations)}
    mdata = cohort({"x": np.zeros(300)}, **views, expression=("continuous", expression))
    stx.tl.product_multinomial(mdata, max_features=12, n_classes=2, **QUICK)
    assert features_of(mdata, "cn") == ["g0", "g1"]
    assert features_of(mdata, "mutations") == ["g0", "g2", "g3", "g4", "g5"]
    assert {programme[int(name[1:])] for name in features_of(mdata, "expression")} == {1, 2}
    stx.tl.product_multinomial(mdata, max_features={"cn": 1}, n_classes=2, **QUICK)
    assert [len(features_of(mdata, view)) for view in mdata.mod] == [1, 30, 40]


def test_a_categorical_views_features_keep_their_own_levels(cohort):
    mdata = cohort({"x": np.zeros(30)}, marks=("categorical", [[1, 7], [3, 7], [3, 9]] * 10))
    stx.tl.product_multinomial(mdata, n_classes=1, n_chains=4, n_sweeps=40)
    assert (levels_of(mdata, "marks:g0"), levels_of(mdata, "marks:g1")) == (["1", "3"], ["7", "9"])
    np.testing.assert_allclose(
        mdata.uns["product_multinomial"]["profiles"]["mean"], [1 / 3, 2 / 3, 2 / 3, 1 / 3], atol=0.04
    )


def test_sparse_calls_and_a_views_own_order_change_nothing(fitted, phenotypes, copied):
    settings = {"phenotypes": phenotypes, "n_subgroups": 3, "n_topics": 2, "copy": True, **QUICK}
    view = fitted["genomic"][::-1].copy()
    view.layers["calls"] = sparse.csr_matrix(view.layers["calls"])
    turned = copied(fitted)
    turned.mod["genomic"] = view
    first, second = (stx.tl.mixed_factor(mdata, key_added="again", **settings) for mdata in (fitted, turned))
    pd.testing.assert_frame_equal(first.uns["again"]["profiles"], second.uns["again"]["profiles"])
    assert "again" not in fitted.uns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"phenotypes": "barcode"}, "'barcode' looks like an id"),
        ({"phenotypes": "row"}, "'row' looks like an id"),
        ({"phenotypes": "case_id"}, "'case_id' looks like an id"),
        ({"phenotypes": "sex"}, "'sex' has only the level 'female'"),
        ({"phenotypes": "empty"}, "'empty' has no values"),
        ({"phenotypes": "seen"}, "dates"),
        ({"phenotypes": "agee"}, "phenotypes must be one of"),
        ({"phenotypes": ["er", "er"]}, "none twice"),
        ({"phenotypes": []}, "has no phenotypes"),
        ({"views": []}, "has no genomic features"),
        ({"views": "rna"}, "views must be one of"),
        ({"bands": {"age": [60, 50]}}, "rising"),
        ({"bands": {"age": 20000}}, "one of its bands"),
        ({"bands": {"er": 1}}, "must hold numbers"),
        ({"bands": [50]}, "by phenotype"),
        ({"n_subgroups": 2, "n_topics": 3}, "cannot exceed"),
        ({"n_subgroups": 2.5}, "whole number"),
        ({"n_topics": []}, "at least one"),
        ({"topic_prior": 0}, "topic_prior must be"),
        ({"max_features": {"rna": 3}}, "max_features"),
        ({"key_added": "er"}, "already has a column"),
    ],
)
def test_bad_input_is_refused_in_one_line_and_nothing_is_stored(cohort, options, message):
    rng = np.random.default_rng(0)
    clinical = {
        "age": rng.normal(60, 10, 30),
        "er": ["+", "-"] * 15,
        "barcode": [f"TCGA-{row}" for row in range(30)],
        "row": np.arange(30),
        "case_id": rng.choice(10**6, 30),
        "sex": ["female"] * 29 + ["[Not Available]"],
        "empty": np.nan,
        "seen": pd.date_range("2020-01-01", periods=30),
    }
    mdata = cohort(clinical, cn=("calls", rng.integers(-1, 2, (30, 4))))
    with pytest.raises(stx.InputError, match=message) as caught:
        stx.tl.mixed_factor(mdata, **{"phenotypes": ["age", "er"], **options})
    assert "\n" not in str(caught.value)
    assert "mixed_factor" not in mdata.uns


def test_questions_about_a_fit_need_the_right_one(fitted, cohort, phenotypes):
    with pytest.raises(stx.InputError, match="run one first"):
        stx.tl.mutual_information(cohort({"x": [0, 1]}))
    with pytest.raises(stx.InputError, match="variables must be one of"):
        stx.tl.mutual_information(fitted, variables="age")
    with pytest.raises(stx.InputError, match="would hold out 0"):
        stx.tl.compare_models(fitted, phenotypes=phenotypes, holdout=0)
    with pytest.raises(stx.InputError, match="at least two phenotypes"):
        stx.tl.two_stage(fitted, phenotypes=phenotypes[0])

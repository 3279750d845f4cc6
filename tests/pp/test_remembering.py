"""A classifier is learned once, and again after any change to what it was learned from."""

from unittest.mock import Mock

import pandas as pd
import pytest

import stratomics as stx
from stratomics._models.classifier import remembering


@pytest.fixture
def learning(monkeypatch):
    remembering.forget()
    monkeypatch.setattr(remembering, "learn_signature", Mock(wraps=remembering.learn_signature))
    return remembering.learn_signature


def test_a_second_prediction_learns_nothing(acc_fit, learning):
    first, second = (stx.tl.predict(acc_fit, stx.datasets.tcga_acc()) for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    assert learning.call_count == 1


def test_every_change_is_learned_afresh(learning):
    cohort = stx.datasets.tcga_acc()
    view = cohort["expression"]

    def signature(**options):
        return stx.tl.signature(cohort, key="COC", views="expression", **options)

    def relabel():
        cohort.obs.loc[cohort.obs.index[cohort.obs["COC"] == "COC1"][0], "COC"] = "COC2"

    # What a caller does to one copy does not reach the next.
    signature()["views"].clear()
    assert list(signature()["views"]) == ["expression"]
    changes = [
        lambda: view.X.__setitem__((0, 0), view.X[0, 0] + 1),
        relabel,
        lambda: view.var.insert(0, "selected", view.var_names < "M"),
        lambda: view.uns.update(build="hg18"),
        lambda: view.uns.update(cannot_be_digested=lambda: None),
    ]
    for n_calls, change in enumerate(changes, 2):
        change()
        signature()
        assert learning.call_count == n_calls

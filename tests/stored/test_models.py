"""The front ends know a model only through the registry."""

import runpy
from pathlib import Path

import pytest

import stratomics as stx
from stratomics._models import registry

TOY = runpy.run_path(str(Path(__file__).with_name("toy_model.py")))


@pytest.fixture
def fitted(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})
    registry.register(TOY["Halves"]())
    mdata = stx.datasets.tcga_acc()
    stx.pp.prepare(mdata)
    TOY["halves"](mdata)
    return mdata


@pytest.mark.slow
def test_a_new_model_is_saved_predicted_from_and_reported(fitted, tmp_path):
    stx.io.write(fitted, tmp_path / "fit.h5mu")
    saved = stx.io.read_cohort(tmp_path / "fit.h5mu")
    predicted = stx.tl.predict(saved, saved).dropna(subset="subtype")
    assert len(predicted) == 79
    assert list(predicted["subtype"]) == list(fitted.obs["halves"][predicted.index])
    page = stx.report.write(saved, tmp_path / "report.html").read_text("utf-8")
    assert all(text in page for text in ("split at the median", "Mean call", 'id="survival"'))
    assert "Left out of this report" not in page


def test_a_fit_of_an_unknown_model_is_refused_by_name(fitted):
    fitted.uns["halves"]["model"] = "os.path"
    with pytest.raises(stx.InputError, match=r"no model 'os\.path'"):
        stx.report.summary(fitted)


@pytest.mark.parametrize("name", registry.names())
def test_each_model_names_its_function_and_plot(name):
    model = registry.model_named(name)
    assert model.name == name
    assert model.size_argument in getattr(stx.tl, model.function).__annotations__
    assert model.main_plot in stx.pl.__all__


def test_the_default_fit_is_the_latest_also_after_saving(fitted, tmp_path):
    for key in ("z", "a", "halves", "m"):
        TOY["halves"](fitted, key)
        assert registry.fitted(fitted, None).key == key
    stx.io.write(fitted, tmp_path / "fit.h5mu")
    assert registry.fitted(stx.io.read_cohort(tmp_path / "fit.h5mu"), None).key == "m"

import os
import subprocess
import sys

import matplotlib as mpl
import mudata
import numpy as np
import pytest

import stratomics as stx
from stratomics.report import _write

QUICK = {"n_chains": 4, "n_sweeps": 40}


@pytest.fixture
def opened(browser, tmp_path):
    """Writes a report and opens it. The test fails on any console message, request or broken image."""
    context = browser.new_context(offline=True)
    page = context.new_page()
    path = tmp_path / "report.html"
    events = []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))

    def open_report(mdata, **options):
        page.goto(stx.report.write(mdata, path, **options).as_uri())
        assert page.evaluate("document.images.length > 1 && [...document.images].every(i => i.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    yield open_report
    context.close()
    assert events == [path.as_uri()]


def column(page, position):
    return page.locator(f"#patients td:nth-child({position})").all_text_contents()


def test_a_fresh_fit_gets_a_full_report(acc_fit, acc_sources, opened):
    mdata = acc_fit.copy()
    page = opened(mdata, network=acc_sources[0], gene_sets=acc_sources[1])
    assert page.locator("h2").all_text_contents() == [
        *("Subtypes", "Survival", "Clinical columns", "The model", "Markers", "Network modules"),
        *("Pathways", "Patients", "Data", "Diagnostics", "Methods"),
    ]
    assert {"survival", "associations", "markers", "network_modules", "enrichment"} <= set(mdata.uns["psdf"])
    assert page.inner_text("h1").startswith(f"92 patients fall into {mdata.obs['psdf'].nunique()} ")
    methods = page.inner_text("#methods")
    assert all(part in methods for part in (f"stratomics {stx.__version__}", "seed 0", np.__version__))
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_users_text_stays_text(awkward, opened):
    mdata, ids = awkward
    page = opened(mdata, title="</title><b>cohort</b>")
    assert column(page, 1)[: len(ids)] == ids
    assert page.locator("b, i, u, s, em, q").count() == 0
    assert page.title().startswith("</title><b>cohort</b>")
    assert "<em>site$_$" in page.inner_text("#clinical")
    assert "$<s>" in page.inner_text("#markers")
    for text, found in (("<B>", "<b>x</b>"), ("=1+", "=1+1")):
        page.fill("#search", text)
        assert column(page, 1) == [found]
        assert column(page, 2) == [mdata.obs.loc[found, "psdf"]]


@pytest.mark.slow
def test_the_patient_table_pages_filters_and_sorts(large, opened):
    page = opened(large)
    assert page.inner_text("#count") == "1 to 20 of 3,300"
    page.click("#next")
    assert column(page, 1) == list(large.obs_names[20:40])
    page.select_option("#subtype", "2")
    assert set(column(page, 2)) == {"2"}
    assert page.inner_text("#count") == f"1 to 20 of {(large.obs['psdf'] == '2').sum():,}"
    page.select_option("#subtype", "")
    page.click("th button:text('P(fused)')")
    position = page.locator("#patients th").all_text_contents().index("P(fused)") + 1
    shown = [float(text) for text in column(page, position)]
    np.testing.assert_allclose(shown, large.obs["psdf_p_fused"].nsmallest(20), atol=6e-4)
    page.fill("#search", "p3299")
    assert column(page, 1) == ["p3299"]
    page.fill("#search", "nobody")
    assert page.inner_text("#count") == "No patient matches"


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("mixed_factor", {"phenotypes": "truth", "n_subgroups": [2, 3], "n_topics": 2}),
        ("product_multinomial", {"phenotypes": "truth", "views": [], "n_classes": 2}),
        ("simplex_factor", {"n_factors": 2}),
        ("two_stage", {"phenotypes": ["truth", "arm"], "n_subgroups": 2}),
        ("psdf", {"views": "cn"}),
    ],
)
@pytest.mark.slow
def test_every_model_has_a_report(cohort, opened, model, options):
    mdata = cohort()
    mdata.obs["arm"] = mdata.obs["truth"].astype(str)
    getattr(stx.tl, model)(mdata, key_added="mine", **options, **QUICK)
    page = opened(mdata)
    assert column(page, 2) == list(mdata.obs["mine"].iloc[:20])
    assert f"tl.{model}" in page.inner_text("#methods")
    assert ("was requested" in page.inner_text("#finding")) == (model not in {"psdf", "mixed_factor"})
    assert "Left out" not in page.inner_text("#finding")


@pytest.mark.slow
def test_one_subtype_is_reported_as_no_finding(cohort, opened):
    mdata = cohort(n_groups=1)
    stx.tl.psdf(mdata, **QUICK)
    page = opened(mdata)
    assert page.inner_text("h1") == "No distinct subtypes were found among 60 patients"
    assert page.locator("#survival, #markers").count() == 0


@pytest.mark.slow
def test_disagreeing_chains_and_missing_survival_are_said_first(cohort, opened):
    mdata = cohort(survival=False)
    stx.tl.psdf(mdata, **QUICK)
    mdata.uns["psdf"]["diagnostics"].update(converged=False, chain_agreement=0.31)
    page = opened(mdata)
    assert "tentative" in page.inner_text("h1")
    assert "0.31" in page.inner_text("#finding .caution")
    assert "No survival data were found" in page.inner_text("#finding")


def test_the_summary_follows_the_survival_test(cohort):
    mdata = cohort()
    stx.tl.psdf(mdata, **QUICK)

    def sentence():
        stx.tl.survival(mdata)
        return next(text for text in stx.report.summary(mdata) if text.startswith("Survival"))

    assert f"worst in subtype {mdata.obs['psdf'].iloc[0]} " in sentence()
    mdata.obs["os_days"], mdata.obs["os_event"] = np.arange(60) // 2 + 1.0, 1.0
    assert "does not differ clearly" in sentence()
    mdata.obs["os_event"] = 0.0
    assert "could not be compared" in sentence()


def test_answers_about_earlier_labels_or_patients_are_not_reported(cohort, tmp_path):
    mdata = cohort()
    stx.tl.psdf(mdata, **QUICK)
    mdata.obs["age"] = np.arange(60.0)
    stx.tl.survival(mdata, covariates="age")
    stx.tl.markers(mdata)
    for subset in (mdata[:30], mdata[:30].copy()):
        assert "events in 30 patients" in stx.report.write(subset, tmp_path / "a.html").read_text("utf-8")
    assert mdata.uns["psdf"]["survival"]["test"]["n_patients"] == 60

    mdata.obs["psdf"] = mdata.obs["psdf"].cat.rename_categories(["Basal", "Luminal"])
    stx.report.write(mdata, tmp_path / "b.html")
    assert set(mdata.uns["psdf"]["markers"]["group"]) == {"Basal", "Luminal"}
    assert list(mdata.uns["psdf"]["survival"]["cox"]["level"]) == ["Luminal", ""]


def test_an_impossible_analysis_is_named_and_the_rest_written(cohort, tmp_path):
    mdata = cohort()
    stx.tl.psdf(mdata, **QUICK)
    mdata.obs["os_days"] = np.nan
    page = stx.report.write(mdata, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Left out of this report. tl.survival: " in page
    assert 'id="markers"' in page


def test_a_failure_leaves_the_earlier_report(analysed, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path = tmp_path / "report.html"
    path.write_text("earlier")
    monkeypatch.setattr(_write, "_page", interrupt)
    with pytest.raises(KeyboardInterrupt):
        stx.report.write(analysed, path)
    with pytest.raises(stx.InputError, match="absent"):
        stx.report.write(analysed, path, network=tmp_path / "absent.tsv")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("report.html", "earlier")]


def test_the_same_report_from_a_saved_file_whatever_the_users_style(analysed, tmp_path):
    with mpl.rc_context({"text.usetex": True, "text.color": "white", "savefig.bbox": "tight"}):
        before = dict(mpl.rcParams)
        first = stx.report.write(analysed, tmp_path / "first.html")
        assert dict(mpl.rcParams) == before
    stx.io.write(analysed, tmp_path / "fit.h5mu")
    assert stx.report.summary(mudata.read_h5mu(tmp_path / "fit.h5mu")) == stx.report.summary(analysed)

    code = (
        "import sys, mudata, stratomics as stx;"
        "stx.report.write(mudata.read_h5mu('fit.h5mu'), 'second.html');"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    environment = os.environ | {"MPLBACKEND": "tkagg", "DISPLAY": ""}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    lines = [sorted(path.read_bytes().splitlines()) for path in (first, tmp_path / "second.html")]
    assert [line[:200] for line in set(lines[0]) ^ set(lines[1])] == []

import io
import os
import subprocess
import sys

import matplotlib as mpl
import mudata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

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
    assert set(events) == {path.as_uri()}


def column(page, position):
    return page.locator(f"#patients td:nth-child({position})").all_text_contents()


def downloaded(page, block):
    with page.expect_download() as download:
        page.locator(block).locator(".download").first.click()
    return download.value.path().read_text("utf-8")


@pytest.mark.slow
def test_a_fresh_fit_gets_a_full_report(acc_fit, acc_sources, opened):
    mdata = acc_fit.copy()
    page = opened(mdata, network=acc_sources[0], gene_sets=acc_sources[1])
    assert page.locator("h2").all_text_contents() == [
        *("Subtypes", "Evidence", "Batches", "Survival", "Clinical columns", "Pathways", "Markers"),
        *("Network modules", "Genes", "Patients", "The model", "Data", "Diagnostics", "Methods"),
    ]
    assert {"survival", "associations", "markers", "network_modules", "enrichment"} <= set(mdata.uns["psdf"])
    assert page.inner_text("h1").startswith(f"92 patients fall into {mdata.obs['psdf'].nunique()} ")
    methods = page.inner_text("#methods")
    assert all(part in methods for part in (f"stratomics {stx.__version__}", "seed 0", np.__version__))
    assert all(part in methods for part in ("Kaplan-Meier", "cameraPR", "33.3% and 66.7%", "view mutations"))
    page.set_viewport_size({"width": 1280, "height": 800})
    for text in (mdata.uns["psdf"]["describe"]["summary"]["description"][0], "Survival differs"):
        assert page.locator("#finding").get_by_text(text).bounding_box()["y"] < 760
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.fill("#genes input", "tp53")
    markers = mdata.uns["psdf"]["markers"].query("feature == 'TP53' and view == 'expression'")
    row = page.locator("#genes tbody tr", has_text="expression").first.locator("td").all_text_contents()
    assert row[0] == "TP53"
    np.testing.assert_allclose(
        [*map(float, row[row.index("expression") + 1 :])], markers.sort_values("group")["effect"], atol=0.006
    )
    for spelling in ("TCGA.OR.A5J1", " tcga_or_a5j1", "TCGA-OR-A5J1-01A-11R-A29S-07", "TCGAORA5J1", "A5J1"):
        page.fill("#patients input", spelling)
        assert column(page, 1) == ["TCGA-OR-A5J1"], spelling
    page.fill("#patients input", "")

    n_figures, n_tables = (page.locator(kind).count() for kind in ("img", "table"))
    assert page.locator(".download").count() == n_figures + n_tables
    assert "<svg" in downloaded(page, "#survival .picture")
    hazards = pd.read_csv(io.StringIO(downloaded(page, "#survival .table >> nth=1")), sep="\t")
    np.testing.assert_allclose(hazards["Hazard ratio"], mdata.uns["psdf"]["survival"]["cox"]["hazard_ratio"])

    # Back, within the page and from another.
    second = list(mdata.obs_names[mdata.obs["psdf"] == "2"][:20])
    page.click("nav a:text('Patients')")
    page.select_option("#patients select", "2")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("#patients tbody tr")
    assert (page.input_value("#patients select"), column(page, 1)) == ("2", second)
    page.go_back()
    page.wait_for_timeout(50)
    assert set(column(page, 2)) == set(page.input_value("#patients select") or mdata.obs["psdf"][:20])

    page.select_option("#patients select", "")
    page.set_viewport_size({"width": 700, "height": 800})
    page.emulate_media(media="print")
    page.wait_for_function("() => document.querySelectorAll('#patients tbody tr').length === 92")
    assert page.locator("details:not([open])").count() == 0
    edges = page.evaluate(
        "[...document.querySelectorAll('table, img')].map(e => e.getBoundingClientRect().right)"
    )
    assert max(edges) <= 700


def test_users_text_stays_text(awkward, opened, tmp_path):
    mdata, ids = awkward
    page = opened(mdata, title="</title><b>cohort</b>")
    assert column(page, 1)[: len(ids)] == ids
    assert page.locator("b, i, u, s, em, q").count() == 0
    assert page.title().startswith("</title><b>cohort</b>")
    assert "<em>site$_$" in page.inner_text("#clinical")
    assert "$<s>" in page.inner_text("#markers")
    stx.io.write_table(mdata.obs[["psdf"]], tmp_path / "table.tsv")
    ours, theirs = (
        pd.read_csv(table, sep="\t", dtype=str).iloc[:, 0].tolist()
        for table in (io.StringIO(downloaded(page, "#patients")), tmp_path / "table.tsv")
    )
    assert ours == theirs
    assert "'=1+1" in ours
    for text, found in (("<B>", "<b>x</b>"), ("=1+", "=1+1")):
        page.fill("#patients input", text)
        assert column(page, 1) == [found]
        assert column(page, 2) == [mdata.obs.loc[found, "psdf"]]


@pytest.mark.slow
def test_any_gene_of_a_transcriptome_is_found_in_a_small_page(cohort, opened, tmp_path):
    mdata = cohort()
    names = [f"ENSG{number:011d}.3" for number in range(130_000, 150_000)]
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(60, len(names))), mdata.obs_names, names)
    mdata = stx.io.make_cohort({**mdata.mod, "rna": AnnData(values)}, mdata.obs)
    stx.tl.psdf(mdata, views=["cn", "expression"], **QUICK)
    page = opened(mdata)
    assert (tmp_path / "report.html").stat().st_size < 2e6
    page.wait_for_selector("#genes tbody tr")
    for text in ("TP53", "ENSG00000141510"):
        page.fill("#genes input", text)
        assert page.locator("#genes td").all_text_contents()[:3] == ["TP53", "ENSG00000141510.3", "rna"]


@pytest.mark.slow
def test_the_patient_table_pages_filters_and_sorts(large, opened):
    page = opened(large)
    assert page.inner_text("#patients [role=status]") == "1 to 20 of 3,300"
    page.click("#patients .next")
    assert column(page, 1) == list(large.obs_names[20:40])
    page.select_option("#patients select", "2")
    assert set(column(page, 2)) == {"2"}
    assert page.inner_text("#patients [role=status]") == f"1 to 20 of {(large.obs['psdf'] == '2').sum():,}"
    page.select_option("#patients select", "")
    page.click("#patients th button:text('P(fused)')")
    position = page.locator("#patients th").all_text_contents().index("P(fused)") + 1
    shown = [float(text) for text in column(page, position)]
    np.testing.assert_allclose(shown, large.obs["psdf_p_fused"].nsmallest(20), atol=6e-4)
    page.fill("#patients input", "p3299")
    assert column(page, 1) == ["p3299"]
    page.fill("#patients input", "nobody")
    assert page.inner_text("#patients [role=status]") == "No patient matches"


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
    stx.tl.product_multinomial(mdata, n_classes=2, **QUICK)
    mdata.uns["product_multinomial"]["diagnostics"].update(converged=False, chain_agreement=0.31)
    page = opened(mdata)
    assert "0.31" in " ".join(page.locator("#finding .caution").all_text_contents())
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

import numpy as np
import pytest

import stratomics as stx

COX = {"coef": "coef", "hazard_ratio": "exp(coef)", "p_value": "Pr(>|z|)"}


@pytest.fixture(autouse=True)
def _attached(r):
    r("library(survival)")


def assert_equals_r(r, values, code):
    np.testing.assert_allclose(np.ravel(values), np.array(r(f"as.numeric({code})")), rtol=1e-10, atol=0)


def test_surv(r, made):
    table = stx.r.from_survival(made("Surv(c(5, NA, 7), c(2, 1, 1))"))
    np.testing.assert_array_equal(table[["time", "event"]], [[5, 1], [np.nan, 0], [7, 0]])
    assert list(stx.r.from_survival(made("Surv(0, 4, 1)")).iloc[0].items()) == [
        ("start", 0),
        ("time", 4),
        ("event", 1),
    ]


@pytest.mark.parametrize(
    ("model", "groups"),
    [
        ("Surv(time, status) ~ 1, lung", ["all"]),
        ("Surv(time, status) ~ sex, lung", ["1", "2"]),
        ("coxph(Surv(time, status) ~ age, lung), data.frame(age = c(50, 70))", ["1", "2"]),
    ],
)
def test_survfit(r, made, model, groups):
    table = stx.r.from_survival(made(f"survfit({model})"))
    assert list(table["group"].unique()) == groups
    columns = {"time": "time", "at_risk": "n.risk", "events": "n.event", "survival": "surv", "upper": "upper"}
    for ours, theirs in columns.items():
        assert_equals_r(r, table[ours], f"rep_len(made${theirs}, length(made$surv))")


@pytest.mark.parametrize("terms", ["ph.ecog", "sex + strata(inst)", "sex + ph.ecog"])
def test_survdiff(r, made, terms):
    answer = stx.r.from_survival(made(f"survdiff(Surv(time, status) ~ {terms}, lung)"))
    assert_equals_r(r, [answer["test"]["statistic"], answer["test"]["p_value"]], "c(made$chisq, made$pvalue)")
    assert_equals_r(r, answer["groups"]["expected"], "rowSums(as.matrix(made$exp))")
    assert_equals_r(r, answer["groups"]["n"], "made$n")


def assert_cox_equals_r(r, terms, fit):
    for ours, theirs in COX.items():
        assert_equals_r(r, terms[ours], f"coef(summary({fit}))[, '{theirs}']")
    assert_equals_r(r, terms[["lower", "upper"]], f"t(summary({fit})$conf.int[, 3:4])")


@pytest.mark.parametrize("more", ["", " + strata(sex)", " + cluster(inst)", " + I(2 * age)", " + age:sex"])
def test_coxph(r, made, more):
    answer = stx.r.from_survival(made(f"coxph(Surv(time, status) ~ age + factor(ph.ecog){more}, lung)"))
    terms, test = answer["cox"], answer["test"]
    assert terms[["variable", "level", "reference"]][:2].to_numpy().tolist() == [
        ["age", "", ""],
        ["factor(ph.ecog)", "1", "0"],
    ]
    assert terms["estimable"].all() == ("2 * age" not in more)
    assert_cox_equals_r(r, terms, "made")
    assert_equals_r(r, [test["statistic"], test["df"], test["p_value"]], "summary(made)$logtest")
    assert_equals_r(r, test["concordance"], "summary(made)$concordance[1]")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("Surv(1, 2, type = 'interval2')", "interval"),
        ("survfit(Surv(time, factor(status)) ~ 1, pbc)", "Multi-state"),
        ("coxph(Surv(time, status) ~ 1, lung)", "no covariates"),
    ],
)
def test_what_cannot_be_tabulated_is_refused(made, code, cause):
    with pytest.raises(stx.InputError, match=cause):
        stx.r.from_survival(made(code))


def test_survival_of_subtypes_equals_a_script_in_r(r, tmp_path):
    r("""
    loadNamespace("MultiAssayExperiment")
    data(miniACC, package = "MultiAssayExperiment")
    patients <- as.data.frame(SummarizedExperiment::colData(miniACC))
    outcome <- with(patients, Surv(ifelse(vital_status, days_to_death, days_to_last_followup), vital_status))
    model <- coxph(outcome ~ relevel(factor(COC), "COC2") + years_to_birth + pathologic_stage, patients)
    """)
    mdata = stx.datasets.tcga_acc()
    labels = {"COC1": "a=1, b=2", "COC2": "`Zürich`", "COC3": "z"}
    mdata.obs["COC"] = mdata.obs["COC"].cat.rename_categories(labels)

    answer = stx.r.survival(mdata, "COC", covariates=["age", "stage"], reference="`Zürich`")
    assert list(answer["groups"].index) == list(answer["curves"]["group"].unique()) == list(labels.values())
    assert list(answer["cox"].iloc[0, :3]) == ["COC", "a=1, b=2", "`Zürich`"]
    assert (answer["test"]["n_patients"], answer["test"]["n_left_out"], answer["test"]["n_cox"]) == (
        76,
        16,
        74,
    )
    assert_equals_r(r, answer["test"]["p_value"], "survdiff(outcome ~ COC, patients)$pvalue")
    assert_equals_r(r, answer["curves"]["survival"], "survfit(outcome ~ COC, patients)$surv")
    assert_equals_r(
        r, answer["groups"]["median"], "summary(survfit(outcome ~ COC, patients))$table[, 'median']"
    )
    assert_equals_r(r, answer["proportional_hazards"]["p_value"], "cox.zph(model)$table[, 'p']")
    assert_cox_equals_r(r, answer["cox"], "model")

    stx.io.write(mdata, tmp_path / "cohort.h5mu")
    assert stx.io.read_cohort(tmp_path / "cohort.h5mu").uns["COC"]["survival"]["test"]["n_cox"] == 74


def test_no_events_are_named():
    mdata = stx.datasets.tcga_acc()
    mdata.obs["os_event"] = 0
    with pytest.raises(stx.InputError, match="has an event in column 'os_event'"):
        stx.r.survival(mdata, "COC")

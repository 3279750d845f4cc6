from inspect import signature
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stratomics as stx
from real_r import run_r
from stratomics._base.errors import InputError
from stratomics.stats import cox, logrank

R_SURVIVAL = """
for (file in Sys.glob("*.in")) {
  d <- read.csv(file, stringsAsFactors = TRUE, na.strings = "")
  save <- function(x, part) write.csv(x, paste0(file, ".", part), row.names = FALSE)
  km <- survfit(Surv(os_days, os_event) ~ group, d)
  save(with(km, data.frame(time, at_risk = n.risk, events = n.event, censored = n.censor,
                           survival = surv, lower, upper)), "curves")
  test <- survdiff(Surv(os_days, os_event) ~ group, d)
  medians <- summary(km)$table[, c("median", "0.95LCL", "0.95UCL")]
  save(data.frame(c(test$n), test$obs, test$exp, medians), "groups")
  d$group <- relevel(d$group, "a")
  d$stage <- relevel(d$stage, "I")
  fit <- suppressWarnings(coxph(Surv(os_days, os_event) ~ group + age + stage, d, ties = "efron",
                                control = coxph.control(eps = 1e-11, iter.max = 50)))
  s <- summary(fit)
  save(data.frame(s$coefficients[, c(1, 3, 2)], s$conf.int[, 3:4], s$coefficients[, 5]), "cox")
  save(data.frame(statistic = test$chisq, p_value = test$pvalue, n_cox = fit$n,
                  concordance = s$concordance[[1]]), "test")
  if (file %in% c("ties.in", "large.in", "rounding.in")) {
    save(as.data.frame(cox.zph(fit)$table), "hazards")
    fit <- coxph(Surv(os_days, os_event) ~ group + age + strata(stage), d, eps = 1e-11)
    reduced <- coxph(Surv(os_days, os_event) ~ age + strata(stage), d[!is.na(d$group), ])
    test <- survdiff(Surv(os_days, os_event) ~ group + strata(stage), d)
    save(as.data.frame(cox.zph(fit)$table), "strata.hazards")
    save(as.data.frame(summary(fit)$coefficients[, c(1, 3)]), "strata.cox")
    save(data.frame(t(c(test$chisq, test$pvalue, rowSums(test$exp)))), "strata.test")
    concordances <- t(c(fit$concordance[[6]], reduced$concordance[[6]]))
    save(data.frame(anova(reduced, fit)[2, -1], concordances), "strata.overall")
  }
}
"""


def clinical(n=150, seed=0):
    """Heavy ties, and gaps in every column."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "group": rng.choice(list("abc"), n, p=[0.5, 0.3, 0.2]),
            "age": rng.integers(30, 80, n).astype(float),
            "stage": rng.choice(["I", "II", "III"], n, p=[0.6, 0.2, 0.2]),
            "os_event": (rng.random(n) < 0.7).astype(float),
        }
    )
    hazard = np.exp(0.03 * (table["age"] - 55) + 0.8 * (table["group"] == "b"))
    table["os_days"] = np.ceil(rng.exponential(12 / hazard))
    return table.mask(rng.random(table.shape) < 0.04)


def with_loner(days, event):
    loner = {"group": "z", "age": 50.0, "stage": "I", "os_days": days, "os_event": event}
    return pd.concat([clinical(), pd.DataFrame([loner])], ignore_index=True)


CASES = {
    "ties": clinical(),
    "large": clinical(2000, seed=1),
    "rounding": clinical().assign(os_days=lambda d: (d["age"] + d["os_days"] / 10) - d["age"]),
    "loner_dies": with_loner(7, 1),
    "loner_censored": with_loner(7, 0),
    "loner_dies_first": with_loner(0, 1),
    "loner_dies_last": with_loner(1000, 1),
    "loner_never_at_risk": with_loner(0, 0),
    "no_events_in_c": clinical().assign(os_event=lambda d: d["os_event"].where(d["group"] != "c", 0)),
}
UNESTIMABLE = {name: ["z"] for name in CASES if "loner" in name} | {"loner_dies": [], "no_events_in_c": ["c"]}


@pytest.fixture(scope="module")
def r_answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survival")
    for name, table in CASES.items():
        table.to_csv(folder / f"{name}.in", index=False)
    run_r(R_SURVIVAL, cwd=folder, packages=["survival"])
    return lambda name, part: pd.read_csv(folder / f"{name}.in.{part}")


@pytest.mark.parametrize("case", CASES)
def test_every_figure_equals_r(case, r_answers, cohort_of):
    ours = stx.tl.survival(cohort_of(CASES[case]), "group", covariates=["age", "stage"], n_permutations=0)

    curves = r_answers(case, "curves")
    np.testing.assert_allclose(ours["curves"][curves.columns], curves, rtol=1e-8)
    np.testing.assert_allclose(ours["groups"], r_answers(case, "groups"), rtol=1e-8)
    for name, value in r_answers(case, "test").iloc[0].items():
        assert ours["test"][name] == pytest.approx(value, rel=1e-8, abs=0), name
    terms, estimable = ours["cox"], ours["cox"]["estimable"].to_numpy()
    figures = terms[["coef", "se", "hazard_ratio", "lower", "upper", "p_value"]]
    np.testing.assert_allclose(figures[estimable], r_answers(case, "cox")[estimable], rtol=1e-6)
    assert list(terms["level"][~estimable]) == UNESTIMABLE.get(case, [])
    assert figures[~estimable].isna().all(axis=None)
    assert ((terms["note"] == "") == estimable).all()


@pytest.mark.parametrize("case", ["ties", "large", "rounding"])
def test_strata_proportional_hazards_and_the_overall_test_equal_r(case, r_answers, cohort_of):
    mdata = cohort_of(CASES[case])
    pooled = stx.tl.survival(mdata, "group", covariates=["age", "stage"], n_permutations=0)
    ours = stx.tl.survival(mdata, "group", covariates="age", strata="stage", n_permutations=0)

    figures = {
        "hazards": pooled["proportional_hazards"],
        "strata.hazards": ours["proportional_hazards"],
        "strata.cox": ours["cox"][["coef", "se"]],
        "strata.test": [[ours["test"]["statistic"], ours["test"]["p_value"], *ours["groups"]["expected"]]],
        "strata.overall": [
            [
                ours["overall"][name]
                for name in ("statistic", "df", "p_value", "concordance", "concordance_without")
            ]
        ],
    }
    for part, values in figures.items():
        np.testing.assert_allclose(values, r_answers(case, part), rtol=1e-6, err_msg=part)
    assert list(ours["proportional_hazards"].index) == ["group", "age", "GLOBAL"]


def test_strata_remove_a_difference_that_is_only_the_stage(cohort_of):
    rng = np.random.default_rng(0)
    late = np.arange(400) % 2
    table = {"late": late, "group": late ^ (rng.random(400) < 0.2), "copy": late, "os_event": 1}
    mdata = cohort_of(table | {"os_days": rng.exponential(1 + 5 * late)})
    pooled, within = (stx.tl.survival(mdata, "group", strata=s, n_permutations=999) for s in (None, "late"))
    assert pooled["test"]["p_permutation"] == 0.001
    assert within["test"]["p_value"] > 0.05
    assert within["test"]["p_permutation"] == pytest.approx(within["test"]["p_value"], abs=0.06)

    nested = stx.tl.survival(mdata, "copy", strata="late")
    assert np.isnan([nested["test"]["p_value"], nested["overall"]["p_value"]]).all()
    assert "strata" in nested["cox"]["note"].item()


def test_one_group_has_a_curve_and_no_test(cohort_of, caplog):
    mdata = cohort_of(clinical().assign(group="a"))
    answer = stx.tl.survival(mdata, "group", covariates="age")
    assert np.isnan([answer["test"]["p_value"], answer["overall"]["p_value"]]).all()
    assert answer["curves"]["survival"].is_monotonic_decreasing
    assert "one group" in caplog.text
    assert stx.tl.associations(mdata, "group").empty
    assert stx.tl.confounding(mdata, "group")["warnings"] == []


def test_every_argument_is_recorded_and_can_be_saved(cohort_of, tmp_path):
    mdata = cohort_of(clinical())
    stx.tl.survival(mdata, "group", event_values=1, strata="stage", n_permutations=9, reference="b", rng=3)
    stx.io.write(mdata, tmp_path / "cohort.h5mu")
    params = stx.io.read_cohort(tmp_path / "cohort.h5mu").uns["group"]["survival"]["params"]
    assert set(params) == set(signature(stx.tl.survival).parameters) - {"mdata"}
    assert (list(params["strata"]), list(params["event_values"]), params["rng"]) == (["stage"], ["1"], 3)


def test_permutation_p_is_the_share_of_all_labellings():
    time, event = np.array([1.0, 2, 2, 3, 5, 6, 6, 9]), np.array([1, 1, 1, 0, 1, 1, 0, 1], dtype=bool)
    codes = np.array([2, 1, 0, 1, 0, 0, 0, 0])
    seen = logrank.logrank(time, event, codes)
    every = [logrank.logrank(time, event, np.array(order)).statistic for order in set(permutations(codes))]
    exact = np.mean(np.array(every) >= seen.statistic - 1e-9)

    assert logrank.permutation_p(time, event, codes, 40_000, 0) == pytest.approx(exact, abs=0.007)
    assert exact > 3 * seen.p_value


def test_one_early_death_fools_the_chi_square_but_not_the_permutations(cohort_of):
    table = {"group": ["z"] + ["a"] * 99, "os_days": np.arange(1, 101), "os_event": 1}
    test = stx.tl.survival(cohort_of(table), "group")["test"]
    assert test["p_value"] < 1e-20
    assert test["p_permutation"] == pytest.approx(0.01, abs=0.004)


def test_order_of_patients_does_not_matter(cohort_of):
    table = clinical().assign(group=lambda d: np.roll(d["group"], 1))
    first, second = (stx.tl.survival(cohort_of(rows), "group")["test"] for rows in (table, table[::-1]))
    assert first == pytest.approx(second)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(0, 9)), min_size=1, max_size=30))
def test_concordance_counts_every_pair(patients):
    time, event, risk = map(np.array, zip(*patients, strict=True))
    later = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    credit = (np.sign(risk[:, None] - risk)[later] + 1) / 2
    expected = credit.mean() if later.any() else np.nan
    assert cox.concordance(time, event, risk) == pytest.approx(expected, nan_ok=True)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    patients=st.lists(
        st.tuples(st.sampled_from("abc"), st.integers(0, 4), st.booleans(), st.integers(0, 3)),
        min_size=1,
        max_size=10,
    )
)
def test_tiny_cohorts_give_figures_or_marks(patients, cohort_of):
    table = pd.DataFrame(patients, columns=["group", "os_days", "os_event", "dose"])
    answer = stx.tl.survival(cohort_of(table), "group", covariates="dose", n_permutations=19)
    terms = answer["cox"]
    assert (terms["coef"][terms["estimable"]].abs() < 12).all()
    assert (terms["note"][~terms["estimable"]] != "").all()
    assert answer["groups"]["expected"].sum() == pytest.approx(table["os_event"].sum())
    assert np.isnan(answer["test"]["p_value"]) or 0.05 <= answer["test"]["p_permutation"] <= 1


def test_a_repeated_covariate_is_marked_and_units_do_not_matter(cohort_of):
    mdata = cohort_of(clinical().assign(seconds=lambda d: d["age"] * 3e7 + 1e9))
    years = stx.tl.survival(mdata, "group", covariates="age")["cox"]
    both = stx.tl.survival(mdata, "group", covariates=["seconds", "age"])["cox"]
    assert list(both["estimable"]) == [True, True, True, False]
    np.testing.assert_allclose(both["p_value"][:3], years["p_value"], rtol=1e-7)


def test_reference_inverts_the_ratio(cohort_of):
    mdata = cohort_of(clinical())
    ratios = [
        stx.tl.survival(mdata, "group", reference=reference)["cox"].set_index("level")["hazard_ratio"]
        for reference in (None, "b")
    ]
    assert ratios[0]["b"] * ratios[1]["a"] == pytest.approx(1)


def test_the_default_reference_has_events(cohort_of):
    table = clinical().assign(os_event=lambda d: d["os_event"].where(d["group"] != "a", 0))
    terms = stx.tl.survival(cohort_of(table), "group")["cox"].set_index("level")
    assert terms.loc["a", "note"] == "no events in 'a'"
    assert terms.loc["c", "estimable"]


def test_fused_patients_are_kept_apart(cohort_of):
    table = clinical().dropna().assign(group_fused=lambda d: d["group"].where(d["age"] > 50))
    mdata = cohort_of(table)
    answer = stx.tl.survival(mdata, "group", fused=True)
    assert answer["test"]["n_patients"] == (table["age"] > 50).sum()
    assert mdata.uns["group_fused"]["survival"] is answer


def test_statuses_in_words_give_the_same_answer(cohort_of):
    mdata = cohort_of(clinical().assign(status=lambda d: d["os_event"].map({0: "0:LIVING", 1: "1:DECEASED"})))
    assert stx.tl.survival(mdata, "group", event="status")["test"] == stx.tl.survival(mdata, "group")["test"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groupby": None}, "holds no fit"),
        ({"groupby": "grop"}, "groupby must be one of"),
        ({"groupby": "serial"}, "limit is 200"),
        ({"groupby": "blank"}, "No patient has all"),
        ({"time": "months"}, "time must be one of"),
        ({"covariates": "os_days"}, "covariates must be one of"),
        ({"covariates": "blank"}, "every covariate"),
        ({"strata": "serial"}, "300 strata"),
        ({"strata": "age", "covariates": "age"}, "strata must be one of"),
        ({"strata": "blank"}, "No patient has all"),
        ({"reference": "q"}, "reference must be one of"),
        ({"fused": True}, "no fused patients"),
        ({"n_permutations": 2.5}, "whole number"),
    ],
)
def test_bad_input_is_named(options, message, cohort_of):
    mdata = cohort_of(clinical(300).assign(serial=range(300), blank=np.nan))
    with pytest.raises(InputError, match=message):
        stx.tl.survival(mdata, **{"groupby": "group", **options})


def test_a_fit_is_the_default_grouping(acc_fit):
    mdata = acc_fit.copy()
    everyone, fused = stx.tl.survival(mdata), stx.tl.survival(mdata, fused=True)
    assert list(everyone["groups"].index) == list(mdata.obs["psdf"].cat.categories)
    assert fused["test"]["n_patients"] == mdata.obs[["psdf_fused", "os_days"]].notna().all(axis=1).sum()
    assert not stx.tl.associations(mdata).index.str.startswith(("psdf", "os_")).any()

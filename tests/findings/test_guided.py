import numpy as np
import pandas as pd
import pytest
from scipy import stats

import stratomics as stx
from stratomics._models.guided import crossing
from stratomics._models.guided.covariates import added_to
from stratomics._models.guided.outcomes import Ranked
from stratomics._models.registry import fitted
from stratomics.stats import cox

FIELDS = ["guided", "guided_confidence", "guided_risk"]


@pytest.fixture(scope="module")
def simulate(cohort_of):
    """The outcomes follow a minor factor; a major one, which plain clustering would find, does not matter."""

    def make(n=120, seed=0):
        rng, fixed = np.random.default_rng(seed), np.random.default_rng(99)
        hidden = rng.normal(size=(n, 2))
        expression = hidden * [3, 1] @ fixed.normal(size=(2, 60)) + rng.normal(size=(n, 60))
        risk = hidden[:, 1]
        death, end = rng.exponential(1000 / np.exp(1.2 * risk)), rng.exponential(2000, n)
        clinical = {
            "os_days": np.minimum(death, end),
            "os_event": (death < end).astype(int),
            "age": rng.normal(60, 9, n),
            "proxy": risk,
            "response": np.array(["PD", "SD", "CR"])[np.digitize(risk + rng.normal(0, 0.5, n), [-0.5, 0.5])],
        }
        mdata = cohort_of(clinical, cn=rng.normal(0, 0.3, (n, 30)), expression=expression)
        stx.pp.prepare(mdata)
        return mdata

    return make


def guide(mdata, **options):
    return stx.tl.guided_subtypes(mdata, **{"n_permutations": 99, "copy": True, **options})


@pytest.fixture(scope="module")
def guided(simulate):
    return guide(simulate())


def test_new_patients_are_ordered_by_risk(guided, simulate):
    new = simulate(300, seed=1)
    new = stx.io.read_cohort(
        {name: view.to_df().add_prefix("new", axis=0).T for name, view in new.mod.items()},
        clinical=new.obs.add_prefix("new", axis=0),
    )
    table = stx.tl.predict(guided, new, key="guided").loc[new.obs_names]
    time, event = new.obs["os_days"].to_numpy(), new.obs["os_event"].to_numpy() == 1

    held_out = cox.concordance(time, event, table["subtype"].astype(int).to_numpy())
    assert held_out > 0.68
    assert guided.uns["guided"]["cross_fit"]["concordance"] == pytest.approx(held_out, abs=0.06)
    assert np.corrcoef(table["risk"], new.obs["proxy"])[0, 1] > 0.85


@pytest.mark.parametrize("options", [{}, {"outcome": "response", "event_values": "CR"}])
def test_no_outcome_touches_its_own_label(simulate, options):
    mdata = simulate()
    before = guide(mdata, **options)
    own = before.uns["guided"]["folds"].query("fold == 3").index
    mdata.obs.loc[own, ["os_days", "os_event", "response"]] = 1.0, 1, "CR"
    after = guide(mdata, **options)

    pd.testing.assert_frame_equal(after.obs.loc[own, FIELDS], before.obs.loc[own, FIELDS], atol=1e-5)
    assert (after.obs["guided_risk"] - before.obs["guided_risk"]).abs().max() > 0.1


def test_predicting_the_cohort_itself_is_not_circular(guided):
    table = stx.tl.predict(guided, guided).loc[guided.obs_names]
    assert list(table["subtype"]) == list(guided.obs["guided"])
    np.testing.assert_allclose(table["risk"], guided.obs["guided_risk"], atol=1e-4)


def test_the_shuffles_repeat_the_real_cross_fitting():
    rng = np.random.default_rng(0)
    points, folds = rng.normal(0, 0.3, (60, 8)).astype("f"), np.arange(60) % 5
    time, event, donors = rng.integers(20, size=60), rng.random(60) < 0.6, rng.permutation(60)
    learners = [crossing.Learner(points, folds != fold) for fold in range(5)]
    together = crossing._cross_fitted(learners, Ranked("survival", time, event), folds, donors[None], 3)[0]
    shuffled = Ranked("survival", time[donors], event[donors])
    for fold in range(5):
        rule = crossing.rule_from(points, shuffled, folds != fold, 3, rng).subtypes[0]
        np.testing.assert_array_equal(
            crossing.applied(rule, points).argmax(axis=0)[folds == fold], together[folds == fold]
        )


def test_scores_without_censoring_are_ranks():
    values = np.array([3.0, 1, 1, 7, 4])
    scores = Ranked("number", -values, np.ones(5, bool)).scores(np.ones((1, 5), "f"))
    np.testing.assert_allclose(scores.ravel(), (2 * stats.rankdata(values) - 6) / 5, atol=1e-6)


def test_every_survival_figure_allows_for_the_cross_fitting(guided):
    mdata = guided.copy()
    test = mdata.uns["guided"]["cross_fit"]
    unfitted = guided.copy()
    del unfitted.uns["guided"]
    ours, naive = (stx.tl.survival(each, "guided", covariates="age") for each in (mdata, unfitted))

    assert 1.2 < test["inflation"] < 2.5
    assert ours["test"]["p_value"] == ours["test"]["p_permutation"] == test["p_value"] == 0.01
    assert (ours["test"]["cross_fitted"], naive["test"]["cross_fitted"]) == (True, False)
    np.testing.assert_allclose((ours["cox"]["se"] / naive["cox"]["se"]) ** 2, [test["inflation"]] * 2 + [1])
    assert ours["overall"]["p_value"] > naive["overall"]["p_value"]
    assert "cross-fitted" in stx.pl.survival(mdata, groupby="guided").child_axes[0].get_title("right")

    some = stx.tl.survival(mdata[:80].copy(), "guided")["test"]
    assert some["p_value"] == pytest.approx(stats.chi2.sf(some["statistic"] / test["inflation"], 2))


def test_values_adjusted_with_the_outcome_are_refused(simulate):
    mdata = simulate()
    mdata.obs["batch"] = np.arange(120) % 3
    stx.pp.adjust(mdata, "batch", keep="response")
    stx.pp.prepare(mdata)
    with pytest.raises(stx.InputError, match="already in their values"):
        guide(mdata, outcome="response")


def test_the_output_of_a_fit_is_no_outcome(guided):
    with pytest.raises(stx.InputError, match="circular"):
        guide(guided, outcome="guided_risk", key_added="again")


def test_no_column_made_from_the_labels_gets_the_ordinary_test(guided):
    mdata = guided.copy()
    labels, risk, inflation = mdata.obs["guided"], mdata.obs["guided_risk"], 4.0
    mdata.uns["guided"]["cross_fit"]["inflation"] = inflation
    made = {"merged": labels == "1", "halves": risk > risk.median(), "thirds": pd.qcut(risk, 3, labels=False)}
    made |= {"crossed": labels.astype(str) + mdata.obs["response"].astype(str)}
    mdata.obs = mdata.obs.assign(**made, named="group " + labels.astype(str), score=2**risk)
    for name in (*made, "response"):
        test = stx.tl.survival(mdata, name, n_permutations=0)["test"]
        variance = inflation if name in made else 1
        assert test["p_value"] == pytest.approx(
            stats.chi2.sf(test["statistic"] / variance, test["df"]), abs=0
        )
    assert stx.tl.survival(mdata, "named")["test"]["p_value"] == 0.01

    ours = stx.tl.survival(mdata, "response", covariates=["score", "age"], n_permutations=0)["cox"]
    del mdata.uns["guided"]
    plain = stx.tl.survival(mdata, "response", covariates=["score", "age"], n_permutations=0)["cox"]
    np.testing.assert_allclose(ours["se"] / plain["se"], np.where(ours["variable"] == "score", 2, 1))


def test_noise_is_called_noise(simulate):
    mdata = simulate()
    mdata.obs[["os_days", "os_event"]] = mdata.obs[["os_days", "os_event"]].to_numpy()[::-1]
    assert stx.report.summary(guide(mdata))[0].startswith("No subtypes were found that clearly predict")


def test_what_they_add_to_covariates_is_said(guided, simulate):
    assert "The subtypes add to what age can predict" in " ".join(stx.report.summary(guided))
    beaten = guide(simulate(), covariates="proxy")
    assert "do not clearly add to what proxy can predict" in " ".join(stx.report.summary(beaten))
    assert beaten.obs["guided"].equals(guided.obs["guided"])


def test_the_test_after_covariates_is_the_linear_model_s():
    import statsmodels.formula.api as smf

    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"age": rng.normal(size=50), "stage": rng.choice(list("abc"), 50), "y": rng.normal(size=50)}
    )
    table["label"] = rng.choice(list("xyz"), 50)
    without, full = (smf.ols(f"y ~ age + stage{more}", table).fit() for more in ("", " + label"))
    ours = added_to(table[["age", "stage"]], table["label"], table[["y"]].to_numpy().T, 1)
    assert (ours["explained_without"], ours["explained"]) == pytest.approx((without.rsquared, full.rsquared))
    assert (ours["statistic"], ours["df"]) == (
        pytest.approx(without.df_resid * (1 - full.ssr / without.ssr)),
        2,
    )


def test_a_category_guides_by_level_or_in_order(simulate):
    mdata = simulate()
    by_level = guide(mdata, outcome="response")
    assert (by_level.obs["guided"].cat.codes == pd.Categorical(mdata.obs["response"]).codes).mean() > 0.5
    assert stx.tl.associations(by_level).loc["response", ["test", "p_value"]].tolist() == [
        "cross-fitted",
        0.01,
    ]

    assert stx.tl.associations(by_level, "response", columns="guided").loc["guided", "p_value"] == 0.01

    mdata.obs["response"] = pd.Categorical(mdata.obs["response"], ["PD", "SD", "CR"], ordered=True)
    fit = fitted(guide(mdata, outcome="response"), None)
    shares = fit.model.exhibits(fit)[0].content["“CR”"].str.rstrip("%").astype(int)
    assert list(shares) == sorted(shares)
    assert shares.iloc[-1] > 60


@pytest.mark.slow
def test_the_report_shows_only_cross_fitted_figures(guided, tmp_path):
    stx.report.write(guided.copy(), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "cross-fitted; by shuffling the outcomes p ≤ 0.01" in page
    assert "log-rank p" not in page


def test_order_gaps_and_saving_change_nothing(guided, simulate, tmp_path):
    mdata = simulate()
    reverse = stx.io.make_cohort(
        {name: view[::-1].copy() for name, view in mdata.mod.items()}, mdata.obs[::-1]
    )
    assert list(guide(reverse).obs["guided"][mdata.obs_names]) == list(guided.obs["guided"])

    mdata.obs.loc[mdata.obs_names[:15], "os_days"] = np.nan
    mdata = guide(mdata)
    assert mdata.obs["guided"].notna().all()
    stx.io.write(mdata, tmp_path / "fit.h5mu")
    saved = stx.io.read_cohort(tmp_path / "fit.h5mu")
    assert stx.report.summary(saved) == stx.report.summary(mdata)
    assert stx.tl.survival(saved)["test"]["p_permutation"] == 0.01
    pd.testing.assert_frame_equal(stx.tl.predict(saved, mdata), stx.tl.predict(mdata, mdata))


def test_feature_weights_give_the_risk_score(simulate):
    mdata = simulate()
    mdata.obs.loc[mdata.obs_names[:20], "os_days"] = np.nan
    fit = fitted(guide(mdata, views="expression"), None)
    weights = fit.model.feature_table(fit).set_index("feature")["risk_weight"]
    score = mdata.mod["expression"].to_df()[weights.index] @ weights
    assert score[mdata.obs_names[:20]].corr(fit.patients["risk"]) > 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "pfi_days"}, "no column 'pfi_days'"),
        ({"outcome": "response", "time": "os_days"}, "either outcome="),
        ({"outcome": "respons"}, "outcome must be one of"),
        ({"outcome": "response", "n_subtypes": 2}, "a subtype for each"),
        ({"outcome": "response", "event_values": "PR"}, "must name some"),
        ({"outcome": "name"}, "the limit is 8"),
        ({"event": "rare"}, "at least 5 events"),
        ({"time": "few"}, "at least 20 patients"),
        ({"covariates": "os_days"}, "covariates must be one of"),
        ({"n_subtypes": 1}, "n_subtypes must be"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(simulate, options, message):
    mdata, rows = simulate(40), np.arange(40)
    mdata.obs["name"], mdata.obs["rare"] = mdata.obs_names, rows < 3
    mdata.obs["few"] = np.where(rows < 9, 1, np.nan)
    with pytest.raises(stx.InputError, match=message):
        stx.tl.guided_subtypes(mdata, **options)
    assert "guided" not in mdata.uns

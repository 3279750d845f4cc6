"""Guided subtypes on the scoreboard's cohorts that have 30 or more deaths, in STRATOMICS_TEST_DATA.

python benchmarks/guided.py concordance [--peers PCA SNF ...]   held-out concordance, and CPU seconds
python benchmarks/guided.py constants                            with constants chosen on other cancers
python benchmarks/guided.py shuffles [--runs 200]                how often shuffled outcomes give p < 0.05
python benchmarks/guided.py ring                                 the price of labels that need no correction
"""

import argparse
import logging
from collections.abc import Iterator
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
from mudata import MuData
from threadpoolctl import threadpool_limits

import cohorts
import peers
import stratomics as stx
from stratomics._models.factors import learn_projections, project
from stratomics._models.guided import fit, rule
from stratomics._models.guided.outcomes import Ranked
from stratomics.stats import cox, logrank

FEWEST_EVENTS, N_FOLDS = 30, 5
PENALTIES = np.geomspace(1, 1000, 7)
CONSTANTS = {
    "RIDGE": (3, 10, 30),
    "SCORE_WEIGHT": (0.5, 1, 2),
    "ALTERATION_WEIGHT": (0.25, 1),
    "TEMPERING": (0, 0.5, 1),
}


def with_events() -> Iterator[tuple[str, MuData]]:
    for name in cohorts.scoreboard().index:
        mdata = cohorts.read_scored(name)
        if "os_event" in mdata.obs and mdata.obs["os_event"].sum() >= FEWEST_EVENTS:
            yield name, cohorts.among(mdata, mdata.obs.dropna(subset=["os_days", "os_event"]).index)


def records(mdata: MuData) -> tuple[np.ndarray, np.ndarray]:
    return mdata.obs["os_days"].to_numpy(float), mdata.obs["os_event"].to_numpy() == 1


def held_out(n_patients: int, seeds: range) -> list[np.ndarray]:
    folds = [np.random.default_rng(seed).permutation(n_patients) % N_FOLDS for seed in seeds]
    return [split == fold for split in folds for fold in range(N_FOLDS)]


def ridge_cox(points: np.ndarray, time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Coefficients, at the penalty with the best cross-validated partial likelihood."""

    def solved(model: cox.PartialLikelihood, penalty: float) -> np.ndarray:
        coef = np.zeros(points.shape[1])
        for _ in range(4):
            score, information = model.score_and_information(coef)
            coef += np.linalg.solve(information + penalty * np.eye(len(coef)), score - penalty * coef)
        return coef

    whole, gains = cox.PartialLikelihood(time, event, points), np.zeros(len(PENALTIES))
    for held in held_out(len(time), range(1)):
        part = cox.PartialLikelihood(time[~held], event[~held], points[~held])
        gains += [whole.value(coef) - part.value(coef) for coef in (solved(part, one) for one in PENALTIES)]
    return solved(whole, PENALTIES[gains.argmax()])


def risk_of_groups(labels: np.ndarray, time: np.ndarray, event: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """For each patient, observed over expected deaths among the training patients of their group."""
    test = logrank.logrank(time[taught], event[taught], labels[taught])
    ratios = pd.Series((test.observed + 0.5) / (test.expected + 0.5))
    return ratios.reindex(labels, fill_value=1).to_numpy()


def concordance(options: argparse.Namespace) -> None:
    """Methods that use no outcome cluster the whole cohort once, which can only favour them."""
    installed, scores, seconds = peers.installed(), {}, {}
    stx.tl.psdf(stx.pp.discretize(stx.datasets.simulate_fusion(), copy=True), n_jobs=1)
    for name, mdata in with_events():
        time, event = records(mdata)
        clock = [peers.cpu_seconds()]
        for model, settings in ((stx.tl.psdf, {"n_jobs": 1}), (stx.tl.guided_subtypes, {})):
            model(mdata, **settings)
            clock.append(peers.cpu_seconds())
        seconds[name] = pd.Series(np.diff(clock), ["plain", "guided"])
        groups = {"plain": mdata.obs["psdf"].cat.codes.to_numpy()}
        for peer in installed if options.peers is None else options.peers:
            groups[peer] = pd.factorize(installed[peer](cohorts.for_peers(mdata), 0))[0]

        rows = []
        for held in held_out(mdata.n_obs, range(100, 100 + options.repeats)):
            taught, new = (cohorts.among(mdata, mdata.obs_names[part]) for part in (~held, held))
            stx.pp.prepare(taught)
            stx.tl.guided_subtypes(taught, n_permutations=99)
            table = stx.tl.predict(taught, new, key="guided").loc[mdata.obs_names[held]]
            labels = (
                pd.concat([taught.obs["guided"], table["subtype"]])[mdata.obs_names].astype(int).to_numpy()
            )
            points = project(mdata, learn_projections(mdata, list(mdata.mod), ~held)).scores.astype(float)
            risks = {
                "guided": labels[held],
                "guided, reordered": risk_of_groups(labels, time, event, ~held)[held],
                "guided risk score": table["risk"].to_numpy(),
                "ridge Cox": points[held] @ ridge_cox(points[~held], time[~held], event[~held]),
                **{method: risk_of_groups(own, time, event, ~held)[held] for method, own in groups.items()},
            }
            rows.append(
                {method: cox.concordance(time[held], event[held], risk) for method, risk in risks.items()}
            )
        scores[name] = pd.DataFrame(rows).mean()
    table = pd.DataFrame(scores).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())
    print(f"\nPaired standard errors\n{table.rsub(table['guided'], axis=0).sem().round(3).to_string()}")
    print(f"\nCPU seconds\n{pd.DataFrame(seconds).T.round(2).to_string()}")


def constants(options: argparse.Namespace) -> None:
    scores = {}
    for name, mdata in with_events():
        time, event = records(mdata)
        kinds, rows = [view.uns["kind"] for view in mdata.mod.values()], []
        for held in held_out(mdata.n_obs, range(options.repeats)):
            factors = project(mdata, learn_projections(mdata, list(mdata.mod), ~held))
            targets = Ranked("survival", time, event).scores(np.float32(~held)[None])
            rows.append({})
            for ridge, weight, alterations, tempering in product(*CONSTANTS.values()):
                with (
                    patch.multiple(rule, RIDGE=ridge, SCORE_WEIGHT=weight),
                    patch.multiple(fit, ALTERATION_WEIGHT=alterations, TEMPERING=tempering),
                ):
                    points = factors.scores * fit.factor_weights(factors.among(~held), kinds)
                    rules = rule.Learner(points, ~held).learn(
                        targets, 3 + ((~held).sum() >= fit.LARGE_COHORT)
                    )
                labels = rule.applied(rules.subtypes[0], points[held]).argmax(axis=0)
                rows[-1][ridge, weight, alterations, tempering] = cox.concordance(
                    time[held], event[held], labels
                )
        scores[name] = pd.DataFrame(rows).mean()
    table, cancers = pd.DataFrame(scores), cohorts.scoreboard()["cancer"]
    chosen = {
        name: table.loc[:, cancers[table.columns] != cancers[name]].mean(axis=1).idxmax() for name in table
    }
    print(f"Chosen without each cancer {tuple(CONSTANTS)}\n{pd.Series(chosen).to_string()}")
    print(f"Their concordance on it: {np.mean([table[name][best] for name, best in chosen.items()]):.3f}")
    print(f"The best on all\n{table.mean(axis=1).nlargest(8).round(3).to_string()}")


def shuffles(options: argparse.Namespace) -> None:
    """Covariates move with the outcome, so that the subtypes have nothing to add to them."""
    every, rows = [mdata for _, mdata in with_events()], []
    for run in range(options.runs):
        mdata = every[run % len(every)]
        moved = mdata.obs.columns.intersection(["os_days", "os_event", "age", "stage", "grade", "sex"])
        order = np.random.default_rng(run).permutation(mdata.n_obs)
        mdata.obs[moved] = mdata.obs[moved].iloc[order].set_axis(mdata.obs_names)
        stx.tl.guided_subtypes(mdata, n_permutations=options.permutations, rng=run)
        answer = mdata.uns["guided"]["survival"]
        test, inflation = answer["test"], mdata.uns["guided"]["cross_fit"]["inflation"]
        rows.append(
            {
                "reported": test["p_value"],
                "after covariates": answer["overall"]["p_value"],
                "log-rank, widened": logrank.chdtrc(test["df"], test["statistic"] / inflation),
                "log-rank, as survdiff gives it": logrank.chdtrc(test["df"], test["statistic"]),
            }
        )
    print(f"Share of {options.runs} runs with p < 0.05\n{(pd.DataFrame(rows) < 0.05).mean().to_string()}")


def ring(options: argparse.Namespace) -> None:
    """Each of 11 folds is labelled by the next five, so that no two inform each other; or by all ten."""
    rows = []
    for (_, mdata), run in product(with_events(), range(50)):
        rng, n = np.random.default_rng(run), mdata.n_obs
        if run == 0:
            factors = project(mdata, learn_projections(mdata, list(mdata.mod)))
            points = factors.scores * fit.factor_weights(factors, [v.uns["kind"] for v in mdata.mod.values()])
        folds, order = rng.permutation(n) % 11, np.arange(n) if run < 10 else rng.permutation(n)
        time, event = (column[order] for column in records(mdata))
        for teachers in (5, 10):
            labels = np.zeros(n, dtype=int)
            for fold in range(11):
                taught = (folds - fold - 1) % 11 < teachers
                scores = Ranked("survival", time, event).scores(np.float32(taught)[None])
                rules = rule.Learner(points, taught).learn(scores, 3 + (n >= fit.LARGE_COHORT))
                labels[folds == fold] = rule.applied(rules.subtypes[0], points[folds == fold]).argmax(axis=0)
            is_rejected = logrank.logrank(time, event, labels).p_value < 0.05
            rows.append((run >= 10, teachers, cox.concordance(time, event, labels), is_rejected))
    table = pd.DataFrame(rows, columns=["shuffled", "teaching folds", "concordance", "ordinary p < 0.05"])
    print(table.groupby(["shuffled", "teaching folds"]).mean().round(3).to_string())


def main() -> None:
    jobs = {job.__name__: job for job in (concordance, constants, shuffles, ring)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=list(jobs))
    parser.add_argument("--peers", nargs="*", help="default: all that are installed")
    parser.add_argument("--repeats", type=int, default=3, help="of five-fold cross-validation")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--permutations", type=int, help="in each run; default: the model's")
    options = parser.parse_args()
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    with threadpool_limits(1):
        jobs[options.job](options)


if __name__ == "__main__":
    main()

"""Whether the evidence in a default fusion fit means what it says.

python benchmarks/evidence.py [--checks twins gradients simulations confidence seeds]

All but the simulations need the cohorts in STRATOMICS_TEST_DATA.
"""

import argparse
import logging
from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData
from scipy.optimize import linear_sum_assignment

import cohorts
import stratomics as stx
from stratomics._core.kinds import COPY_NUMBER_KINDS
from stratomics._core.views import features_in_use
from stratomics._models.psdf.fit import DEFAULT_SWEEPS
from stratomics.pp.values import logged_values
from stratomics.stats.agreement import adjusted_rand, cross_table

read = cache(cohorts.read_scored)


def subtypes(mdata: MuData, seed: int = 0) -> np.ndarray:
    """The subtypes do not depend on the chains, so one short chain will do."""
    stx.tl.psdf(mdata, n_chains=1, n_sweeps=2, n_jobs=1, rng=seed)
    return mdata.obs["psdf"].cat.codes.to_numpy().astype(int)


def twin(mdata: MuData, seed: int, gradient: float = 0) -> MuData:
    """A Gaussian cohort with the means and covariance of one whose views hold the same patients in one order.

    With `gradient`, each patient also has a uniform purity, which moves every view along its first component
    by that many of the component's standard deviations.
    """
    rng, n_patients, views = np.random.default_rng(seed), mdata.n_obs, {}
    mixing = rng.standard_normal((n_patients, n_patients), dtype=np.float32) / np.float32(np.sqrt(n_patients))
    purity = rng.uniform(-np.sqrt(3), np.sqrt(3), n_patients)
    for name, view in mdata.mod.items():
        values = logged_values(view, name, np.flatnonzero(features_in_use(view)))
        means = np.nanmean(values, axis=0)
        centred = np.nan_to_num(values - means)
        drawn = means + mixing @ centred
        if gradient:
            first = np.linalg.eigh(centred @ centred.T)[1][:, -1] @ centred / np.sqrt(n_patients)
            drawn += gradient * np.outer(purity, first)
        kind = "log_ratio" if view.uns["kind"] in COPY_NUMBER_KINDS else "continuous"
        views[name] = AnnData(drawn, obs=view.obs[[]], uns={"kind": kind})
    made = stx.io.make_cohort(views)
    stx.pp.discretize(made)
    return made


def twins() -> None:
    names = cohorts.scoreboard().index
    divided = [subtypes(twin(read(names[seed % len(names)]), seed)).max() > 0 for seed in range(200)]
    print(f"Twins with subtypes: {sum(divided)} of {len(divided)}")
    rows = {}
    for name in names:
        n_subtypes, found = subtypes(read(name)).max() + 1, read(name).uns["psdf"]["evidence"]
        rows[name] = {"subtypes": n_subtypes, "p": found["p_value"], "gaps": found["gaps"]["gap"].sum()}
    print(pd.DataFrame(rows).T.to_string())


def gradients() -> None:
    verdicts = []
    for seed, name in enumerate(cohorts.scoreboard().index):
        mdata = twin(read(name), seed, gradient=2)
        is_divided = subtypes(mdata).max() > 0
        has_gap = mdata.uns["psdf"]["evidence"]["gaps"]["gap"].any()
        verdicts.append("a gap" if has_gap else "strata" if is_divided else "one subtype")
    print(pd.Series(verdicts, name="Purity gradients").value_counts().to_string())


def with_rare_subtype(seed: int) -> MuData:
    """Four subtypes of 100 patients, and one of 7."""
    mdata = stx.datasets.simulate_fusion("concordant", n_patients=500, rng=seed)
    rare = mdata.obs["true_cn"] == "5"
    return cohorts.among(mdata, mdata.obs_names[~rare | (rare.cumsum() <= 7)])


def simulations() -> None:
    for scenario in ("paper", "weak", "concordant", "hidden", "rare", "blatant", "null", "null_correlated"):
        rows = []
        for seed in range(1000, 1020):
            simulate = stx.datasets.simulate_fusion
            mdata = with_rare_subtype(seed) if scenario == "rare" else simulate(scenario, rng=seed)
            stx.pp.discretize(mdata)
            stx.tl.psdf(mdata, rng=seed, n_jobs=1)
            obs, var = mdata.obs, pd.concat([view.var for view in mdata.mod.values()])
            first, second, found = (
                obs[column].cat.codes.to_numpy().astype(int)
                for column in ("true_cn", "true_expression", "psdf")
            )
            truth = np.where(obs["true_shared"] | (scenario not in {"paper", "weak"}), first + 5 * second, -1)
            fused, selected = obs["psdf_p_fused"] > 0.5, var["psdf_p_selected"] > 0.5
            rows.append(
                {
                    "right number": found.max() + 1 == len(set(truth) - {-1}),
                    "ARI": adjusted_rand(truth, found),
                    "shared fused": fused[obs["true_shared"]].sum(),
                    "differing fused": fused[first != second].sum(),
                    "signal selected": selected[var["true_signal"]].sum(),
                    "noise selected": selected[~var["true_signal"]].sum(),
                }
            )
        print(scenario, pd.DataFrame(rows).mean().round(3).to_dict(), flush=True)


def confidence() -> None:
    """Subtypes of a refit are matched one to one with the fit's, so a change of number loses labels."""
    tables = []
    for name in cohorts.scoreboard().index:
        mdata = read(name)
        labels = subtypes(mdata)
        for seed in range(3):
            rows = np.sort(np.random.default_rng(seed).permutation(mdata.n_obs)[: int(0.8 * mdata.n_obs)])
            again = subtypes(cohorts.among(mdata, mdata.obs_names[rows]))
            matches = np.full(again.max() + 1, -1)
            old, new = linear_sum_assignment(cross_table(labels[rows], again), maximize=True)
            matches[new] = old
            tables.append(
                mdata.obs.iloc[rows][["psdf_confidence"]].assign(kept=matches[again] == labels[rows])
            )
    table = pd.concat(tables)
    bands = pd.cut(table["psdf_confidence"], [-0.01, 0.5, 0.7, 0.9, 0.99, 1])
    print(table.groupby(bands, observed=True)["kept"].agg(["size", "mean"]).round(3).to_string())


def seeds() -> None:
    rows = {}
    for name in cohorts.scoreboard().index:
        fits = []
        for seed in (1, 2):
            stx.tl.psdf(read(name), rng=seed, n_jobs=1)
            fits.append(read(name).obs.copy())
        rows[name] = {
            "ARI": adjusted_rand(*(obs["psdf"].cat.codes.to_numpy() for obs in fits)),
            "flips": np.not_equal(*(obs["psdf_p_fused"] > 0.5 for obs in fits)).mean(),
            "chains": read(name).uns["psdf"]["diagnostics"]["n_chains"],
        }
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.agg(["mean", "min", "max"])]).round(3).to_string())


def longer() -> None:
    """How far the default fit's fusion is from that of chains 25 times as long."""
    rows = {}
    for name in cohorts.scoreboard().index:
        short, long = (
            stx.tl.psdf(read(name), copy=True, **effort).obs["psdf_p_fused"]
            for effort in ({}, {"n_chains": 24, "n_sweeps": 25 * DEFAULT_SWEEPS, "rng": 1})
        )
        flips = (short > 0.5) != (long > 0.5)
        rows[name] = {
            "difference": (short - long).abs().mean(),
            "flips": flips.mean(),
            "firm flips": flips[(short - 0.5).abs() > 0.3].mean(),
        }
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.agg(["mean", "min", "max"])]).round(3).to_string())


def main() -> None:
    checks = {check.__name__: check for check in (twins, gradients, simulations, confidence, seeds, longer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", nargs="+", choices=list(checks), default=list(checks))
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    for name in parser.parse_args().checks:
        checks[name]()


if __name__ == "__main__":
    main()

"""Fit 70% of a cohort in STRATOMICS_TEST_DATA and assign the rest: python benchmarks/predicting.py"""

import argparse
import logging

import numpy as np
import pandas as pd
from mudata import MuData
from sklearn.metrics import adjusted_rand_score

import cohorts
import stratomics as stx
from stratomics.stats.logrank import logrank


def fitted(mdata: MuData) -> MuData:
    stx.pp.prepare(mdata)
    stx.tl.psdf(mdata)
    return mdata


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohort", choices=cohorts.COHORTS, default="LGG")
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    logging.getLogger("stratomics").setLevel(logging.WARNING)
    raw = cohorts.read(options.cohort)
    everyone = fitted(cohorts.among(raw, raw.obs_names)).obs["psdf"]
    print("split\tlog-rank p\tARI with a fit on everyone\ttraining labels returned")
    for seed in range(options.splits):
        held_out = np.random.default_rng(seed).permutation(raw.n_obs) < 0.3 * raw.n_obs
        training = fitted(cohorts.among(raw, raw.obs_names[~held_out]))
        predicted = stx.tl.predict(training, cohorts.among(raw, raw.obs_names[held_out]))["subtype"]
        known = raw.obs.loc[predicted.index, ["os_days", "os_event"]].dropna()
        groups = pd.factorize(predicted[known.index])[0]
        p_value = logrank(known["os_days"].to_numpy(float), known["os_event"].to_numpy(bool), groups)[2]
        agreement = adjusted_rand_score(predicted, everyone[predicted.index])
        own = stx.tl.predict(training, training)["subtype"].astype(str) == training.obs["psdf"].astype(str)
        print(f"{seed}\t{p_value:.1e}\t{agreement:.2f}\t{own.mean():.1%}", flush=True)


if __name__ == "__main__":
    main()

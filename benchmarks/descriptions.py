"""Whether `tl.describe` names what is known, and stays silent about noise.

    python benchmarks/descriptions.py

Reads real cohorts from STRATOMICS_TEST_DATA. Their genes are named by symbol, without positions, and no
description may draw on a clinical column.
"""

import logging
import re

import numpy as np
import pandas as pd
from mudata import MuData

import cohorts
import stratomics as stx
from evidence import twin
from stratomics._base.log import log

# For each published subtype, what the line of the subtype that holds most of its patients must say.
HALLMARKS = {
    ("tcga_lgg", "IDHmut-codel"): [r"loss of [^;]*1p and 19q"],
    ("tcga_lgg", "IDHwt"): [r"gain of [^;]*chromosome 7", r"loss of [^;]*chromosome 10"],
    ("tcga_brca", "Basal"): ["oestrogen response down", "proliferation up"],
}
N_SUBSAMPLES, N_TWINS, N_SHUFFLES = 10, 2, 4


def lines_of(mdata: MuData, groupby: str) -> pd.Series:
    return stx.tl.describe(mdata, groupby, columns=[]).set_index("group")["description"]


def hallmarks_named() -> pd.DataFrame:
    """In fits of the whole cohort, and of random four fifths. Chains are short, as subtypes need none."""
    rows = []
    for name in dict.fromkeys(name for name, _ in HALLMARKS):
        whole = cohorts.read_scored(name)
        for seed in range(N_SUBSAMPLES + 1):
            patients = whole.obs.sample(frac=0.8 if seed else 1, random_state=seed).index
            mdata = cohorts.among(whole, patients)
            stx.tl.psdf(mdata, n_chains=2, n_sweeps=30, n_jobs=1)
            lines = lines_of(mdata, "psdf")
            for (cohort, label), patterns in HALLMARKS.items():
                if cohort == name:
                    line = lines[mdata.obs.loc[mdata.obs["published"] == label, "psdf"].mode()[0]]
                    named = all(re.search(pattern, line) for pattern in patterns)
                    rows.append({"subtype": label, "patients": "80%" if seed else "all", "named": named})
    return pd.DataFrame(rows).groupby(["subtype", "patients"])["named"].agg(["sum", "count"])


def noise_described() -> pd.DataFrame:
    """Whether any line is not empty: for twins forced into three subtypes, and for three random groups."""
    rows = []
    for number, name in enumerate(cohorts.scoreboard().index):
        mdata, rng = cohorts.read_scored(name), np.random.default_rng(number)
        for repeat in range(N_TWINS):
            cloud = twin(mdata, 100 * number + repeat)
            stx.tl.psdf(cloud, n_subtypes=3, n_chains=2, n_sweeps=30, n_jobs=1)
            rows.append({"groups": "twin", "described": (lines_of(cloud, "psdf") != "").any()})
        for _ in range(N_SHUFFLES):
            mdata.obs["random"] = pd.Categorical(rng.integers(3, size=mdata.n_obs))
            rows.append({"groups": "random", "described": (lines_of(mdata, "random") != "").any()})
    return pd.DataFrame(rows).groupby("groups")["described"].agg(["sum", "count"])


if __name__ == "__main__":
    log.setLevel(logging.ERROR)
    print(hallmarks_named(), noise_described(), sep="\n\n")

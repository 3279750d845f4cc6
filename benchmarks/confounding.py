"""What tl.confounding says of default fits of the scoreboard's cohorts, in STRATOMICS_TEST_DATA.

python benchmarks/confounding.py [--all-views]
"""

import argparse
import logging

import numpy as np
import pandas as pd

import cohorts
import peers
import stratomics as stx

N_RANDOM = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all-views", action="store_true")
    options = parser.parse_args()
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    generator, rows = np.random.default_rng(0), {}
    for name in cohorts.scoreboard().index:
        mdata = cohorts.read_scored(name, all_views=options.all_views)
        stx.tl.psdf(mdata, n_jobs=1)
        start = peers.cpu_seconds()
        warnings = stx.tl.confounding(mdata)["warnings"]
        seconds = peers.cpu_seconds() - start
        for warning in warnings:
            print(f"{name}: {warning}", flush=True)
        meaningless = [f"batch {n_levels}" for n_levels in range(2, 2 + 2 * N_RANDOM, 2)]
        for column in meaningless:
            mdata.obs[column] = generator.integers(int(column.split()[1]), size=mdata.n_obs)
        links = stx.tl.confounding(mdata)["links"].reindex(meaningless)
        false = links[["strong", "fusion_strong"]].eq(True).any(axis=1).sum()
        rows[name] = {
            "warnings": len(warnings),
            f"false, of {N_RANDOM} random batches": false,
            "seconds": seconds,
        }
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()

"""A default fusion fit of TCGA-BRCA, evidence included, beside the peers: CPU seconds on one thread.

    STRATOMICS_TEST_DATA=FOLDER python benchmarks/whole_fit.py

The time that R takes to start and to load a peer is left out. Each figure is the least of up to three runs.
"""

import logging
import os
import subprocess
from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
from mudata import MuData
from threadpoolctl import threadpool_limits

import cohorts
import peers
import stratomics as stx

IN_R = {"NEMO": "library(SNFtool); library(NEMO)", "ConsensusClusterPlus": "library(ConsensusClusterPlus)"}
ENOUGH_SECONDS = 10
N_SEEDS = 8


def seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 3 and sum(times) < ENOUGH_SECONDS:
        start = peers.cpu_seconds()
        work()
        times.append(peers.cpu_seconds() - start)
    return min(times)


def other_seeds(mdata: MuData) -> None:
    """The number of chains, and so the time, depends on the seed."""
    calls = []
    for seed in range(N_SEEDS):
        time = seconds(partial(stx.tl.psdf, mdata, rng=seed, n_jobs=1))
        calls.append(mdata.obs["psdf_fused"].notna())
        print(f"Seed {seed}: {time:.2f} s, {mdata.uns['psdf']['params']['n_chains']} chains")
    flips = [(one != two).mean() for one, two in combinations(calls, 2)]
    print(f"Fused calls that flip between seeds: {np.mean(flips):.1%} on average, {max(flips):.1%} at most")


def main() -> None:
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)
    mdata, installed = cohorts.read_scored("tcga_brca"), peers.installed()
    views = cohorts.for_peers(mdata)
    stx.tl.psdf(mdata, n_chains=1, n_sweeps=2)  # compiles
    times = {"stratomics": seconds(partial(stx.tl.psdf, mdata, n_jobs=1))}
    if "MOFA" in installed:
        times["MOFA"] = seconds(partial(peers.mofa_factors, views, 0))
    for name in IN_R.keys() & installed.keys():
        starting = seconds(partial(subprocess.run, ["Rscript", "-e", IN_R[name]], capture_output=True))
        times[name] = seconds(partial(installed[name], views, 0)) - starting
    for name, time in times.items():
        print(f"{name}: {time:.2f} s, {time / times['stratomics']:.1f} times ours")
    other_seeds(mdata)


if __name__ == "__main__":
    main()

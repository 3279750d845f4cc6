"""A sweep of each sampler beside an iteration of StepMix's EM, and the cost of mutual information.

python benchmarks/mixed_speed.py

Times are CPU time on one thread. With STRATOMICS_TEST_DATA set, the TCGA-BRCA matrix is timed too.
"""

import logging
import os
import time
import tracemalloc
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from threadpoolctl import threadpool_limits

import stratomics as stx
from mixed_brca import VARIABLES, read_brca, stepmix_for, with_gaps
from stratomics._models.mixed.samplers import DirichletProcess, Fold, MixedFactor, SimplexFactor
from stratomics._models.mixed.search import fold_of
from stratomics._models.mixed.variables import Source

PHENOTYPES = [f"phenotype_{number + 1}" for number in range(10)]
PRIORS = (1.0, 0.5, 0.5, 0.5)


def simulated(n_patients: int, n_variables: int) -> MuData:
    sizes = {"n_subgroups": 5, "n_topics": 4, "n_phenotypes": 10, "n_features": n_variables - 10}
    return stx.datasets.simulate_mixed_factor(n_patients, **sizes, missing=0)


def whole(source: Source) -> Fold:
    return fold_of(source.coding, source.codes, source.patients, source.patients[:0])


def sweep_seconds(sampler: Any, fold: Fold) -> float:
    """From the second sweep on, burn-in and the recording of draws included."""
    rng = np.random.default_rng(0)
    state = sampler.advance((fold,), sampler.start((fold,), rng), rng, 0, 1)
    start = time.process_time()
    sampler.advance((fold,), state, rng, 1, sampler.n_sweeps)
    return (time.process_time() - start) / (sampler.n_sweeps - 1)


def stepmix_seconds(fold: Fold, n_classes: int, n_iterations: int) -> float:
    """The difference between a long and a short run, which leaves out its set-up."""
    values, runs = with_gaps(fold.codes), []
    for limit in (1, 1, 1 + n_iterations):
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            model = stepmix_for(fold, n_classes, max_iter=limit, abs_tol=0).fit(values)
        runs.append((time.process_time() - start, model.n_iter_))
    return (runs[2][0] - runs[1][0]) / (runs[2][1] - runs[1][1])


def time_sweeps(name: str, fold: Fold) -> list[dict[str, Any]]:
    n_sweeps, n_iterations = (300, 50) if fold.codes.size < 10**6 else (40, 4)
    rows = []
    for n_classes, n_topics in ((5, 4), (12, 6), (24, 8)):
        ours = sweep_seconds(MixedFactor(n_sweeps, 0, n_classes, n_topics, PRIORS), fold)
        theirs = stepmix_seconds(fold, n_classes, n_iterations)
        rows.append(
            {
                "matrix": f"{name} {fold.codes.shape[0]:,} x {fold.codes.shape[1]:,}",
                "classes, topics": f"{n_classes}, {n_topics}",
                "StepMix ms": 1000 * theirs,
                "mixed ms": 1000 * ours,
                "ratio": theirs / ours,
                "product ms": 1000 * sweep_seconds(MixedFactor(n_sweeps, 0, n_classes, 0, PRIORS), fold),
                "process ms": 1000 * sweep_seconds(DirichletProcess(n_sweeps, 0, 64, 0.5), fold),
                "simplex ms": 1000 * sweep_seconds(SimplexFactor(n_sweeps // 4, 0, n_classes, 0.5), fold),
            }
        )
    return rows


def time_information() -> None:
    mdata = simulated(1000, 2000)
    stx.tl.mixed_factor(
        mdata, phenotypes=PHENOTYPES, max_features=None, n_subgroups=5, n_topics=4, n_sweeps=60
    )
    tracemalloc.start()
    start = time.process_time()
    stx.tl.mutual_information(mdata, n_jobs=1)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    print(f"Mutual information of 2,000 variables, 160 draws: {seconds:.1f} s, {peak / 2**20:.0f} MB at most")


def main() -> None:
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    rows = []
    with threadpool_limits(1):
        for shape in ((1000, 130), (10_000, 2000)):
            rows += time_sweeps("simulated", whole(Source(simulated(*shape), PHENOTYPES, None, None, None)))
        if folder := os.environ.get("STRATOMICS_TEST_DATA"):
            rows += time_sweeps("BRCA", whole(Source(read_brca(Path(folder)), views=None, **VARIABLES)))
    print(pd.DataFrame(rows).round(2).to_string(index=False))
    time_information()


if __name__ == "__main__":
    main()

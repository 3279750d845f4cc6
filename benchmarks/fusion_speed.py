"""The fusion sampler beside its peers: a sweep on one thread, and a whole fit on all cores, with memory.

python benchmarks/fusion_speed.py [--mdipp PATH_TO_MDI++]

With STRATOMICS_TEST_DATA set, TCGA-BRCA is timed too. Times are the best of three runs.
"""

import argparse
import logging
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from mudata import MuData
from threadpoolctl import threadpool_limits

import cohorts
import peers
import stratomics as stx
from stratomics._models.psdf.chain import FusionData, FusionSampler
from stratomics._models.psdf.fit import DEFAULT_SWEEPS
from stratomics._models.psdf.inputs import gather
from stratomics._models.psdf.subtypes import space_of

N_CHAINS = 8
STEPMIX_CLASSES = 10


def least_cpu(work: Callable[[], object]) -> float:
    def once() -> float:
        start = peers.cpu_seconds()
        work()
        return peers.cpu_seconds() - start

    return min(once() for _ in range(3))


def per_step(run: Callable[[int], object], n_steps: int) -> float:
    """The difference between a long and a short run, which leaves out a peer's set-up."""
    return (least_cpu(lambda: run(n_steps + 1)) - least_cpu(lambda: run(1))) / n_steps


def our_sweep(mdata: MuData) -> float:
    """Whole default chains: the start, burn-in, every move and the recording of draws."""
    inputs = gather(mdata, list(mdata.mod), "redundancy")
    data = FusionData.of(inputs, space_of(mdata, inputs.names, inputs.rows, (0, 1)))
    sampler = FusionSampler(DEFAULT_SWEEPS, DEFAULT_SWEEPS // 2)

    def chains() -> None:
        for rng in np.random.default_rng(0).spawn(N_CHAINS):
            sampler.advance(data, sampler.start(data, rng), rng, 0, DEFAULT_SWEEPS)

    return least_cpu(chains) / (N_CHAINS * DEFAULT_SWEEPS)


def stepmix_iteration(calls: np.ndarray, n_steps: int) -> float:
    def run(limit: int) -> int:
        return peers.latent_classes(calls, STEPMIX_CLASSES, 0, max_iter=limit, abs_tol=0).n_iter_

    # It may converge before its limit.
    return per_step(run, run(n_steps + 1) - 1)


def mdipp_sweep(program: str, calls: list[np.ndarray], n_steps: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [program]
        for position, view in enumerate(calls):
            command += ["M", str(Path(folder, f"view{position}.csv"))]
            pd.DataFrame(view + 1).add_prefix("f").to_csv(command[-1])
        return per_step(
            lambda n: subprocess.run([*command, "-n", str(n)], check=True, capture_output=True), n_steps
        )


def time_sweeps(name: str, mdata: MuData, mdipp: str | None) -> dict[str, object]:
    stx.pp.discretize(mdata)
    calls, n_cells = cohorts.calls_of(mdata), mdata.n_obs * mdata.n_vars
    n_steps = 60 if n_cells < 10**6 else 10
    seconds = {"ours": our_sweep(mdata), "StepMix": stepmix_iteration(np.hstack(calls), n_steps)}
    if mdipp:
        seconds["MDI++"] = mdipp_sweep(mdipp, calls, n_steps)
    row = {f"{method} ns/cell": 1e9 * value / n_cells for method, value in seconds.items()}
    ratios = {f"x {method}": value / seconds["ours"] for method, value in seconds.items() if method != "ours"}
    return {"matrix": f"{name} {mdata.n_obs:,} x {mdata.n_vars:,}", **row, **ratios}


def whole_fit(method: str) -> dict[str, object]:
    """From the cohort in memory to subtypes. Run in a process of its own, for the sake of its peak memory."""
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    mdata, times = cohorts.read("BRCA"), []
    for _ in range(3):
        start = time.perf_counter()
        if method == "ours":
            stx.pp.discretize(mdata)
            stx.tl.psdf(mdata)
        else:
            peers.mofa_factors(cohorts.for_peers(mdata), 0)
        times.append(time.perf_counter() - start)
    return {"BRCA fit": method, "seconds": min(times), "peak MB": peers.peak_bytes() / 1e6}


def compile_seconds() -> float:
    """A new process's fit with the cache unread, less one with it."""
    fit = "import stratomics as s; m = s.datasets.simulate_fusion(); s.pp.discretize(m); s.tl.psdf(m)"
    unread = "import stratomics.kernels.compiler.cache as c; c.KernelCache.load_overload = lambda *_: None; "
    times = []
    for code in (unread + fit, fit):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return times[0] - times[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mdipp", help="an MDI++ binary")
    parser.add_argument("--sweeps-only", action="store_true")
    options = parser.parse_args()
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    has_data = "STRATOMICS_TEST_DATA" in os.environ
    if has_data and not options.sweeps_only:
        # First, because a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            print(pd.DataFrame(pool.map(whole_fit, ["ours", "MOFA"])).round(2).to_string(index=False))
    inputs = [
        ("simulated", stx.datasets.simulate_fusion("paper")),
        ("simulated", stx.datasets.simulate_fusion("paper", n_patients=1000, n_features=1000)),
        *([("BRCA", cohorts.read("BRCA"))] if has_data else []),
    ]
    with threadpool_limits(1):
        rows = [time_sweeps(name, mdata, options.mdipp) for name, mdata in inputs]
    print(pd.DataFrame(rows).round(2).to_string(index=False))
    if not options.sweeps_only:
        print(f"Compilation, once: {compile_seconds():.0f} s")


if __name__ == "__main__":
    main()

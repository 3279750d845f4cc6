"""Time and peak memory of large simulated cohorts, and the gain from a second thread.

python benchmarks/scale.py [--cases threads growth biobank wide]
"""

import argparse
import contextlib
import io
import logging
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.metrics import adjusted_rand_score

import peers
import stratomics as stx
from stratomics.cli import main as shell

Sizes = tuple[int, int, int]
"""Patients, views, and features in each view."""

CASES: dict[str, list[tuple[Sizes, dict[str, Any] | None]]] = {
    "threads": [((2000, 3, 2000), {"n_jobs": n_jobs}) for n_jobs in (1, 2)],
    "growth": [((1000, 3, 2000), {}), ((10_000, 3, 2000), {}), ((10_000, 3, 2000), None)],
    "biobank": [((100_000, 2, 500), None)],
    "wide": [((500, 2, 20_000), {})],
}
"""Options for `tl.psdf`, or None for the whole of ``stratomics run``."""


def simulate(sizes: Sizes, path: Path) -> None:
    n_patients, n_views, n_features = sizes
    mdata = stx.datasets.simulate_fusion(n_patients=n_patients, n_views=n_views, n_features=n_features)
    stx.io.write(mdata, path)


def measure(path: Path, options: dict[str, Any] | None) -> dict[str, Any]:
    """A fit's time leaves out reading; the shell's includes it, the findings, the report and the files."""
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    if options is not None:
        mdata, small = stx.io.read_cohort(path), stx.datasets.simulate_fusion(n_patients=20)
        for cohort in (mdata, small):
            stx.pp.discretize(cohort)
        stx.tl.psdf(small)
    start = time.perf_counter(), peers.cpu_seconds()
    if options is None:
        with contextlib.redirect_stdout(io.StringIO()):
            shell(["run", str(path), "--out", str(path.with_suffix("")), "--quiet"])
    else:
        stx.tl.psdf(mdata, **options)
    row = {"seconds": time.perf_counter() - start[0], "CPU seconds": peers.cpu_seconds() - start[1]}
    row["peak GB"] = peers.peak_bytes() / 1e9
    if options is None:
        mdata = stx.io.read_cohort(path.with_suffix("") / "result.h5mu")
    shared = mdata.obs[mdata.obs["true_shared"].astype(bool)]
    return row | {
        "chains": mdata.uns["psdf"]["diagnostics"]["n_chains"],
        "subtypes": mdata.obs["psdf"].nunique(),
        "ARI": adjusted_rand_score(shared["true_cn"], shared["psdf"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    # A process for each step, so that each has its own peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for sizes, options in (run for case in parser.parse_args().cases for run in CASES[case]):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "cohort.h5mu")
                pool.submit(simulate, sizes, path).result()
                name = "stratomics run" if options is None else f"tl.psdf {options or ''}"
                row = {"cohort": "{:,} x {} x {:,}".format(*sizes), "call": name}
                row |= pool.submit(measure, path, options).result()
                print(pd.DataFrame([row]).round(2).to_string(index=False), flush=True)


if __name__ == "__main__":
    main()

"""Time feature selection and discretising beside reading the same table: python benchmarks/preparing.py"""

import argparse
import logging
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

import stratomics as stx


def cpu_seconds(step: Callable[[], object]) -> float:
    start = time.process_time()
    step()
    return time.process_time() - start


def simulated(n_patients: int, n_genes: int) -> MuData:
    rng = np.random.default_rng(0)
    cn = 0.3 * rng.standard_normal((n_patients, n_genes), dtype=np.float32)
    expression = 8 + cn + rng.standard_normal(cn.shape, dtype=np.float32)
    counts = np.rint(2**expression * rng.uniform(0.5, 2, (n_patients, 1)).astype(np.float32))
    obs = pd.DataFrame(index=[f"p{i}" for i in range(n_patients)])
    var = pd.DataFrame(index=[f"g{j}" for j in range(n_genes)])
    matrices = {"cn": cn, "expression": expression, "counts": counts}
    return stx.io.make_cohort(
        {name: AnnData(x, obs=obs.copy(), var=var.copy()) for name, x in matrices.items()}
    )


def reading_seconds(view: AnnData) -> float:
    """One plain read of the view as a table, whose lines repeat so that it is quick to write."""
    header, *lines = view[:, :100].to_df().T.to_csv(sep="\t", float_format="%.4f").splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.tsv"
        with path.open("w") as table:
            table.writelines([header, *lines * (view.n_vars // 100)])
        return cpu_seconds(lambda: pd.read_csv(path, sep="\t", index_col=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=1000)
    parser.add_argument("--genes", type=int, default=20_000)
    size = parser.parse_args()
    logging.getLogger("stratomics").setLevel(logging.WARNING)
    stx.pp.select_cis(simulated(50, 100), n_top=5)  # Imports are not what is timed.

    mdata = simulated(size.patients, size.genes)
    reading = reading_seconds(mdata["expression"])
    print(f"{'pandas.read_csv, one table':44}{reading:7.2f} s")
    steps = {f"prepare, {name}": lambda name=name: stx.pp.prepare(mdata, views=name) for name in mdata.mod}
    steps["select_cis, two tables"] = lambda: stx.pp.select_cis(mdata)
    tracemalloc.start()
    for label, step in steps.items():
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        seconds = cpu_seconds(step)
        memory = (tracemalloc.get_traced_memory()[1] - before) / mdata["cn"].X.nbytes
        print(
            f"{label:44}{seconds:7.2f} s  {seconds / reading:5.2f} readings  {memory:4.1f} matrices of memory"
        )


if __name__ == "__main__":
    main()

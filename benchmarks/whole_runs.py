"""Seconds on the clock for ``stratomics run``: the bundled example, and five views with a transcriptome.

    python benchmarks/whole_runs.py [--repeats N] [--jobs N]

The second is `tcga_five_cancers`, from the folder in STRATOMICS_TEST_DATA.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from peers import cpu_seconds

VIEWS = ("cn", "expression", "mutations", "methylation", "mirna")


def five_cancers() -> list[str]:
    folder = Path(os.environ["STRATOMICS_TEST_DATA"], "cohorts", "tcga_five_cancers")
    views = [f"--view={view}={folder / view}.tsv.gz" for view in VIEWS]
    return [*views, f"--clinical={folder / 'clinical.tsv.gz'}"]


def measure(options: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "stratomics", "run", *options, "--out", out, "--quiet"]
        clock, cpu = time.perf_counter(), cpu_seconds()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return {
            "seconds": time.perf_counter() - clock,
            "CPU seconds": cpu_seconds() - cpu,
            "result, MB": Path(out, "result.h5mu").stat().st_size / 1e6,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--jobs", help="as in stratomics run")
    given = parser.parse_args()
    jobs = ["--jobs", given.jobs] if given.jobs else []
    measure(["--example"])  # This compiles the kernels.
    for name, options in {"example": ["--example"], "tcga_five_cancers": five_cancers()}.items():
        runs = pd.DataFrame([measure([*options, *jobs]) for _ in range(given.repeats)])
        print(f"\n{name}\n{runs.agg(['min', 'median', 'max']).round(2)}", flush=True)


if __name__ == "__main__":
    main()

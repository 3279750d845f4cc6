"""CPU seconds of every public function from Python and from R, of the shell commands, and of starting each.

    python benchmarks/interfaces.py [--only REGEX] [--sizes small large] [--folder KEPT_INPUTS]

Prints the tables of docs/timings.md. Needs R with reticulate, limma and MultiAssayExperiment, and rpy2.
"""

import argparse
import contextlib
import io
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import matplotlib
import mudata
import numpy as np
import pandas as pd
from matplotlib import pyplot
from mudata import MuData
from threadpoolctl import threadpool_limits

import interfaces_inputs as inputs
import stratomics as stx
from peers import cpu_seconds
from stratomics._core.copying import copied_if
from stratomics._models.classifier.remembering import forget

HERE = Path(__file__).resolve().parent
SIZES = {"small": (100, 500), "large": (2000, 5000)}
"""Patients, and genes in each of the two views."""

_SAMPLER = {"phenotypes": inputs.PHENOTYPES, "n_chains": 2, "n_sweeps": 100, "rng": 0}
_MIXED = _SAMPLER | {"n_subgroups": 5, "n_topics": 3}
_COMPARISON = _MIXED | {"n_classes": 5, "n_factors": 3}
_FILES = {"cn": "cn.tsv", "expression": "expression.tsv"}
_FUSION_PLOTS = """confounding consensus copy_number enrichment features fusion heatmap levels network palette
pathways replicability similarity survival trace"""
_FINDINGS = "associations confounding describe diagnostics markers signature similarity survival"

CALLS: dict[str, tuple[list[Any], dict[str, Any]]] = {
    "io.as_levels": (["@age"], {}),
    "io.clean_levels": (["@site"], {}),
    "io.make_cohort": (["@views", "@obs"], {}),
    "io.parse_survival": (["@obs"], {"time": "os_days", "event": "os_event"}),
    "io.read_cbioportal": (["."], {}),
    "io.read_clinical": (["clinical.tsv"], {}),
    "io.read_cohort": ([_FILES], {"clinical": "clinical.tsv"}),
    "io.read_gene_sets": (["sets.gmt"], {}),
    "io.read_maf": (["calls.maf"], {}),
    "io.read_matrix": (["expression.tsv"], {}),
    "io.read_network": (["network.tsv"], {}),
    "io.read_seg": (["cn.seg"], {}),
    "io.read_signature": (["signature.json"], {}),
    "io.write": (["@fit", "out/fit.h5mu"], {}),
    "io.write_table": (["@obs", "out/table.tsv"], {}),
    "io.write_signature": (["@signature", "out/signature.json"], {}),
    "pp.adjust": (["@raw", "site"], {}),
    "pp.conform": (["@prepared", "@new"], {}),
    **{f"pp.{name}": (["@raw"], {}) for name in ("aggregate_genes", "discretize", "match_probes", "prepare")},
    **{f"pp.{name}": (["@raw"], {"n_top": 200}) for name in ("select_cis", "select_variable")},
    "tl.psdf": (["@prepared"], {"rng": 0}),
    "tl.guided_subtypes": (["@prepared"], {"rng": 0}),
    "tl.mixed_factor": (["@prepared"], _MIXED),
    "tl.product_multinomial": (["@prepared"], _SAMPLER | {"n_classes": 5}),
    "tl.simplex_factor": (["@prepared"], _SAMPLER | {"n_factors": 3}),
    "tl.two_stage": (["@prepared"], _SAMPLER | {"n_subgroups": 2}),
    "tl.compare_models": (["@prepared"], _COMPARISON),
    "tl.predict": (["@fit", "@new"], {}),
    "tl.predict, again": (["@fit", "@new"], {}),
    "tl.validate": (["signature.json", "@new"], {"rng": 0}),
    "tl.log_predictive": (["@mixed", "@new"], {}),
    "tl.mutual_information": (["@mixed"], {}),
    "tl.network_modules": (["@fit", "network.tsv"], {}),
    "tl.enrichment": (["@fit", "sets.gmt"], {}),
    **{f"tl.{name}": (["@fit"], {}) for name in _FINDINGS.split()},
    **{f"pl.{name}": (["@fit"], {}) for name in _FUSION_PLOTS.split()},
    **{f"pl.{name}": (["@mixed"], {}) for name in ("model_comparison", "mutual_information", "subgroups")},
    "pl.agreement": (["@fit", "stage"], {}),
    "pl.data": (["@fit", "heatmap"], {}),
    "pl.oncoprint": (["@mutated"], {"groupby": "stage"}),
    "pl.validation": (["@validation"], {}),
    "report.summary": (["@fit"], {}),
    "report.write": (["@fit", "out/report.html"], {}),
    "report.write_validation": (["@validation", "out/validation.html"], {}),
    "datasets.simulate_fusion": ([], {"n_patients": "@n_patients", "n_features": "@n_genes"}),
    "datasets.simulate_mixed_factor": ([], {"n_patients": "@n_patients", "n_features": "@n_genes"}),
    "datasets.tcga_acc": ([], {}),
    "r.from_bioconductor": (["@multiassay"], {}),
    "r.from_cghcall": (["@cghcall"], {}),
    "r.from_limma": (["@limma"], {}),
    "r.from_survival": (["@survfit"], {}),
    "r.read_saved": (["experiment.rds"], {}),
    **{f"r.{name}": (["@fit"], {}) for name in ("limma", "survival", "to_multiassay")},
}
"""Arguments and options, for both languages. "@name" is an object that interfaces_inputs.py makes.

A call that is made "again" finds the classifier that the one before it learned. The others find none.
"""
NOT_TIMED = ("io.replacing", "r.cghcall")
"""The first is part of every write, and the second only calls CGHcall, which need not be installed."""

_SHELL = [sys.executable, "-m", "stratomics"]
_LIBRARIES = "import anndata, mudata, numba, scipy.stats, matplotlib.figure"
_FIRST_FIT = "import stratomics as stx; m = stx.datasets.tcga_acc(); stx.pp.prepare(m); stx.tl.psdf(m)"
STARTS = {
    "Python: `import stratomics`": [sys.executable, "-c", "import stratomics"],
    "Python: and `tcga_acc()`": [sys.executable, "-c", "import stratomics as stx; stx.datasets.tcga_acc()"],
    "Python: and `prepare`, `psdf`": [sys.executable, "-c", _FIRST_FIT],
    "R: `library(stratomics)`": ["Rscript", "-e", "library(stratomics)"],
    "R: and `tcga_acc()`": ["Rscript", "-e", "x <- stratomics::tcga_acc()"],
    "R: and `psdf`": ["Rscript", "-e", "library(stratomics); x <- psdf(tcga_acc(), seed = 0)"],
    "`stratomics --help`": [*_SHELL, "--help"],
    "`stratomics run --example`": [*_SHELL, "run", "--example", "--out", "demo", "--force"],
    "Baseline: `import mudata`": [sys.executable, "-c", "import mudata"],
    "Baseline: all the libraries of a run": [sys.executable, "-c", _LIBRARIES],
    "Baseline: `import mudata` through reticulate": ["Rscript", "-e", "x <- reticulate::import('mudata')"],
}
_DATA = ["--copy-number", "cn.tsv", "--expression", "expression.tsv", "--force"]
_CLINICAL = ["--clinical", "clinical.tsv"]
COMMANDS = {
    "`stratomics run`": [*_SHELL, "run", *_DATA, *_CLINICAL, "--out", "run"],
    "`stratomics predict`": [*_SHELL, "predict", "signature.json", *_DATA, "--out", "predicted"],
    "`stratomics validate`": [*_SHELL, "validate", "signature.json", *_DATA, *_CLINICAL, "--out", "other"],
}


def seconds(prepare: Callable[[], Callable[[], Any]], enough: float = 0.5) -> float:
    """The least of three runs, or of as many as use up `enough` seconds. `prepare` is not timed."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < enough:
        work, start = prepare(), cpu_seconds()
        work()
        times.append(cpu_seconds() - start)
    return min(times)


def program(command: list[Any]) -> Callable[[], Any]:
    return partial(subprocess.run, command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def python_call(name: str, objects: dict[str, Any]) -> Callable[[], Any]:
    def resolve(value: Any) -> Any:
        return objects[value[1:]] if isinstance(value, str) and value.startswith("@") else value

    arguments = [resolve(value) for value in CALLS[name][0]]
    if arguments and isinstance(arguments[0], MuData) and name.startswith(("pp.", "tl.")):
        # Each run starts from the same cohort, whatever the function stores in it.
        arguments[0] = copied_if(True, arguments[0])
    options = {option: resolve(value) for option, value in CALLS[name][1].items()}
    function, _, again = name.partition(", ")
    if not again:
        forget()

    def work() -> None:
        attrgetter(function)(stx)(*arguments, **options)
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            figure.savefig(io.BytesIO(), dpi=200)
            pyplot.close(figure)

    return work


def baselines(fit: MuData) -> dict[str, Callable[[], Any]]:
    """The plainest library call for each kind of work."""

    def draw() -> None:
        figure, ax = pyplot.subplots(layout="constrained")
        ax.plot(np.arange(100), label="line")
        ax.legend()
        figure.savefig(io.BytesIO(), dpi=200)
        pyplot.close(figure)

    read = partial(pd.read_csv, sep="\t", index_col=0)
    files = ("cn.tsv", "expression.tsv", "cn.seg", "calls.maf")
    return {f"Baseline: `read_csv` of {name}": partial(read, name) for name in files} | {
        "Baseline: sort each gene of both views": lambda: [np.sort(v.X, axis=0) for v in fit.mod.values()],
        "Baseline: `mudata.write_h5mu`": partial(mudata.write_h5mu, "out/plain.h5mu", fit),
        "Baseline: a line with a legend, as a PNG": draw,
    }


def measure(size: str, wanted: Callable[[str], Any]) -> pd.DataFrame:
    """Works in the current folder, and makes the inputs there unless it has them."""
    n_patients, n_genes = SIZES[size]
    if not Path("out").exists():
        raw = inputs.simulate(n_patients, n_genes)
        inputs.write_files(raw)
        inputs.save_cohorts(raw, _MIXED, _COMPARISON)
        Path("out").mkdir()
    sizes = {"n_patients": n_patients, "n_genes": n_genes}
    objects, names, python = inputs.load() | sizes, list(filter(wanted, CALLS)), {}
    for name in names:
        if name.startswith("r.") and "multiassay" not in objects:
            objects |= inputs.r_objects(objects["fit"])
        if size == "small":
            python_call(name, objects)()
        python[name] = seconds(partial(python_call, name, objects))
    for name, work in baselines(objects["fit"]).items():
        python[name] = seconds(lambda work=work: work) if wanted(name) else np.nan

    calls = {name: CALLS[name] for name in names if not name.startswith("r.")}
    Path("calls.json").write_text(json.dumps({"calls": calls, "sizes": sizes}))
    subprocess.run(["Rscript", HERE / "interfaces.R"], check=True)
    shell = {name: seconds(partial(program, COMMANDS[name])) for name in filter(wanted, COMMANDS)}
    times = {"Python": python | shell, "R": json.loads(Path("times.json").read_text()) or {}}
    return pd.DataFrame(times, dtype=float).dropna(how="all").add_suffix(f", {size}")


def show(table: pd.DataFrame) -> None:
    print("\n| | " + " | ".join(table.columns) + " |\n|---|" + "--:|" * table.shape[1])
    for name, row in table.iterrows():
        cells = ["" if np.isnan(time) else f"{time:.{2 if time < 10 else 1}f}" for time in row]
        print(f"| {f'`{name}`' if name in CALLS else name} | " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", type=re.compile, help="a pattern for the rows to measure")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--folder", type=Path, help="where to keep the inputs for the next run")
    options = parser.parse_args()
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    matplotlib.use("agg")
    threadpool_limits(1)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        libraries = os.pathsep.join(filter(None, [scratch, os.environ.get("R_LIBS")]))
        os.environ.update(R_LIBS=libraries, RETICULATE_PYTHON=sys.executable, OPENBLAS_NUM_THREADS="1")
        program(["R", "CMD", "INSTALL", f"--library={scratch}", HERE.parent / "r_wrappers"])()
        tables = []
        for size in options.sizes:
            folder = Path(options.folder or scratch, size)
            folder.mkdir(parents=True, exist_ok=True)
            with contextlib.chdir(folder):
                tables.append(measure(size, options.only.search))
        show(pd.concat(tables, axis=1))
        starts = {
            name: seconds(partial(program, STARTS[name]), 8) for name in filter(options.only.search, STARTS)
        }
        show(pd.Series(starts, dtype=float).to_frame("Seconds"))


if __name__ == "__main__":
    main()

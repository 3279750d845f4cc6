"""Time the analyses that follow a fit, and compare network modules with BioNet's FastHeinz.

    python benchmarks/findings.py time
    python benchmarks/findings.py report
    python benchmarks/findings.py modules [BIONET_SOURCE_FOLDER]

All read real cohorts from STRATOMICS_TEST_DATA. `report` fits TCGA-BRCA; the others take the published
subtypes. `modules` needs R with BioNet, or with igraph and a folder of BioNet's source. Times are CPU
seconds.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

import stratomics as stx
from stratomics._base.log import log
from stratomics.stats.beta_uniform import BetaUniform
from stratomics.tl._gene_evidence import by_gene, evidence_of

COHORTS = {
    "tcga_acc": ("COC", {"cn": "cn_gistic", "expression": "expr_rsem"}),
    "tcga_lgg": ("subtype", {"cn": "cn_log2_from_seg", "expression": "expr_z"}),
    "tcga_luad": ("subtype", {"cn": "cn_log2_from_seg", "expression": "expr_z"}),
    "tcga_brca": ("pam50", {"cn": "cn_log2", "expression": "expr_z"}),
    "taylor2010": ("Copy-number Cluster", {"cn": "cn_calls"}),
}

FAST_HEINZ = """
folder <- commandArgs(TRUE)[1]
suppressMessages(library(igraph))
if (is.na(folder)) library(BioNet) else for (file in Sys.glob(file.path(folder, "R", "*.R"))) source(file)
genes <- read.csv("genes.csv")
network <- graph_from_data_frame(read.csv("edges.csv"), directed = FALSE, vertices = genes["gene"])
scores <- setNames(genes$score, genes$gene)
took <- system.time(module <- suppressWarnings(runFastHeinz(network, scores)))
cat(sprintf("%.9f", c(sum(scores[V(module)$name]), took[["user.self"]])))
"""


def reference(name: str) -> Path:
    return Path(os.environ["STRATOMICS_TEST_DATA"], "reference", name)


def real_cohorts() -> Iterator[tuple[str, MuData]]:
    for name, (column, files) in COHORTS.items():
        folder = Path(os.environ["STRATOMICS_TEST_DATA"], "cohorts", name)
        views = {view: folder / f"{file}.tsv.gz" for view, file in files.items()}
        mdata = stx.io.read_cohort(views, clinical=folder / "clinical.tsv.gz")
        mdata.obs = mdata.obs.rename(columns={column: "group"})
        yield name, mdata


def simulated(n_patients: int, n_features: int, genes: np.ndarray) -> MuData:
    """Five groups, each of which shifts a tenth of the genes, picked without regard to the network."""
    rng = np.random.default_rng(0)
    group = rng.integers(5, size=n_patients)
    obs = pd.DataFrame(
        {
            "group": pd.Categorical(group + 1),
            "age": rng.normal(60, 10, n_patients),
            "site": pd.Categorical(rng.integers(40, size=n_patients)),
            "os_days": np.ceil(rng.exponential(1000 + 100 * group)),
            "os_event": rng.random(n_patients) < 0.4,
        },
        index=[f"P{row}" for row in range(n_patients)],
    )
    names = np.append(rng.permutation(genes), [f"G{column}" for column in range(n_features)])[:n_features]
    shifts = (rng.normal(0, 0.5, (5, n_features)) * (rng.random((5, n_features)) < 0.1)).astype(np.float32)
    values = rng.standard_normal((n_patients, n_features), dtype=np.float32) + shifts[group]
    view = AnnData(values, obs=obs[[]], var=pd.DataFrame(index=names), uns={"kind": "continuous"})
    return stx.io.make_cohort({"expression": view}, obs=obs)


def seconds(step: Callable[[], object]) -> float:
    start = time.process_time()
    step()
    return time.process_time() - start


def run_step(name: str, *inputs: object) -> None:
    getattr(stx.tl, name)(*inputs, groupby="group")


def time_steps() -> pd.DataFrame:
    """The first cohort's times include importing each step's libraries."""
    network = stx.io.read_network(reference("ppi_string.tsv.gz"))
    gene_sets = stx.io.read_gene_sets(reference("reactome.gmt"))
    genes = np.unique(network.to_numpy(dtype=str))
    cohorts = {name: mdata for name, mdata in real_cohorts() if "os_days" in mdata.obs}
    cohorts["1,000 x 20,000"] = simulated(1000, 20_000, genes)
    cohorts["100,000 x 1,000"] = simulated(100_000, 1000, genes)
    rows = {}
    for name, mdata in cohorts.items():
        steps = {
            "survival": (),
            "associations": (),
            "markers": (),
            "network_modules": (network,),
            "enrichment": (gene_sets,),
        }
        rows[name] = {
            step: seconds(partial(run_step, step, mdata, *inputs)) for step, inputs in steps.items()
        }
    return pd.DataFrame(rows).T


def time_report() -> pd.DataFrame:
    """All that follows the default fit of TCGA-BRCA, with the imports that it needs."""
    mdata = next(mdata for name, mdata in real_cohorts() if name == "tcga_brca")
    stx.pp.prepare(mdata)
    stx.tl.psdf(mdata)
    with tempfile.TemporaryDirectory() as folder:
        steps: dict[str, Callable[[], object]] = {
            "survival": lambda: stx.tl.survival(mdata),
            "associations": lambda: stx.tl.associations(mdata),
            "markers": lambda: stx.tl.markers(mdata),
            "network_modules": lambda: stx.tl.network_modules(mdata, reference("ppi_string.tsv.gz")),
            "enrichment": lambda: stx.tl.enrichment(mdata, reference("reactome.gmt")),
            "report": lambda: stx.report.write(mdata, Path(folder, "report.html")),
            "saving": lambda: stx.io.write(mdata, Path(folder, "result.h5mu")),
        }
        times = {name: seconds(step) for name, step in steps.items()}
    return pd.DataFrame([times | {"all": sum(times.values())}], index=[f"{mdata.n_obs:,} patients"])


def fast_heinz(scores: pd.Series, network: pd.DataFrame, source: Path | None) -> tuple[float, float]:
    """BioNet's score and time, on the same scores and the same network."""
    with tempfile.TemporaryDirectory() as folder:
        scores.rename("score").to_csv(Path(folder, "genes.csv"))
        network[network.isin(set(scores.index)).all(axis=1)].to_csv(Path(folder, "edges.csv"), index=False)
        command = ["Rscript", "-", *([source.resolve()] if source else [])]
        done = subprocess.run(command, input=FAST_HEINZ, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        print(f"FastHeinz failed: {done.stderr.strip()}")
        return np.nan, np.nan
    score, took = map(float, done.stdout.split())
    return score, took


def compare_modules(source: Path | None) -> pd.DataFrame:
    network = stx.io.read_network(reference("ppi_string.tsv.gz"))
    genes = set(network.to_numpy().ravel())
    rows = []
    for name, mdata in real_cohorts():
        evidence = evidence_of(stx.tl.markers(mdata, "group"))
        # At 0.001 thousands of genes score in a genome-wide cohort, and FastHeinz takes minutes a group.
        for fdr in (None, 0.001) if mdata.n_vars < 10_000 else (None,):
            for group, of_group in evidence.groupby("group", sort=False):
                search = partial(stx.tl.network_modules, groupby="group", groups=group, fdr=fdr)
                took = seconds(partial(search, mdata, network))
                ours = mdata.uns["group"]["network_modules"]["modules"].iloc[0]
                log_p = by_gene(of_group)["log_p"].loc[lambda tested: tested.index.isin(genes)]
                mixture = BetaUniform(ours["bum_lambda"], ours["bum_a"])
                scores = mixture.scores(log_p, ours["log10_threshold"] * np.log(10))
                theirs, their_time = fast_heinz(scores, network, source)
                rows.append(
                    {"cohort": name, "fdr": fdr or "default", "group": group, "scored": len(scores)}
                    | ours[["n_genes", "optimal", "score"]].to_dict()
                    | {"fast_heinz": theirs, "seconds": took, "fast_heinz_seconds": their_time}
                )
                print(*rows[-1].values(), file=sys.stderr)
    table = pd.DataFrame(rows)
    lead = (table["score"] - table["fast_heinz"]).round(6)
    print(f"Higher in {(lead > 0).sum()}, equal in {(lead == 0).sum()}, lower in {(lead < 0).sum()}.")
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["time", "report", "modules"])
    parser.add_argument("bionet", nargs="?", type=Path)
    arguments = parser.parse_args()
    log.setLevel(logging.ERROR)
    parts = {"time": time_steps, "report": time_report, "modules": partial(compare_modules, arguments.bionet)}
    results = parts[arguments.part]()
    print(results.to_string(float_format="{:.2f}".format))

"""Our subtypes beside the peers', on the cohorts of scoreboard.tsv in STRATOMICS_TEST_DATA.

python benchmarks/scoreboard.py [--methods stratomics NEMO ...] [--cohorts tcga_lgg ...] [--keep FOLDER]

It runs every peer that is installed, on one thread. Published subtypes and survival are used only to score.
"""

import argparse
import json
import logging
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from mudata import MuData
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, pairwise_distances_argmin
from threadpoolctl import threadpool_limits

import cohorts
import peers
import stratomics as stx

Method = Callable[[MuData, int], np.ndarray]
OURS = "stratomics"


def ours(mdata: MuData, seed: int) -> np.ndarray:
    stx.tl.psdf(mdata, rng=seed, n_jobs=1)
    return mdata.obs["psdf"].cat.codes.to_numpy()


def theirs(peer: peers.Peer, mdata: MuData, seed: int) -> np.ndarray:
    return peer(cohorts.for_peers(mdata), seed)


def replicability(method: Method, mdata: MuData, split: int) -> float:
    """Cluster two halves, carry each one's subtypes to the other by nearest centroid, and compare."""
    points = np.hstack(
        [peers.standardised(view) / np.sqrt(view.shape[1]) for view in cohorts.for_peers(mdata)]
    )
    halves = [
        np.sort(half) for half in np.array_split(np.random.default_rng(split).permutation(len(points)), 2)
    ]
    labels = []
    for half in halves:
        part = cohorts.among(mdata, mdata.obs_names[half])
        stx.pp.discretize(part)
        labels.append(method(part, split))
    scores = []
    for source, target in ((0, 1), (1, 0)):
        centroids = pd.DataFrame(points[halves[source]]).groupby(labels[source]).mean().to_numpy()
        carried = pairwise_distances_argmin(points[halves[target]], centroids)
        # One subtype would replicate perfectly, and say nothing.
        scores.append(adjusted_rand_score(labels[target], carried) if len(centroids) > 1 else 0.0)
    return float(np.mean(scores))


def separates_survival(mdata: MuData, labels: np.ndarray) -> float:
    """1 if the log-rank p-value of overall survival is under 0.05; NaN without survival."""
    if "os_days" not in mdata.obs:
        return np.nan
    if len(set(labels)) < 2:
        return 0.0
    mdata.obs["scored"] = pd.Categorical(labels.astype(str))
    return float(stx.tl.survival(mdata, "scored", time="os_days", event="os_event")["test"]["p_value"] < 0.05)


def score(method: Method, two: MuData, every: MuData, n_splits: int) -> dict[str, float]:
    published, start = two.obs["published"], peers.cpu_seconds()
    labels = method(two, 0)
    seconds = peers.cpu_seconds() - start
    with_all = method(every, 0) if len(every.mod) > 2 else labels
    return {
        "subtypes": len(set(labels)),
        "ARI": cohorts.agreement(adjusted_rand_score, labels, published),
        "ARI, all views": cohorts.agreement(adjusted_rand_score, with_all, every.obs["published"]),
        "AMI": cohorts.agreement(adjusted_mutual_info_score, labels, published),
        "replicability": float(np.mean([replicability(method, two, split) for split in range(n_splits)])),
        "survival": separates_survival(two, labels),
        "seconds": seconds,
    }


def show(scores: pd.DataFrame) -> None:
    for measure in ("subtypes", "ARI", "ARI, all views", "replicability"):
        print(f"\n{measure}\n{scores[measure].unstack('method', sort=False).round(2).to_string()}")
    print(f"\nMeans over the cohorts\n{scores.groupby('method', sort=False).mean().round(3).to_string()}")
    if OURS in scores.index.unique("method"):
        leads = scores.rsub(scores.loc[OURS], level="cohort").drop(OURS, level="method")
        paired = leads[["ARI", "ARI, all views", "replicability"]].groupby("method").agg(["mean", "sem"])
        print(f"\nOur lead, and its paired standard error\n{paired.round(3).to_string()}")


def main() -> None:
    methods: dict[str, Method] = {OURS: ours}
    methods |= {name: partial(theirs, peer) for name, peer in peers.installed().items()}
    names = list(cohorts.scoreboard().index)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=list(methods), default=list(methods))
    parser.add_argument("--cohorts", nargs="+", choices=names, default=names)
    parser.add_argument("--splits", type=int, default=2, help="splits into halves")
    parser.add_argument("--keep", type=Path, help="a folder of finished scores, which are not computed again")
    options = parser.parse_args()
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    if OURS in options.methods:
        # So that no time includes compiling.
        ours(stx.pp.discretize(stx.datasets.simulate_fusion(), copy=True), 0)

    scores = {}
    for name in options.cohorts:
        read = cache(partial(cohorts.read_scored, name))
        for method in options.methods:
            kept = options.keep and options.keep / f"{method}.{name}.json"
            if kept and kept.exists():
                scores[method, name] = json.loads(kept.read_text())
                continue
            with threadpool_limits(1):
                scores[method, name] = score(methods[method], read(), read(all_views=True), options.splits)
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(scores[method, name]))
    table = pd.DataFrame(scores.values(), index=pd.MultiIndex.from_tuples(scores, names=["method", "cohort"]))
    show(table)


if __name__ == "__main__":
    main()

"""Our subtypes beside the peers', on five TCGA cohorts in STRATOMICS_TEST_DATA.

python benchmarks/scoreboard.py [--methods stratomics NEMO ...] [--cohorts LGG ...] [--keep FOLDER]

It runs every peer that is installed, on one thread, and takes about an hour with all of them. Published
subtypes, survival and clinical labels are used only to score.
"""

import argparse
import json
import logging
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, pairwise_distances_argmin
from threadpoolctl import threadpool_limits

import cohorts
import peers
import stratomics as stx

Method = Callable[[MuData, int], peers.Fit]
TUNING_COHORTS = ["ACC", "LGG", "BRCA", "LUAD"]
VARIANTS: dict[str, dict[str, Any]] = {
    "copy number alone": {"views": "cn"},
    "expression alone": {"views": "expression"},
    "everyone fused": {"fusion_prior": 1},
}


def ours(mdata: MuData, seed: int, **options: Any) -> peers.Fit:
    def cut(n_subtypes: int | None) -> np.ndarray:
        stx.pp.discretize(mdata)
        stx.tl.psdf(mdata, rng=seed, n_subtypes=n_subtypes, n_jobs=1, **options)
        return mdata.obs["psdf"].cat.codes.to_numpy()

    return peers.Fit(cut(None), cut)


def theirs(
    name: str, peer: Callable[[list[np.ndarray], int], peers.Fit], mdata: MuData, seed: int
) -> peers.Fit:
    if name != "StepMix":
        return peer(cohorts.for_peers(mdata), seed)
    stx.pp.discretize(mdata)
    return peer(cohorts.calls_of(mdata), seed)


def replicability(method: Method, mdata: MuData, split: int) -> float:
    """Cluster two halves, carry each one's subtypes to the other by nearest centroid, and compare."""
    points = np.hstack(
        [peers.standardised(view) / np.sqrt(view.shape[1]) for view in cohorts.for_peers(mdata)]
    )
    halves = [
        np.sort(half) for half in np.array_split(np.random.default_rng(split).permutation(len(points)), 2)
    ]
    labels = [method(cohorts.among(mdata, mdata.obs_names[half]), split).chosen for half in halves]
    scores = []
    for source, target in ((0, 1), (1, 0)):
        centroids = pd.DataFrame(points[halves[source]]).groupby(labels[source]).mean().to_numpy()
        carried = pairwise_distances_argmin(points[halves[target]], centroids)
        # One subtype would replicate perfectly, and say nothing.
        scores.append(adjusted_rand_score(labels[target], carried) if len(centroids) > 1 else 0.0)
    return float(np.mean(scores))


def relevance(mdata: MuData, labels: np.ndarray, clinical: tuple[str, ...]) -> dict[str, float]:
    """-log10 of the permutation log-rank p (at most 4), and the labels enriched at a Bonferroni 5%."""
    if len(set(labels)) < 2:
        return {"survival": 0.0, "clinical": 0.0}
    mdata.obs["scored"] = pd.Categorical(labels.astype(str))
    p_survival = stx.tl.survival(mdata, "scored")["test"]["p_permutation"]
    p_clinical = stx.tl.associations(mdata, "scored", columns=clinical)["p_value"]
    return {"survival": -np.log10(p_survival), "clinical": float((p_clinical < 0.05 / len(clinical)).sum())}


def score(method: Method, name: str, n_repeats: int, *, replicate: bool) -> dict[str, float]:
    """Means over seeds, and over as many splits into halves."""
    mdata, cohort = cohorts.read(name), cohorts.COHORTS[name]
    published, fits, rows = mdata.obs[cohort.published], [], []
    for seed in range(n_repeats):
        start = peers.cpu_seconds()
        fits.append(method(mdata, seed))
        seconds, labels = peers.cpu_seconds() - start, fits[-1].chosen
        rows.append(
            {
                "subtypes": len(set(labels)),
                "ARI": cohorts.agreement(adjusted_rand_score, labels, published),
                "AMI": cohorts.agreement(adjusted_mutual_info_score, labels, published),
                **relevance(mdata, labels, cohort.clinical),
                "seconds": seconds,
            }
        )
    pairs = [adjusted_rand_score(one.chosen, two.chosen) for one, two in combinations(fits, 2)]
    scores = pd.DataFrame(rows).mean().to_dict() | {"seeds": np.mean(pairs)}
    if replicate:
        given = fits[0].cut(published.nunique())
        scores["ARI, number given"] = cohorts.agreement(adjusted_rand_score, given, published)
        scores["replicability"] = np.mean([replicability(method, mdata, split) for split in range(n_repeats)])
    return scores


def show(scores: pd.DataFrame) -> None:
    order = scores.index.unique("method")
    for measure in scores.columns.intersection(["subtypes", "ARI", "seeds", "replicability"]):
        table = scores[measure].unstack("cohort", sort=False).loc[order]
        table["mean of four"] = table.reindex(columns=TUNING_COHORTS).mean(axis=1, skipna=False)
        print(f"\n{measure}\n{table.round(2).to_string()}")
    print(f"\nMeans over the cohorts\n{scores.groupby('method', sort=False).mean().round(2).to_string()}")


def main() -> None:
    methods: dict[str, Method] = {"stratomics": ours}
    methods |= {name: partial(theirs, name, peer) for name, peer in peers.installed().items()}
    methods |= {name: partial(ours, **options) for name, options in VARIANTS.items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=list(methods), default=list(methods))
    parser.add_argument("--cohorts", nargs="+", choices=list(cohorts.COHORTS), default=list(cohorts.COHORTS))
    parser.add_argument("--repeats", type=int, default=3, help="seeds, and splits into halves")
    parser.add_argument("--keep", type=Path, help="a folder of finished scores, which are not computed again")
    options = parser.parse_args()
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    # So that no time includes compiling.
    ours(stx.datasets.simulate_fusion(), 0)

    scores = {}
    for method in options.methods:
        for name in options.cohorts:
            kept = options.keep and options.keep / f"{method}.{name}.json"
            if kept and kept.exists():
                scores[method, name] = json.loads(kept.read_text())
                continue
            with threadpool_limits(1):
                scores[method, name] = score(
                    methods[method], name, options.repeats, replicate=method not in VARIANTS
                )
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(scores[method, name]))
    table = pd.DataFrame(scores.values(), index=pd.MultiIndex.from_tuples(scores, names=["method", "cohort"]))
    show(table)


if __name__ == "__main__":
    main()

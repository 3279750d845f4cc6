"""The mixed factor paper's analysis on all 1,097 TCGA-BRCA patients, beside StepMix on the same splits.

STRATOMICS_TEST_DATA=FOLDER python benchmarks/mixed_brca.py [--folds 10]
"""

import argparse
import logging
import os
import time
import warnings
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

import stratomics as stx
from stratomics._models.mixed.samplers import Fold
from stratomics._models.mixed.search import split
from stratomics._models.mixed.variables import Source
from stratomics.stats.agreement import adjusted_rand, matched_to

VARIABLES: dict[str, Any] = {
    "phenotypes": ["age", "race", "stage", "T", "N", "M", "nodes", "menopause", "ER"],
    "bands": {"age": [40, 50, 60, 70], "nodes": [1, 4, 10]},
    "max_features": {"mutations": 50},
}
N_REFITS = 8
STEPMIX_CLASSES = (2, 3, 4, 5, 6, 8, 12)


def read_brca(data: Path) -> MuData:
    """Nine phenotypes, 70 copy-number peaks and all mutated genes. No patient is dropped for a gap."""
    folder = data / "cohorts" / "tcga_brca"
    clinical = pd.read_csv(folder / "clinical.tsv.gz", sep="\t", index_col=0)
    obs = pd.DataFrame(
        {
            "age": clinical["age"],
            "race": clinical["race"],
            "stage": clinical["stage"].str.extract(r"Stage (IV|I+)", expand=False),
            **{
                letter: clinical[f"path_{letter.lower()}"].str.extract(rf"({letter}\d)", expand=False)
                for letter in "TNM"
            },
            "nodes": clinical["lymph_nodes_positive_he"],
            "menopause": clinical["menopause"].str.extract(r"(\w+)", expand=False),
            "ER": clinical["er_ihc"],
        }
    )
    views = {}
    for name, file in (("cn", "cn_peaks_binary"), ("mutations", "mut_binary_from_maf")):
        table = pd.read_csv(folder / f"{file}.tsv.gz", sep="\t", index_col=0).T
        views[name] = AnnData(table.reindex(obs.index).astype(np.float32))
    mdata = stx.io.make_cohort(views, obs=obs)
    stx.pp.discretize(mdata, kinds="binary", keep_sex_chromosomes=True)
    return mdata


def stepmix_for(fold: Fold, n_classes: int, **options: Any) -> Any:
    """StepMix with its quickest emission model for the genomic features, which follow the phenotypes."""
    from stepmix import StepMix

    gaps = "_nan" if (fold.codes < 0).any() or (fold.held < 0).any() else ""
    genomic = "binary" if np.diff(fold.offsets)[fold.n_phenotypes :].max() == 2 else "categorical"
    measurement = {
        "phenotypes": {"model": f"categorical{gaps}", "n_columns": fold.n_phenotypes},
        "genomic": {"model": genomic + gaps, "n_columns": fold.codes.shape[1] - fold.n_phenotypes},
    }
    return StepMix(n_classes, measurement=measurement, random_state=0, progress_bar=0, **options)


def with_gaps(codes: np.ndarray) -> np.ndarray:
    return np.where(codes < 0, np.nan, codes)


def stepmix_scores(fold: Fold, n_classes: int) -> np.ndarray:
    """Each held-out patient's log likelihood under the best of three runs of EM."""
    with warnings.catch_warnings(action="ignore"):
        model = stepmix_for(fold, n_classes, n_init=3, abs_tol=1e-4).fit(with_gaps(fold.codes))
        return np.array([model.score(patient[None]) for patient in with_gaps(fold.held)])


def compare(mdata: MuData, n_folds: int | None) -> None:
    table = stx.tl.compare_models(mdata, **VARIABLES, n_folds=n_folds)
    patients = mdata.uns["compare_models"]["patients"]
    print(f"\nHeld-out log likelihood of {len(patients):,} patients\n{table.round(2).to_string()}")

    source = Source(mdata, views=None, **VARIABLES)
    parts = [mdata.obs_names.get_indexer(part.index) for _, part in patients.groupby("fold")]
    folds = [split(source.learn, source.patients, held) for held in parts]
    peers = {size: np.concatenate([stepmix_scores(fold, size) for fold in folds]) for size in STEPMIX_CLASSES}
    print("StepMix by classes:", {size: round(float(scores.mean()), 2) for size, scores in peers.items()})
    # StepMix has the advantage of choosing its size on the held-out patients themselves.
    best = max(peers.values(), key=np.mean)
    print(f"StepMix at its best: {best.mean():.2f} (se {pd.Series(best).sem():.2f})")
    for name, other in (("independence", patients["independence"]), ("StepMix at its best", best)):
        gain = patients["mixed_factor"] - other
        print(f"mixed_factor over {name}: {gain.mean():.2f} (se {gain.sem():.2f})")


def default_fits(mdata: MuData) -> None:
    """Five seeds, and how often the last one's labels hold in refits to 80% of the patients."""
    labels = []
    for seed in range(5):
        cpu = time.process_time()
        stx.tl.mixed_factor(mdata, **VARIABLES, rng=seed, n_jobs=1)
        labels.append(mdata.obs["mixed_factor"].cat.codes.to_numpy())
        print(f"Seed {seed}: {time.process_time() - cpu:.1f} CPU s, sizes {np.bincount(labels[-1])}")
    print(f"Least ARI between seeds: {min(adjusted_rand(*pair) for pair in combinations(labels, 2)):.2f}")
    evidence = mdata.uns["mixed_factor"]["evidence"]
    print(
        f"p = {evidence['p_value']}",
        *(evidence[name].round(2) for name in ("numbers", "subtypes", "gaps")),
        sep="\n",
    )

    tables = []
    for seed in range(N_REFITS):
        rows = np.sort(np.random.default_rng(seed).permutation(mdata.n_obs)[: round(0.8 * mdata.n_obs)])
        part = stx.io.make_cohort({name: view[rows].copy() for name, view in mdata.mod.items()}, mdata.obs)
        stx.tl.mixed_factor(part, **VARIABLES)
        own, new = labels[-1][rows].astype(int), part.obs["mixed_factor"].cat.codes.to_numpy(int)
        kept = matched_to(own, new[None], new.max() + 1)[0, new] == own
        tables.append(
            pd.DataFrame({"confidence": mdata.obs["mixed_factor_confidence"].iloc[rows], "kept": kept})
        )
        print(f"Refit {seed}: {new.max() + 1} subgroups, {kept.mean():.0%} keep their label")
    table = pd.concat(tables)
    bins = pd.cut(table["confidence"], [0, 0.5, 0.7, 0.9, 0.99, 1])
    print(table.groupby(bins, observed=True)["kept"].agg(["mean", "size"]).round(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, help="cross-validate, instead of holding out a tenth once")
    n_folds = parser.parse_args().folds
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    mdata = read_brca(Path(os.environ["STRATOMICS_TEST_DATA"]))

    stx.tl.mixed_factor(mdata, **VARIABLES, n_subgroups=2, n_topics=2, n_sweeps=4)
    default_fits(mdata)
    cpu = time.process_time()
    information = stx.tl.mutual_information(mdata)
    print(f"\nMutual information of the default fit: {time.process_time() - cpu:.1f} CPU s")
    wall, cpu = time.perf_counter(), time.process_time()
    stx.tl.mixed_factor(mdata, **VARIABLES, n_subgroups="predictive")
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    fit = mdata.uns["mixed_factor"]
    print(f"Predictive fit, {len(fit['search'])} grid points: {wall:.1f} s, {cpu:.1f} CPU s")
    print(fit["search"].query("chosen or difference == 0").round(2).to_string(index=False))
    print(f"Chain agreement {fit['diagnostics']['chain_agreement']:.2f}")

    partners = information["mean"]["stage"].drop("stage").nlargest(6).index
    limits = {name: information[name].loc[partners, "stage"] for name in ("mean", "lower", "upper")}
    print(f"\nStage's strongest partners\n{pd.DataFrame(limits).astype(float).round(3)}")
    compare(mdata, n_folds)


if __name__ == "__main__":
    main()

"""What default fits find in cohorts drawn from the model, in nested ones, and in single clouds.

python benchmarks/mixed_recovery.py
"""

import logging
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData
from scipy.special import ndtri, xlogy

import stratomics as stx
from stratomics.stats.agreement import adjusted_rand

PHENOTYPES = [f"phenotype_{number + 1}" for number in range(6)]
COHORTS = [(300, 2, 2), (300, 3, 2), (600, 4, 3), (1000, 5, 4), (1000, 7, 3), (1000, 10, 4)]
N_REPEATS = 3
CLOUDS = [
    (80, 100, 3, 0.7, "calls"),
    (300, 60, 1, 1.0, "calls"),
    (300, 60, 1, 0.0, "calls"),
    (300, 60, 5, 0.5, "binary"),
    (800, 120, 3, 0.7, "binary"),
]
N_CLOUDS = 20


def true_profiles(mdata: MuData) -> list[np.ndarray]:
    """For each variable, levels by subgroups."""
    truth = mdata.uns["truth"]
    parts = truth["profiles"].groupby("variable", sort=False)["probability"]
    return [part.to_numpy().reshape(-1, len(truth["weights"])) for _, part in parts]


def best_possible_labels(mdata: MuData) -> np.ndarray:
    """Each patient's likeliest subgroup under the true parameters."""
    calls = np.nan_to_num(mdata["genomic"].X + 1, nan=-1).astype(int)
    codes = [*(mdata.obs[name].cat.codes.to_numpy() for name in PHENOTYPES), *calls.T]
    logs = np.log(mdata.uns["truth"]["weights"])
    for column, profile in zip(codes, true_profiles(mdata), strict=True):
        logs = logs + np.log(profile)[column] * (column >= 0)[:, None]
    return logs.argmax(axis=1)


def information_of(table: np.ndarray) -> float:
    joint, first, second = (
        -xlogy(part, part).sum() for part in (table, table.sum(axis=1), table.sum(axis=0))
    )
    return (first + second - joint) / np.sqrt(first * second)


def information_error(mdata: MuData) -> float:
    profiles, weights = true_profiles(mdata), mdata.uns["truth"]["weights"]
    exact = np.array([[information_of(one * weights @ other.T) for other in profiles] for one in profiles])
    errors = np.abs(stx.tl.mutual_information(mdata)["mean"].to_numpy() - exact)
    return errors[np.triu_indices(len(exact), 1)].mean()


def recovery(mdata: MuData) -> dict[str, float]:
    """A simulated cohort's fit against its truth."""
    fit, truth, found = mdata.uns["mixed_factor"], mdata.obs["true_subgroup"], mdata.obs["mixed_factor"]
    partner = pd.crosstab(found, truth).idxmax(axis=1).astype(str)
    estimates = fit["profiles"].assign(subgroup=fit["profiles"]["subgroup"].map(partner))
    both = estimates.merge(mdata.uns["truth"]["profiles"], how="left")
    return {
        "chosen": fit["params"]["n_subgroups"],
        "labels": found.nunique(),
        "p_value": fit["evidence"]["p_value"],
        "ari": adjusted_rand(truth.cat.codes.to_numpy(), found.cat.codes.to_numpy()),
        "best_possible_ari": adjusted_rand(truth.cat.codes.to_numpy(), best_possible_labels(mdata)),
        "profile_error": (both["mean"] - both["probability"]).abs().mean(skipna=False),
        "coverage": both["probability"].between(both["lower"], both["upper"]).mean(),
    }


def nested_cohort(seed: int) -> MuData:
    """Three clinical subgroups that hold three, two and one genomic subtypes. "p0" has no genomic data."""
    rng = np.random.default_rng(seed)
    fine = np.repeat(np.arange(6), [50, 45, 40, 55, 45, 70])
    broad, patients = np.array([0, 0, 0, 1, 1, 2])[fine], [f"p{row}" for row in range(len(fine))]

    def noisy(values: np.ndarray, share: float) -> np.ndarray:
        return np.where(rng.random(values.shape) < share, rng.integers(3, size=values.shape), values)

    clinical = {name: np.array(["a", "b", "c"])[noisy(broad, 0.15)] for name in PHENOTYPES}
    views = {}
    for name in ("cn", "expression"):
        calls = noisy(rng.integers(3, size=(6, 60))[fine], 0.5) - np.float32(1)
        table = pd.DataFrame(calls, patients).rename(columns=f"{name}_{{}}".format)
        views[name] = AnnData(table.iloc[1:].reindex(patients), uns={"kind": "calls"})
    mdata = stx.io.make_cohort(views, pd.DataFrame({**clinical, "broad": broad, "fine": fine}, patients))
    stx.pp.discretize(mdata)
    return mdata


def cloud_cohort(
    seed: int, n_patients: int, n_features: int, n_axes: int, loading: float, kind: str
) -> MuData:
    """No subgroups: correlated normals, cut into four-level phenotypes, and into calls or rare mutations."""
    rng = np.random.default_rng(seed)
    loadings = loading * rng.normal(size=(n_axes, len(PHENOTYPES) + n_features))
    latent = rng.normal(size=(n_patients, n_axes)) @ loadings + rng.normal(
        size=(n_patients, loadings.shape[1])
    )
    clinical, genomic = np.split(latent / np.sqrt(1 + (loadings**2).sum(axis=0)), [len(PHENOTYPES)], axis=1)
    patients = [f"p{row}" for row in range(n_patients)]
    if kind == "binary":
        values = genomic > ndtri(rng.uniform(0.8, 0.98, n_features))
    else:
        values = np.digitize(genomic, ndtri([0.15, 0.85])) - 1
    view = AnnData(
        pd.DataFrame(values.astype(np.float32), patients).add_prefix("feature_"), uns={"kind": kind}
    )
    obs = pd.DataFrame(np.digitize(clinical, ndtri([0.2, 0.5, 0.8])), patients, PHENOTYPES)
    mdata = stx.io.make_cohort({"genomic": view}, obs)
    stx.pp.discretize(mdata)
    return mdata


def nested_recovery(mdata: MuData) -> dict[str, Any]:
    labelled = mdata.obs.dropna(subset="two_stage")
    found = {"broad": labelled["two_stage_broad"].cat.codes, "fine": labelled["two_stage"].cat.codes}
    return {
        **{f"{name}_ari": adjusted_rand(labelled[name].to_numpy(), found[name].to_numpy()) for name in found},
        "subtypes": list(mdata.uns["two_stage"]["stages"]["n_subtypes"]),
    }


def main() -> None:
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    rows = []
    for seed, (cohort, _) in enumerate(product(COHORTS, range(N_REPEATS)), start=200):
        sizes = dict(zip(("n_patients", "n_subgroups", "n_topics"), cohort, strict=True))
        mdata = stx.datasets.simulate_mixed_factor(**sizes, rng=seed)
        stx.tl.mixed_factor(mdata, phenotypes=PHENOTYPES)
        rows.append(sizes | recovery(mdata))
    print(pd.DataFrame(rows).round(3).to_string(index=False))

    rows = []
    for seed in range(200, 205):
        mdata = nested_cohort(seed)
        stx.tl.two_stage(mdata, phenotypes=PHENOTYPES)
        rows.append(nested_recovery(mdata))
    print(f"\nTwo stages\n{pd.DataFrame(rows).round(3).to_string(index=False)}")

    print(
        f"\nOf {N_CLOUDS} single clouds, those that pass the test: with the features, and by phenotypes alone"
    )
    for cloud in CLOUDS:
        n_divided = np.zeros(2, dtype=int)
        for seed in range(N_CLOUDS):
            mdata = cloud_cohort(seed, *cloud)
            for place, views in enumerate((None, [])):
                stx.tl.product_multinomial(
                    mdata, phenotypes=PHENOTYPES, views=views, n_classes=1, n_chains=1, n_sweeps=4
                )
                n_divided[place] += mdata.uns["product_multinomial"]["evidence"]["structure"]
        print(cloud, *n_divided)


if __name__ == "__main__":
    main()

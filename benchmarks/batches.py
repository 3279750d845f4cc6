"""Whether subtypes withstand batches, purity, depth and sex, on the cohorts in STRATOMICS_TEST_DATA."""

import argparse
import logging
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData
from scipy.stats.contingency import association
from sklearn.metrics import adjusted_rand_score

import cohorts
import stratomics as stx
from stratomics._core import genes

DATA = Path(os.environ.get("STRATOMICS_TEST_DATA", ""), "cohorts")


def fitted(mdata: MuData, adjust: str | None = None, seed: int = 0) -> pd.DataFrame:
    mdata = cohorts.among(mdata, mdata.obs_names)
    if adjust:
        stx.pp.adjust(mdata, adjust)
    stx.pp.prepare(mdata)
    stx.tl.psdf(mdata, rng=seed, n_jobs=1)
    return mdata.obs


def ari(first: pd.Series, second: pd.Series) -> str:
    both = pd.concat([first, second], axis=1).dropna().astype(str)
    return f"{adjusted_rand_score(both.iloc[:, 0], both.iloc[:, 1]):.2f}"


def cramers_v(first: pd.Series, second: pd.Series) -> str:
    return f"{association(pd.crosstab(first.astype(object), second.astype(object))):.2f}"


def platform(seed: int) -> None:
    """A real batch effect: LUSC's miRNA came from two sequencers."""
    folder = DATA / "tcga_lusc"
    for names in (("mirna", "expression"), ("cn", "expression", "mirna")):
        views = {name: folder / f"{name}.tsv.gz" for name in names}
        mdata = stx.io.read_cohort(views, clinical=folder / "clinical.tsv.gz")
        for adjust in (None, "mirna_platform"):
            obs = fitted(mdata, adjust, seed)
            print(
                f"LUSC {'+'.join(names)}, adjusted for {adjust}: {obs['psdf'].nunique()} subtypes, "
                f"V with the platform {cramers_v(obs['psdf'], obs['mirna_platform'])}, "
                f"ARI with the published {ari(obs['psdf'], obs['subtype'])}"
            )


def shifts(seed: int) -> None:
    """A random third of the patients, whose expression is shifted gene by gene."""
    for name in ("LGG", "BRCA", "LUAD"):
        rng, mdata = np.random.default_rng(seed), cohorts.read(name)
        clean, n = fitted(mdata, seed=seed), mdata.n_obs
        samples = (mdata.obs_names[rng.permutation(n)[: int(0.9 * n)]] for _ in range(2))
        parts = [fitted(cohorts.among(mdata, patients), seed=seed)["psdf"] for patients in samples]
        moved = pd.Series(rng.random(n) < 1 / 3, index=mdata.obs_names)
        mdata.obs["batch"] = np.where(moved, "moved", "not moved")
        fused = clean["psdf_fused"].notna().groupby(moved).mean().round(2).tolist()
        print(f"{name}: two 90% subsamples agree at {ari(*parts)}; fused share by batch {fused}")
        view = mdata.mod["expression"]
        raw, shift = view.X.copy(), np.outer(moved[view.obs_names], rng.normal(size=view.n_vars))
        for deviation in (0, 0.3, 0.5, 1):
            view.X = (raw + deviation * shift).astype(np.float32)
            obs = fitted(mdata, "batch", seed)
            plain = ari(fitted(mdata, seed=seed)["psdf"], clean["psdf"]) if deviation == 1 else ""
            fused = obs["psdf_fused"].notna().groupby(moved).mean().round(2).tolist()
            print(
                f"  SD {deviation}: ARI with the clean fit {ari(obs['psdf'], clean['psdf'])}, fused {fused}"
            )
        print(f"  SD 1, unadjusted: {plain}")


def new_batch(seed: int) -> None:
    """A fit on two-thirds of the patients places the others, who come shifted as a batch of their own."""
    for name in ("LGG", "BRCA", "LUAD"):
        rng, mdata = np.random.default_rng(seed), cohorts.read(name)
        batch = rng.choice(["first", "second", "new"], mdata.n_obs)
        mdata.obs["batch"] = batch
        known, new = (
            cohorts.among(mdata, mdata.obs_names[rows]) for rows in (batch != "new", batch == "new")
        )
        stx.pp.adjust(known, "batch")
        stx.pp.prepare(known)
        stx.tl.psdf(known, rng=seed, n_jobs=1)
        new.obs["batch"] = "first"
        clean = stx.tl.predict(known, new)["subtype"]
        new.obs["batch"] = "new"
        new.mod["expression"].X += rng.normal(size=new.mod["expression"].n_vars).astype(np.float32)
        same = (stx.tl.predict(known, new)["subtype"] == clean).mean()
        print(f"{name}, a new batch at SD 1: {same:.0%} get the subtype that they get unshifted")
        parts = (cohorts.among(new, group.index) for _, group in clean.groupby(clean, observed=True))
        apart = pd.concat([stx.tl.predict(known, part)["subtype"] for part in parts])
        print(f"  each subtype as a batch of its own: {(apart[clean.index] == clean).mean():.0%}")


def sex(seed: int) -> None:
    """Copy number with the dosage of X, its genes named in three ways and without positions."""
    table = genes.table().set_index("symbol", drop=False).query("ensembl != ''")
    mdata = cohorts.read("LUAD")
    autosomes = mdata.mod["cn"].to_df()
    autosomes = autosomes.loc[:, autosomes.columns.isin(table.index)]
    on_x = table.index[table["chromosome"] == "X"].difference(autosomes.columns)[::10]
    male = (mdata.obs["sex"].astype(str).str.lower() == "male")[autosomes.index].to_numpy()
    dosage = np.random.default_rng(seed).normal(-1.0 * male[:, None], 0.1, (len(male), len(on_x)))
    values = autosomes.join(pd.DataFrame(dosage, index=autosomes.index, columns=on_x, dtype=np.float32))
    for naming, keep in (("symbol", True), ("symbol", False), ("entrez", False), ("ensembl", False)):
        named = values.set_axis(table.loc[values.columns, naming].str.split().str[0].to_numpy(), axis=1)
        views = {"cn": AnnData(named), "expression": mdata.mod["expression"].copy()}
        cohort = stx.io.make_cohort(views, mdata.obs)
        stx.pp.prepare(cohort, keep_sex_chromosomes=keep)
        stx.tl.psdf(cohort, rng=seed, n_jobs=1)
        found = cramers_v(cohort.obs["psdf"], cohort.obs["sex"])
        print(f"LUAD by {naming}, X {'kept' if keep else 'set aside'}: V with sex {found}")


def dilution(seed: int) -> None:
    """Half of LGG's copy number, mixed with normal cells to a purity of 30%."""
    mdata = cohorts.read("LGG")
    view = mdata.mod["cn"]
    print("LGG, ARI with the published:", ari(fitted(mdata, seed=seed)["psdf"], mdata.obs["subtype"]))
    purity = np.where(np.random.default_rng(seed).random((view.n_obs, 1)) < 0.5, 0.3, 1)
    view.X = np.log2(purity * 2**view.X + 1 - purity).astype(np.float32)
    mdata.obs["purity"] = pd.Series(purity.ravel(), index=view.obs_names)
    for adjust in (None, "purity"):
        print(
            f"  diluted, adjusted for {adjust}:",
            ari(fitted(mdata, adjust, seed)["psdf"], mdata.obs["subtype"]),
        )


def depth(seed: int) -> None:
    """The same counts as integers, fractions and logarithms."""
    for name in ("tcga_crc_counts", "tcga_gbm_counts"):
        mdata = stx.io.read_cohort({view: DATA / name / f"{view}.tsv.gz" for view in ("cn", "expression")})
        view, whole = mdata.mod["expression"], fitted(mdata, seed=seed)["psdf"]
        counts = view.X.copy()
        fractions = counts * np.random.default_rng(seed).uniform(0.97, 1, counts.shape)
        forms = {
            "fractions": fractions,
            "ln": np.log1p(counts).round(2),
            "log2 fractions": np.log2(1 + fractions),
        }
        for form, values in forms.items():
            view.X = values.astype(np.float32)
            print(f"{name}, {form}: ARI with integers {ari(fitted(mdata, seed=seed)['psdf'], whole)}")


def cost(seed: int) -> None:
    """CPU seconds of adjusting, beside those of reading."""
    for name in ("tcga_lusc", "tcga_five_cancers", "tcga_gbm_counts"):
        views = {view: DATA / name / f"{view}.tsv.gz" for view in ("cn", "expression")}
        for covariates in ("batch", "batch", ["batch", "purity"]):  # The first round pays for imports.
            start = time.process_time()
            mdata = stx.io.read_cohort(views, clinical=DATA / name / "clinical.tsv.gz")
            read = time.process_time()
            stx.pp.adjust(mdata, covariates)
            print(
                f"{name}, {covariates}: read {read - start:.2f} s, adjust {time.process_time() - read:.2f} s"
            )


def main() -> None:
    parts = {part.__name__: part for part in (platform, shifts, new_batch, dilution, depth, sex, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    for name in options.parts:
        parts[name](options.seed)


if __name__ == "__main__":
    main()

"""How well signatures carry subtypes, on the cohorts in STRATOMICS_TEST_DATA.

python benchmarks/carrying.py [own] [panels] [cohorts] [centred] [atypical] [validation] [speed]
"""

import argparse
import logging
import os
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

import stratomics as stx

FILES = {
    "tcga_brca": ("expr_z", "cn_log2", "pam50"),
    "tcga_lgg": ("expr_z", "cn_log2_from_seg", "subtype"),
    "tcga_luad": ("expr_z", "cn_log2_from_seg", "subtype"),
}
FIVE = ("tcga_brca", "tcga_lgg", "tcga_luad", "tcga_lusc", "tcga_coadread")
PAIRS = (("cptac_ucec", "tcga_ucec"), ("cptac_coad", "tcga_crc_counts"), ("cptac_ucec", "tcga_ucec_agilent"))
TEMPLATE_GENES, BASELINE_GENES = 100, 3000
# The subtypes do not depend on the chains, so short ones do.
BRIEF = {"n_chains": 2, "n_sweeps": 20, "n_jobs": 1}


@cache
def table(cohort: str, part: str) -> pd.DataFrame | pd.Series:
    """A cohort's "expression" or "cn" with patients in rows, or its published "subtype"."""
    names = dict(zip(("expression", "cn", "subtype"), FILES.get(cohort, ()), strict=False))
    folder, name = Path(os.environ["STRATOMICS_TEST_DATA"], "cohorts", cohort), names.get(part, part)
    if part == "subtype":
        return pd.read_csv(folder / "clinical.tsv.gz", sep="\t", index_col=0)[name].dropna().astype(str)
    values = pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0)
    values = values[~values.index.duplicated()]
    return pd.DataFrame(values.to_numpy(np.float32).T, values.columns, values.index.astype(str))


def cohort_of(labels: pd.Series | None = None, **views: pd.DataFrame) -> MuData:
    obs = None if labels is None else labels.to_frame("subtype")
    return stx.io.make_cohort({name: AnnData(view.copy()) for name, view in views.items()}, obs)


def labelled(cohort: str) -> tuple[pd.DataFrame, pd.Series]:
    values, labels = table(cohort, "expression"), table(cohort, "subtype")
    patients = values.index.intersection(labels.index)
    return values.loc[patients], labels[patients]


def signature_of(values: pd.DataFrame, labels: pd.Series, **options: int) -> dict:
    return stx.tl.signature(cohort_of(labels, expression=values), key="subtype", **options)


def assigned(signature: dict, values: pd.DataFrame) -> pd.DataFrame:
    result = stx.tl.predict(signature, cohort_of(expression=values))
    return result.assign(subtype=result["subtype"].astype(str))


def logged(values: pd.DataFrame) -> np.ndarray:
    """For the baselines: counts are scaled by library and logged, and gaps filled."""
    x = values.to_numpy(float)
    if np.nanmin(x) >= 0 and np.nanmax(x) > 50:
        logs = np.log(x[:, (x > 0).all(axis=0)])
        x = np.log2(x / np.exp(np.median(logs - logs.mean(axis=0), axis=1))[:, None] + 1)
    return np.where(np.isnan(x), np.nanmean(x, axis=0), x)


def z_scores(x: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    like = x if like is None else like
    return (x - like.mean(axis=0)) / (like.std(axis=0) + 1e-9)


def baselines(old: np.ndarray, labels: pd.Series, new: np.ndarray) -> dict[str, np.ndarray]:
    """Nearest centroid, by distance and by correlation, and nearest template (Hoshida 2010), of z-scores."""
    names = np.unique(labels)
    centroids = np.array([old[(labels == name).to_numpy()].mean(axis=0) for name in names])
    templates = np.zeros_like(centroids)
    np.put_along_axis(templates, np.argsort(-centroids)[:, :TEMPLATE_GENES], 1, axis=1)
    markers = templates.any(axis=0)
    scores = {
        "centroid (distance)": new @ centroids.T - np.square(centroids).sum(axis=1) / 2,
        "centroid (correlation)": new @ z_scores(centroids.T),
        "template": new[:, markers] @ z_scores(templates[:, markers].T),
    }
    return {method: names[score.argmax(axis=1)] for method, score in scores.items()}


def own() -> pd.DataFrame:
    """The share of a cohort's patients who get their label back from the file, and its size."""
    rows = {}
    for cohort in (*FIVE, "tcga_paad", "tcga_laml", "tcga_five_cancers", "cptac_ucec", "tcga_crc_counts"):
        mdata = cohort_of(
            table(cohort, "subtype"), cn=table(cohort, "cn"), expression=table(cohort, "expression")
        )
        stx.pp.prepare(mdata)
        stx.tl.psdf(mdata, **BRIEF)
        rows[cohort] = {}
        for key in ("psdf", "subtype"):
            with tempfile.TemporaryDirectory() as folder:
                path, start = Path(folder, "signature.json"), time.process_time()
                stx.io.write_signature(stx.tl.signature(mdata, key=key), path)
                rows[cohort] |= {"seconds": time.process_time() - start, "MB": path.stat().st_size / 1e6}
                labels = mdata.obs[key].dropna().astype(str)
                found = stx.tl.predict(path, mdata)["subtype"].astype(str)[labels.index]
            rows[cohort][key] = (found == labels).mean()
    return pd.DataFrame(rows).T


def calibration_gap(confidence: np.ndarray, right: np.ndarray) -> float:
    """Stated probability against the share that is right, in five bins of equal size: the mean gap."""
    bins = np.array_split(np.argsort(confidence), 5)
    return float(np.mean([abs(confidence[rows].mean() - right[rows].mean()) for rows in bins]))


def panels(seed: int = 11, n_folds: int = 5, n_panels: int = 8) -> pd.DataFrame:
    """Held-out accuracy with random panels, beside nearest centroid's; and with a chosen panel of 50."""
    rng, rows = np.random.default_rng(seed), {}
    for cohort in FIVE:
        values, labels = labelled(cohort)
        x, folds, results = logged(values), rng.permutation(len(labels)) % n_folds, {}
        for fold in range(n_folds):
            old, new = folds != fold, folds == fold
            signature, chosen = (
                signature_of(values[old], labels[old], **o) for o in ({}, {"n_features": 50})
            )
            z = np.clip(z_scores(x, x[old]), -3, 3)
            sizes = [size for size in (10, 30, 100, 300) for _ in range(n_panels)]
            for size in (*sizes, "all", "chosen 50"):
                genes = (
                    np.arange(x.shape[1]) if isinstance(size, str) else rng.choice(x.shape[1], size, False)
                )
                found = assigned(chosen if size == "chosen 50" else signature, values[new].iloc[:, genes])
                peers = baselines(z[old][:, genes], labels[old], z[new][:, genes])
                found["right"] = found["subtype"] == labels[new]
                for method in ("centroid (distance)", "centroid (correlation)"):
                    found[method] = peers[method] == labels[new]
                results.setdefault(size, []).append(found)
        for size, parts in results.items():
            found = pd.concat(parts)
            rows[cohort, size] = found[
                ["right", "centroid (distance)", "centroid (correlation)", "atypical"]
            ].mean()
            rows[cohort, size]["gap"] = calibration_gap(
                found["confidence"].fillna(0).to_numpy(), found["right"].to_numpy()
            )
    return pd.DataFrame(rows).T


def cohorts() -> pd.DataFrame:
    """Published subtypes carried to an independent cohort, whose genes the baselines z-score within it."""
    rows = {}
    for first, second in (*PAIRS, *(pair[::-1] for pair in PAIRS)):
        (old, labels), new, truth = labelled(first), table(second, "expression"), labelled(second)[1]
        signature, genes = signature_of(old, labels), old.columns.intersection(new.columns)
        x, y = logged(old)[:, old.columns.get_indexer(genes)], logged(new)[:, new.columns.get_indexer(genes)]
        top = np.argsort(-x.std(axis=0))[:BASELINE_GENES]
        peers = baselines(z_scores(x[:, top]), labels, z_scores(y[:, top]))
        found = assigned(signature, new)
        calls = pd.DataFrame({"signature": found["subtype"], **peers}).loc[truth.index]
        row = calls.eq(truth, axis=0).mean()
        row["confidence"], row["atypical"] = found["confidence"][truth.index].mean(), found["atypical"].mean()
        try:
            parts = [assigned(signature, new.loc[part.index])["subtype"] for _, part in truth.groupby(truth)]
            alone = pd.concat(parts)[truth.index]
            row["kept by one subtype"], row["right then"] = (
                (alone == calls["signature"]).mean(),
                (alone == truth).mean(),
            )
        except stx.InputError:
            pass
        rows[first, second] = row
    return pd.DataFrame(rows).T.sort_index()


def centred(seed: int = 12) -> pd.DataFrame:
    """The share of cohorts, z-scored within themselves, that are placed: mixed, or of one subtype."""
    rng, rows = np.random.default_rng(seed), []
    for cohort in (*FIVE, "tcga_brca_jive"):
        values, published = labelled(cohort)
        fit = cohort_of(expression=values)
        stx.pp.prepare(fit)
        stx.tl.psdf(fit, **BRIEF)
        for labels in (published, fit.obs["psdf"][values.index].astype(str)):
            for subtype in (*[None] * 3, *labels.value_counts().loc[lambda sizes: sizes >= 80].index):
                new = rng.permutation(labels.index[labels == subtype] if subtype else labels.index)[:50]
                signature = signature_of(values.drop(new), labels.drop(new))
                for n_genes in (values.shape[1], 100):
                    part = values.loc[new, rng.choice(values.columns, n_genes, replace=False)]
                    try:
                        is_placed = len(assigned(signature, (part - part.mean()) / part.std())) > 0
                    except stx.InputError:
                        is_placed = False
                    rows.append(
                        ("one" if subtype else "mixed", "100" if n_genes == 100 else "all", is_placed)
                    )
    table = pd.DataFrame(rows, columns=["subtypes", "genes", "placed"])
    return table.groupby(["subtypes", "genes"])["placed"].agg(["mean", "size"])


def atypical(seed: int = 11) -> pd.DataFrame:
    """Two thirds of each tissue in two subtypes, and of the other four tissues: who is atypical?"""
    (values, tissue), rows = labelled("tcga_five_cancers"), {}
    cn, seen = (
        table("tcga_five_cancers", "cn").loc[values.index],
        np.random.default_rng(seed).random(len(tissue)) < 2 / 3,
    )
    for name in np.unique(tissue):
        for title, home in ((f"{name} alone", tissue == name), (f"all but {name}", tissue != name)):
            old = home & seen
            labels = (
                tissue[old]
                if title.startswith("all")
                else pd.Series(np.arange(old.sum()) % 2, tissue.index[old]).astype(str)
            )
            signature = stx.tl.signature(cohort_of(labels, cn=cn[old], expression=values[old]), key="subtype")
            rows[title] = {
                who: stx.tl.predict(signature, cohort_of(cn=cn[rows_], expression=values[rows_]))[
                    "atypical"
                ].mean()
                for who, rows_ in (("held out", home & ~seen), ("other tissue", ~home))
            }
    return pd.DataFrame(rows).T.sort_index()


def twin_of(views: dict[str, pd.DataFrame], rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """One Gaussian cloud with the means and covariances of all the views together."""
    patients = next(iter(views.values())).index
    mixing = rng.standard_normal((len(patients), len(patients))) / np.sqrt(len(patients))
    return {
        name: (view * 0).fillna(0) + mixing @ (view - view.mean()).fillna(0).to_numpy() + view.mean()
        for name, view in views.items()
    }


def validation(n_splits: int = 5) -> pd.DataFrame:
    """Subtypes of a fit to half of LGG that are confirmed in its other half, and in that half's twins."""
    patients, rows = table("tcga_lgg", "subtype").index, {}
    for seed in range(n_splits):
        rng = np.random.default_rng(seed)
        first, second = (
            {part: table("tcga_lgg", part).loc[half] for part in ("cn", "expression")}
            for half in np.array_split(rng.permutation(patients), 2)
        )
        fitted = cohort_of(**first)
        stx.pp.prepare(fitted)
        stx.tl.psdf(fitted, **BRIEF)
        signature = stx.tl.signature(fitted)
        found = [
            stx.tl.validate(signature, cohort_of(**views), refit=False)["subtypes"]["confirmed"]
            for views in (second, *(twin_of(second, rng) for _ in range(3)))
        ]
        rows[seed] = {"subtypes": len(found[0]), "confirmed": found[0].sum(), "in 3 twins": np.sum(found[1:])}
    return pd.DataFrame(rows).T


def speed(n_patients: int = 10_000) -> pd.DataFrame:
    """CPU seconds to assign many patients, who are a cohort's own, repeated."""
    rows = {}
    for cohort, change in (("tcga_lgg", 1), ("tcga_five_cancers", 1), ("tcga_five_cancers", 0.7)):
        views = {part: table(cohort, part) for part in ("cn", "expression")}
        signature = stx.tl.signature(cohort_of(table(cohort, "subtype"), **views), key="subtype")
        for name, view in views.items():
            used = view[signature["views"][name]["features"]["name"][:3000]]
            many = np.resize(used.to_numpy(), (n_patients, used.shape[1]))
            many = many**change if name == "expression" else many
            views[name] = pd.DataFrame(many, [f"p{i}" for i in range(n_patients)], used.columns)
        new, start = cohort_of(**views), time.process_time()
        stx.tl.predict(signature, new)
        rows[cohort, "same scale" if change == 1 else "by ranks"] = {
            "features": new.n_vars,
            "seconds": time.process_time() - start,
        }
    return pd.DataFrame(rows).T


def main() -> None:
    measures = {each.__name__: each for each in (own, panels, cohorts, centred, atypical, validation, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(measures))
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    for name in parser.parse_args().measures or measures:
        result = measures[name]()
        print(
            f"{measures[name].__doc__}\n{result.round(3).to_string()}\n{result.mean().round(3).to_string()}\n"
        )


if __name__ == "__main__":
    main()

"""Compare ways of thinning whole-genome input, on the cohorts in STRATOMICS_TEST_DATA."""

import argparse
import logging
import os
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import stratomics as stx
from stratomics._views import features_in_use

WAYS = {
    "all genes": lambda mdata: None,
    "2,000 along the genome": lambda mdata: stx.pp.prepare(mdata, max_features=2000),
    "2,000 most variable": lambda mdata: stx.pp.select_variable(mdata, n_top=2000),
    "500 along the genome": lambda mdata: stx.pp.prepare(mdata, max_features=500),
    "cis": stx.pp.select_cis,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--chains", type=int, default=16)
    options = parser.parse_args()
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    data = Path(os.environ["STRATOMICS_TEST_DATA"])
    print("cohort\tselection\tfeatures\tsubtypes\tARI published\tARI all genes\tCPU s")
    for cohort in ("tcga_lgg", "tcga_luad"):
        folder = data / "cohorts" / cohort
        mdata = stx.io.read_cohort(
            {"cn": folder / "cn_hg19.seg.gz", "expression": folder / "expr_z.tsv.gz"},
            clinical=folder / "clinical.tsv.gz",
            genes=data / "reference" / "genes_hg19.tsv.gz",
            build="hg19",
            genes_build="hg19",
        )
        stx.pp.discretize(mdata)
        published, whole = mdata.obs["subtype"].dropna(), None
        for way, select in WAYS.items():
            for view in mdata.mod.values():
                view.var.drop(columns="selected", errors="ignore", inplace=True)
            select(mdata)
            rows = []
            for seed in range(options.seeds):
                start = time.process_time()
                stx.tl.psdf(mdata, rng=seed, n_chains=options.chains)
                labels = mdata.obs["psdf"].cat.codes
                whole = labels if whole is None else whole
                agreement = (
                    adjusted_rand_score(published, labels[published.index]),
                    adjusted_rand_score(whole, labels),
                )
                rows.append((labels.max() + 1, *agreement, time.process_time() - start))
            sizes = " + ".join(str(features_in_use(view).sum()) for view in mdata.mod.values())
            print(cohort, way, sizes, *np.mean(rows, axis=0).round(2), sep="\t", flush=True)


if __name__ == "__main__":
    main()

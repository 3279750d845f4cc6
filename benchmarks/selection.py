"""Compare ways of thinning whole-genome input, on the cohorts in STRATOMICS_TEST_DATA."""

import argparse
import logging
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from mudata import MuData
from sklearn.metrics import adjusted_rand_score

import stratomics as stx
from stratomics._core.views import features_in_use

WAYS = {
    "all genes": lambda mdata: None,
    "2,000 along the genome": lambda mdata: stx.pp.prepare(mdata, max_features=2000),
    "2,000 most variable": lambda mdata: stx.pp.select_variable(mdata, n_top=2000),
    "500 along the genome": lambda mdata: stx.pp.prepare(mdata, max_features=500),
    "cis": stx.pp.select_cis,
}


def subtypes(mdata: MuData, seed: int, n_chains: int) -> pd.Series:
    stx.tl.psdf(mdata, rng=seed, n_chains=n_chains)
    return mdata.obs["psdf"].cat.codes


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
            start = time.process_time()
            fits = [subtypes(mdata, seed, options.chains) for seed in range(options.seeds)]
            seconds = (time.process_time() - start) / len(fits)
            # Each fit is held against the fit on all genes from another seed, so never against itself.
            whole = whole or [*fits[1:], fits[0]]
            rows = [
                (
                    fit.nunique(),
                    adjusted_rand_score(published, fit[published.index]),
                    adjusted_rand_score(other, fit),
                )
                for fit, other in zip(fits, whole, strict=True)
            ]
            sizes = " + ".join(str(features_in_use(view).sum()) for view in mdata.mod.values())
            print(cohort, way, sizes, *np.mean(rows, axis=0).round(2), f"{seconds:.1f}", sep="\t", flush=True)


if __name__ == "__main__":
    main()

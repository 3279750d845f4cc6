"""Compare ways of thinning whole-genome input, on the cohorts in STRATOMICS_TEST_DATA."""

import logging
import os
import time
from pathlib import Path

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


def main() -> None:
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
            stx.tl.psdf(mdata, n_jobs=1)
            seconds, found = time.process_time() - start, mdata.obs["psdf"].cat.codes
            whole = found if whole is None else whole
            scores = adjusted_rand_score(published, found[published.index]), adjusted_rand_score(whole, found)
            sizes = " + ".join(str(features_in_use(view).sum()) for view in mdata.mod.values())
            figures = (f"{figure:.2f}" for figure in (*scores, seconds))
            print(cohort, way, sizes, found.nunique(), *figures, sep="\t", flush=True)


if __name__ == "__main__":
    main()

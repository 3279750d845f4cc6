"""CPU seconds for 20,000 features by 1,000 patients to cross between Python and R, beside R's own work."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from rpy2.robjects import r

import stratomics as stx


def timed(label: str, work: Callable[[], Any]) -> Any:
    began = time.process_time()
    result = work()
    print(f"{time.process_time() - began:6.2f}  {label}")
    return result


def main() -> None:
    rng = np.random.default_rng(0)
    patients = pd.DataFrame({"group": rng.choice(["a", "b"], 1000)}, index=[f"P{n}" for n in range(1000)])
    view = AnnData(rng.standard_normal((1000, 20_000), dtype=np.float32), obs=patients[[]])
    mdata = stx.io.make_cohort({"expression": view}, patients)

    timed("loading R's packages, once", lambda: r("loadNamespace('MultiAssayExperiment'); library(limma)"))
    stx.r.from_bioconductor(stx.r.to_multiassay(stx.datasets.tcga_acc()))
    cohort = timed("r.to_multiassay", lambda: stx.r.to_multiassay(mdata))
    experiment = r("function(x) x[[1]]")(cohort)
    timed("r.from_bioconductor, SummarizedExperiment", lambda: stx.r.from_bioconductor(experiment))
    timed("r.from_bioconductor, MultiAssayExperiment", lambda: stx.r.from_bioconductor(cohort))
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "experiment.rds"))
        r["saveRDS"](experiment, path)
        timed("r.from_bioconductor, .rds file", lambda: stx.r.from_bioconductor(path))
        timed("  R's readRDS", lambda: r["readRDS"](path))
        r("function(path) saveRDS(data.frame(a = paste0('A', 1:2e5), b = paste0('B', 1:2e5)), path)")(path)
        timed("r.read_saved, 200,000 rows of text", lambda: stx.r.read_saved(path))
        timed("  R's readRDS", lambda: r["readRDS"](path))
    timed("r.limma, two groups", lambda: stx.r.limma(mdata, "group"))
    in_r = r("""function(x) for (g in c("a", "b")) {
      eBayes(lmFit(SummarizedExperiment::assay(x[[1]]), cbind(1, x$group == g)))
    }""")
    timed("  the same in R", lambda: in_r(cohort))


if __name__ == "__main__":
    main()

"""Writes this folder's .h5mu files and predictions. Run it with commit 81fde51 installed, then make.R."""

import itertools
from pathlib import Path

import pandas as pd

import stratomics as stx

HERE = Path(__file__).parent
PHENOTYPES = ["age", "sex", "stage", "C1A_C1B"]
BRIEF = {"n_chains": 2, "n_sweeps": 30, "rng": 1}
MODELS = {
    "psdf": {"n_subtypes": 3},
    "mixed_factor": {"phenotypes": PHENOTYPES, "n_subgroups": 3, "n_topics": 2, "max_features": 12},
    "product_multinomial": {"phenotypes": PHENOTYPES, "n_classes": 3, "max_features": 12},
    "simplex_factor": {"phenotypes": PHENOTYPES, "n_factors": 2, "max_features": 12},
    "two_stage": {"phenotypes": PHENOTYPES, "n_subgroups": 2},
}

for model, options in MODELS.items():
    acc = stx.datasets.tcga_acc()
    views = {name: acc.mod[name][:, :60].copy() for name in ("cn", "expression")}
    mdata = stx.io.make_cohort(views, acc.obs)
    genes = list(views["expression"].var_names)
    stx.pp.prepare(mdata)
    getattr(stx.tl, model)(mdata, **options, **BRIEF)
    stx.tl.survival(mdata, covariates="age", n_permutations=99)
    stx.tl.associations(mdata, n_permutations=99)
    stx.tl.markers(mdata)
    stx.tl.network_modules(mdata, pd.DataFrame(itertools.pairwise(genes), columns=["a", "b"]))
    stx.tl.enrichment(mdata, {f"set {n}": genes[n::4] for n in range(4)})
    stx.tl.diagnostics(mdata)
    if model != "psdf":
        stx.tl.mutual_information(mdata)
    stx.io.write(mdata, HERE / f"{model}.h5mu")
    stx.io.write_table(stx.tl.predict(mdata, mdata).round(4), HERE / f"{model}.tsv")

"""Writes this folder's results, signature and predictions. Run it with commit f9cc050 installed."""

from pathlib import Path

import numpy as np
from anndata import AnnData

import stratomics as stx

HERE = Path(__file__).parent

acc = stx.datasets.tcga_acc()
views = {name: acc.mod[name][:, :60].copy() for name in ("cn", "expression")}
# Made-up methylation, whose first probe lies on X.
views["methylation"] = AnnData(np.random.default_rng(0).beta(2, 2, (acc.n_obs, 20)), obs=acc.obs[[]])
views["methylation"].var_names = ["cg00011200", *(f"cg9900{probe:04}" for probe in range(19))]
mdata = stx.io.make_cohort(views, acc.obs)
stx.pp.adjust(mdata, "sex", views="expression")
stx.pp.prepare(mdata)
stx.tl.guided_subtypes(mdata)
stx.tl.mixed_factor(
    mdata, phenotypes=["age", "stage"], n_subgroups=3, n_topics=2, max_features=12, n_chains=2, n_sweeps=30
)
stx.tl.psdf(mdata, n_subtypes=3, n_chains=2)
for key in ("guided", "mixed_factor", "psdf"):
    stx.tl.survival(mdata, groupby=key, n_permutations=99)
    stx.tl.markers(mdata, groupby=key)
    stx.io.write_table(stx.tl.predict(mdata, mdata, key=key).round(4), HERE / f"{key}.tsv")
stx.io.write(mdata, HERE / "result.h5mu")
stx.io.write_signature(stx.tl.signature(mdata), HERE / "signature.json")
predicted = stx.tl.predict(stx.io.read_signature(HERE / "signature.json"), mdata)
stx.io.write_table(predicted.round(4), HERE / "signature.tsv")

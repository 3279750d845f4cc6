"""Draws overview.png from the bundled cohort: python docs/images/overview.py"""

from pathlib import Path

from matplotlib.figure import Figure

import stratomics as stx

mdata = stx.datasets.tcga_acc()
stx.pp.discretize(mdata)
stx.tl.psdf(mdata)
stx.tl.survival(mdata)

figure = Figure(figsize=(11, 4.2), layout="constrained")
left, right = figure.subplots(1, 2, width_ratios=(1.3, 1), gridspec_kw={"wspace": 0.06})
stx.pl.heatmap(
    mdata, views=["cn", "expression"], n_features=60, sort_by="subtype", tracks=["C1A_C1B", "stage"], ax=left
)
stx.pl.survival(mdata, ax=right)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=130, metadata={"Software": None})

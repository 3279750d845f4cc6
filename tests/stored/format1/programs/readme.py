import stratomics as stx

mdata = stx.datasets.tcga_acc()  # or stx.io.read_cohort({"cn": "cn.tsv", "expression": "rna.tsv"})
stx.pp.prepare(mdata)
stx.tl.psdf(mdata)  # mdata.obs["psdf"], mdata.obs["psdf_p_fused"], ...
stx.tl.survival(mdata)
stx.pl.heatmap(mdata)
stx.io.write(mdata, "result.h5mu")

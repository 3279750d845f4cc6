# %% [markdown]
# # Subtypes in a scanpy notebook
#
# From a MuData to subtypes, a UMAP, survival, markers and a saved file, on the bundled cohort of
# adrenocortical carcinomas from The Cancer Genome Atlas. It needs scanpy. Run it as a script, or open it as
# a notebook in Jupytext or VS Code. It writes its files to the working folder.

# %%
import mudata
import scanpy as sc

import stratomics as stx

# %% [markdown]
# ## The cohort
#
# A cohort is a MuData with one modality for each view, patients in rows, and clinical columns in `obs`.
# Views need not hold the same patients. For your own, use `mudata.MuData({"cn": cn, "expression": rna})`,
# or `stx.io.read_cohort`, which also reads files and matches sample ids.

# %%
mdata = stx.datasets.tcga_acc()
print(mdata)

# %% [markdown]
# ## Subtypes
#
# As in scanpy, both steps work in place. `discretize` adds `layers["calls"]` to each view and leaves `X`
# alone. `psdf` learns the number of subtypes, and for each patient whether the views agree.

# %%
stx.pp.discretize(mdata)
stx.tl.psdf(mdata)
print(mdata.obs[["psdf", "psdf_confidence", "psdf_p_fused"]].head())
print("Agreement between chains:", mdata.uns["psdf"]["diagnostics"]["chain_agreement"])

# %% [markdown]
# ## What they are
#
# A line for each subtype, and the figures behind it. `stx.pl.data` gives any plot's numbers as a table.

# %%
for subtype in stx.tl.describe(mdata).itertuples():
    print(f"{subtype.group}: {subtype.description}")

stx.pl.heatmap(mdata, tracks=["age", "stage", "COC"]).figure.savefig("heatmap.pdf")
stx.pl.copy_number(mdata).figure.savefig("copy_number.pdf")
print(
    stx.pl.data(mdata, "agreement", labels="COC").pivot(index="group", columns="label", values="n_patients")
)

# %% [markdown]
# ## On a UMAP
#
# scanpy embeds the expression view alone, without knowing the subtypes. Assigning the columns aligns them
# by patient id, and `stx.pl.palette` keeps each subtype in the colour that it has in every other plot.

# %%
rna = mdata["expression"].copy()
rna.obs["subtype"] = mdata.obs["psdf"]
rna.obs["p_fused"] = mdata.obs["psdf_p_fused"]

sc.pp.log1p(rna)
sc.pp.scale(rna)
sc.pp.pca(rna, n_comps=20)
sc.pp.neighbors(rna, n_neighbors=10)
sc.tl.umap(rna)
figure = sc.pl.umap(
    rna, color=["subtype", "p_fused"], palette=stx.pl.palette(mdata), size=300, return_fig=True
)
figure.savefig("umap.png", bbox_inches="tight")

# %% [markdown]
# ## Survival
#
# The model never saw the outcomes, so this is a fair test of the subtypes. Each analysis returns its
# answer and keeps it in `mdata.uns["psdf"]`, where the plots and the report find it.

# %%
survival = stx.tl.survival(mdata, covariates=["age"])
print(survival["cox"][["variable", "level", "hazard_ratio", "lower", "upper"]])
stx.pl.survival(mdata).figure.savefig("survival.pdf")

# %% [markdown]
# ## Markers
#
# Each subtype against the rest, by effect. The same data made the subtypes, so no p-value here is evidence.

# %%
markers = stx.tl.markers(mdata)
best = markers[markers["view"] == "expression"].groupby("group", observed=True).head(3)
print(best[["group", "gene", "direction", "effect"]])

# %% [markdown]
# ## Saving
#
# The report is one file that opens in any browser. The `.h5mu` file holds the data, the fit and the
# answers. mudata reads it back, and `stx.tl.predict` assigns new patients from it.

# %%
stx.report.write(mdata, "report.html", title="TCGA adrenocortical carcinoma")
stx.io.write(mdata, "result.h5mu")

saved = mudata.read_h5mu("result.h5mu")
print("\n".join(stx.report.summary(saved)))

# %% [markdown]
# # Clinical phenotypes with genomics
#
# Subgroups from clinical and genomic data together, what depends on what, and whether the model predicts
# better than simpler ones, on the bundled cohort of adrenocortical carcinomas from The Cancer Genome Atlas.
# Run it as a script, or open it as a notebook in Jupytext or VS Code. It writes its figures to the working
# folder.

# %%
import stratomics as stx

mdata = stx.datasets.tcga_acc()
stx.pp.discretize(mdata)

# %% [markdown]
# ## Subgroups
#
# Phenotypes are columns of `obs`: text, categories or numbers, with gaps. Age is cut where we say; without
# `bands` it would be cut at its quintiles. The cohort is first tested against one correlated cloud. The
# number of subgroups is then the largest at which each of them replicates between halves of the patients.

# %%
variables = {
    "phenotypes": ["age", "sex", "stage", "t_stage", "n_stage", "residual_tumor"],
    "bands": {"age": [40, 60]},
}
stx.tl.mixed_factor(mdata, **variables)
fit = mdata.uns["mixed_factor"]
print(fit["subgroups"])
print("Against one cloud, p =", fit["evidence"]["p_value"])
print(fit["evidence"]["numbers"][["replicability", "chance", "overlap"]])
print("Agreement between chains:", fit["diagnostics"]["chain_agreement"])

# %% [markdown]
# A profile is the probability of each level of a variable in a subgroup, with a 95% interval.

# %%
print(fit["profiles"].query("variable == 'stage'").pivot(index="level", columns="subgroup", values="mean"))
stx.pl.subgroups(mdata).figure.savefig("subgroups.png")
stx.pl.subgroups(mdata, "age").figure.savefig("age.png")

# %% [markdown]
# Survival was not among the phenotypes, so it is a fair check of the subgroups.

# %%
print(stx.tl.survival(mdata, groupby="mixed_factor")["test"])

# %% [markdown]
# ## What depends on what
#
# Mutual information comes from the fitted model, so it has intervals and needs no complete cases. A few
# subgroups carry only part of the dependence, so the model is fitted again at the size that predicts best.

# %%
information = stx.tl.mutual_information(mdata)
print(information["pairs"].head())
print(information["mean"]["stage"].drop("stage").nlargest(3))
stx.pl.mutual_information(mdata).figure.savefig("information.png")

# %% [markdown]
# `describe` puts each subgroup, and the strongest pairs, into words.

# %%
print(*stx.tl.describe(mdata)["description"], sep="\n")
print(*mdata.uns["mixed_factor"]["describe"]["pairs"]["text"].head(), sep="\n")

# %% [markdown]
# ## Against the baselines
#
# Each model is fitted to four fifths of the patients and scored on the rest, five times. Judge a gap by
# `difference_se`, the standard error of the paired difference. Sizes left unset would be searched again
# inside each fold.

# %%
print(stx.tl.compare_models(mdata, **variables, n_folds=5, n_subgroups=4, n_topics=3, n_factors=3))
stx.pl.model_comparison(mdata).figure.savefig("comparison.png")

# %% [markdown]
# ## Two stages, and new patients
#
# `two_stage` lets the phenotypes alone make broad subgroups, then looks for genomic subtypes inside each.

# %%
stx.tl.two_stage(mdata, phenotypes=variables["phenotypes"], bands=variables["bands"])
print(mdata.uns["two_stage"]["stages"])
print(mdata.obs["two_stage"].value_counts(sort=False))

# %% [markdown]
# Any of these fits can place new patients, even from clinical data alone. Three of our own stand in for them.

# %%
new = mdata.obs[variables["phenotypes"]].head(3)
print(stx.tl.predict(mdata, new, key="mixed_factor"))
print(stx.tl.log_predictive(mdata, new, key="mixed_factor"))

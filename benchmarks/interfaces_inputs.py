"""A simulated study for interfaces.py, as the files and the objects that the public functions take."""

from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

import cohorts
import reading
import stratomics as stx

PHENOTYPES = ["age", "sex", "stage", "grade"]

_PROFILES = {
    "cn.tsv": ("COPY_NUMBER_ALTERATION", "DISCRETE"),
    "expression.tsv": ("MRNA_EXPRESSION", "CONTINUOUS"),
    "clinical.tsv": ("CLINICAL", "PATIENT_ATTRIBUTES"),
}

_R_OBJECTS = """function(cohort) {
  values <- SummarizedExperiment::assay(cohort[["expression"]])
  saveRDS(cohort[["expression"]], "experiment.rds")
  setClass("cghCall", contains = getClass("eSet", where = asNamespace("Biobase")), where = globalenv())
  list(
    limma = limma::eBayes(limma::lmFit(values, model.matrix(~ cohort$psdf))),
    survfit = survival::survfit(survival::Surv(cohort$os_days, cohort$os_event) ~ cohort$psdf),
    cghcall = new("cghCall", calls = SummarizedExperiment::assay(cohort[["cn"]]))
  )
}"""


def simulate(n_patients: int, n_genes: int) -> MuData:
    """Copy-number calls and expression that follows them, with positions, clinical columns and survival."""
    rng = np.random.default_rng(n_patients)
    truth = stx.datasets.simulate_fusion(n_patients=n_patients, n_features=n_genes, rng=rng)
    cn, calls = (view.X for view in truth.mod.values())
    group = truth.obs["true_cn"].cat.codes.to_numpy()
    clinical = {
        "age": rng.normal(55 + 3 * group, 10).round(),
        "sex": rng.choice(["female", "male"], n_patients),
        "stage": np.array(["I", "II", "III", "IV"])[rng.binomial(3, 0.1 + 0.2 * group)],
        "grade": np.array(["low", "high"])[rng.binomial(1, 0.9 - 0.2 * group)],
        "site": rng.choice(list("ABCDEFGH"), n_patients),
        "os_days": rng.exponential(2000 / (1 + group)).round() + 1,
        "os_event": rng.integers(2, size=n_patients),
    }
    expression = (8 + calls + 0.3 * cn + rng.normal(0, 0.4, cn.shape)).astype(np.float32)
    genes = reading.gene_positions().set_index("gene").rename_axis(None)[:n_genes]
    views = {
        name: AnnData(values, obs=truth.obs[[]], var=genes.copy())
        for name, values in (("cn", cn), ("expression", expression))
    }
    return stx.io.make_cohort(views, pd.DataFrame(clinical, index=truth.obs_names))


def write_files(cohort: MuData) -> None:
    """Into the working folder, which thereby becomes a cBioPortal study too."""
    rng, genes, patients = np.random.default_rng(0), cohort["cn"].var_names, list(cohort.obs_names)
    for name, cell in (("cn", "%d"), ("expression", "%.4f")):
        line = "%s" + f"\t{cell}" * len(patients) + "\n"
        with Path(f"{name}.tsv").open("w") as table:
            print("Hugo_Symbol", *patients, sep="\t", file=table)
            table.writelines(
                line % (gene, *row.tolist()) for gene, row in zip(genes, cohort[name].X.T, strict=True)
            )
    cohort.obs.to_csv("clinical.tsv", sep="\t", index_label="PATIENT_ID")
    reading.write_segments(Path("cn.seg"), patients)
    reading.write_calls(Path("calls.maf"), patients)
    # Like a real interaction network, this one has hubs.
    edges = rng.permutation(genes)[np.array(nx.barabasi_albert_graph(len(genes), 5, seed=0).edges)]
    pd.DataFrame(edges, columns=["gene1", "gene2"]).to_csv("network.tsv", sep="\t", index=False)
    # Every other set is a run of neighbours, which the simulation gives a signal or not together.
    sets = [genes[at : at + 50] if at % 10 else rng.choice(genes, 50) for at in range(0, len(genes), 5)]
    Path("sets.gmt").write_text("".join(f"SET{n}\t-\t" + "\t".join(s) + "\n" for n, s in enumerate(sets)))
    Path("meta_study.txt").write_text("cancer_study_identifier: simulated\n")
    for name, (alteration, datatype) in _PROFILES.items():
        fields = f"genetic_alteration_type: {alteration}\ndatatype: {datatype}\ndata_filename: {name}\n"
        Path(f"meta_{name}.txt").write_text(fields)


def save_cohorts(raw: MuData, mixed_options: dict[str, Any], comparison_options: dict[str, Any]) -> None:
    """The cohort at each stage of an analysis, as .h5mu files for both languages."""
    prepared = stx.pp.prepare(raw, copy=True)
    fit = stx.tl.psdf(prepared, copy=True)
    stx.tl.survival(fit)
    stx.tl.associations(fit)
    stx.tl.markers(fit)
    stx.tl.network_modules(fit, "network.tsv")
    stx.tl.enrichment(fit, "sets.gmt")
    stx.tl.confounding(fit)
    stx.tl.describe(fit)
    stx.io.write_signature(stx.tl.signature(fit), "signature.json")
    mixed = stx.tl.mixed_factor(prepared, **mixed_options, copy=True)
    stx.tl.mutual_information(mixed)
    stx.tl.compare_models(mixed, **comparison_options)
    new = cohorts.among(raw, raw.obs_names[::2])
    mutated = stx.io.read_cohort({"mutations": "calls.maf"}, clinical="clinical.tsv")
    stages = {"raw": raw, "prepared": prepared, "fit": fit, "mixed": mixed, "new": new, "mutated": mutated}
    for name, cohort in stages.items():
        stx.io.write(cohort, f"{name}.h5mu")


def load() -> dict[str, Any]:
    objects = {path.stem: stx.io.read_cohort(path) for path in Path().glob("*.h5mu")}
    objects["signature"] = stx.io.read_signature("signature.json")
    objects["validation"] = stx.tl.validate(objects["signature"], objects["new"], refit=False)
    obs = objects["raw"].obs
    return objects | {"views": dict(objects["raw"].mod), "obs": obs, "age": obs["age"], "site": obs["site"]}


def r_objects(fit: MuData) -> dict[str, Any]:
    from rpy2.robjects import r

    cohort = stx.r.to_multiassay(fit)
    return {"multiassay": cohort, **dict(r(_R_OBJECTS)(cohort).items())}

"""The tutorial's code, and stand-ins for its downloads: an extract of TCGA-LGG, laid out as Xena does."""

import re
from pathlib import Path

import pandas as pd

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
SURVIVAL = {"patient": "_PATIENT", "os_event": "OS", "os_days": "OS.time"}
CLINICAL = {
    "age": "age_at_initial_pathologic_diagnosis",
    "sex": "gender",
    "histology": "histological_type",
    "grade": "neoplasm_histologic_grade",
}


def code(language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE))


def write_downloads(test_data, folder):
    for view in ("cn", "expression", "mutations"):
        table = pd.read_csv(test_data / f"cohorts/tcga_lgg_multi/{view}.tsv.gz", sep="\t", index_col=0)
        table = table.add_suffix("-01").rename_axis("Gene Symbol" if view == "cn" else "sample")
        table.to_csv(folder / f"{view}.tsv.gz", sep="\t", compression={"method": "gzip", "compresslevel": 1})
    patients = pd.read_csv(test_data / "cohorts/tcga_lgg/clinical.tsv.gz", sep="\t")
    patients.index = (patients["patient"] + "-01").to_numpy()
    for name, label, columns in (("survival", "sample", SURVIVAL), ("clinical", "sampleID", CLINICAL)):
        table = patients[list(columns)].rename(columns=columns)
        table.to_csv(folder / f"{name}.tsv", sep="\t", index_label=label)

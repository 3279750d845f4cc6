"""One cohort, saved as users really save it, gives the subtypes of the clean files."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

from stratomics.cli import main

SHORT = ("--chains", "2", "--sweeps", "20", "--quiet")


def tsv(table, path, **options):
    table.to_csv(path, **{"sep": "\t", "na_rep": "NA"} | options)
    return path


def text(change, suffix=".txt"):
    def save(table, path):
        path = path.with_suffix(suffix)
        path.write_bytes(change(table.to_csv(sep="\t", na_rep="NA")).encode())
        return path

    return save


def spreadsheet(table, path):
    table.to_excel(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


def sparse_h5ad(table, path):
    view = AnnData(sparse.csr_matrix(table.T.to_numpy(float)))
    view.obs_names, view.var_names = list(table.columns), list(table.index)
    view.write_h5ad(path.with_suffix(".h5ad"))
    return path.with_suffix(".h5ad")


def annotated(table, path):
    notes = pd.DataFrame({"Entrez_Gene_Id": np.arange(len(table)) + 100, "Cytoband": "1p36.33"}, table.index)
    return tsv(pd.concat([notes, table], axis=1).rename_axis("Hugo_Symbol"), path)


def with_normals(table, path):
    normals = table.iloc[::-1, :5].set_axis(table.index).add_suffix("-11A")
    return tsv(pd.concat([normals, table.add_suffix("-01A")], axis=1), path)


def with_useless_genes(table, path):
    extra = pd.DataFrame([[1], [np.nan], [np.inf]], ["FLAT", "EMPTY", "ENDLESS"]).reindex(
        columns=[0] * table.shape[1]
    )
    return tsv(pd.concat([table, extra.set_axis(table.columns, axis=1)]).rename_axis("gene"), path)


def in_words(table, path):
    return tsv(table.clip(-1, 1).map({-1: "Loss", 0: "Diploid", 1: "Gain"}.get), path)


def shuffled(table, path):
    return tsv(table.sample(frac=1, axis=1, random_state=1), path)


BOTH = ("cn", "expression")
WAYS = {
    "commas": (BOTH, lambda table, path: tsv(table, path.with_suffix(".csv"), sep=",")),
    "semicolons and decimal commas": (BOTH, lambda table, path: tsv(table, path, sep=";", decimal=",")),
    "gzip": (BOTH, lambda table, path: tsv(table, path.with_suffix(".tsv.gz"))),
    "xlsx": (["expression"], spreadsheet),
    "sparse h5ad": (BOTH, sparse_h5ad),
    "byte-order mark and CRLF": (BOTH, text(lambda lines: "\ufeff" + lines.replace("\n", "\r\n"))),
    "CR and empty rows": (BOTH, text(lambda lines: lines.replace("\n", "\r\r"))),
    "comments and a title": (BOTH, text(lambda lines: "# exported\nSupplementary table 2\n" + lines)),
    "R's short header": (BOTH, text(lambda lines: lines.removeprefix("gene\t"))),
    "annotation columns": (BOTH, annotated),
    "patients in rows": (["expression"], lambda table, path: tsv(table.T.rename_axis("sample"), path)),
    "barcodes with dots": (
        ["expression"],
        lambda t, path: tsv(t.rename(columns=lambda c: c.replace("-", ".") + ".01A"), path),
    ),
    "normals": (BOTH, with_normals),
    "patients in another order": (BOTH, shuffled),
    "a gene twice": (BOTH, lambda table, path: tsv(pd.concat([table, table[:3]]), path)),
    "useless genes": (BOTH, with_useless_genes),
    "calls in words": (["cn"], in_words),
    "log ratios": (["cn"], lambda table, path: tsv(table * 0.45 + 0.01, path)),
    "logged expression": (["expression"], lambda table, path: tsv(np.log2(table + 1), path)),
    "z-scores": (
        ["expression"],
        lambda t, path: tsv(t.sub(t.mean(axis=1), axis=0).div(t.std(axis=1), axis=0), path),
    ),
}


def run(files, out):
    arguments = ["--copy-number", files["cn"], "--expression", files["expression"], "--out", out]
    assert main(["run", *map(str, arguments), *SHORT]) == 0
    return out


@pytest.fixture(scope="module")
def clean_runs():
    return {}


@pytest.mark.usefixtures("quick_report")
@pytest.mark.parametrize("way", WAYS)
def test_the_subtypes_are_those_of_the_clean_files(
    acc_tables, acc_files, subtypes, clean_runs, tmp_path, way
):
    if not clean_runs:
        clean_runs["subtypes"] = subtypes(run(acc_files, tmp_path / "clean"))["subtype"]
    names, save = WAYS[way]
    files = acc_files | {name: save(acc_tables[name], tmp_path / f"{name}.tsv") for name in names}
    found = subtypes(run(files, tmp_path / "out"))["subtype"]
    assert clean_runs["subtypes"].nunique() > 1
    assert found.to_dict() == clean_runs["subtypes"].to_dict()

"""One cohort, saved as users really save it, gives the subtypes of the clean files."""

from itertools import chain

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import stratomics as stx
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
    bands = stx.datasets.tcga_acc()["cn"].var["cytoband"]
    notes = pd.DataFrame({"Entrez_Gene_Id": np.arange(len(table)) + 100, "Cytoband": bands}, table.index)
    return tsv(pd.concat([notes, table], axis=1).rename_axis("Hugo_Symbol"), path)


def with_other_samples(table, path):
    others = [table.iloc[::-1].set_axis(table.index).add_suffix(code) for code in ("-11A", "-06A", "-01B")]
    return tsv(pd.concat([*others, table.add_suffix("-01A")], axis=1), path)


def with_useless_genes(table, path):
    extra = pd.DataFrame([[1], [np.nan], [np.inf]], ["FLAT", "EMPTY", "ENDLESS"]).reindex(
        columns=[0] * table.shape[1]
    )
    return tsv(pd.concat([table, extra.set_axis(table.columns, axis=1)]).rename_axis("gene"), path)


def with_an_empty_patient(table, path):
    spellings = np.resize(["NA", "NaN", "null", "", "[Not Available]", "[Not Evaluated]"], len(table))
    return tsv(table.assign(**{"TCGA-ZZ-0000": spellings}), path)


def with_dates(table, path):
    # The sampler takes features in the order of their names, which this keeps.
    table = table.sort_index()
    return tsv(table.set_axis(["1-Mar", "1-Mar", *table.index[2:]]), path)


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
    "normals, metastases and second vials": (BOTH, with_other_samples),
    "patients in another order": (BOTH, shuffled),
    "a gene twice": (BOTH, lambda table, path: tsv(pd.concat([table, table[:3]]), path)),
    "useless genes": (BOTH, with_useless_genes),
    "an empty patient": (BOTH, with_an_empty_patient),
    "symbols made into dates": (BOTH, with_dates),
    "symbols with a suffix": (BOTH, lambda table, path: tsv(table.rename(index="{}|chr1".format), path)),
    "calls in words": (["cn"], in_words),
    "logged expression": (["expression"], lambda table, path: tsv(np.log2(table + 1), path)),
}
# These are other values, from which the subtypes come, but the same calls.
RESCALED = {
    "log ratios": (["cn"], lambda table, path: tsv(table * 0.45 + 0.01, path)),
    "z-scores": (
        ["expression"],
        lambda t, path: tsv(t.sub(t.mean(axis=1), axis=0).div(t.std(axis=1), axis=0), path),
    ),
}


def run(files, out, *more):
    arguments = ["--copy-number", files["cn"], "--expression", files["expression"], "--out", out, *more]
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


@pytest.mark.parametrize("way", RESCALED)
def test_other_scales_give_the_calls_of_the_clean_files(acc_tables, acc_files, tmp_path, way):
    (name,), save = RESCALED[way]
    clean, other = (
        stx.pp.prepare(stx.io.read_cohort({name: file}), copy=True)[name].to_df("calls")
        for file in (acc_files[name], save(acc_tables[name], tmp_path / "other.tsv"))
    )
    pd.testing.assert_frame_equal(other, clean)


@pytest.mark.usefixtures("quick_report")
def test_logged_counts_are_sized_as_raw_counts_are(acc_tables, acc_files, subtypes, tmp_path):
    depths = np.random.default_rng(0).uniform(0.1, 1, acc_tables["expression"].shape[1])
    counts = (acc_tables["expression"] * depths).round()
    raw, logged = (
        subtypes(run(acc_files | {"expression": tsv(table, tmp_path / f"{name}.tsv")}, tmp_path / name))
        for name, table in {"raw": counts, "logged": np.log2(counts + 1)}.items()
    )
    assert raw["subtype"].nunique() > 1
    assert logged["subtype"].to_dict() == raw["subtype"].to_dict()


@pytest.mark.usefixtures("quick_report")
def test_segments_and_mutation_calls_give_the_subtypes_of_their_tables(acc_tables, subtypes, tmp_path):
    ratios = acc_tables["cn"][stx.datasets.tcga_acc()["cn"].var["chromosome"] != "X"] * 0.45
    mutated = stx.datasets.tcga_acc()["mutations"].to_df().T.sort_index()
    mutated = mutated[mutated.any(axis=1)]
    places = pd.Series(1000 * np.arange(1, len(ratios) + 1), ratios.index)
    genes = pd.DataFrame({"chromosome": 1, "start": places, "end": places + 500})
    segments = (
        ratios.rename_axis(columns="ID").unstack().rename("seg.mean").reset_index().join(genes, on="gene")
    )
    calls = mutated.stack().rename_axis(["Hugo_Symbol", "Tumor_Sample_Barcode"])
    calls = calls[calls == 1].map({1: "Missense_Mutation"}).rename("Variant_Classification")
    (tmp_path / "ids.txt").write_text("\n".join(mutated.columns))

    tables = {
        "--copy-number": tsv(ratios, tmp_path / "cn.tsv"),
        "--mutations": tsv(mutated, tmp_path / "mut.tsv"),
    }
    lists = {
        "--copy-number": tsv(segments.drop(columns="gene"), tmp_path / "cn_hg19.seg", index=False),
        "--genes": tsv(genes, tmp_path / "genes_hg19.tsv"),
        "--mutations": tsv(calls, tmp_path / "calls.maf"),
        "--sequenced": tmp_path / "ids.txt",
    }
    for name, options in {"tables": tables, "lists": lists}.items():
        assert main(["run", *map(str, chain(*options.items())), "--out", str(tmp_path / name), *SHORT]) == 0
    assert subtypes(tmp_path / "tables")["subtype"].nunique() > 1
    pd.testing.assert_frame_equal(subtypes(tmp_path / "lists"), subtypes(tmp_path / "tables"))


@pytest.mark.usefixtures("quick_report")
def test_ids_and_levels_stay_text_in_every_output(acc_tables, tmp_path):
    odd = dict(zip(acc_tables["cn"].columns, ["NA", "007", "<b>x</b>", 'a"b', "a/b", "=1+1"], strict=False))
    files = {name: tsv(acc_tables[name].rename(columns=odd), tmp_path / f"{name}.tsv") for name in BOTH}
    clinical = pd.DataFrame({"ER/HER2": ["HER2+/ER-", "1"] * 3}, pd.Index(odd.values(), name="patient"))
    out = run(files, tmp_path / "out", "--clinical", tsv(clinical, tmp_path / "clinical.tsv"))
    written = pd.read_csv(out / "subtypes.tsv", sep="\t", keep_default_na=False)["patient"]
    assert {"NA", "007", "<b>x</b>", 'a"b', "a/b", "'=1+1"} <= set(written)
    stored = stx.io.read_cohort(out / "result.h5mu").obs["ER/HER2"]
    assert stored.dropna().to_dict() == clinical["ER/HER2"].to_dict()

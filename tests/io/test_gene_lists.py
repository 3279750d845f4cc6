"""Gene sets and networks in the layouts that people keep them in."""

import pandas as pd
import pytest

import stratomics as stx
from real_r import require_r, run_r

SETS = {"P53": ["TP53", "MDM2", "ATM"], "RAS": ["KRAS", "BRAF"]}
EDGES = [("MDM2", "TP53"), ("BRAF", "KRAS"), ("EGFR", "KRAS")]


def saved(tmp_path, name, text):
    (tmp_path / name).write_text(text.replace(" / ", "\n").replace(" ", "\t") + "\n")
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sets.gmt", "P53 na TP53 MDM2 ATM / RAS na KRAS BRAF"),
        ("sets.gmt", "P53 3 TP53 MDM2 ATM / RAS 2 KRAS BRAF"),
        ("sets.gmt", "P53 TP53 MDM2 ATM / RAS KRAS BRAF"),
        ("enrichr.txt", "P53  TP53,1.0 MDM2,0.5 ATM,1.0 / RAS  KRAS,1.0 BRAF,1.0"),
        ("sets.gmx", "P53 RAS / na na / TP53 KRAS / MDM2 BRAF / ATM "),
        ("columns.csv", "P53,RAS / TP53,KRAS / MDM2,BRAF / ATM,"),
        ("titled.txt", "Title   / P53 RAS  / TP53 KRAS  / MDM2 BRAF  / ATM  "),
        ("long.txt", "P53 TP53 / P53 MDM2 / P53 ATM / RAS KRAS / RAS BRAF"),
        ("turned.txt", "TP53 P53 / MDM2 P53 / ATM P53 / KRAS RAS / BRAF RAS"),
        ("long.csv", ",A,B / 1,P53,TP53 / 2,P53,MDM2 / 3,P53,ATM / 7,RAS,KRAS / 8,RAS,BRAF"),
        ("lists.txt", "pathway genes / P53 TP53,MDM2,ATM / RAS KRAS,BRAF"),
    ],
)
def test_gene_sets(tmp_path, name, text):
    assert stx.io.read_gene_sets(saved(tmp_path, name, text)) == SETS


def test_a_set_named_for_a_gene_does_not_gain_it(tmp_path):
    path = saved(tmp_path, "targets.gmt", "MYC MYC NPM1 LDHA / TP53 TP53 MDM2 BAX / E2F1 E2F1 CCNE1 MCM2")
    assert stx.io.read_gene_sets(path)["MYC"] == ["NPM1", "LDHA"]


@pytest.mark.parametrize(
    "text",
    [
        "TP53 MDM2 / KRAS BRAF / EGFR KRAS",
        "bait prey / TP53 MDM2 / KRAS BRAF / EGFR KRAS",
        "A B / 1 TP53 MDM2 / 5 KRAS BRAF / 6 EGFR KRAS",
        ",V1,V2,V3 / 0,TP53,MDM2,0.9 / 1,KRAS,BRAF,0.8 / 2,EGFR,KRAS,1",
        "1 TP53 MDM2 / 2 KRAS BRAF / 3 EGFR KRAS",
        "TP53 MDM2 NA / KRAS BRAF 0.5 / EGFR KRAS 0.4",
        "TP53 pp MDM2 / KRAS pp BRAF / EGFR pp KRAS",
        "db left right how / x TP53 MDM2 y2h / x KRAS BRAF y2h / x EGFR KRAS ms",
        "TP53 18 NP_1 MDM2 12 NP_2 vv / KRAS 17 NP_3 BRAF 64 NP_4 vt / EGFR 57 NP_5 KRAS 17 NP_3 vv",
    ],
)
def test_networks(tmp_path, text):
    assert list(stx.io.read_network(saved(tmp_path, "edges.txt", text)).itertuples(index=False)) == EDGES


def test_row_numbers_beside_entrez_ids_are_no_genes():
    edges = stx.io.read_network(pd.DataFrame({"x": [7157, 3845], "y": [4193, 673]}))
    assert edges.to_numpy().tolist() == [["4193", "7157"], ["3845", "673"]]


def test_lists_and_tables_saved_by_r(tmp_path):
    require_r()
    code = """
    sets <- list(P53 = c("TP53", "MDM2", NA, "ATM"), RAS = factor(c("KRAS", "BRAF")))
    edges <- data.frame(a = c("X", "TP53", "KRAS", "EGFR"), b = c("X", "MDM2", "BRAF", "KRAS"))[-1, ]
    saveRDS(sets, "sets.rds"); save(edges, sets, file = "edges.rda")
    """
    run_r(code, cwd=tmp_path)
    assert stx.io.read_gene_sets(tmp_path / "sets.rds") == SETS
    assert list(stx.io.read_network(tmp_path / "edges.rda").itertuples(index=False)) == EDGES

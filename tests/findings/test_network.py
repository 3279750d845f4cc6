import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import stratomics as stx
from stratomics._base.errors import InputError
from stratomics.stats import beta_uniform


def genes(*numbers):
    return {f"G{number}" for number in numbers}


@pytest.mark.parametrize("shape", [0.3, 0.001])
def test_mixture_is_recovered_and_its_fdr_holds(shape):
    rng = np.random.default_rng(0)
    null = rng.random(50_000) < 0.7
    log_p = np.log(rng.random(50_000)) / np.where(null, 1, shape)
    mixture = beta_uniform.fit(log_p)
    assert mixture == pytest.approx((0.7, shape), rel=0.04)
    threshold = mixture.log_threshold(0.1)
    assert mixture.fdr(threshold) == pytest.approx(0.1)
    assert 0.07 < null[mixture.scores(log_p, threshold) > 0].mean() < 0.11


def test_the_smallest_of_null_p_values_is_uniform():
    log_p = np.log(np.random.default_rng(0).random((5000, 3)).min(axis=1))
    assert stats.kstest(np.exp(beta_uniform.smallest_of(log_p, np.full(5000, 3))), "uniform").pvalue > 0.01
    assert beta_uniform.smallest_of(np.array([-900.0, 0]), np.array([2, 2])) == pytest.approx(
        [-899.306853, 0]
    )


def test_planted_module_joins_both_views(planted):
    answer = stx.tl.network_modules(*planted, groupby="group", groups="A", fdr=0.001)
    nodes = answer["nodes"].set_index("gene")
    assert set(nodes.index) == genes(*range(15))
    assert list(nodes.loc[["G0", "G7", "G14"], "view"]) == ["cn", "cn+expression", "expression"]
    assert list(nodes.loc[["G0", "G14"], "direction"]) == [1, -1]
    module = answer["modules"].loc["A"]
    assert (module["n_genes"], module["n_edges"], module["optimal"]) == (15, 14, True)
    assert module["score"] == pytest.approx(nodes["score"].sum())


def test_a_limma_table_is_enough_and_a_connector_is_bought(planted):
    p_value = np.linspace(0.01, 1, 300)
    p_value[[3, 4, 6, 7]] = 1e-12, 0, 1e-9, 1e-15
    table = pd.DataFrame({"P.Value": p_value, "logFC": -1.0}, index=[f"G{gene}" for gene in range(300)])
    nodes = stx.tl.network_modules(table, planted[1])["nodes"].set_index("gene")
    assert set(nodes.index) == genes(3, 4, 5, 6, 7)
    assert nodes.loc["G5", "score"] < 0
    assert nodes.loc["G5", "view"] == ""


def test_noise_gives_no_module(planted):
    table = pd.DataFrame(
        {"gene": sorted(genes(*range(300))), "p_value": np.random.default_rng(0).random(300)}
    )
    answer = stx.tl.network_modules(table, planted[1])
    assert answer["modules"].loc["all", "n_genes"] == len(answer["nodes"]) == 0


def test_a_file_with_repeats_and_loops_gives_the_same_module(planted, tmp_path):
    mdata, network = planted
    untidy = pd.concat([network[::-1], network.set_axis([1, 0], axis=1), pd.DataFrame([["G3", "G3"]])])
    untidy.to_csv(tmp_path / "edges.tsv", sep="\t", header=["gene_a", "gene_b"], index=False)
    clean = stx.tl.network_modules(mdata, network, groupby="group")
    for source in (untidy, tmp_path / "edges.tsv"):
        answer = stx.tl.network_modules(mdata, source, groupby="group")
        for part in ("modules", "nodes", "edges"):
            pd.testing.assert_frame_equal(answer[part], clean[part])


def test_markers_of_earlier_labels_are_not_reused(planted):
    mdata, network = planted
    stx.tl.network_modules(mdata, network, groupby="group")
    mdata.obs["group"] = np.repeat(["C", "B", "A"], 40)
    with pytest.raises(InputError, match="have changed; run it again"):
        stx.tl.enrichment(mdata, {"set": genes(*range(9))}, groupby="group", genes="modules")
    assert stx.tl.network_modules(mdata, network, groupby="group")["modules"]["score"].idxmax() == "C"


def test_bad_input_is_named(planted):
    mdata, network = planted
    for options, message in [
        ({"network": pd.DataFrame([[7157, 4193]])}, "same kind of name"),
        ({"network": [("G1", "G2")]}, "must be a file"),
        ({"fdr": 0}, "above 0"),
        ({"groups": "D"}, "groups must be one of"),
        ({"markers": pd.DataFrame({"gene": ["G1"], "direction": [1]})}, "need a column 'p_value'"),
        ({"markers": pd.DataFrame({"gene": ["G1"], "p_value": [7.5]})}, "from 0 to 1"),
    ]:
        with pytest.raises(InputError, match=message):
            stx.tl.network_modules(mdata, **{"network": network, "groupby": "group", **options})


@pytest.mark.slow
def test_breast_cancer_modules_are_proven_readable_and_about_proliferation(test_data):
    folder = test_data / "cohorts/tcga_brca"
    views = {"cn": folder / "cn_log2.tsv.gz", "expression": folder / "expr_z.tsv.gz"}
    mdata = stx.io.read_cohort(views, clinical=folder / "clinical.tsv.gz")
    answer = stx.tl.network_modules(mdata, test_data / "reference/ppi_string.tsv.gz", groupby="pam50")
    assert answer["modules"]["optimal"].all()
    assert answer["modules"]["n_genes"].between(25, 80).all()
    for group, edges in answer["edges"].groupby("group"):
        graph = nx.from_pandas_edgelist(edges)
        assert nx.is_connected(graph)
        assert len(graph) == answer["modules"].loc[group, "n_genes"]
    table = stx.tl.enrichment(mdata, test_data / "reference/hallmark_msigdb.gmt", groupby="pam50")["table"]
    assert table[table["group"] == "LumA"]["gene_set"].iloc[0].endswith(("G2M_CHECKPOINT", "E2F_TARGETS"))

import mudata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st

import stratomics as stx
from real_r import run_r
from stratomics._base.errors import InputError
from stratomics.stats.hypergeometric import upper_tail


def span(start, stop):
    return [f"G{gene}" for gene in range(start, stop)]


SETS = {"front": span(0, 12), "middle": span(6, 16), "tail": span(11, 17), "far": span(100, 140)}


def test_p_values_equal_phyper(planted, tmp_path):
    rng = np.random.default_rng(0)
    sets = {f"S{at}": rng.choice(span(0, 400), rng.integers(2, 150)) for at in range(150)} | SETS
    listed = [*span(0, 25), "G3", "G399"]
    (tmp_path / "sets.gmt").write_text("".join("\t".join([name, "-", *sets[name]]) + "\n" for name in sets))
    code = """
    measured <- paste0("G", 0:299); listed <- paste0("G", 0:24)
    lines <- strsplit(readLines("sets.gmt"), "\t")
    sets <- setNames(lapply(lines, intersect, measured), sapply(lines, `[`, 1))
    sets <- sets[lengths(sets) >= 5 & lengths(sets) <= 80]
    overlap <- lengths(lapply(sets, intersect, listed))
    p_value <- phyper(overlap - 1, lengths(sets), 300 - lengths(sets), 25, lower.tail = FALSE)
    write.csv(data.frame(overlap, p_value, p_adjusted = p.adjust(p_value, "BH"))[overlap > 0, ], "r.csv")
    """
    run_r(code, cwd=tmp_path)
    theirs = pd.read_csv(tmp_path / "r.csv", index_col=0).sort_index()
    ours = stx.tl.enrichment(planted[0], tmp_path / "sets.gmt", genes=listed, max_size=80)["table"]
    ours = ours.set_index("gene_set").sort_index()
    assert list(ours.index) == list(theirs.index)
    np.testing.assert_allclose(ours[theirs.columns], theirs, rtol=1e-10)


@given(st.integers(1, 3000), st.floats(0, 1), st.floats(0, 1))
def test_the_hypergeometric_tail_equals_scipys(total, drawn, marked):
    from scipy.stats import hypergeom

    drawn, marked = round(drawn * total), round(marked * total)
    hits = np.linspace(max(0, drawn + marked - total), min(drawn, marked), 9).round()
    theirs = hypergeom.sf(hits - 1, total, marked, drawn)
    np.testing.assert_allclose(upper_tail(hits, drawn, marked, total), theirs, rtol=1e-9, atol=1e-290)


def test_the_ranked_test_equals_camera_pr(planted, tmp_path):
    rng = np.random.default_rng(0)
    sets = {f"S{at}": rng.choice(span(0, 400), rng.integers(15, 150)) for at in range(60)} | SETS
    ours = stx.tl.enrichment(planted[0], sets, groupby="group")["table"].query("group == 'A'")
    markers = planted[0].uns["group"]["markers"].query("group == 'A' and view == 'expression'")
    markers[["gene", "t"]].to_csv(tmp_path / "t.csv")
    (tmp_path / "sets.txt").write_text("".join(" ".join([name, *sets[name]]) + "\n" for name in sets))
    code = """
    t <- with(read.csv("t.csv"), setNames(t, gene)); lines <- strsplit(readLines("sets.txt"), " ")
    write.csv(cameraPR(t, ids2indices(setNames(lines, sapply(lines, `[`, 1)), names(t))), "r.csv")
    """
    run_r(code, cwd=tmp_path, packages=["limma"])
    theirs = pd.read_csv(tmp_path / "r.csv", index_col=0).loc[ours["gene_set"]]
    assert len(theirs) == len(sets)
    assert list(ours["set_size"]) == list(theirs["NGenes"])
    assert list(np.where(ours["statistic"] > 0, "Up", "Down")) == list(theirs["Direction"])
    np.testing.assert_allclose(ours["p_value"], theirs["PValue"], rtol=1e-9)
    agrees = (ours["p_adjusted"] < 1).to_numpy()
    np.testing.assert_allclose(ours["p_adjusted"][agrees], theirs["FDR"][agrees], rtol=1e-9)
    assert ours[["gene_set", "direction"]].iloc[0].tolist() == ["middle", "down"]


@given(st.integers(0, 999), st.floats(-2, 2), st.sampled_from(["ranked", "markers", "modules", "lists"]))
def test_no_direction_contradicts_its_genes(cohort_of, seed, shift_of_all, source):
    rng = np.random.default_rng(seed)
    groups = np.repeat(["A", "B"], 15)
    values = rng.normal(size=(30, 60)) + np.outer(groups == "A", shift_of_all + rng.normal(size=6).repeat(10))
    mdata = cohort_of({"group": groups}, expression=values)
    sets = {f"S{start}": span(start, start + rng.integers(5, 20)) for start in range(0, 45, 5)}
    if source == "modules":
        stx.tl.network_modules(mdata, pd.DataFrame({"a": span(0, 59), "b": span(1, 60)}), groupby="group")
    genes = {"A": span(0, 30)} if source == "lists" else source
    table = stx.tl.enrichment(mdata, sets, groupby="group", genes=genes)["table"]
    effects = mdata.uns["group"]["markers"].set_index(["group", "gene"])["effect"]
    for row in table.itertuples():
        signed = effects[row.group] * {"up": 1, "down": -1}[row.direction]
        assert (signed[row.genes.split(", ")] > 0).all()
        if source == "ranked":
            assert signed[sets[row.gene_set]].mean() > 0
            assert row.p_adjusted == 1 or (signed[sets[row.gene_set]] > 0).mean() > 0.5


def test_map_joins_significant_sets_that_overlap(planted):
    stx.tl.markers(planted[0], "group", views="expression")
    stx.tl.network_modules(*planted, groupby="group", groups="A", fdr=0.001)
    answer = stx.tl.enrichment(planted[0], SETS, groupby="group", genes="modules")
    assert list(answer["table"]["gene_set"]) == ["middle", "front", "tail"]
    assert answer["table"]["genes"].iloc[2] == "G11, G12, G13, G14"
    assert sorted(answer["map"].to_numpy().tolist()) == [
        ["A", "middle", "front", 6, 6 / 10, 6 / 16],
        ["A", "middle", "tail", 5, 5 / 6, 5 / 11],
    ]
    assert len(stx.tl.enrichment(planted[0], SETS, groupby="group", genes="modules", max_nodes=2)["map"]) == 1


def test_markers_are_judged_against_the_genes_tested(planted):
    mdata = planted[0]
    mdata["expression"].X[:, 200:] = np.nan
    best = stx.tl.enrichment(mdata, SETS, groupby="group", genes="markers", n_top=10)["table"].iloc[0]
    columns = ["group", "gene_set", "direction", "overlap", "list_size", "background"]
    assert list(best[columns]) == ["A", "middle", "down", 9, 10, 200]


def test_markers_of_another_view_do_not_decide_the_pathways(planted):
    stx.tl.markers(planted[0], "group", views="cn")
    best = stx.tl.enrichment(planted[0], SETS, groupby="group")["table"].iloc[0]
    assert list(best[["gene_set", "direction"]]) == ["middle", "down"]
    assert set(planted[0].uns["group"]["markers"]["view"]) == {"cn"}


@pytest.mark.parametrize("column", ["entrez", "ensembl"])
def test_ids_meet_the_default_sets_and_a_network_as_symbols_do(column):
    from stratomics._core import genes

    acc = stx.datasets.tcga_acc()
    values = acc["expression"].to_df()
    rows = genes.rows_of(values.columns)
    ids = [name.split()[0] for name in genes.table()[column].to_numpy()[rows[rows >= 0]]]
    values = values.loc[:, rows >= 0]
    network = pd.DataFrame({"a": values.columns[:-1], "b": values.columns[1:]})
    found = []
    for frame in (values, values.set_axis(ids, axis=1)):
        mdata = stx.io.make_cohort({"expression": AnnData(frame)}, acc.obs)
        table = stx.tl.enrichment(mdata, groupby="COC")["table"]
        assert set(table["genes"].iloc[0].split(", ")) <= set(frame.columns)
        modules = stx.tl.network_modules(mdata, network, groupby="COC", groups="COC1", fdr=0.001)["modules"]
        found.append([*table.sort_values(["group", "gene_set"])["p_value"], *modules["score"]])
    assert len(found[0]) > 30
    np.testing.assert_allclose(*found)


def test_other_kinds_of_name_are_refused(planted):
    with pytest.raises(InputError, match="same kind of name"):
        stx.tl.enrichment(planted[0], {"p53": [7157, 4193]}, groupby="group")
    with pytest.raises(InputError, match="in the background"):
        stx.tl.enrichment(planted[0], SETS, genes=["7157"])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("labels", [["A"] * 40 + ["B"] * 79 + ["C"], ["A"] * 120], ids=["loner", "one group"])
def test_all_findings_survive_a_file(labels, planted, tmp_path):
    mdata, network = planted
    mdata.obs = mdata.obs.assign(group=pd.Categorical(labels), age=np.arange(120))

    def analyse(cohort):
        stx.tl.survival(cohort, "group", n_permutations=99)
        stx.tl.associations(cohort, "group")
        stx.tl.network_modules(cohort, network, groupby="group")
        stx.tl.enrichment(cohort, SETS, groupby="group")
        stx.tl.describe(cohort, "group")

    def assert_same(ours, read):
        if isinstance(ours, dict):
            assert ours.keys() == read.keys()
            for name in ours:
                assert_same(ours[name], read[name])
        elif isinstance(ours, pd.DataFrame):
            assert ours.to_csv() == read.to_csv()
        else:
            np.testing.assert_array_equal(ours, read)

    analyse(mdata)
    stx.io.write(mdata, tmp_path / "result.h5mu")
    read = mudata.read_h5mu(tmp_path / "result.h5mu")
    assert_same(mdata.uns["group"], read.uns["group"])
    analyse(read)
    assert_same(mdata.uns["group"], read.uns["group"])

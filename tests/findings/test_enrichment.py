import mudata
import numpy as np
import pandas as pd
import pytest

import stratomics as stx
from real_r import run_r
from stratomics._base.errors import InputError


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


def test_map_joins_significant_sets_that_overlap(planted):
    stx.tl.network_modules(*planted, groupby="group", groups="A", fdr=0.001)
    answer = stx.tl.enrichment(planted[0], SETS, groupby="group")
    assert answer["params"]["genes"] == "modules"
    assert list(answer["table"]["gene_set"]) == ["front", "middle", "tail"]
    assert answer["table"]["genes"].iloc[2] == "G11, G12, G13, G14"
    assert answer["map"].to_numpy().tolist() == [
        ["A", "front", "middle", 6, 6 / 10, 6 / 16],
        ["A", "middle", "tail", 5, 5 / 6, 5 / 11],
    ]
    assert len(stx.tl.enrichment(planted[0], SETS, groupby="group", max_nodes=2)["map"]) == 1


def test_markers_are_judged_against_the_genes_tested(planted):
    mdata = planted[0]
    mdata["expression"].X[:, 200:] = np.nan
    stx.tl.markers(mdata, "group", views="expression")
    best = stx.tl.enrichment(mdata, SETS, groupby="group", n_top=10)["table"].iloc[0]
    assert list(best[["group", "gene_set", "overlap", "list_size", "background"]]) == [
        "A",
        "middle",
        9,
        10,
        200,
    ]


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

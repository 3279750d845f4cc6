"""Genes are known by any of their names."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx
from stratomics._core import genes
from stratomics._core.genome import places_of

NAMINGS = {
    "symbol": lambda rows: rows["symbol"],
    "entrez": lambda rows: rows["entrez"],
    "ensembl": lambda rows: rows["ensembl"].str[:15] + ".7",
    "firehose": lambda rows: rows["symbol"] + "|" + rows["entrez"],
    "depmap": lambda rows: rows["symbol"] + " (" + rows["entrez"] + ")",
}


@pytest.fixture(scope="module")
def some_genes():
    table = genes.table()
    return table[(table["ensembl"] != "") & (table["band"] != "")].iloc[::150]


def _frame(values, names):
    return pd.DataFrame(values, index=[f"p{i}" for i in range(len(values))], columns=list(names))


def test_names_resolve_where_they_are_unambiguous():
    of_tp53 = ["TP53", "ENSG00000141510.17", "7157", 7157.0, "TP53 (7157)", "TP53|7157", "?|7157", "p53"]
    assert set(genes.canonical(of_tp53)) == {"TP53"}
    old = ["MLL3", "C1ORF112", "3-Mar", "Sep-09", "2021-09-02 00:00:00", "hsa-mir-21"]
    assert list(genes.canonical(old)) == ["KMT2C", "C1orf112", "MARCHF3", "SEPTIN9", "SEPTIN2", "MIR21"]
    assert (genes.rows_of(["1-Mar", "MLL2", "no such gene", None, ""]) == -1).all()


def test_row_numbers_are_no_entrez_ids():
    assert (genes.rows_of(map(str, range(1, 3000))) == -1).all()


def test_the_same_name_wins_and_a_doubtful_match_is_none():
    offered = ["7157", "TP53", "KMT2C", "1956", "ENSG00000146648", "own"]
    assert list(genes.match(["TP53", "MLL3", "EGFR", "own", "MYC"], offered)) == [1, 2, -1, 5, -1]


def test_places_come_from_positions_then_genes_then_names():
    names = ["MYC", "unknown", "TP53", "8p", "ERBB2", "chrX:100-200", "probe"]
    var = pd.DataFrame({"chromosome": [""] * 6 + ["chr1"], "start": [np.nan] * 6 + [2e8]}, index=names)
    places = places_of(AnnData(np.zeros((1, 7)), var=var)).sort_values("order")
    assert list(places.index) == ["probe", "8p", "MYC", "TP53", "ERBB2", "chrX:100-200", "unknown"]
    assert list(places["arm"]) == ["1q", "8p", "8q", "17p", "17q", "", ""]
    assert places.loc["TP53", "band"] == "17p13.1"


def test_the_table_agrees_with_ensembls_positions(test_data):
    path = next((test_data / "reference").glob("genes_hg19*"))
    var = pd.read_csv(path, sep="\t", index_col=0, dtype={"chromosome": str})
    var = var[~var.index.duplicated()]
    given, listed = (places_of(AnnData(var=table)) for table in (var, var[[]]))
    known = (listed["arm"] != "") & (given["arm"] != "")
    assert known.mean() > 0.75
    assert (given["arm"] == listed["arm"])[known].mean() > 0.995
    assert np.corrcoef(given["order"][known].rank(), listed["order"][known].rank())[0, 1] > 0.995


@pytest.mark.parametrize("naming", NAMINGS)
def test_sex_chromosomes_and_the_selection_do_not_depend_on_names_or_order(cohort, rng, some_genes, naming):
    values, names = rng.normal(0, 0.3, (20, len(some_genes))), NAMINGS[naming](some_genes)
    shuffled = _frame(values, names).sample(frac=1, axis=1, random_state=0)
    mdata = cohort(cn=_frame(values, some_genes["symbol"]), cn_named=shuffled)
    stx.pp.prepare(mdata, max_features=30)
    var = mdata["cn_named"].var.loc[list(names)]
    assert list(var["set_aside"] == "sex chromosome") == list(some_genes["chromosome"].isin(["X", "Y"]))
    assert list(var["selected"]) == list(mdata["cn"].var["selected"])


def test_cis_pairs_are_found_across_namings(cohort, rng, some_genes):
    cn = rng.normal(0, 0.3, (30, 20))
    expression = np.where(np.arange(20) < 5, cn, rng.normal(size=cn.shape))
    symbols, ids = (NAMINGS[naming](some_genes[:20]) for naming in ("symbol", "ensembl"))
    mdata = cohort(cn=_frame(cn, symbols), expression=_frame(expression, ids).iloc[:, ::-1])
    stx.pp.select_cis(mdata, n_top=5)
    assert set(mdata["expression"].var.query("selected").index) == set(ids[:5])
    assert set(mdata["cn"].var.query("selected").index) == set(symbols[:5])


def test_methylation_probes_without_a_place_are_set_aside_if_they_follow_sex(cohort, rng):
    female = np.arange(60) % 2 == 0
    beta = rng.beta(2, 5, (60, 50))
    beta[:, :3] = np.where(female[:, None], 0.45, 0.05) + rng.uniform(0, 0.2, (60, 3))
    mdata = cohort(methylation=beta)
    mdata.obs["Gender"] = pd.Series(np.where(female, "F", "M"), index=mdata["methylation"].obs_names)
    stx.pp.prepare(mdata)
    assert list(np.flatnonzero(mdata["methylation"].var["set_aside"] == "sex chromosome")) == [0, 1, 2]


ON_X = ["cg09835024", "cg25813447", "cg07779434", "cg00035864", "cg00050873", "cg00061679"]


def _methylation(rng, names, high=0.45):
    """The first 8 of 100 probes are higher in every other patient, and the next 10 in the first 25."""
    beta = rng.beta(2, 5, (60, 100))
    beta[:, :8] = np.where(np.arange(60)[:, None] % 2, high, 0.03) + rng.uniform(0, 0.1, (60, 8))
    beta[:, 8:18] = np.where(np.arange(60)[:, None] < 25, 0.8, 0.1) + rng.uniform(0, 0.1, (60, 10))
    columns = [*names, *(f"cg9{j:07}" for j in range(len(names), 100))]
    return pd.DataFrame(beta, [f"p{i}" for i in range(60)], columns)


@pytest.mark.parametrize(
    "names",
    [
        ON_X,
        [f"{probe}_TC21" for probe in ON_X],
        [f"chrX_{48100 + j}" for j in range(6)],
        [f"X:{2800 + j}" for j in range(6)],
    ],
)
def test_probes_on_x_are_known_without_any_column_and_reveal_the_rest(cohort, rng, names):
    mdata = cohort(methylation=_methylation(rng, names))
    stx.pp.prepare(mdata)
    assert list(np.flatnonzero(mdata["methylation"].var["set_aside"] != "")) == list(range(8))


@pytest.mark.parametrize("form", [lambda beta: beta, lambda beta: np.log2(beta / (1 - beta))])
def test_unknown_probes_like_an_inactive_x_have_to_be_settled(cohort, rng, form):
    mdata = cohort(methylation=form(_methylation(rng, [])))
    with pytest.raises(stx.InputError, match=r"half methylated.*'sex'.*keep_sex_chromosomes"):
        stx.pp.prepare(mdata)
    # In one sex, the same division is biology.
    mdata.obs["sex"] = "female"
    for each in (mdata, cohort(methylation=form(_methylation(rng, [], high=0.8)))):
        stx.pp.prepare(each)
        assert (each["methylation"].var["set_aside"] == "").all()


def test_copy_number_without_a_place_is_set_aside_if_it_follows_sex(cohort, rng):
    ratios, male = rng.normal(0, 0.2, (60, 50)), np.arange(60) % 2 == 0
    ratios[male, :3] -= 0.8
    mdata = cohort(cn=ratios)
    mdata.obs["sex"] = pd.Series(np.where(male, "M", "F"), index=mdata["cn"].obs_names)
    stx.pp.prepare(mdata)
    assert list(np.flatnonzero(mdata["cn"].var["set_aside"] == "sex chromosome")) == [0, 1, 2]

import re
from pathlib import Path

import mudata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import cohorts
import stratomics as stx
from stratomics._core import answers, genes

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::FutureWarning:stratomics")


def lines_of(mdata, groupby, **options):
    return stx.tl.describe(mdata, groupby, **options).set_index("group")["description"]


@pytest.fixture
def tumours():
    """Genes by symbol alone. A loses 1p and 19q, and has CIC mutated; B gains 7, and has MDM2 amplified."""
    rng = np.random.default_rng(0)
    table = genes.table().query("chromosome in ['1', '7', '12', '19'] and band != ''")
    table = pd.concat([table.iloc[::60], table.query("symbol == 'MDM2'")]).drop_duplicates()
    arms, group = (table["chromosome"] + table["band"].str[0]).to_numpy(), np.repeat(["A", "B", "C"], 40)
    cn = rng.normal(0, 0.08, (120, len(table)))
    cn[:36, np.isin(arms, ["1p", "19q"])] -= 0.6
    cn[40:70, np.isin(arms, ["7p", "7q"])] += 0.5
    cn[40:60, table["symbol"] == "MDM2"] = 2.5
    mutated = np.zeros((120, 2))
    mutated[:24, 0], mutated[::3, 1] = 1, 1
    ids = [f"P{row}" for row in range(120)]
    obs = pd.DataFrame(
        {"group": group, "plate": group, "age": rng.normal(50, 5, 120) + 20 * (group == "C")}, ids
    )
    views = {
        "cn": pd.DataFrame(cn, ids, table["symbol"].to_numpy()).sample(frac=1, axis=1, random_state=0),
        "mutations": pd.DataFrame(mutated, ids, ["CIC", "TTN"]).iloc[::-1],
    }
    return stx.io.make_cohort({name: AnnData(frame) for name, frame in views.items()}, obs)


@pytest.mark.parametrize("discretised", [False, True])
def test_planted_changes_are_named_and_nothing_else(tumours, discretised):
    if discretised:
        stx.pp.discretize(tumours)
    lines = lines_of(tumours, "group")
    assert lines["A"].startswith("loss of 1p and 19q (90%); many copy-number changes; CIC mutated (60%)")
    assert lines["B"].startswith("gain of chromosome 7 (75%); amplification of 12q15 at MDM2 (50%)")
    assert re.fullmatch(r"few copy-number changes; higher age \(median [67]\d\.?\d*\)", lines["C"])


def test_the_table_holds_the_shares_and_fishers_test(tumours):
    from scipy.stats import fisher_exact

    lines = lines_of(tumours, "group")
    table = tumours.uns["group"]["describe"]["table"].set_index("name")
    assert table.loc["19q", ["group", "direction", "value", "value_rest"]].tolist() == ["A", "loss", 0.9, 0]
    one_sided = fisher_exact([[24, 16], [0, 80]], alternative="greater").pvalue
    assert table.loc["CIC", "p_adjusted"] == pytest.approx(2 * one_sided * 3 * 2, rel=1e-9, abs=0)
    said = table[table["in_description"] & (table["kind"] != "arm")]
    assert all(row.text in lines[row.group] for row in said.itertuples())


def test_columns_choose_the_clinical_traits_and_a_change_makes_them_stale(tumours):
    assert "age" not in lines_of(tumours, "group", columns=[])["C"]
    assert "plate C (100%)" in lines_of(tumours, "group", columns="plate")["C"]
    assert answers.current(tumours, "group", "describe") is not None
    tumours.obs["plate"] = "one"
    assert answers.current(tumours, "group", "describe") is None
    with pytest.raises(stx.InputError, match="columns must be"):
        stx.tl.describe(tumours, "group", columns="height")


def test_one_amplicon_is_not_taken_for_its_arm(cohort_of):
    band = genes.table().query("chromosome == '17' and band == 'q12'")["symbol"].to_numpy()
    gained = np.repeat([[0.5], [0.0]], 20, axis=0).repeat(len(band), axis=1)
    view = AnnData(pd.DataFrame(gained, [f"P{row}" for row in range(40)], band))
    line = lines_of(cohort_of({"group": np.repeat(["A", "B"], 20)}, cn=view), "group")["A"]
    assert line.startswith("gain of 17q12 at ERBB2 (100%)")


def test_expression_in_three_levels_is_not_called_copy_number(tumours):
    stx.pp.discretize(tumours)
    levels = AnnData(tumours["cn"].to_df("calls"))
    line = lines_of(stx.io.make_cohort({"expression": levels}, tumours.obs), "group")["A"]
    assert line.startswith("low ")


def test_random_groups_are_seldom_described():
    mdata, rng = stx.datasets.tcga_acc(), np.random.default_rng(0)
    mdata.obs = mdata.obs.drop(columns=["os_days", "os_event"])
    described = 0
    for _ in range(4):
        mdata.obs["random"] = pd.Categorical(rng.integers(3, size=mdata.n_obs))
        described += (lines_of(mdata, "random") != "").sum()
    assert described <= 1


@pytest.mark.parametrize(
    ("model", "options"),
    [("psdf", {"n_subtypes": 3}), ("product_multinomial", {"phenotypes": [], "n_classes": 3})],
)
def test_a_forced_division_of_one_cloud_is_not_described(cohort_of, model, options):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, 4)) @ rng.normal(size=(4, 60)) + rng.normal(size=(150, 60))
    mdata = cohort_of({"age": rng.normal(size=150)}, cn=values[:, :30] / 8, expression=values[:, 30:])
    stx.pp.discretize(mdata)
    getattr(stx.tl, model)(mdata, n_chains=2, n_sweeps=40, **options)
    assert list(lines_of(mdata, model)) == [""] * 3
    assert "one cloud" in mdata.uns[model]["describe"]["params"]["withheld"]
    mdata.obs["copy"] = mdata.obs[model]
    assert (lines_of(mdata, "copy") != "").all()


def test_a_fit_is_described_and_keeps_the_users_own_answers(acc_fit):
    mdata = acc_fit.copy()
    stx.tl.markers(mdata, transform="none")
    stx.tl.enrichment(mdata, genes="markers")
    lines = stx.tl.describe(mdata)
    assert lines.equals(stx.tl.describe(acc_fit.copy()))
    assert lines["description"].str.contains("gain of .*median survival").any()
    assert mdata.uns["psdf"]["enrichment"]["params"]["genes"] == "markers"
    table = mdata.uns["psdf"]["describe"]["table"]
    assert table.loc[table["view"] == "cn", "p_adjusted"].isna().all()


def test_latent_classes_lead_with_their_phenotypes_and_list_pairs():
    mdata = stx.datasets.tcga_acc()
    stx.pp.discretize(mdata)
    stx.tl.product_multinomial(mdata, phenotypes=["stage", "t_stage", "n_stage"], max_features=4, n_classes=2)
    assert stx.tl.describe(mdata)["description"].str.match(r"(t_)?stage ").any()
    pairs = mdata.uns["product_multinomial"]["describe"]["pairs"]
    assert pairs["text"].str.match(r"stage goes with t_stage \(0\.\d\d\)").any()


@pytest.mark.parametrize("model", ["psdf", "two_stage"])
def test_results_of_the_first_format_are_described(model):
    mdata = mudata.read_h5mu(Path(__file__).parents[1] / "stored" / "format1" / f"{model}.h5mu")
    assert (stx.tl.describe(mdata)["description"] != "").any()


@pytest.mark.slow
@pytest.mark.usefixtures("test_data")
def test_gliomas_and_breast_cancers_are_known_by_their_hallmarks():
    lines = lines_of(cohorts.read("LGG"), "subtype", columns=[])
    assert lines["IDHmut-codel"].startswith("loss of 1p and 19q")
    assert "gain of chromosome 7" in lines["IDHwt"]
    assert "loss of chromosome 10" in lines["IDHwt"]
    basal = lines_of(cohorts.read("BRCA"), "pam50", columns=[])["Basal"]
    assert "oestrogen response down" in basal
    assert "proliferation up" in basal


def test_the_outcome_that_guided_the_subtypes_gets_no_naive_p_value():
    mdata = stx.datasets.tcga_acc()
    stx.pp.prepare(mdata)
    stx.tl.guided_subtypes(mdata, outcome="C1A_C1B", n_permutations=99)
    stx.tl.describe(mdata)
    table = mdata.uns["guided"]["describe"]["table"].query("kind == 'clinical'")
    is_guide = table["name"] == "C1A_C1B"
    assert 0 < is_guide.sum() < len(table)
    assert table["p_adjusted"].isna().equals(is_guide)

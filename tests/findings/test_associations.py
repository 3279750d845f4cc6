import numpy as np
import pandas as pd
import pytest

import stratomics as stx
from real_r import run_r


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    group = np.repeat(["a", "b", "c"], 50)
    columns = pd.DataFrame(
        {
            "group": group,
            "age": rng.integers(40, 60, 150) + 4 * (group == "b"),
            "plate": np.where((group == "c") & (rng.random(150) < 0.8), "P9", rng.choice(["P1", "P9"], 150)),
            "site": rng.choice(list("uvwx"), 150, p=[0.88, 0.04, 0.04, 0.04]),
        }
    )
    return columns.mask(rng.random(columns.shape) < 0.05)


def test_tests_equal_rs(table, cohort_of, tmp_path):
    table.to_csv(tmp_path / "d.csv")
    code = """
    d <- read.csv("d.csv", na.strings = ""); set.seed(1)
    tests <- list(kruskal.test(age ~ group, d), chisq.test(d$group, d$plate),
                  chisq.test(d$group, d$site, simulate.p.value = TRUE, B = 1e5))
    for (test in tests) cat(format(c(test$statistic, test$p.value), digits = 15), "")
    """
    theirs = np.array(run_r(code, cwd=tmp_path).split(), dtype=float).reshape(3, 2)
    ours = stx.tl.associations(cohort_of(table), "group").loc[["age", "plate", "site"]]
    assert list(ours["test"]) == ["Kruskal-Wallis", "chi-square", "permutation chi-square"]
    np.testing.assert_allclose(ours["statistic"], theirs[:, 0], rtol=1e-9)
    np.testing.assert_allclose(ours["p_value"][:2], theirs[:2, 1], rtol=1e-9)
    assert ours.loc["site", "p_value"] == pytest.approx(theirs[2, 1], abs=0.02)


def test_a_batch_shows_as_a_plate_or_a_date(table, cohort_of):
    days = np.arange(150) % 30 + 100 * (table["group"] == "c")
    table["run"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
    found = stx.tl.associations(cohort_of(table), "group")
    assert found.index[0] == "run"
    assert found.loc["plate", "p_adjusted"] < 0.01
    assert found.loc["age", "summary"].startswith("highest in b")


def test_only_clinical_columns_are_tested_by_default(table, cohort_of):
    serial = np.arange(150)
    extra = {
        "barcode": [f"S{at}" for at in serial],
        "tumour": "yes",
        "OS.time": serial,
        "fit_p_fused": serial,
    }
    mdata = cohort_of(table.rename(columns={"group": "fit"}).assign(**extra))
    mdata.uns["fit"] = {"model": "psdf", "format": 1, "version": "0.1.0", "params": {}}
    assert set(stx.tl.associations(mdata).index) == {"age", "plate", "site"}
    asked = stx.tl.associations(mdata, columns=["barcode", "OS.time"])
    assert asked["p_value"].isna().to_dict() == {"OS.time": False, "barcode": True}
    assert "identifier" in asked.loc["barcode", "summary"]


def test_untidy_spellings_give_the_same_answer(table, cohort_of):
    untidy = table.assign(
        plate=table["plate"].where(table.index % 3 > 0, table["plate"].str.lower() + " ").fillna("Unknown"),
        age=table["age"].astype(object).where(table["age"].notna(), "[Not Available]").astype(str),
    )
    clean, messy = (stx.tl.associations(cohort_of(rows), "group") for rows in (table, untidy))
    pd.testing.assert_frame_equal(clean, messy)

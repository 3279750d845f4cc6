import inspect
from importlib import import_module
from pathlib import Path

import mudata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from matplotlib.colors import to_hex

import stratomics as stx
from stratomics import pl
from stratomics.pl._palette import HIGH, LOW

PLOTS = sorted(set(pl.__all__) - {"data", "palette"})


def tick_names(ticks):
    return [tick.get_text() for tick in ticks]


@pytest.mark.parametrize("name", PLOTS)
def test_every_plot_has_its_numbers_under_the_same_options(name):
    plot = getattr(pl, name)
    numbers = getattr(import_module(plot.__module__), f"{name}_data")
    ours, theirs = (inspect.signature(function).parameters for function in (numbers, plot))
    assert {option: ours[option].default for option in ours}.items() <= {
        option: theirs[option].default for option in theirs
    }.items()
    assert "pl.data" in plot.__doc__


@pytest.mark.parametrize(
    "name",
    ["heatmap", "similarity", "features", "network", "enrichment", "copy_number", "oncoprint", "pathways"],
)
def test_the_numbers_are_tidy_and_documented(name, analysed):
    table = pl.data(analysed, name, ax=None)
    assert len(table)
    assert table.index.equals(pd.RangeIndex(len(table)))
    assert [column for column in table if f"``{column}``" not in getattr(pl, name).__doc__] == []


def test_the_heatmaps_numbers_are_the_calls_and_the_clinical_values(acc_fit):
    table = pl.data(acc_fit, "heatmap", tracks=["age", "sex"], genes="EGFR")
    for view in ("cn", "expression"):
        shown = table[table["view"] == view].pivot(index="patient", columns="feature", values="value")
        calls = acc_fit[view].to_df("calls").reindex(index=list(shown.index), columns=list(shown.columns))
        np.testing.assert_array_equal(shown, calls)
    tracks = table[table["view"] == ""].set_index(["feature", "patient"]).sort_index()
    np.testing.assert_array_equal(tracks.loc["age", "value"][acc_fit.obs_names], acc_fit.obs["age"])
    assert list(tracks.loc["sex", "label"][acc_fit.obs_names]) == list(acc_fit.obs["sex"])
    assert set(table.loc[table["named"] & (table["view"] != ""), "feature"]) == {"EGFR"}


def test_forty_rows_are_all_named_however_tall_the_figure(acc_fit):
    panels = pl.heatmap(acc_fit, views=list(acc_fit.mod), n_features=40).child_axes[2:]
    assert [len(panel.get_yticklabels()) for panel in panels] == [40] * 3


def test_copy_number_runs_along_the_genome_by_symbols_alone(acc_fit):
    mdata = acc_fit.copy()
    known = mdata["cn"].var.pop("chromosome")
    del mdata["cn"].var["cytoband"]
    rows = pl.data(mdata, "heatmap", views="cn").query("view == 'cn'").drop_duplicates("row")
    assert known[list(rows["feature"])].astype(int).is_monotonic_increasing
    assert tick_names(pl.heatmap(mdata, views="cn").child_axes[-1].get_yticklabels())[:3] == ["1", "2", "3"]


def test_gains_point_up_and_losses_down_where_they_lie():
    calls = pd.DataFrame({"19q": [-1, -1, -1, 0, 0], "7p": [0, 0, 0, 1, np.nan], "1p": 0}, index=[*"vwxyz"])
    mdata = stx.io.make_cohort({"cn": AnnData(calls)}, pd.DataFrame({"group": [*"aaaab"]}, calls.index))
    table = pl.data(mdata, "copy_number", groupby="group").query("group == 'a'")
    assert table[["feature", "gained", "lost"]].to_numpy().tolist() == [
        ["1p", 0, 0],
        ["7p", 0.25, 0],
        ["19q", 0, 0.75],
    ]
    ax = pl.copy_number(mdata, groupby="group")
    assert tick_names(ax.get_xticklabels()) == ["1", "7", "19"]
    for shape, color, height, span in zip(
        ax.collections[1:3], (HIGH, LOW), (0.25, -0.75), ((249, 308.9), (434.5, 467)), strict=True
    ):
        corners = shape.get_paths()[0].vertices
        assert to_hex(shape.get_facecolor()[0]) == color
        np.testing.assert_allclose(corners[corners[:, 1] != 0], [(span[0], height), (span[1], height)])


def test_the_oncoprint_holds_each_patients_alterations(acc_fit):
    table = pl.data(acc_fit, "oncoprint", genes=["TP53", "7157", "RB1"]).astype({"gene": str, "patient": str})
    for gene, part in table.replace({"gene": {"7157": "TP53"}}).groupby("gene"):
        assert list(part["mutated"]) == list(acc_fit["mutations"].to_df().loc[part["patient"], gene])
        calls = acc_fit["cn"].to_df()[gene].reindex(part["patient"])
        np.testing.assert_array_equal(part["copy_number"], calls * (calls.abs() == 2))
    assert table["copy_number"].min() == -2
    assert table["group"][: acc_fit["mutations"].n_obs].is_monotonic_increasing


def test_pathways_are_red_where_up_and_blue_where_down(analysed):
    table = pl.data(analysed, "pathways")
    fills = pl.pathways(analysed).collections[0].get_facecolor()
    clear = (table["effect"].abs() > 0.05).to_numpy()
    assert list((fills[:, 0] > fills[:, 2])[clear]) == list(table["direction"][clear] == "up")
    assert set(table["direction"]) == {"up", "down"}


def test_agreement_counts_the_patients_with_both_labels(acc_fit):
    from sklearn.metrics import adjusted_rand_score

    both = acc_fit.obs[["psdf", "COC"]].dropna().astype(str)
    counts = pl.data(acc_fit, "agreement", labels="COC").query("n_patients > 0")
    assert counts.set_index(["group", "label"])["n_patients"].to_dict() == both.value_counts().to_dict()
    index = adjusted_rand_score(both["psdf"], both["COC"])
    assert (
        pl.agreement(acc_fit, "COC").get_title("left")
        == f"Adjusted Rand index {index:.2f}; {len(both)} patients"
    )


def test_pathways_stored_without_directions_still_plot():
    mdata = mudata.read_h5mu(Path(__file__).parents[1] / "stored" / "format1" / "psdf.h5mu")
    assert "direction" not in mdata.uns["psdf"]["enrichment"]["table"]
    assert set(pl.data(mdata, "pathways")["direction"]) == {"none"}
    assert pl.pathways(mdata).has_data()
    assert pl.enrichment(mdata).texts

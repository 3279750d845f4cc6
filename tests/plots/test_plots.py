from functools import partial
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

import stratomics as stx
from stratomics import pl
from stratomics.pl._enrichment import _wrapped
from stratomics.pl._graph import _separated, _stress_layout
from stratomics.pl._palette import HIGH, LOW, MISSING, NEUTRAL, group_colors
from stratomics.pl._patients import thin
from stratomics.pl.axes import plain

NAMES = [
    "heatmap",
    "similarity",
    "fusion",
    "features",
    "trace",
    "levels",
    "survival",
    "network",
    "enrichment",
    "copy_number",
    "oncoprint",
    "pathways",
]
PLOTS = {name: getattr(pl, name) for name in NAMES} | {
    "agreement": partial(pl.agreement, labels="COC"),
    "heatmap with genes": partial(pl.heatmap, genes=["TP53", "EGFR", "BRAF"], tracks=["age", "stage"]),
    "named heatmap": partial(pl.heatmap, n_features=30),
    "one view": partial(pl.similarity, view="expression", patients="unfused"),
}


@pytest.fixture
def drawn_text(monkeypatch):
    """Draws a figure, and gives each piece of text that appears in it with its box."""
    seen = {}
    draw = Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            seen[text] = (text.get_text(), text.get_window_extent(renderer))

    def texts(figure):
        seen.clear()
        figure.canvas.draw()
        return list(seen.values())

    monkeypatch.setattr(Text, "draw", record)
    return texts


def legend_labels(ax):
    return [text.get_text() for legend in ax.artists for text in legend.get_texts()]


def pixels(ax):
    image = np.asarray(ax.images[0].get_array())
    scaled = image / 255 if image.dtype == np.uint8 else image
    return [[to_hex(pixel) for pixel in row] for row in scaled]


@pytest.mark.parametrize("name", PLOTS)
def test_no_text_overlaps_or_is_cut_off(name, analysed, drawn_text):
    before = dict(mpl.rcParams)
    figure = PLOTS[name](analysed).figure
    texts = drawn_text(figure)
    assert len(texts) > 4
    assert [a for a, box in texts if not all(figure.bbox.contains(*c) for c in box.corners())] == []
    assert [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.padded(-1).overlaps(other)] == []
    assert dict(mpl.rcParams) == before


def test_plots_draw_in_the_given_axes_only(analysed):
    from matplotlib import pyplot

    for plot in (PLOTS[name] for name in [*NAMES, "agreement"]):
        ax, other = Figure().subplots(2)
        assert plot(analysed, ax=ax) is ax
        assert ax.has_data() or ax.child_axes
        assert not other.has_data()
    assert pyplot.get_fignums() == []


def test_heatmap_shows_each_patients_own_calls(cohort):
    mdata = cohort(20)
    mdata["cn"].layers["calls"][3] = np.nan
    stx.tl.psdf(mdata, n_chains=2, n_sweeps=30)
    mdata.obs["psdf_p_fused"] = np.linspace(0, 1, 20)
    patients = mdata.obs.sort_values(["psdf", "psdf_p_fused"], ascending=[True, False]).index

    _, strip, *panels = pl.heatmap(mdata, n_features=5).child_axes
    assert pixels(strip) == [[pl.palette(mdata)[label] for label in mdata.obs.loc[patients, "psdf"]]]
    colors = {-1: LOW, 0: NEUTRAL, 1: HIGH}
    for panel, view in zip(panels, mdata.mod.values(), strict=True):
        genes = [label.get_text() for label in panel.get_yticklabels()]
        assert genes == list(view.var["psdf_log_bayes_factor"].nlargest(5).index)
        calls = view.to_df("calls").loc[patients, genes].T.to_numpy()
        expected = [[colors.get(call, MISSING) for call in row] for row in calls]
        np.testing.assert_allclose(
            mpl.colors.to_rgba_array(np.ravel(pixels(panel))),
            mpl.colors.to_rgba_array(np.ravel(expected)),
            atol=0.01,
        )


def test_heatmap_leaves_out_a_view_without_selected_features(acc_fit):
    mdata = acc_fit.copy()

    def titles(**options):
        panels = pl.heatmap(mdata, **options).child_axes[2:]
        return [panel.artists[0].get_title().get_text() for panel in panels]

    mdata["mutations"].var["psdf_p_selected"] = 0.1
    assert titles() == ["cn", "expression"]
    assert titles(views="mutations") == ["mutations"]


def test_heatmap_can_group_features_by_subtype(cohort):
    mdata = cohort(30, 3)
    stx.tl.psdf(mdata, n_subtypes=3, n_chains=2, n_sweeps=30)

    def genes(**options):
        panel = pl.heatmap(mdata, views="cn", n_features=20, **options).child_axes[-1]
        return [label.get_text() for label in panel.get_yticklabels()]

    highest = mdata["cn"].to_df("calls").groupby(mdata.obs["psdf"], observed=True).mean().idxmax()
    assert sorted(genes(sort_by="subtype")) == sorted(genes())
    assert list(highest[genes(sort_by="subtype")]) == sorted(highest[genes()]) != list(highest[genes()])


def test_a_subtype_has_one_colour_everywhere(analysed):
    colors = list(pl.palette(analysed).values())
    curves = pl.survival(analysed).child_axes[0]
    assert [line.get_color() for line in curves.lines if line.get_drawstyle() == "steps-post"] == colors
    assert [to_hex(bars.get_facecolor()[0]) for bars in pl.fusion(analysed).collections] == colors
    for strip in (pl.heatmap(analysed).child_axes[1], pl.similarity(analysed).child_axes[0]):
        assert list(dict.fromkeys(pixels(strip)[0])) == colors
    bands = pl.levels(analysed).child_axes[1].collections[0]
    assert {to_hex(color) for color in bands.get_facecolor()} == set(colors)


def test_colours_follow_labels_and_stay_distinct():
    assert group_colors(["3", "1"])["3"] == group_colors("1234")["3"]
    assert group_colors(["1", "2.1", "2.2"])["2.1"] == group_colors("12")["2"]
    for labels in (range(1, 37), ["1.1", "1.2", "1.3", "2"], ["0", "1", "2"], ["1", "1.1", "1.2"], "abc"):
        assert len(set(group_colors(labels).values())) == len(labels)


def test_numbers_at_risk_are_counts_of_the_records(analysed):
    curves, table = pl.survival(analysed).child_axes
    records = analysed.obs.dropna(subset=["os_days", "os_event"])
    expected = [
        str((days >= years * 365.25).sum())
        for _, days in records.groupby("psdf", observed=True)["os_days"]
        for years in curves.get_xticks()
    ]
    assert [text.get_text() for text in table.texts] == expected


def test_survival_of_any_grouping_with_a_group_of_one(cohort):
    mdata = cohort()
    mdata.obs["arm"] = ["alone", *mdata.obs["truth"].iloc[1:]]
    stx.tl.survival(mdata, groupby="arm")
    assert legend_labels(pl.survival(mdata, groupby="arm").child_axes[0]) == ["alone", "group 0", "group 1"]


@pytest.mark.parametrize(("view", "views"), [("cn", ["cn"]), (None, ["cn", "expression"])])
def test_similarity_holds_the_chosen_patients(analysed, view, views):
    unfused = analysed.obs_names[analysed.obs["psdf_p_fused"] <= 0.5]
    expected = np.mean([stx.tl.similarity(analysed, view=name, patients=unfused) for name in views], axis=0)
    shown = np.asarray(pl.similarity(analysed, view=view, patients="unfused").images[0].get_array())
    np.testing.assert_allclose(np.sort(shown.sum(axis=0)), np.sort(expected.sum(axis=0)), rtol=1e-5)


def test_features_lie_in_genome_order(acc_fit):
    mdata = acc_fit.copy()
    var = mdata["cn"].var
    var["chromosome"] = np.resize(["10", "2", "X"], len(var))
    var["start"] = np.arange(len(var))[::-1] * 1e6
    (panel,) = pl.features(mdata, views="cn").child_axes
    assert [label.get_text() for label in panel.get_xticklabels()] == ["2", "10", "X"]
    points = np.vstack([line.get_xydata() for line in panel.lines[:2]])
    ordered = var.assign(rank=var["chromosome"].map({"2": 0, "10": 1, "X": 2})).sort_values(["rank", "start"])
    np.testing.assert_allclose(points[points[:, 0].argsort(), 1], ordered["psdf_log_bayes_factor"].dropna())


def test_the_strongest_regions_are_named_whole(acc_fit):
    mdata = acc_fit.copy()
    mdata["cn"].var_names = [f"chr1:{start}-{start + 99}" for start in range(10**8, 10**8 + 19800, 100)]
    title = pl.features(mdata, views="cn").child_axes[0].get_title("right")
    named = title.removeprefix("Strongest: ").split(", ")
    assert len(named) == 2
    assert set(named) <= set(mdata["cn"].var_names)


def test_network_colours_give_direction(analysed):
    nodes = analysed.uns["psdf"]["network_modules"]["nodes"]
    group = nodes["group"].iloc[-1]
    module = nodes[nodes["group"] == group]
    ax = pl.network(analysed, subtype=int(group))
    assert sorted(text.get_text() for text in ax.texts) == sorted(module["gene"])
    fills = [to_hex(color) for points in ax.collections[1:] for color in points.get_facecolor()]
    scored = module.loc[module["view"] != "", "direction"]
    assert (fills.count(HIGH), fills.count(LOW)) == ((scored > 0).sum(), (scored < 0).sum())


def test_large_cohorts_are_sampled(large):
    ax = pl.similarity(large)
    assert 500 <= len(ax.images[0].get_array()) < 510
    assert "of 3,300 patients" in ax.get_xlabel()
    assert pl.heatmap(large).child_axes[-1].images[0].get_array().shape[1] < 1510
    totals = [int(label.split(" of ")[1].replace(",", "")[:-1]) for label in legend_labels(pl.fusion(large))]
    assert sum(totals) == 3300


def test_users_text_is_never_mathtext(awkward, drawn_text):
    mdata, _ = awkward
    crossed = partial(pl.agreement, labels="<em>site$_$")
    for plot in (pl.heatmap, pl.features, pl.network, pl.enrichment, pl.pathways, crossed):
        assert any("\\$" in text for text, _ in drawn_text(plot(mdata).figure))
    stx.tl.survival(mdata, groupby="<em>site$_$")
    texts = [text for text, _ in drawn_text(pl.survival(mdata, groupby="<em>site$_$").figure)]
    assert texts.count("_b ") == 2


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (pl.survival, "run tl.survival first"),
        (pl.network, "run tl.network_modules first"),
        (pl.enrichment, "run tl.enrichment first"),
        (partial(pl.heatmap, views="rna"), "views must be one of"),
        (partial(pl.heatmap, n_features=0), "n_features must be"),
        (pl.pathways, "run tl.enrichment first"),
        (partial(pl.heatmap, genes="NOPE"), "has the genes 'NOPE'"),
        (partial(pl.heatmap, tracks="height"), "tracks must be one of"),
        (partial(pl.oncoprint, genes=["TP53", "NOPE"]), "have 'NOPE'"),
        (partial(pl.copy_number, view="expression"), "view must be one of"),
        (partial(pl.agreement, labels="age"), "number of values of 'age'"),
        (partial(pl.data, plot="pie"), "plot must be one of"),
        (partial(pl.data, plot="heatmap", colour="red"), "option of pl.heatmap"),
        (partial(pl.heatmap, key="other"), "key must name"),
        (partial(pl.similarity, patients="some"), "patients must be one of"),
        (partial(pl.trace, quantities="speed"), "quantities must be one of"),
        (partial(pl.fusion, ax="left"), "ax must be"),
        (lambda mdata: pl.fusion(mdata["cn"]), "Expected a MuData"),
    ],
)
def test_bad_requests_name_their_cause_and_open_no_figure(acc_fit, plot, message):
    from matplotlib import pyplot

    mdata = acc_fit.copy()
    with pytest.raises(stx.InputError, match=message):
        plot(mdata)
    assert pyplot.get_fignums() == []


def test_names_of_gene_sets_break_between_words():
    lines = _wrapped("Interleukin-4-and-Interleukin-13-signaling").split("\n")
    assert lines == ["Interleukin-4-and-", "Interleukin-13-", "signaling"]


@given(st.text(st.sampled_from("$\\_^{}a\n"), max_size=12))
def test_plain_text_is_drawn_as_typed(text):
    assert Text(text="")._preprocess_math(plain(text)) == (text.replace("\n", " "), False)


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=8))
def test_a_sample_keeps_every_group_and_its_share(sizes):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    counts = np.bincount(codes[thin(np.arange(len(codes)), codes, 200)])
    assert counts.min() >= 1
    np.testing.assert_allclose(counts, np.array(sizes) * min(1, 200 / len(codes)), atol=2.5)


@given(st.integers(1, 40), st.integers(0, 120), st.integers(0, 99))
def test_graph_labels_never_overlap(n_nodes, n_edges, seed):
    rng = np.random.default_rng(seed)
    pairs = pd.DataFrame(rng.integers(n_nodes, size=(n_edges, 2)), columns=["a", "b"]).query("a != b")
    boxes = rng.uniform(0.2, 1.4, (n_nodes, 2))
    centres = _separated(_stress_layout(n_nodes, pairs.to_numpy()), boxes)
    for i, j in combinations(range(n_nodes), 2):
        assert (np.abs(centres[i] - centres[j]) >= (boxes[i] + boxes[j]) / 2).any()

"""Signatures: what they hold, their file, and how they assign new patients."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st

import stratomics as stx
from stratomics import InputError
from stratomics._core import genes
from stratomics._models.classifier.carrying import arrivals
from stratomics._models.classifier.gaussian import Gaussian, squared_distances
from stratomics._models.classifier.panel import choose_panel

N_GENES, N_OLD = 240, 150


@pytest.fixture(scope="module")
def tumours():
    """Logged expression of 450 patients in three subtypes, with two further factors, under real symbols."""
    rng, n = np.random.default_rng(2), 450
    subtype = np.arange(n) % 3
    values = rng.normal(8, 2, N_GENES) + rng.normal(0, 0.4, (3, N_GENES))[subtype]
    values += rng.normal(size=(n, 2)) @ rng.normal(0, 0.2, (2, N_GENES)) + rng.normal(0, 0.6, values.shape)
    known = genes.table().query("ensembl != '' and entrez != ''")
    table = pd.DataFrame(values, [f"patient-{i}" for i in range(n)], list(known["symbol"][500:][:N_GENES]))
    return table, pd.Series(np.array(["a", "b", "c"])[subtype], table.index)


@pytest.fixture(scope="module")
def learn(cohort):
    def signature(labels, n_features=None, **views):
        mdata = cohort(**views)
        mdata.obs["label"] = labels
        return stx.tl.signature(mdata, key="label", n_features=n_features)

    return signature


@pytest.fixture(scope="module")
def signature(learn, tumours):
    return learn(tumours[1], expression=tumours[0][:N_OLD])


@pytest.fixture(scope="module")
def predict(cohort, signature):
    return lambda table, **options: stx.tl.predict(signature, cohort(expression=table), **options)


@pytest.fixture(scope="module")
def new(tumours):
    return tumours[0][N_OLD:]


def right(table, tumours):
    return (table["subtype"].astype(str) == tumours[1][table.index]).mean()


@given(seed=st.integers(0, 100), ridge=st.sampled_from([0, 0.02]), gaps=st.sampled_from([0, 0.4]))
def test_absent_features_are_marginalised_exactly(seed, ridge, gaps):
    rng = np.random.default_rng(seed)
    parts = rng.normal(size=(3, 8)), rng.normal(size=(2, 8)), rng.uniform(0.2, 1, 8), rng.normal(size=(5, 8))
    *model, z = (part.astype(np.float32) for part in parts)
    model = Gaussian(*model)
    z[rng.random(z.shape) < gaps] = np.nan
    for patient, found in zip(z, squared_distances(model, z, ridge), strict=True):
        has = ~np.isnan(patient)
        covariance = model.loadings.T @ model.loadings + np.diag(model.noise + ridge * has.sum())
        errors = (patient - model.means)[:, has]
        exact = np.einsum("kj,jk->k", errors, np.linalg.solve(covariance[np.ix_(has, has)], errors.T))
        np.testing.assert_allclose(found, exact, rtol=1e-3, atol=1e-3)


def test_a_panel_takes_no_near_copy():
    means = np.array([[1, 1, 0.6], [-1, -1, -0.6]])
    model = Gaussian(means, np.array([[1.0, 1.0, 0]]), np.array([0.02, 0.02, 1]))
    assert list(choose_panel([model], np.array([0.5, 0.5]), 2)) == [0, 2]


@pytest.mark.slow
def test_the_file_names_no_one_and_gives_the_labels_back_in_a_new_process(acc_fit, tmp_path):
    stx.io.write_signature(stx.tl.signature(acc_fit), tmp_path / "signature.json")
    text = (tmp_path / "signature.json").read_text()
    assert len(text) < 2e6
    assert not [name for name in (*acc_fit.obs_names, "TCGA", "os_days", "stage") if name in text]
    files = []
    for name, view in acc_fit.mod.items():
        view.to_df().T.to_csv(tmp_path / f"{name}.csv")
        files += ["--view", f"{name}={name}.csv"]
    code = (
        "import sys; from stratomics.cli import main; main(sys.argv[1:]); assert 'numba' not in sys.modules"
    )
    command = [sys.executable, "-c", code, "predict", "signature.json", *files, "--out", "new"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    found = pd.read_csv(tmp_path / "new" / "subtypes.tsv", sep="\t", index_col=0, dtype=str)["subtype"]
    labels = acc_fit.obs["psdf"].dropna().astype(str)
    labels = labels[labels.map(labels.value_counts()) >= 5]
    assert (found[labels.index] == labels).mean() >= 0.95


def test_no_small_group_rare_mutation_or_outlier_shows(learn, tumours, rng, caplog):
    table, labels = tumours[0][:40].copy(), tumours[1][:40].copy()
    labels.iloc[:4] = "rare"
    pattern = rng.choice([-1, 1], N_GENES)
    table.iloc[10] += 4 * pattern
    mutations = pd.DataFrame({"common": np.arange(40) % 2, "private": np.arange(40) // 38}, table.index)
    signature = learn(labels, expression=table, mutations=mutations.astype(float))
    assert list(signature["subtypes"]["name"]) == ["a", "b", "c"]
    assert "leaves out subtype 'rare'" in caplog.text
    assert list(signature["views"]["mutations"]["features"]["name"]) == ["common"]
    view = signature["views"]["expression"]
    pattern = pd.Series(pattern, table.columns)[view["features"]["name"]]
    assert np.abs(np.corrcoef(pattern, view["loadings"])[0, 1:]).max() < 0.5
    with pytest.raises(InputError, match="subtype of 5 patients"):
        learn(table.index.to_series(), expression=table)


def test_the_file_and_the_order_of_features_change_nothing(cohort, signature, predict, new, tmp_path):
    stx.io.write_signature(signature, tmp_path / "s.json")
    again = stx.tl.predict(tmp_path / "s.json", cohort(expression=new.iloc[:, ::-1]))
    pd.testing.assert_frame_equal(again, predict(new))
    pd.testing.assert_frame_equal(predict(new[7:8]), again[7:8], atol=1e-4)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format"], "other", "not a signature"),
        (["format_version"], 2, "later version"),
        (["views"], {}, "1 to 50 views"),
        (["subtypes", "name"], ["a", 2, "c"], "must hold text"),
        (["subtypes", "n_patients"], [5, 5], "one length"),
        (["views", "expression", "kind"], "eval", "known 'kind'"),
        (["views", "expression", "means"], [[1], [2, 3]], "'means'"),
        (["views", "expression", "loadings"], [[1, 2]], "a number a feature"),
        (["views", "expression", "features", "spread", 0], 0, "'spread'"),
        (["views", "expression", "features", "centre", 0], float("nan"), "'centre'"),
        (["views", "expression", "ridge"], None, "'ridge'"),
    ],
)
def test_a_damaged_file_is_refused_by_name(signature, tmp_path, path, value, message):
    stx.io.write_signature(signature, tmp_path / "s.json")
    part = parts = json.loads((tmp_path / "s.json").read_text())
    for step in path[:-1]:
        part = part[step]
    part[path[-1]] = value
    (tmp_path / "s.json").write_text(json.dumps(parts))
    with pytest.raises(InputError, match=message):
        stx.io.read_signature(tmp_path / "s.json")


@pytest.mark.parametrize(
    "content", [b'{"format":', b"\x89HDF\xff", b"[" * 100_000], ids=["cut", "hdf", "deep"]
)
def test_another_file_is_refused(tmp_path, content):
    (tmp_path / "s.json").write_bytes(content)
    with pytest.raises(InputError, match="not a signature"):
        stx.io.read_signature(tmp_path / "s.json")


def test_probabilities_widen_honestly_until_there_is_too_little(predict, new, tumours, rng):
    confidences = []
    for size in (N_GENES, 30, 10, 5):
        table = predict(new.mask(rng.random(new.shape).argsort(axis=1) >= size))
        assert abs(table["confidence"].mean() - right(table, tumours)) < 0.08
        assert table["atypical"].mean() < 0.05
        confidences.append(table["confidence"].mean())
    assert (np.diff(confidences) < 0).all()
    gappy = new[:3].copy()
    gappy.iloc[0, 4:] = np.nan
    assert list(predict(gappy)["subtype"].isna()) == [True, False, False]


def test_a_chosen_panel_beats_a_random_one_and_knows_its_accuracy(cohort, learn, predict, new, tumours):
    panel = learn(tumours[1], 10, expression=tumours[0][:N_OLD])
    assert len(panel["views"]["expression"]["features"]) == 10
    accuracy = right(stx.tl.predict(panel, cohort(expression=new)), tumours)
    assert accuracy > right(predict(new.iloc[:, :10]), tumours) + 0.1
    assert abs(panel["accuracy"].set_index("n_features")["accuracy"][10] - accuracy) < 0.07


def test_ensembl_ids_and_probes_meet_symbols(predict, new):
    ids = genes.table().set_index("symbol")["ensembl"][new.columns].str[:15] + ".7"
    pd.testing.assert_frame_equal(predict(new.set_axis(list(ids), axis=1)), predict(new))
    var = pd.DataFrame({"gene": [*new.columns] * 2}, [f"{i}_at" for i in range(2 * N_GENES)])
    probes = AnnData(np.hstack([new + 1, new - 1]), obs=new.iloc[:, :0], var=var)
    pd.testing.assert_frame_equal(predict(probes), predict(new), atol=1e-4)


PLATFORMS = {
    "counts": lambda x, rng: np.rint(2**x * rng.uniform(0.2, 8, (len(x), 1))),
    "tpm": lambda x, rng: 2**x / rng.lognormal(0, 0.5, N_GENES) / 30,
    "natural log": lambda x, rng: x * np.log(2),
    "array": lambda x, rng: 4 + 9 / (1 + np.exp(-(x + rng.normal(0, 0.6, N_GENES) - 8) / 2)),
}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_other_platforms_need_no_other_patient_and_no_mix(predict, new, tumours, rng, platform):
    values = PLATFORMS[platform](new, rng)
    for batch in (values, values[::3], pd.concat([values[:2], values[5:6]])):
        table = predict(batch)
        assert right(table, tumours) >= 0.95
        assert table["atypical"].mean() <= 0.05


def test_z_scores_are_placed_only_in_a_mixed_cohort(predict, new, tumours):
    def z(table):
        return (table - table.mean()) / table.std()

    assert right(predict(z(new)), tumours) > 0.95
    with pytest.raises(InputError, match=r"centred within.*mix of the subtypes"):
        predict(z(new[::3]))
    with pytest.raises(InputError, match=r"not on the scale.*50 or more"):
        predict(z(new)[:1])
    assert len(predict(z(new[::3]), scale="recalibrate")) == 100


@pytest.mark.parametrize(("fitted", "given"), [(0, 1), (0, 2), (1, 0), (2, 0)])
def test_methylation_in_any_unit_gives_the_same_answer(cohort, learn, tumours, fitted, given):
    m_values = tumours[0][:180] - 8
    beta = 1 / (1 + 2**-m_values)
    units = (beta, 100 * beta, m_values)
    signature = learn(tumours[1], methylation=units[fitted][:N_OLD])
    ours, usual = (
        arrivals(signature, cohort(methylation=units[unit][N_OLD:]), "check", ["methylation"])["methylation"]
        for unit in (given, fitted)
    )
    np.testing.assert_allclose(ours.values, usual.values, atol=0.01)
    assert not ours.routes.any()


def test_levels_in_a_small_unit_are_no_z_scores(cohort, learn, tumours, new):
    old = tumours[0][:N_OLD]
    signature = learn(tumours[1], expression=(old - old.mean()) / old.std())
    assert right(stx.tl.predict(signature, cohort(expression=new.clip(lower=0) / 10)), tumours) > 0.95
    with pytest.raises(InputError, match="not on the scale"):
        stx.tl.predict(signature, cohort(expression=new[:1].clip(lower=0) / 10))


def test_z_scores_are_not_logged_for_a_fit_on_unlogged_values(cohort, learn, signature, new, tumours):
    unlogged = learn(tumours[1], expression=2 ** tumours[0][:N_OLD] - 1)
    z = cohort(expression=(new - new.mean()) / new.std())
    ours, usual = (arrivals(each, z, "check", ["expression"])["expression"] for each in (unlogged, signature))
    assert ours.values.min() == usual.values.min() < -2


def test_a_centred_cohort_of_one_weak_subtype_is_no_mix(cohort, learn, rng):
    subtype = np.arange(460) % 2

    def view(effect):
        factors = rng.normal(size=(460, 3)) @ rng.normal(0, 0.3, (3, 100))
        values = rng.normal(0, effect, (2, 100))[subtype] + factors + rng.normal(size=(460, 100))
        return cohort(view=values)["view"].to_df()

    views = {"protein": view(0.05), "expression": view(0.6)}
    labels = pd.Series(subtype.astype(str), views["protein"].index)
    signature = learn(labels, **{name: table[:300] for name, table in views.items()})

    def predict(rows, *others):
        weak = views["protein"][rows]
        new = cohort(
            protein=(weak - weak.mean()) / weak.std(), **{name: views[name][rows] for name in others}
        )
        return stx.tl.predict(signature, new)["subtype"].astype(str)

    for others in ((), ("expression",)):
        with pytest.raises(InputError, match=r"centred within.*scale='recalibrate'"):
            predict(slice(300, None, 2), *others)
    # A view that parts the subtypes well vouches for one that cannot.
    assert predict(slice(300, None), "expression").to_dict() == labels[300:].to_dict()


def test_factors_fitted_to_chance_do_not_make_one_subtype_a_mix(cohort, learn, rng):
    subtype = np.arange(450) % 3
    values = rng.normal(8, 1.5, 300) + 0.8 * (np.arange(300) // 15 == subtype[:, None])
    table = cohort(view=values + rng.normal(size=values.shape))["view"].to_df()
    labels = pd.Series(subtype.astype(str), table.index)
    signature = learn(labels, expression=table[:150])
    mixed, one = (
        cohort(expression=(part - part.mean()) / part.std()) for part in (table[150:250], table[150::3])
    )
    assert right(stx.tl.predict(signature, mixed), (table, labels)) > 0.85
    with pytest.raises(InputError, match="vary as a mix"):
        stx.tl.predict(signature, one)


def test_a_stray_patient_is_left_out_and_a_stranger_is_atypical(predict, new, rng, caplog):
    table = new[:30].copy()
    table.iloc[0] = rng.normal(size=N_GENES)
    table.iloc[1] += rng.normal(0, 1.2, N_GENES)
    found = predict(table)
    assert list(found.index[found["subtype"].isna()]) == ["patient-150"]
    assert "left out for 1 of 30" in caplog.text
    assert found["atypical"].iloc[1]
    assert found["atypical"].sum() <= 2


def test_copy_number_of_another_kind_is_refused_or_converted(cohort, learn, tumours, rng):
    labels = tumours[1][:120]
    ratios = rng.choice([-0.5, 0, 0.4], (3, 60), p=[0.2, 0.6, 0.2])[np.arange(120) % 3]
    ratios = pd.DataFrame(ratios + rng.normal(0, 0.1, ratios.shape), labels.index).add_prefix("g")
    signature = learn(labels, cn=ratios[:90])
    for other in (2 * 2 ** ratios[90:], np.rint(2 * ratios[90:])):
        with pytest.raises(InputError, match="fit was made on log ratios"):
            stx.tl.predict(signature, cohort(cn=other))
        assert right(stx.tl.predict(signature, cohort(cn=other), scale="recalibrate"), tumours) == 1
    with pytest.raises(InputError, match="far larger"):
        stx.tl.predict(signature, cohort(cn=6 * ratios[90:91]))


def test_categories_have_no_order(cohort, learn, tumours, rng):
    labels = tumours[1][:120].replace("c", "a")
    levels = np.where((labels == "b").to_numpy()[:, None], 1, rng.choice([0, 2], (120, 12)))
    view = AnnData(
        pd.DataFrame(levels, labels.index, dtype=float).add_prefix("snp"), uns={"kind": "categorical"}
    )
    table = stx.tl.predict(learn(labels, snps=view[:90].copy()), cohort(snps=view[90:].copy()))
    assert list(table["subtype"]) == list(labels[90:])


@pytest.fixture(scope="module")
def validation(cohort, signature, new, tumours):
    mdata, rng = cohort(expression=new[:150]), np.random.default_rng(0)
    mdata.obs["os_days"] = rng.exponential(np.where(tumours[1][mdata.obs_names] == "a", 300, 900))
    mdata.obs["os_event"] = 1
    return stx.tl.validate(signature, mdata, n_jobs=1)


def test_subtypes_that_recur_are_confirmed(validation):
    assert validation["subtypes"]["confirmed"].all()
    assert (validation["subtypes"]["markers_repeated"] > 0.9).all()
    assert validation["agreement"]["adjusted_rand"] > 0.8
    assert validation["survival"]["test"]["p_value"] < 1e-3
    assert repr(validation).startswith("3 of 3 subtypes are confirmed in 150 new patients.")


def test_none_is_confirmed_in_a_twin_and_no_marker_in_noise(cohort, signature, new, rng):
    twin = rng.normal(size=(150, len(new))) @ (new - new.mean()).to_numpy() / np.sqrt(len(new))
    noise = rng.normal(size=twin.shape) * new.std().to_numpy()
    twin, noise = (
        stx.tl.validate(signature, cohort(expression=0 * new[:150] + values + new.mean()), refit=False)
        for values in (twin, noise)
    )
    assert set(twin["subtypes"]["verdict"]) == {"profile only"}
    assert set(noise["subtypes"]["verdict"]) == {"not found"}
    assert (noise["markers"]["p_value"] < 0.05).mean() < 0.15


def test_a_cohort_cannot_validate_itself(acc_fit):
    with pytest.raises(InputError, match="reference's own"):
        stx.tl.validate(acc_fit, acc_fit, key="C1A_C1B")


def test_the_report_and_the_plot_show_the_verdicts(validation, tmp_path):
    page = stx.report.write_validation(validation, tmp_path / "v.html", title="<b>").read_text()
    assert "3 of 3 subtypes are confirmed" in page
    assert page.count("data:image/svg") == 2
    assert "<b>" not in page
    assert "patient-1" not in page
    assert list(stx.pl.data(validation, "validation")["verdict"]) == ["confirmed"] * 3


def test_the_shell_validates_from_a_signature(signature, new, tmp_path, monkeypatch, capsys):
    from stratomics.cli import main

    monkeypatch.chdir(tmp_path)
    stx.io.write_signature(signature, "run/signature.json")
    new[:90].T.to_csv("new.csv")
    assert main(["validate", "run", "--expression", "new.csv", "--no-refit", "--out", "out"]) == 0
    assert "3 of 3 subtypes are confirmed" in capsys.readouterr().out
    assert list(pd.read_csv("out/validation.tsv", sep="\t")["subtype"]) == ["a", "b", "c"]
    assert (tmp_path / "out" / "validation.html").exists()

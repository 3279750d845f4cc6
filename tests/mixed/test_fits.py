"""What a fit stores, and that it is the same however it is run."""

import os
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import stratomics as stx
from stratomics._models.mixed.alignment import agreement_of_halves, align, permuted

MODELS = ["mixed_factor", "product_multinomial", "simplex_factor"]


@pytest.fixture(scope="module")
def read_back(fitted, phenotypes, copied, saved):
    mdata = copied(fitted)
    for key in MODELS:
        stx.tl.mutual_information(mdata, key=key)
    stx.tl.compare_models(mdata, phenotypes=phenotypes, n_subgroups=2, n_topics=2, n_factors=2, n_sweeps=10)
    yield saved(mdata)
    pyplot.close("all")


@pytest.mark.parametrize("key", MODELS)
def test_a_saved_fit_places_its_own_patients_as_it_did(fitted, read_back, key):
    predicted = stx.tl.predict(read_back, fitted, key=key)
    assert list(predicted["subtype"]) == list(fitted.obs[key])
    typical = ~fitted.obs[f"{key}_atypical"]
    np.testing.assert_allclose(predicted["confidence"][typical], fitted.obs[f"{key}_confidence"][typical])
    assert stx.tl.log_predictive(read_back, fitted, key=key).equals(
        stx.tl.log_predictive(fitted, fitted, key=key)
    )
    sizes = fitted.obs[key].value_counts(sort=False)
    assert sizes.is_monotonic_decreasing
    assert list(read_back.uns[key]["subgroups"]["n_patients"]) == list(sizes)
    assert np.isfinite(stx.tl.diagnostics(read_back, key)["table"].loc["log_likelihood", "r_hat"])


def test_a_fitted_cohort_can_be_subset_in_any_order(fitted, copied):
    part = copied(fitted, fitted.obs_names[::-3])
    assert list(part.obsm["mixed_factor_probabilities"].argmax(axis=1)) == list(
        part.obs["mixed_factor"].cat.codes
    )


def test_aligned_topics_mix_to_the_profiles(fitted):
    fit = fitted.uns["mixed_factor"]
    draws, n_subgroups = fit["draws"], len(fit["subgroups"])
    genomic = draws["profiles"][:, -draws["topics"].shape[1] :]
    np.testing.assert_allclose(draws["topics"] @ draws["mix"].swapaxes(1, 2), genomic, atol=1e-5)
    mixes = fit["topic_weights"]["mean"].to_numpy().reshape(n_subgroups, -1)
    mixed = fit["topics"]["mean"].to_numpy().reshape(-1, mixes.shape[1]) @ mixes.T
    assert np.abs(mixed.ravel() - fit["profiles"]["mean"].to_numpy()[-mixed.size :]).mean() < 0.01


def test_alignment_undoes_label_switching_and_disagreement_shows():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(5, 0.1), 60)
    shares = permuted(np.tile(truth, (20, 1, 1)), np.array([rng.permutation(5) for _ in range(20)]), 2)
    orders, mean = align(shares)
    np.testing.assert_allclose(permuted(shares, orders, 2), np.tile(mean, (20, 1, 1)))
    assert agreement_of_halves(shares, 4) == 1
    shares[10:] = truth[rng.permutation(60)]
    assert agreement_of_halves(shares, 4) < 0.2


def test_priors_take_effect(fitted, phenotypes, few_resamples):
    settings = {
        "phenotypes": phenotypes,
        "n_subgroups": 2,
        "n_topics": 2,
        "n_chains": 1,
        "n_sweeps": 10,
        "copy": True,
    }

    def draws(**prior):
        return stx.tl.mixed_factor(fitted, **settings, **prior).uns["mixed_factor"]["draws"]

    np.testing.assert_allclose(draws(subgroup_prior=1e6)["weights"], 1 / 2, atol=0.01)
    np.testing.assert_allclose(draws(topic_prior=1e6)["mix"], 1 / 2, atol=0.01)
    np.testing.assert_allclose(draws(phenotype_prior=1e6)["profiles"][:, :5], 1 / 5, atol=0.01)
    np.testing.assert_allclose(draws(genomic_prior=1e6)["topics"], 1 / 3, atol=0.01)


@pytest.mark.slow
def test_one_seed_gives_one_result_on_threads_a_cluster_or_from_a_checkpoint(
    fitted, phenotypes, tmp_path, few_resamples
):
    distributed = pytest.importorskip("distributed")
    settings = {"phenotypes": phenotypes, "n_chains": 2, "n_sweeps": 30}

    def result(**options):
        mdata = stx.tl.mixed_factor(fitted, **settings, **options, copy=True)
        if "checkpoint" in options:
            options["checkpoint"] /= "comparison"
        table = stx.tl.compare_models(
            mdata, **settings, **options, n_subgroups=[2, 3], n_topics=2, n_factors=[2, 3], n_folds=2
        )
        return [
            mdata.uns["mixed_factor"]["evidence"]["numbers"],
            mdata.obs,
            table,
            mdata.uns["compare_models"]["patients"],
        ]

    expected = result(n_jobs=1)
    others = [result(n_jobs=3), result(checkpoint=tmp_path), result(checkpoint=tmp_path)]
    # Worker processes, which are slow to start, are tested in tests/chains.
    cluster = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "processes": False,
        "protocol": "tcp://",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    cluster["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**cluster) as workers, distributed.Client(workers) as client:
        others.append(result(client=client))
    for other in others:
        for first, second in zip(expected, other, strict=True):
            pd.testing.assert_frame_equal(first, second, check_exact=True)
    assert not result(rng=1)[1].equals(expected[1])


def test_the_plots_draw_the_stored_numbers(read_back):
    fit = read_back.uns["mixed_factor"]
    heights = [
        bar.get_height() for bar in stx.pl.subgroups(read_back, "phenotype_1", key="mixed_factor").patches
    ]
    np.testing.assert_allclose(heights, fit["profiles"].query("variable == 'phenotype_1'")["mean"])
    assert len(stx.pl.subgroups(read_back, key="simplex_factor").child_axes) == 6

    ax = stx.pl.mutual_information(read_back, key="mixed_factor", variables=["phenotype_2", "phenotype_1"])
    assert ax.images[0].get_array()[0, 1] == fit["mutual_information"]["mean"][1, 0]
    shown = [
        label.get_text() for label in stx.pl.mutual_information(read_back, n_variables=14).get_yticklabels()
    ]
    assert [name.startswith("phenotype") for name in shown] == [True] * 6 + [False] * 8

    search, models = stx.pl.model_comparison(read_back, key="mixed_factor").child_axes
    (ring,) = (line for line in search.lines if line.get_label() == "Chosen")
    assert ring.get_xdata()[0] == fit["params"]["n_subgroups"]
    np.testing.assert_allclose(
        models.lines[0].get_xdata().astype(float), read_back.uns["compare_models"]["table"]["log_likelihood"]
    )
    assert not stx.pl.model_comparison(read_back, key="compare_models").child_axes


def test_a_profile_of_many_subgroups_is_stacked(cohort, few_resamples):
    mdata = cohort({"x": np.zeros(200)}, marks=("categorical", np.arange(200)[:, None] % [50, 25, 10]))
    stx.tl.product_multinomial(mdata, n_classes=20, n_chains=1, n_sweeps=10)
    tops = [bar.get_y() + bar.get_height() for bar in stx.pl.subgroups(mdata, "marks:g0").patches]
    np.testing.assert_allclose(tops[-mdata.obs["product_multinomial"].nunique() :], 1, atol=1e-5)


def test_a_plot_says_what_to_run_first(fitted):
    with pytest.raises(stx.InputError, match=r"run tl\.mutual_information"):
        stx.pl.mutual_information(fitted)
    with pytest.raises(stx.InputError, match=r"run tl\.compare_models"):
        stx.pl.model_comparison(fitted, key="simplex_factor")


def test_awkward_names_are_saved_and_drawn_as_text(cohort, saved):
    name = r"ER/PR $\nope$"
    mdata = cohort({name: [r"$\a$", "_b"] * 10, "size/cm": np.arange(20) / 3}, cn=("calls", [[0], [1]] * 10))
    stx.tl.mixed_factor(
        mdata, phenotypes=[name, "size/cm"], bands={"size/cm": 2}, n_subgroups=2, n_topics=2, n_sweeps=10
    )
    stx.tl.mutual_information(mdata)
    mdata = saved(mdata)
    assert mdata.uns["mixed_factor"]["variables"]["variable"].iloc[0] == name
    for plot in (stx.pl.subgroups, stx.pl.mutual_information):
        plot(mdata).figure.canvas.draw()


@pytest.mark.slow
def test_the_vignette_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mdata = runpy.run_path(os.fspath(Path(__file__).parents[2] / "vignettes" / "mixed_factor.py"))["mdata"]
    pyplot.close("all")
    assert mdata.obs["mixed_factor"].nunique() > 1
    assert mdata.uns["compare_models"]["table"].index[-1] == "independence"
    assert len(list(tmp_path.glob("*.png"))) == 4

import os
import shutil

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx

mpl.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


def network_and_sets(mdata, key="psdf"):
    """A random network over the expression genes, and sets that hold each subtype's best markers."""
    rng = np.random.default_rng(0)
    genes = mdata["expression"].var_names.to_numpy()
    network = pd.DataFrame({"a": np.repeat(genes, 3), "b": rng.choice(genes, 3 * len(genes))})
    markers = stx.tl.markers(mdata, groupby=key).query("view == 'expression'")
    markers = markers.sort_values("effect", ascending=False)
    sets = {}
    for group, table in markers.groupby("group", observed=True):
        best = table["gene"].drop_duplicates().tolist()
        for start in range(0, 12, 2):
            sets[f"SIGNALLING_BY_A_RECEPTOR_WITH_A_LONG_NAME_{group}_{start}"] = best[start : start + 15]
    return network, sets


@pytest.fixture(scope="session")
def acc_sources(acc_fit):
    return network_and_sets(acc_fit.copy())


@pytest.fixture(scope="session")
def analysed(acc_fit, acc_sources):
    """The bundled cohort with every analysis stored."""
    mdata = acc_fit.copy()
    stx.tl.survival(mdata)
    stx.tl.associations(mdata)
    stx.tl.network_modules(mdata, acc_sources[0])
    stx.tl.enrichment(mdata, acc_sources[1])
    return mdata


@pytest.fixture(scope="session")
def cohort():
    """Makes a discretised cohort of planted groups; the first group dies soonest. Views differ in order."""

    def make(n=60, n_groups=2, *, ids=(), views=("cn", "expression"), gene="g{}", survival=True):
        rng = np.random.default_rng(1)
        names = pd.Index([*ids, *(f"p{i}" for i in range(len(ids), n))], dtype=object)
        truth = np.arange(n) % n_groups
        modalities = {}
        for name in views:
            calls = rng.integers(-1, 2, (n_groups, 40))[truth]
            calls = np.where(rng.random(calls.shape) < 0.3, rng.integers(-1, 2, calls.shape), calls)
            frame = pd.DataFrame(calls, names, [gene.format(j) for j in range(40)], dtype="float32")
            modalities[name] = AnnData(frame.iloc[::-1] if modalities else frame, uns={"kind": "calls"})
        obs = pd.DataFrame({"truth": pd.Categorical([f"group {g}" for g in truth])}, index=names)
        if survival:
            obs["os_days"] = rng.exponential(300 + 3000 * truth).round() + 1
            obs["os_event"] = (rng.random(n) < 0.8).astype(float)
        mdata = stx.io.make_cohort(modalities, obs)
        stx.pp.discretize(mdata)
        return mdata

    return make


@pytest.fixture(scope="session")
def awkward(cohort):
    """A fit in which every name that a user supplies looks like markup, a formula or broken mathtext."""
    ids = ["<b>x</b>", "=1+1", "</script><i>y", "<!--<script>", "\" & ' {{ 7*7 }}", "患者 1", "007"]
    mdata = cohort(ids=ids, views=("$\\nope$ <u>", "expression"), gene="$\\x{}$<s>")
    mdata.obs["<em>site$_$"] = mdata.obs["truth"].cat.rename_categories(["$\\a$<q>", "_b\x01"])
    stx.tl.psdf(mdata, n_chains=4, n_sweeps=40)
    network, sets = network_and_sets(mdata)
    stx.tl.network_modules(mdata, network)
    stx.tl.enrichment(mdata, {f"$\\y$<s>{name}": genes for name, genes in sets.items()}, alpha=1)
    return mdata, ids


@pytest.fixture(scope="session")
def large(cohort):
    """More patients than any plot draws, and than a fit stores a similarity matrix for."""
    mdata = cohort(3300, 3)
    stx.tl.psdf(mdata, n_chains=2, n_sweeps=30)
    return mdata


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()

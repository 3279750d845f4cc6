"""The methods of this fit, for a paper, from what is stored with it."""

import platform
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._base.version import __version__
from .._core.answers import current
from .._core.words import counted, listed
from .._models.protocol import Fit
from ._blocks import Section, cell, table

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "anndata", "mudata", "matplotlib")
_SCALED = {
    "counts": "scaled for library size by the median of ratios",
    "log_counts": "scaled for library size by the median of ratios",
    "absolute": "taken as log2 ratios to each sample's median",
    "copies_minus_2": "taken as log2 ratios to each sample's median",
}


def methods(fit: Fit) -> Section:
    """The data, the model, the analyses and the software."""
    params = fit.params
    data = [f"We analysed {counted(fit.sizes.sum(), 'patient')} with stratomics {fit.record['version']}."]
    if len(params.get("phenotypes", [])):
        data.append(f"The phenotypes were {listed(params['phenotypes'], 40)}.")
    data += [_view_text(name, fit.mdata.mod[name], len(used)) for name, used in fit.features.items()]
    analyses = [
        text(fit.record) for name, text in _ANALYSES.items() if current(fit.mdata, fit.key, name) is not None
    ]
    software = (
        f"This report was written by stratomics {__version__} on Python {platform.python_version()}, with "
        f"{listed(f'{name} {version(name)}' for name in _LIBRARIES)}."
    )
    settings = pd.DataFrame(
        [(name, str(value) if name == "rng" else cell(value)) for name, value in sorted(params.items())],
        columns=["Setting", "Value"],
    )
    blocks: list = [" ".join(data), fit.model.method(fit), " ".join(analyses), software]
    caption = f"Settings of tl.{fit.model.function}"
    return Section("methods", "Methods", [*blocks, table(caption, settings, folded=True)])


def _view_text(name: str, view: AnnData, n_features: int) -> str:
    rules, selection = view.uns, view.uns.get("selection", {})
    text = f"Of {counted(view.n_vars, 'feature')} in the view {name}, {n_features:,} were used"
    if selection.get("method") == "cis":
        text += ", chosen for expression that follows copy number"
    elif "selected" in view.var and selection:
        text += ", the most variable" + " of each stretch of the genome" * bool(selection["along_genome"])
    if "set_aside" in view.var and (reasons := sorted(set(view.var["set_aside"].astype(str)) - {""})):
        text += f" (set aside: {', '.join(reasons)})"
    steps = [_SCALED[rules["kind"]]] if rules.get("kind") in _SCALED else []
    if len(adjusted := rules.get("adjustment", {}).get("covariates", ())):
        steps.append(f"adjusted for {listed(adjusted)} (after ComBat, Johnson et al. 2007)")
    if "quantiles" in rules:
        cuts = listed(f"{quantile * 100:.3g}%" for quantile in np.ravel(rules["quantiles"]))
        steps.append(f"called at each feature's {cuts} quantiles")
    elif "thresholds" in rules:
        steps.append(f"called at {listed(f'{cut:g}' for cut in np.ravel(rules['thresholds']))}")
    return f"{text}; values were {listed(steps)}." if steps else f"{text}."


def _survival(stored: Mapping[str, Any]) -> str:
    params, test = stored["survival"]["params"], stored["survival"]["test"]
    text = (
        f"Survival ({params['time']}, {params['event']}) was estimated by Kaplan-Meier and compared by the "
    )
    text += "log-rank test"
    if n_shuffles := test.get("n_permutations"):
        text += f", with a p-value from {n_shuffles:,} permutations"
    text += "; hazard ratios are from a Cox model with Efron's handling of ties"
    for name, words in (("covariates", "adjusted for"), ("strata", "stratified by")):
        if len(params.get(name, ())):
            text += f", {words} {listed(params[name])}"
    return f"{text}."


def _markers(stored: Mapping[str, Any]) -> str:
    params = stored["markers_params"]
    effect = "the difference of means"
    if params["transform"] == "ranks":
        effect = "the difference in rank-normal scores, or in the share of patients with an alteration"
    return f"Markers were ranked by {effect}, each subtype against the rest."


def _enrichment(stored: Mapping[str, Any]) -> str:
    params = stored["enrichment"]["params"]
    sets = "MSigDB's Hallmark gene sets" if params.get("collection") == "Hallmark" else "The given gene sets"
    test = "for over-representation by the hypergeometric test"
    if params["genes"] == "ranked":
        test = f"by cameraPR (Wu and Smyth 2012) on the moderated t statistics of the view {params['view']}"
    return f"{sets} were tested {test}, with Benjamini-Hochberg adjustment." * bool(params["n_sets"])


_ANALYSES: dict[str, Callable[[Mapping[str, Any]], str]] = {
    "confounding": lambda _: "Subtypes were checked against technical variables by permutation tests.",
    "survival": _survival,
    "associations": lambda _: (
        "Clinical columns were tested by Kruskal-Wallis or chi-square tests, with "
        "Benjamini-Hochberg adjustment."
    ),
    "markers": _markers,
    "describe": lambda _: (
        "Descriptions name the chromosome arms, mutations (by Fisher's test), pathways and "
        "clinical traits that differ most."
    ),
    "network_modules": lambda _: (
        "Network modules are the best-scoring connected subgraphs under a "
        "beta-uniform mixture of the markers' p-values."
    ),
    "enrichment": _enrichment,
}

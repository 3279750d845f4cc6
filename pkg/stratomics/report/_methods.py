"""A methods paragraph for this fit, with what is needed to repeat it."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .._version import __version__
from ._blocks import Section, cell, table
from ._fit_sections import features_fitted
from ._words import counted, listed

_MODELS = {
    "psdf": "patient-specific data fusion (Yuan, Savage and Markowetz 2011, PLoS Comput Biol 7:e1002227), "
    "a hierarchical Dirichlet process mixture with feature selection",
    "mixed_factor": "the Mixed Factor Model (Qian, Multi-stage clustering of breast cancer "
    "for precision medicine)",
    "product_multinomial": "a product multinomial mixture (Dunson and Xing 2009)",
    "simplex_factor": "the simplex factor model (Bhattacharya and Dunson 2012)",
    "two_stage": "two stages: a product multinomial mixture of the phenotypes, then patient-specific data "
    "fusion within each subgroup",
}
_ANALYSES = {
    "survival": "Survival was estimated by Kaplan-Meier and compared by the log-rank test, with a "
    "permutation p-value; hazard ratios are from a Cox model with Efron's handling of ties.",
    "associations": "Clinical columns were tested by Kruskal-Wallis or chi-square tests, with "
    "Benjamini-Hochberg adjustment.",
    "markers": "Markers were ranked by the moderated t statistic of limma's method.",
    "network_modules": "Network modules are the best-scoring connected subgraphs under a beta-uniform "
    "mixture of the markers' p-values.",
    "enrichment": "Gene sets were tested by the hypergeometric test, with Benjamini-Hochberg adjustment.",
}
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "anndata", "mudata", "statsmodels", "matplotlib")


def methods(mdata: MuData, key: str) -> Section:
    """The model, the data, the run, the analyses and the software."""
    fit = mdata.uns[key]
    params, run = fit["params"], fit["diagnostics"]
    inputs = [_view_text(name, mdata.mod[name].uns, n) for name, n in features_fitted(mdata, key).items()]
    if len(params.get("phenotypes", [])):
        inputs.insert(0, "the phenotypes " + listed(params["phenotypes"], 40))
    sentences = [
        f"Subtypes were sought with stratomics {fit['version']}, by {_MODELS[fit['model']]}.",
        f"The model took {'; '.join(inputs)}.",
        f"The result is the consensus of {counted(run['n_chains'], 'Markov chain')} of "
        f"{counted(run['n_sweeps'], 'sweep')} each, burn-in included, from seed {params['rng']}.",
        *(sentence for name, sentence in _ANALYSES.items() if name in fit),
    ]
    if "markers" in fit and fit["markers_params"]["transform"] == "ranks":
        position = sentences.index(_ANALYSES["markers"]) + 1
        sentences.insert(position, "Continuous values entered it as rank-normal scores.")
    libraries = listed(f"{name} {version(name)}" for name in _LIBRARIES)
    software = f"This report was written by stratomics {__version__} on Python {platform.python_version()}, "
    settings = pd.DataFrame(
        [(name, str(value) if name == "rng" else cell(value)) for name, value in sorted(params.items())],
        columns=["Setting", "Value"],
    )
    blocks: list = [" ".join(sentences), f"{software}with {libraries}."]
    return Section(
        "methods", "Methods", [*blocks, table(f"Settings of tl.{fit['model']}", settings, folded=True)]
    )


def _view_text(name: str, rules: Mapping[str, Any], n_features: int) -> str:
    text = f"{counted(n_features, 'feature')} of the view {name}"
    if "quantiles" in rules:
        cuts = listed(f"{quantile * 100:.3g}%" for quantile in np.ravel(rules["quantiles"]))
        return f"{text}, each cut at its {cuts} quantiles"
    if "thresholds" in rules:
        return f"{text}, cut at {listed(f'{cut:g}' for cut in np.ravel(rules['thresholds']))}"
    return text

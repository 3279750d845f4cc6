"""A methods paragraph for this fit, with what is needed to repeat it."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from .._base.version import __version__
from .._core.answers import current
from .._core.words import counted, listed
from .._models.protocol import Fit
from ._blocks import Section, cell, table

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


def methods(fit: Fit) -> Section:
    """The model, the data, the run, the analyses and the software."""
    mdata, params = fit.mdata, fit.params
    inputs = [_view_text(name, mdata.mod[name].uns, len(used)) for name, used in fit.features.items()]
    if len(params.get("phenotypes", [])):
        inputs.insert(0, "the phenotypes " + listed(params["phenotypes"], 40))
    sentences = [
        f"The analysis used stratomics {fit.record['version']}, on {'; '.join(inputs)}.",
        fit.model.method(fit),
        *(sentence for name, sentence in _ANALYSES.items() if current(mdata, fit.key, name) is not None),
    ]
    if _ANALYSES["markers"] in sentences and fit.record["markers_params"]["transform"] == "ranks":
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
        "methods", "Methods", [*blocks, table(f"Settings of tl.{fit.model.function}", settings, folded=True)]
    )


def _view_text(name: str, rules: Mapping[str, Any], n_features: int) -> str:
    text = f"{counted(n_features, 'feature')} of the view {name}"
    if "quantiles" in rules:
        cuts = listed(f"{quantile * 100:.3g}%" for quantile in np.ravel(rules["quantiles"]))
        return f"{text}, each cut at its {cuts} quantiles"
    if "thresholds" in rules:
        return f"{text}, cut at {listed(f'{cut:g}' for cut in np.ravel(rules['thresholds']))}"
    return text

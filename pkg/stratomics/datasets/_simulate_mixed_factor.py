"""Cohorts drawn from the mixed factor model."""

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import io
from .._base import checks
from .._base.errors import InputError

_LEVELS = np.array([-1, 0, 1], dtype=np.float32)
_MAX_VALUES = 10**9


def simulate_mixed_factor(
    n_patients: int = 600,
    *,
    n_subgroups: int = 4,
    n_topics: int = 3,
    n_phenotypes: int = 6,
    n_features: int = 100,
    missing: float = 0.05,
    rng: checks.Seed = 0,
) -> MuData:
    """A cohort drawn from the mixed factor model, with the truth beside it.

    The subgroups' weights are Dirichlet(10). Phenotypes have 2 to 5 levels, and genomic features are calls;
    their level probabilities are Dirichlet(0.5), as the model's prior has it. Each subgroup's mix of topics
    is Dirichlet(0.5) too, so two subgroups can happen to be much alike.

    Parameters
    ----------
    n_patients, n_subgroups, n_topics, n_phenotypes, n_features
        The sizes.
    missing
        The chance that a value is missing.
    rng
        A seed or a generator.

    Returns
    -------
    A cohort with the view "genomic", ready to fit. ``obs`` has "phenotype_1", "phenotype_2", ... and
    "true_subgroup". ``uns["truth"]`` has the subgroups' `weights`, their `topic_weights`, and their
    `profiles` (variable, level, subgroup, probability).

    Raises
    ------
    InputError
        If an argument is out of range.
    """
    n_patients, n_features = checks.count("n_patients", n_patients), checks.count("n_features", n_features)
    n_subgroups = checks.count("n_subgroups", n_subgroups, high=256)
    n_topics = checks.count("n_topics", n_topics, high=256)
    n_phenotypes = checks.count("n_phenotypes", n_phenotypes, high=1000)
    missing = checks.number("missing", missing, high=1)
    if max(n_patients, n_subgroups) * (n_features + n_phenotypes) > _MAX_VALUES:
        raise InputError(f"A simulated cohort may have at most {_MAX_VALUES:,} values.")
    generator = np.random.default_rng(checks.seed(rng))

    weights = generator.dirichlet(np.full(n_subgroups, 10))
    subgroups = generator.choice(n_subgroups, n_patients, p=weights)
    labels = np.array([str(group + 1) for group in range(n_subgroups)], dtype=object)
    truth: dict[str, list] = {"variable": [], "level": [], "subgroup": [], "probability": []}

    def draw(variable: str, levels: list[str], profiles: np.ndarray) -> np.ndarray:
        truth["variable"] += [variable] * profiles.size
        truth["level"] += [level for level in levels for _ in labels]
        truth["subgroup"] += [*labels] * len(levels)
        truth["probability"] += profiles.T.ravel().tolist()
        uniforms, codes = generator.random(n_patients), np.zeros(n_patients, np.int8)
        for limits in profiles.cumsum(axis=1).T[:-1]:
            codes += uniforms > limits[subgroups]
        return np.where(generator.random(n_patients) < missing, -1, codes)

    clinical = {}
    for number in range(n_phenotypes):
        name, levels = f"phenotype_{number + 1}", list("abcde"[: 5 - number % 4])
        codes = draw(name, levels, generator.dirichlet(np.full(len(levels), 0.5), n_subgroups))
        clinical[name] = pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))
    clinical["true_subgroup"] = pd.Categorical.from_codes(subgroups, pd.Index(labels, dtype=object))

    mix = generator.dirichlet(np.full(n_topics, 0.5), n_subgroups)
    features = pd.Index([f"feature_{number + 1}" for number in range(n_features)], dtype=object)
    calls, values = np.empty((n_features, n_patients), np.float32), np.append(_LEVELS, np.nan)
    for row, name in zip(calls, features, strict=True):
        topics = generator.dirichlet(np.full(len(_LEVELS), 0.5), n_topics)
        row[:] = values[draw(f"genomic:{name}", ["-1", "0", "1"], mix @ topics)]

    patients = pd.Index([f"patient_{number + 1}" for number in range(n_patients)], dtype=object)
    view = AnnData(
        np.ascontiguousarray(calls.T),
        obs=pd.DataFrame(index=patients),
        var=pd.DataFrame(index=features),
        uns={"kind": "calls", "levels": _LEVELS.astype(float)},
    )
    view.layers["calls"] = view.X.copy()
    mdata = io.make_cohort({"genomic": view}, obs=pd.DataFrame(clinical, index=patients))
    mdata.uns["truth"] = {"weights": weights, "topic_weights": mix, "profiles": pd.DataFrame(truth)}
    return mdata

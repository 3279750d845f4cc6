"""The mixed factor model against its two baselines, on patients that none of them has seen."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core import store
from .._models.mixed.features import MaxFeatures
from .._models.mixed.memory import check_comparison_memory
from .._models.mixed.phenotypes import Bands
from .._models.mixed.search import (
    MIN_TO_SPLIT,
    Effort,
    choose_sizes,
    paired_table,
    run_chains,
    search_folds,
    shuffled,
    split,
)
from .._models.mixed.sizes import (
    Model,
    Size,
    Sizes,
    mixed_factor_model,
    product_multinomial_model,
    simplex_factor_model,
)
from .._models.mixed.variables import Names, Source
from ..chains import Runner, thread_count
from ._mixed_factor import require_both_kinds

_LEVEL_PRIOR = 0.5


def compare_models(
    mdata: MuData,
    *,
    phenotypes: Names,
    views: Names = None,
    bands: Bands = None,
    max_features: MaxFeatures = 150,
    models: Names = None,
    holdout: float = 0.1,
    n_folds: int | None = None,
    n_subgroups: Size = None,
    n_topics: Size = None,
    n_classes: Size = None,
    n_factors: Size = None,
    n_chains: int | None = None,
    n_sweeps: int | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: str | Path | None = None,
    key_added: str = "compare_models",
) -> pd.DataFrame:
    """Compare the mixed factor model and its baselines by the likelihood of held-out patients.

    All models get the same splits. Everything is learned from a split's training patients alone: bands, the
    views' cut points, the choice of features, and any size left open, which is searched among those patients.

    Parameters
    ----------
    mdata
        The cohort. Reads the `phenotypes` in ``obs``, and each view's values and calls.
    phenotypes, views, bands, max_features
        As in `mixed_factor`.
    models
        Any of "mixed_factor", "product_multinomial" and "simplex_factor"; by default all.
    holdout
        The share of the patients to hold out.
    n_folds
        Instead hold out every patient once, in this many folds.
    n_subgroups, n_topics, n_classes, n_factors
        The sizes, as in the three models' own functions.
    n_chains, n_sweeps, rng, n_jobs, client, checkpoint
        As in `mixed_factor`.
    key_added
        The name under which the comparison is stored.

    Returns
    -------
    A row for each model and for "independence" of all variables, the best first: `log_likelihood` (nats a
    held-out patient) and its standard error `se`, the `difference` from the best and its paired standard
    error `difference_se`, and the `size` in each fold. Kept as ``uns[key_added]["table"]``, beside
    `patients`, which has each held-out patient's fold and log likelihood under each model.

    Raises
    ------
    InputError
        As `mixed_factor` does, or if too few patients would be held out or left to fit.
    """
    from .._models.mixed.samplers import log_mean

    key, effort = checks.key(key_added), Effort.checked(rng, n_chains, n_sweeps)
    offered = {
        "mixed_factor": mixed_factor_model(n_subgroups, n_topics),
        "product_multinomial": product_multinomial_model(n_classes),
        "simplex_factor": simplex_factor_model(n_factors),
    }
    names = checks.choices("models", list(offered) if models is None else models, list(offered))
    source = Source(mdata, phenotypes, views, bands, max_features)
    if key in store.fit_keys(mdata):
        raise InputError(f"{key!r} names a fit of the cohort; choose another key_added.")
    if "mixed_factor" in names:
        require_both_kinds(source)
    parts = held_out_parts(source.patients, holdout, n_folds, effort.seed)
    check_comparison_memory(source, map(offered.__getitem__, names), effort, len(parts), thread_count(n_jobs))
    data = tuple(split(source, source.patients, held) for held in parts)

    sizes: dict[str, list[Sizes]] = {name: [] for name in names}
    scores, labels = {}, {}
    with Runner("compare_models", n_jobs=n_jobs, client=client, checkpoint=checkpoint) as runner:
        for fold, held in enumerate(parts):
            training = np.setdiff1d(source.patients, held)
            folds = search_folds(source, training, effort.seed, (fold,))
            for name in names:
                sizes[name].append(
                    choose_sizes(offered[name], folds, len(training), runner, effort, (fold,))[0]
                )
        for name in names:
            results = run_chains(offered[name], sizes[name], data, runner, effort)
            densities = [np.array([chain["log_density"] for chain in chains]) for chains in results]
            scores[name] = np.concatenate([log_mean(density) for density in densities])
            labels[name] = _size_text(offered[name], sizes[name], results)
    scores["independence"] = np.concatenate([_independence(fold) for fold in data])

    table = paired_table(np.array(list(scores.values()))).set_axis(pd.Index(list(scores), name="model"))
    table["size"] = [labels.get(name, "") for name in scores]
    table = table.sort_values("log_likelihood", ascending=False, kind="stable")
    fold_numbers = np.repeat(np.arange(len(parts)) + 1, [len(held) for held in parts])
    patients = pd.DataFrame({"fold": fold_numbers, **scores}, index=mdata.obs_names[np.concatenate(parts)])
    mdata.uns[key] = {"table": table.copy(), "patients": patients}
    return table


def held_out_parts(patients: np.ndarray, holdout: float, n_folds: int | None, seed: int) -> list[np.ndarray]:
    """The rows that each split holds out."""
    order = shuffled(patients, seed, ())
    if n_folds is None:
        parts = [order[: round(checks.number("holdout", holdout, high=1) * len(order))]]
    else:
        parts = np.array_split(order, checks.count("n_folds", n_folds, low=2, high=min(100, len(order))))
    n_held, n_left = sum(map(len, parts)), len(order) - len(parts[0])
    if n_held < 2 or n_left < MIN_TO_SPLIT:
        raise InputError(
            f"A comparison must hold out 2 patients and fit {MIN_TO_SPLIT}; this would hold out {n_held} and "
            f"fit {n_left}. Change holdout or n_folds."
        )
    return [np.sort(part) for part in parts]


def _independence(fold: Any) -> np.ndarray:
    from .._models.mixed.samplers import score_draw
    from .._models.mixed.start import as_shares, level_counts

    profile = as_shares(level_counts(fold.codes, fold.offsets) + _LEVEL_PRIOR, fold.offsets)
    return score_draw(
        fold.held, fold.offsets, {"weights": np.ones((1, 1)), "profiles": profile[None, :, None]}, 0
    )[0]


def _size_text(model: Model, sizes: list[Sizes], results: list[list[dict[str, np.ndarray]]]) -> str:
    """Such as "8-12 subgroups, 4 topics", where the folds differ in the first."""
    nouns = [name.removeprefix("n_") for name in model.axes] or ["classes, inferred"]
    if not model.axes:
        sizes = [(round(np.median([chain["trace"][:, 1] for chain in chains])),) for chains in results]
    spans = [
        "-".join(str(end) for end in sorted({min(values), max(values)}))
        for values in zip(*sizes, strict=True)
    ]
    return ", ".join(f"{span} {noun}" for span, noun in zip(spans, nouns, strict=True))

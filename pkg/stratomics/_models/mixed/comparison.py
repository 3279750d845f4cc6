"""The three models and independence, scored on the same held-out patients."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ..._base import checks
from ..._base.errors import InputError
from ...chains import Runner
from .memory import check_comparison_memory
from .samplers import log_independence, log_mean
from .search import (
    MIN_TO_SPLIT,
    Sampling,
    choose_sizes,
    paired_table,
    run_chains,
    search_folds,
    shuffled,
    split,
)
from .specification import Sizes, Specification
from .variables import Source


def compare(
    models: Mapping[str, Specification],
    source: Source,
    holdout: float,
    n_folds: int | None,
    sampling: Sampling,
    runner: Runner,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of the models and of the held-out patients. An open size is searched in each split."""
    parts = held_out_parts(source.patients, holdout, n_folds, sampling.seed)
    check_comparison_memory(source, models.values(), sampling, len(parts), runner.n_jobs)

    sizes: dict[str, list[Sizes]] = {name: [] for name in models}
    scores, labels = {}, {}
    with runner, threadpool_limits(1, "blas"):
        data = tuple(split(source.learn, source.patients, held) for held in parts)
        for fold, held in enumerate(parts):
            training = np.setdiff1d(source.patients, held)
            folds = search_folds(source.learn, training, sampling.seed, (fold,))
            for name in models:
                sizes[name].append(
                    choose_sizes(models[name], folds, len(training), runner, sampling, (fold,))[0]
                )
        for name in models:
            results = run_chains(models[name], sizes[name], data, runner, sampling)
            densities = [np.array([chain["log_density"] for chain in chains]) for chains in results]
            scores[name] = np.concatenate([log_mean(density) for density in densities])
            labels[name] = _size_text(models[name], sizes[name], results)
    scores["independence"] = np.concatenate([log_independence(fold, fold.held) for fold in data])

    table = paired_table(np.array(list(scores.values()))).set_axis(pd.Index(list(scores), name="model"))
    table["size"] = [labels.get(name, "") for name in scores]
    table = table.sort_values("log_likelihood", ascending=False, kind="stable")
    fold_numbers = np.repeat(np.arange(len(parts)) + 1, [len(held) for held in parts])
    patients = pd.DataFrame(
        {"fold": fold_numbers, **scores}, index=source.mdata.obs_names[np.concatenate(parts)]
    )
    return table, patients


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


def _size_text(model: Specification, sizes: list[Sizes], results: list[list[dict[str, np.ndarray]]]) -> str:
    """Such as "8-12 subgroups, 4 topics", where the folds differ in the first."""
    nouns = [name.removeprefix("n_") for name in model.axes] or ["classes, inferred"]
    if not model.axes:
        sizes = [(round(np.median([chain["trace"][:, 1] for chain in chains])),) for chains in results]
    spans = [
        "-".join(str(end) for end in sorted({min(values), max(values)}))
        for values in zip(*sizes, strict=True)
    ]
    return ", ".join(f"{span} {noun}" for span, noun in zip(spans, nouns, strict=True))

"""Fitting one of the three models to a whole cohort, and reading a fit back to score patients."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData
from threadpoolctl import threadpool_limits

from ..._base.log import log
from ..._core import store
from ..._core.copying import copied_if
from ...chains import Runner, State
from .alignment import agreement_of_halves, align, permuted
from .memory import N_ANCHORS, check_fit_memory, largest_sizes
from .search import Effort, choose_sizes, fold_of, run_chains, search_folds
from .sizes import Model
from .tables import tables, with_topics_aligned
from .variables import Source, encode, variables_of

AGREEMENT_NEEDED = 0.8

_PARTICLES_FOR_SHARES = 16
_GROUP_AXES = {"weights": 1, "profiles": 2, "mix": 1}


class Fit(NamedTuple):
    probabilities: np.ndarray
    """Patients of the cohort by subgroups; NaN for a patient without data."""
    params: dict[str, Any]
    fields: dict[str, Any]


def scored_draws(
    codes: np.ndarray, offsets: np.ndarray, draws: State, n_jobs: int, **options: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each draw in turn, the patients' log probabilities and shares."""
    from .samplers import score_draw

    def score(draw: int) -> tuple[np.ndarray, np.ndarray]:
        return score_draw(codes, offsets, draws, draw, **options)

    n_draws, batch = len(draws["weights"]), 4 * n_jobs
    with ThreadPoolExecutor(n_jobs) as pool:
        for first in range(0, n_draws, batch):
            yield from pool.map(score, range(first, min(first + batch, n_draws)))


def _shares(codes: np.ndarray, offsets: np.ndarray, draws: State, n_jobs: int) -> Iterator[np.ndarray]:
    return (
        shares for _, shares in scored_draws(codes, offsets, draws, n_jobs, n_particles=_PARTICLES_FOR_SHARES)
    )


def _mean_shares(codes: np.ndarray, offsets: np.ndarray, draws: State, n_jobs: int) -> np.ndarray:
    total = np.zeros((len(codes), draws["weights"].shape[1]))
    for shares in _shares(codes, offsets, draws, n_jobs):
        total += shares
    total[codes.max(axis=1) < 0] = np.nan
    return total / len(draws["weights"])


def _reordered(draws: State, orders: np.ndarray) -> State:
    return {
        name: permuted(values, orders, _GROUP_AXES[name]) if name in _GROUP_AXES else values
        for name, values in draws.items()
    }


def _pooled_draws(chains: list[State]) -> State:
    """The draws of all chains, without the classes that a Dirichlet process never used."""
    used = np.flatnonzero(np.any([chain["weights"].any(axis=0) for chain in chains], axis=0))
    return {
        name: np.concatenate(
            [
                chain[name].take(used, _GROUP_AXES[name]) if name in _GROUP_AXES else chain[name]
                for chain in chains
            ]
        )
        for name in chains[0]
        if name != "trace"
    }


def fit_model(model: Model, source: Source, runner: Runner, effort: Effort) -> Fit:
    """Choose the sizes that are open, run the chains, and align and summarise their draws."""
    coding, patients = source.coding, source.patients
    check_fit_memory(source, largest_sizes(model), effort, runner.n_jobs)
    sizes, search = choose_sizes(
        model, search_folds(source, patients, effort.seed), len(patients), runner, effort
    )
    check_fit_memory(source, sizes, effort, runner.n_jobs)
    fold = fold_of(coding, source.codes, patients, patients[:0])
    (chains,) = run_chains(model, [sizes], (fold,), runner, effort)

    draws = _pooled_draws(chains)
    anchors = fold.codes[np.random.default_rng(0).permutation(len(patients))[:N_ANCHORS]]
    shares = np.array(list(_shares(anchors, fold.offsets, draws, runner.n_jobs)))
    # With more threads a matrix product sums in another order, and one seed would give several results.
    with threadpool_limits(1, "blas"):
        agreement = agreement_of_halves(shares, effort.n_chains)
        draws = _reordered(draws, align(shares)[0])
        if "topics" in draws:
            draws = with_topics_aligned(draws)
    probabilities = _mean_shares(source.codes, fold.offsets, draws, runner.n_jobs)
    n_members = np.bincount(probabilities[patients].argmax(axis=1), minlength=probabilities.shape[1])
    by_size = np.argsort(-n_members, kind="stable")[: np.count_nonzero(n_members)]

    probabilities = probabilities[:, by_size] / probabilities[:, by_size].sum(axis=1, keepdims=True)
    quantities = model.sampler(effort.n_sweeps, 0, sizes).quantities  # type: ignore[attr-defined]
    traces = np.stack([chain["trace"] for chain in chains])
    fields = {
        **tables(coding, draws, by_size, n_members[by_size]),
        "coding": coding,
        "draws": {
            **draws,
            "labelled": by_size,
            "trace": {name: traces[:, :, column].copy() for column, name in enumerate(quantities)},
        },
        "diagnostics": {
            "chain_agreement": agreement,
            "converged": bool(agreement >= AGREEMENT_NEEDED),
            "n_chains": effort.n_chains,
            "n_sweeps": effort.n_sweeps,
        },
    }
    chosen = dict(zip(model.axes, sizes, strict=False))
    if search is not None:
        fields["search"] = search
        taken = ", ".join(f"{name} = {size}" for name, size in chosen.items())
        log.info(f"Held-out likelihood chose {taken}, of {len(search)} models tried.")
        name = next(iter(chosen))
        if chosen[name] == search[name].max() > search[name].min():
            log.info(f"No larger {name} was tried; to go further, give it a list of candidates.")
    return Fit(probabilities, {**source.params, **chosen, **model.priors, **effort.params}, fields)


def label_names(n_labels: int) -> list[str]:
    return [str(label + 1) for label in range(n_labels)]


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """Each row's largest column, or -1 for a patient without data."""
    return np.where(np.isnan(probabilities[:, 0]), -1, np.nan_to_num(probabilities).argmax(axis=1))


def describe(mdata: MuData, key: str) -> None:
    labels, diagnostics = mdata.obs[key], mdata.uns[key]["diagnostics"]
    sizes = ", ".join(f"{size:,}" for size in labels.value_counts(sort=False))
    log.info(f"obs[{key!r}]: {len(labels.cat.categories)} subgroup(s), of {sizes} patients.")
    if labels.isna().any():
        log.info(f"{labels.isna().sum():,} patient(s) lack the data for a label, and get none.")
    if not diagnostics["converged"]:
        log.warning(
            f"Two halves of the chains agree on the subgroups with an adjusted Rand index of only "
            f"{diagnostics['chain_agreement']:.2f}. Fewer subgroups, or more chains, give firmer labels."
        )


def fit_and_store(
    model: Model, source: Source, effort: Effort, key: str, copy: bool, **running: Any
) -> MuData | None:
    with Runner(model.name, **running) as runner:
        fit = fit_model(model, source, runner, effort)
    mdata = copied_if(copy, source.mdata)
    columns = {
        "subtype": store.as_labels(likeliest(fit.probabilities)),
        "confidence": fit.probabilities.max(axis=1),
    }
    features = {
        name: source.coding["feature"][source.coding["view"] == name].unique() for name in source.views
    }
    store.record_fit(
        mdata,
        key,
        model=model.name,
        params=fit.params,
        columns=columns,
        features=features,
        clinical=list(source.phenotypes),
        **fit.fields,
    )
    # Not a DataFrame: with one in obsm, mudata 0.3 cannot copy a reordered subset of the cohort.
    mdata.obsm[f"{key}_probabilities"] = fit.probabilities
    describe(mdata, key)
    return mdata if copy else None


def stored_offsets(fit: Mapping[str, Any]) -> np.ndarray:
    return np.append(0, np.cumsum(variables_of(fit["coding"])["n_levels"].to_numpy()))


def subgroup_probabilities(fit: Mapping[str, Any], new: MuData) -> pd.DataFrame:
    """Conformed patients' probabilities of a fit's subgroups, worked out as its own patients' were."""
    shares = _mean_shares(encode(fit["coding"], new), stored_offsets(fit), fit["draws"], n_jobs=1)
    shares = shares[:, fit["draws"]["labelled"]]
    return pd.DataFrame(
        shares / shares.sum(axis=1, keepdims=True), new.obs_names, label_names(shares.shape[1])
    )

"""Fitting one of the three models to a whole cohort."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ..._base.log import log
from ...chains import Runner, State
from ..constants import CONSTANTS
from ..evidence.assessment import Assessment, as_record
from . import structure
from .alignment import agreement_of_halves, align, permuted
from .memory import N_ANCHORS, check_fit_memory, largest_sizes
from .refits import N_REFITS, assess
from .samplers import Fold
from .scoring import PARTICLES_FOR_SHARES, label_names, likeliest, mean_scores, of_labelled, scored_draws
from .search import MIN_TO_SPLIT, Sampling, choose_sizes, fold_of, run_chains, search_folds
from .specification import Sizes, Specification
from .tables import tables, with_topics_aligned
from .variables import Source

AGREEMENT_NEEDED = 0.8

_GROUP_AXES = {"weights": 1, "profiles": 2, "mix": 1}
_REFIT_SWEEPS, _MIN_KEPT = 60, 4


class Result(NamedTuple):
    probabilities: np.ndarray
    """Patients of the cohort by subgroups, under the posterior; NaN for a patient without data."""
    patients: pd.DataFrame
    """For the same rows, the fields `subtype`, `confidence`, `second` and `atypical`."""
    params: dict[str, Any]
    fields: dict[str, Any]


def fit_model(model: Specification, source: Source, runner: Runner, sampling: Sampling) -> Result:
    """Choose the sizes that are open, run the chains, summarise their draws and weigh the evidence."""
    check_fit_memory(source, largest_sizes(model), sampling, runner.n_jobs)
    # With more threads a matrix product sums in another order, and one seed would give several results.
    with threadpool_limits(1, "blas"):
        return _fit(model, source, runner, sampling)


def _fit(model: Specification, source: Source, runner: Runner, sampling: Sampling) -> Result:
    coding, patients = source.coding, source.patients
    params = {**source.params, **model.priors, **sampling.params, "size_rule": model.size_rule}
    params |= {f"{name}_offered": given for name, given in model.axes.items() if len(given or ()) > 1}
    fold = fold_of(coding, source.codes, patients, patients[:0])
    runner.claim(fold, model.sampler(sampling.n_sweeps, 0, largest_sizes(model)), sampling.seed)

    sample = structure.sample_of(fold)
    p_value = structure.one_cloud_p_value(sample, runner)
    numbers, number, searching = structure.no_numbers(), 1, sampling
    if model.by_replicability:
        if p_value <= CONSTANTS.level:
            numbers = structure.replicability_by_number(model, sample, runner)
            number = structure.best_number(numbers)
        # As in all resampling: where two numbers of topics nearly tie, the seed should not choose.
        model, searching = model.with_groups(number), sampling._replace(seed=0)
    folds = search_folds(source.learn, patients, searching.seed)
    sizes, search = choose_sizes(model, folds, len(patients), runner, searching)
    check_fit_memory(source, sizes, sampling, runner.n_jobs)
    (chains,) = run_chains(model, [sizes], (fold,), runner, sampling)
    if model.by_replicability:
        chains = _better_half(chains)

    draws, agreement = _aligned(_pooled_draws(chains), fold, len(chains), runner.n_jobs)
    log_density, shares = mean_scores(
        source.codes, fold.offsets, draws, runner.n_jobs, n_particles=PARTICLES_FOR_SHARES
    )
    n_members = np.bincount(shares[patients].argmax(axis=1), minlength=shares.shape[1])
    by_size = np.argsort(-n_members, kind="stable")[: np.count_nonzero(n_members)]
    probabilities = of_labelled(shares, by_size)

    sampler: Any = model.sampler(min(sampling.n_sweeps, _REFIT_SWEEPS), 0, sizes)
    assessment, calibration = assess(sampler, fold, probabilities[patients], log_density[patients], runner)
    traces = np.stack([chain["trace"] for chain in chains])
    fields = {
        **tables(coding, draws, by_size, n_members[by_size]),
        "coding": coding,
        "draws": {
            **draws,
            "labelled": by_size,
            "trace": {name: traces[:, :, column].copy() for column, name in enumerate(sampler.quantities)},
        },
        "diagnostics": {
            "chain_agreement": agreement,
            "converged": bool(agreement >= AGREEMENT_NEEDED),
            "n_chains": sampling.n_chains,
            "n_chains_kept": len(chains),
            "n_sweeps": sampling.n_sweeps,
        },
        "calibration": calibration,
        "evidence": {
            **as_record(p_value, numbers, number, assessment, source.mdata.obs_names[patients]),
            "is_weak": bool(len(numbers) and not structure.replicates(numbers).any()),
            "constants": {**structure.constants(), "n_refits": N_REFITS},
        },
    }
    if search is not None:
        fields["search"] = search
        _log_search(model, sizes, search)
    return Result(
        probabilities,
        _patient_fields(source, probabilities, assessment),
        params | dict(zip(model.axes, sizes, strict=False)),
        fields,
    )


def _patient_fields(source: Source, probabilities: np.ndarray, assessment: Assessment) -> pd.DataFrame:
    def of_everyone(values: np.ndarray, otherwise: Any) -> np.ndarray:
        filled = np.full(len(probabilities), otherwise)
        filled[source.patients] = values
        return filled

    names = pd.Index(label_names(probabilities.shape[1]), dtype=object)
    columns = {
        "subtype": pd.Categorical.from_codes(likeliest(probabilities), names),
        "confidence": of_everyone(assessment.confidence, np.nan),
        "second": pd.Categorical.from_codes(of_everyone(assessment.second, -1), names),
        "atypical": of_everyone(assessment.atypical, False),
    }
    return pd.DataFrame(columns, index=source.mdata.obs_names)


def predictive_draws(
    model: Specification, coding: pd.DataFrame, codes: np.ndarray, seed: int, n_jobs: int
) -> State:
    """The draws, not aligned, at the sizes that predict held-out patients best; none if those are too few."""
    patients, sampling = np.flatnonzero(codes.max(axis=1) >= 0), Sampling(seed, n_chains=8, n_sweeps=300)
    if len(patients) < MIN_TO_SPLIT:
        return {}
    with threadpool_limits(1, "blas"), Runner(model.name, n_jobs=n_jobs) as runner:
        folds = search_folds(lambda _: (coding, codes), patients, seed)
        sizes, _ = choose_sizes(model, folds, len(patients), runner, sampling)
        fold = fold_of(coding, codes, patients, patients[:0])
        return _pooled_draws(run_chains(model, [sizes], (fold,), runner, sampling)[0])


def _better_half(chains: list[State]) -> list[State]:
    """Those of highest log likelihood, in their order, unless they are few.

    Fewer subgroups than the data support can be formed in several ways. A chain stays in the mode that it
    meets first, even one that is tens of nats worse, and pooling those would blur every subgroup.
    """
    order = np.argsort([-chain["trace"][:, 0].mean() for chain in chains], kind="stable")
    return [chains[index] for index in np.sort(order[: max(_MIN_KEPT, len(chains) // 2)])]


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


def _aligned(draws: State, fold: Fold, n_chains: int, n_jobs: int) -> tuple[State, float]:
    """The draws with their label switching undone, and the agreement between two halves of the chains."""
    anchors = fold.codes[np.random.default_rng(0).permutation(len(fold.codes))[:N_ANCHORS]]
    scored = scored_draws(anchors, fold.offsets, draws, n_jobs, n_particles=PARTICLES_FOR_SHARES)
    shares = np.array([shares for _, shares in scored])
    orders = align(shares)[0]
    draws = draws | {
        name: permuted(draws[name], orders, axis) for name, axis in _GROUP_AXES.items() if name in draws
    }
    return with_topics_aligned(draws) if "topics" in draws else draws, agreement_of_halves(shares, n_chains)


def _log_search(model: Specification, sizes: Sizes, search: pd.DataFrame) -> None:
    chosen = {name: size for name, size in zip(model.axes, sizes, strict=True) if search[name].nunique() > 1}
    taken = ", ".join(f"{name} = {size}" for name, size in chosen.items())
    log.info(f"Held-out likelihood chose {taken}, of {len(search)} models tried.")
    name = next(iter(model.axes))
    if chosen.get(name) == search[name].max():
        log.info(f"No larger {name} was tried; to go further, give it a list of candidates.")

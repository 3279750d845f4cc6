"""The chance that a new patient's views agree, given a fusion fit's stored states."""

import numpy as np
import pandas as pd
from mudata import MuData

from ...kernels.fusion.layout import ViewCalls
from .inputs import calls_by_name, gather_again

_MAX_STATES = 16
_BLOCK = 1024


def p_fused_of(mdata: MuData, key: str, new: MuData) -> pd.Series:
    """For patients whom `pp.conform` has prepared; NaN without both main views.

    It is the Gibbs step's probability for a patient not yet seated, averaged over states of the chains.
    """
    fit, inputs = mdata.uns[key], gather_again(mdata, key)
    main = [inputs.names.index(name) for name in fit["params"]["main_views"]]
    if len(main) < 2:
        return pd.Series(np.nan, index=new.obs_names)
    states = {name: np.asarray(values)[:_MAX_STATES] for name, values in fit["draws"]["snapshots"].items()}
    priors = _cluster_priors(states)
    switches = np.split(states["switched_on"], np.cumsum([len(at) for at in inputs.columns])[:-1], axis=1)
    tables, codes = [], []
    for view, (name, calls) in enumerate(zip(inputs.names, inputs.calls, strict=True)):
        labels, masses = states["labels"][:, view], states["prior_mass"][:, view]
        tables.append(_log_ratios(calls, labels, priors.shape[2], masses, switches[view]))
        codes.append(calls_by_name(new, name, mdata.mod[name].var[f"{key}_weight"].notna().to_numpy()).codes)

    # A cluster that is empty in every state adds nothing, and there are many among the padded ones.
    in_use, chances = (priors > 0).any(axis=0), np.empty(new.n_obs)
    tables = [table[:, in_use.ravel()] for table in tables]
    for start in range(0, new.n_obs, _BLOCK):
        logs = np.full((len(tables), min(_BLOCK, new.n_obs - start), *in_use.shape), -np.inf)
        for view, (table, calls) in enumerate(zip(tables, inputs.calls, strict=True)):
            logs[view][:, in_use] = _indicators(codes[view][start : start + _BLOCK], calls) @ table
        chances[start : start + _BLOCK] = _both_agree(logs, priors, states["scalars"][:, 2], main).mean(
            axis=1
        )
    has_both = np.all([(codes[view] >= 0).any(axis=1) for view in main], axis=0)
    return pd.Series(np.where(has_both, chances.clip(0, 1), np.nan), index=new.obs_names)


def _indicators(codes: np.ndarray, calls: ViewCalls) -> np.ndarray:
    """Patients by (levels by features)."""
    levels = np.arange(calls.frequencies.shape[1], dtype=np.int8)[:, None]
    return np.asarray((codes[:, None] == levels).reshape(len(codes), -1), dtype=np.float32)


def _cluster_priors(states: dict[str, np.ndarray]) -> np.ndarray:
    """Contexts (each view's, then the shared one) by states by clusters, of which the last is a new one."""
    alphas, _, _, rests = states["scalars"].T
    weights = alphas[:, None] * np.column_stack([states["beta"], rests])
    priors = np.tile(weights, (states["labels"].shape[1] + 1, 1, 1))
    for state, (labels, fused) in enumerate(zip(states["labels"], states["fused"].astype(bool), strict=True)):
        seated = [*(own[~is_fused] for own, is_fused in zip(labels, fused, strict=True))]
        seated.append(np.where(fused, labels, -1).max(axis=0)[fused.any(axis=0)])
        priors[:, state] += [np.bincount(clusters, minlength=weights.shape[1]) for clusters in seated]
    return np.asarray(priors / priors.sum(axis=2, keepdims=True))


def _log_ratios(
    calls: ViewCalls, labels: np.ndarray, n_clusters: int, masses: np.ndarray, switches: np.ndarray
) -> np.ndarray:
    """(Levels by features) by (states by clusters): a call's weighted log likelihood, less the cohort's."""
    frequencies, columns = calls.frequencies.T.astype(np.float32), []
    counts = np.zeros((len(labels) * n_clusters, frequencies.size), dtype=np.float32)
    for start in range(0, len(calls.codes), _BLOCK):
        members = labels[:, None, start : start + _BLOCK] == np.arange(n_clusters)[:, None]
        counts += members.reshape(len(counts), -1) @ _indicators(calls.codes[start : start + _BLOCK], calls)
    for seen, mass, on in zip(
        counts.reshape(len(labels), n_clusters, *frequencies.shape), masses, switches, strict=True
    ):
        chances = (seen + mass * frequencies) / (seen.sum(axis=1, keepdims=True) + mass)
        # A category that the cohort never had for a feature says nothing about its clusters.
        ratios = np.divide(chances, frequencies, out=np.ones_like(chances), where=frequencies > 0)
        columns.append((np.log(ratios) * calls.weights * on).reshape(n_clusters, -1).astype(np.float32))
    return np.concatenate(columns).T


def _both_agree(
    logs: np.ndarray, priors: np.ndarray, fusion_priors: np.ndarray, pair: list[int]
) -> np.ndarray:
    """Patients by states. `logs` is views by patients by states by clusters.

    With q the root of the fusion prior, a view weighs q * (its likelihood in the cluster over its likelihood
    alone) if it agrees, and 1 - q if not. A running sum holds the weight of none, one, and more agreeing.
    """
    agree = np.sqrt(fusion_priors)[:, None]
    likelihoods = np.exp((logs - logs.max(axis=3, keepdims=True)).clip(min=-600 / len(logs)))
    joins = agree * likelihoods / (likelihoods * priors[:-1, None]).sum(axis=3, keepdims=True)
    none, one, more, both = 1.0, 0.0, 0.0, 1.0
    for view, weight in enumerate(joins):
        none, one, more = (
            none * (1 - agree),
            one * (1 - agree) + none * weight,
            more * (1 - agree + weight) + one * weight,
        )
        both = both * (weight if view in pair else weight + 1 - agree)
    unfused = (1 - agree) ** (len(logs) - 1) * (1 + (len(logs) - 1) * agree)
    return np.asarray((both * priors[-1]).sum(axis=2) / ((more * priors[-1]).sum(axis=2) + unfused[:, 0]))

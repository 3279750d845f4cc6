"""Patient-specific data fusion."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from threadpoolctl import threadpool_limits

from .. import _checks
from .._errors import InputError
from .._log import log
from .._store import fit_of, new_key
from .._views import view_names
from ..chains import Chain, Runner, State
from ..io._copy import copied_if
from ..kernels.fusion.layout import lay_out
from ..kernels.fusion.sampler import FusionSampler
from ..posterior.fusion import Pooled, defining_patients, mean_memberships, summarise
from ..posterior.subtypes import SMALL_COHORT, Draws, find_subtypes
from ._psdf_inputs import calls_by_name, gather, gather_again, neighbours_in
from ._psdf_results import store

DEFAULT_SWEEPS = 60
FIRST_CHAINS, FIRST_CHAINS_IF_SMALL = 16, 64
"""In a small cohort chains cost little, and each undecided patient counts for more."""
SWEEP_BUDGET = 8_000
"""Chains are added only while all of them together stay within this many sweeps."""
ENOUGH_AGREEMENT = 0.9
MAX_SUBTYPES = 100


def psdf(
    mdata: MuData,
    *,
    views: str | Sequence[str] | None = None,
    main_views: Sequence[str] | None = None,
    fusion_prior: float | None = None,
    prior_mass: float | Mapping[str, float] | None = None,
    feature_weights: str | None = "redundancy",
    n_subtypes: int | None = None,
    n_chains: int | None = None,
    n_sweeps: int | None = None,
    rng: _checks.Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: str | Path | None = None,
    key_added: str = "psdf",
    copy: bool = False,
) -> MuData | None:
    """Find subtypes, the patients whose views agree, and the features that matter.

    Run `pp.discretize` first. The model is that of Yuan, Savage and Markowetz (2011), extended to any
    number of views.

    Parameters
    ----------
    mdata
        A discretised cohort. Patients may lack cells or whole views.
    views
        The views to use; all by default.
    main_views
        The two views whose agreement is reported as ``p_fused``; the first two by default.
    fusion_prior
        The prior chance that two views of a patient share a cluster, from 0 (each view on its own) to 1
        (always together). Learned by default.
    prior_mass
        How strongly a cluster's level frequencies are drawn to the cohort's, in patients: one number, or
        one for each view. Learned by default.
    feature_weights
        "redundancy" discounts correlated features, None counts each in full as the paper does, and any
        other name is a column of each view's `var`, with weights from 0 to 10.
    n_subtypes
        The number of subtypes; by default the one that the data support best.
    n_chains
        By default, chains are added until their two halves agree or the budget of sweeps is spent.
    n_sweeps
        For each chain; the first half is burn-in.
    rng
        A seed or a generator. One seed gives one result, whatever `n_jobs` and `client` are.
    n_jobs
        Threads; by default, the cores granted to this process.
    client
        A Dask client or a scheduler's address, to run the chains there.
    checkpoint
        A folder from which an interrupted run resumes, or a finished one gains more chains.
    key_added
        The name under which results are stored.
    copy
        Return a fitted copy and leave `mdata` as it is.

    Returns
    -------
    None, or the copy. With the default key, these fields are written:

    ``obs["psdf"]``, ``obs["psdf_confidence"]``
        The subtype ("1" is the largest) and its probability; missing for a patient without data.
    ``obs["psdf_fine"]``
        The finest groups inside the subtypes on which the chains agree: "1.1", "1.2", "2", ...
    ``obs["psdf_p_fused"]``, ``obs["psdf_fused"]``
        The chance that the main views agree (NaN without both), and the subtypes among patients above 0.5.
    ``obsm["psdf_levels"]``, ``obsm["psdf_p_fused"]``
        Arrays: nested subtypes as numbers, with a column for each row of ``uns["psdf"]["levels"]``; and the
        chance of agreement, with a column for each of ``uns["psdf"]["view_pairs"]``.
    ``obsp["psdf_similarity"]``, and each view's
        The share of draws in which two patients share a cluster in every view, or in that view. Stored
        for up to 3,000 patients; see `tl.similarity`.
    each view's ``obs["psdf"]``
        The view's own clusters.
    each view's ``var["psdf_p_selected"]``, ``var["psdf_log_bayes_factor"]``, ``var["psdf_weight"]``
        The chance that a feature depends on the clusters, the evidence for that, and the weight that it had.
    ``uns["psdf"]``
        ``params``, ``diagnostics``, ``levels`` (stability and support), ``n_clusters`` and ``draws``.

    Raises
    ------
    InputError
        If a view is not discretised or has nothing to use, no patient is in two views, an argument is out
        of range, or the fit would not fit in memory.

    Examples
    --------
    >>> import stratomics as stx
    >>> mdata = stx.datasets.simulate_fusion("concordant")
    >>> stx.pp.discretize(mdata)
    >>> stx.tl.psdf(mdata)
    >>> mdata.obs["psdf"].nunique()
    5
    """
    names = view_names(mdata, views)
    pair = _main_pair(names, main_views)
    key, seed = new_key(mdata, key_added), _checks.seed(rng)
    if n_subtypes is not None:
        n_subtypes = _checks.count("n_subtypes", n_subtypes, high=min(MAX_SUBTYPES, mdata.n_obs))
    if n_chains is not None:
        n_chains = _checks.count("n_chains", n_chains, high=10_000)
    n_sweeps = DEFAULT_SWEEPS if n_sweeps is None else _checks.count("n_sweeps", n_sweeps, low=2, high=10**7)
    if fusion_prior is not None:
        fusion_prior = _checks.number("fusion_prior", fusion_prior, high=1)
    masses = _prior_masses(names, prior_mass)
    sampler = FusionSampler(n_sweeps, n_sweeps // 2, fusion_prior, masses)
    runner = Runner("psdf", n_jobs=n_jobs, client=client, checkpoint=checkpoint)
    params = {
        "views": names,
        "main_views": [names[view] for view in dict.fromkeys(pair)],
        "fusion_prior": fusion_prior,
        "prior_mass": None if masses is None else list(masses),
        "feature_weights": feature_weights,
        "n_subtypes": n_subtypes,
        "rng": seed,
    }

    # With more threads a matrix product sums in another order, and one seed would give several results.
    with threadpool_limits(1), ThreadPoolExecutor(runner.n_jobs) as pool:
        inputs = gather(mdata, names, feature_weights, pool.map)
        layout = lay_out(inputs.calls)
        defining = defining_patients(layout.present, pair)
        chains: list[State] = []
        neighbours: list[Any] = []
        first = FIRST_CHAINS_IF_SMALL if len(inputs.rows) < SMALL_COHORT else FIRST_CHAINS
        wanted = n_chains or int(np.clip(SWEEP_BUDGET // n_sweeps, 4, first))
        with runner:
            while True:
                chains += runner.run(layout, [Chain(sampler, seed, (c,)) for c in range(len(chains), wanted)])
                pooled = Pooled.of(sampler, chains, layout)
                neighbours = neighbours or neighbours_in(
                    mdata, inputs, pooled.means["p_selected"].mean(axis=0), pool.map
                )
                draws = Draws(pooled.labels, pooled.p_fused(pair), pair, neighbours)
                subtypes = find_subtypes(draws.among(defining), n_subtypes, pool.map)
                converged, wanted = subtypes.agreement >= ENOUGH_AGREEMENT, 2 * wanted
                if converged or n_chains or wanted * n_sweeps > SWEEP_BUDGET:
                    break
        summary = summarise(layout, pooled, draws, subtypes, n_subtypes, pool.map)

        mdata, effort = copied_if(copy, mdata), {"n_chains": len(chains), "n_sweeps": n_sweeps}
        diagnostics = {"chain_agreement": subtypes.agreement, "converged": converged, **effort}
        store(
            mdata, key, inputs, layout.present, pooled, summary, pair, params | effort, diagnostics, pool.map
        )
    _announce(mdata, key, n_subtypes)
    return mdata if copy else None


def _main_pair(names: list[str], main_views: Sequence[str] | None) -> tuple[int, int]:
    if main_views is None:
        if len(names) > 2:
            log.info(f"The main views, whose agreement is reported, are {names[0]} and {names[1]}.")
        return 0, min(1, len(names) - 1)
    chosen = _checks.choices("main_views", main_views, names)
    if len(chosen) != 2:
        raise InputError(f"main_views must name two views, not {len(chosen)}.")
    return names.index(chosen[0]), names.index(chosen[1])


def _prior_masses(names: list[str], given: float | Mapping[str, float] | None) -> tuple[float, ...] | None:
    if given is None:
        return None
    masses = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
    if set(masses) != set(names):
        raise InputError(f"prior_mass must be one number, or name each of the views {names}.")
    return tuple(_checks.number("prior_mass", masses[name], low=0.001, high=10**6) for name in names)


def _announce(mdata: MuData, key: str, n_asked: int | None) -> None:
    diagnostics, n_found = mdata.uns[key]["diagnostics"], mdata.obs[key].nunique()
    agreement = (
        f"ARI {diagnostics['chain_agreement']:.2f} between two halves of {diagnostics['n_chains']} chains"
    )
    log.info(f"Found {n_found} subtype{'s' * (n_found != 1)} ({agreement}); stored as obs[{key!r}].")
    if n_asked is not None and n_found < n_asked:
        log.warning(f"{n_asked} subtypes were asked for, but the draws tell only {n_found} groups apart.")
    if not diagnostics["converged"]:
        log.warning(
            f"The chains do not agree on the subtypes ({agreement}), so another seed may give others. "
            "Raise n_chains, or treat the subtypes as tentative."
        )


def assign(mdata: MuData, key: str, new: MuData) -> pd.DataFrame:
    """Each subtype's probability, and ``p_fused``, for patients whom `pp.conform` has prepared."""
    fit, inputs = fit_of(mdata, key), gather_again(mdata, key)
    main = [inputs.names.index(name) for name in fit["params"]["main_views"]]
    together = []
    for name, calls in zip(inputs.names, inputs.calls, strict=True):
        added = calls_by_name(new, name, mdata.mod[name].var[f"{key}_weight"].notna().to_numpy()).codes
        # A category that the cohort never had for a feature says nothing about its clusters.
        added[calls.frequencies[np.arange(added.shape[1]), added] == 0] = -1
        together.append(calls._replace(codes=np.concatenate([calls.codes, added])))
    layout = lay_out(together)
    draws = fit["draws"]
    shares, p_fused = mean_memberships(
        layout, draws["snapshots"], np.asarray(draws["subtypes"], dtype=int), (main[0], main[-1]), new.n_obs
    )
    present = layout.present[:, len(inputs.rows) :]
    shares[~present.any(axis=0)] = np.nan
    table = pd.DataFrame(shares, index=new.obs_names, columns=[str(k + 1) for k in range(shares.shape[1])])
    return table.assign(p_fused=np.where(present[main].all(axis=0) & (len(main) == 2), p_fused, np.nan))

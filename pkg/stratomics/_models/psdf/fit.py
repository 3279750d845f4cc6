"""Check the arguments, run the chains, and find the subtypes."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from mudata import MuData
from threadpoolctl import threadpool_limits

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import log
from ..._core.copying import copied_if
from ..._core.store import new_key
from ..._core.views import view_names
from ...chains import Runner
from ...pp.stale import refuse_off_rule
from ..protocol import Fit
from .chain import FusionData, FusionSampler
from .estimator import MAX_SUBTYPES
from .inputs import gather
from .model import MODEL
from .posterior import MOST_FLIPS, sample
from .results import store
from .subtypes import find_subtypes, space_of

DEFAULT_SWEEPS = 12


def fit_psdf(
    mdata: MuData,
    *,
    views: str | Sequence[str] | None,
    main_views: Sequence[str] | None,
    fusion_prior: float | None,
    prior_mass: float | Mapping[str, float] | None,
    feature_weights: str | None,
    n_subtypes: int | None,
    n_chains: int | None,
    n_sweeps: int | None,
    rng: checks.Seed,
    n_jobs: int | None,
    client: Any,
    checkpoint: str | Path | None,
    key_added: str,
    copy: bool,
) -> MuData | None:
    """What `tl.psdf` documents."""
    names = view_names(mdata, views)
    refuse_off_rule(mdata, names)
    pair = _main_pair(names, main_views)
    key, seed = new_key(mdata, key_added), checks.seed(rng)
    if n_subtypes is not None:
        n_subtypes = checks.count("n_subtypes", n_subtypes, high=min(MAX_SUBTYPES, mdata.n_obs))
    if n_chains is not None:
        n_chains = checks.count("n_chains", n_chains, high=10_000)
    n_sweeps = DEFAULT_SWEEPS if n_sweeps is None else checks.count("n_sweeps", n_sweeps, low=2, high=10**7)
    if fusion_prior is not None:
        fusion_prior = checks.number("fusion_prior", fusion_prior, high=1)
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
        given = None if feature_weights == "redundancy" else feature_weights
        space = space_of(mdata, names, inputs.rows, pair, given, pool.map)
        with runner:
            posterior = sample(runner, FusionData.of(inputs, space), sampler, seed, pair, n_chains)
            subtypes = find_subtypes(mdata, inputs, space, pair, n_subtypes, runner)
        mdata, effort = copied_if(copy, mdata), {"n_chains": posterior.n_chains, "n_sweeps": n_sweeps}
        store(mdata, key, inputs, posterior, subtypes, pair, params | effort, pool.map)
    _announce(mdata, key, n_subtypes)
    return mdata if copy else None


def _main_pair(names: list[str], main_views: Sequence[str] | None) -> tuple[int, int]:
    if main_views is None:
        if len(names) > 2:
            log.info(f"The main views, whose agreement is reported, are {names[0]} and {names[1]}.")
        return 0, min(1, len(names) - 1)
    chosen = checks.choices("main_views", main_views, names)
    if len(chosen) != 2:
        raise InputError(f"main_views must name two views, not {len(chosen)}.")
    return names.index(chosen[0]), names.index(chosen[1])


def _prior_masses(names: list[str], given: float | Mapping[str, float] | None) -> tuple[float, ...] | None:
    if given is None:
        return None
    masses = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
    if set(masses) != set(names):
        raise InputError(f"prior_mass must be one number, or name each of the views {names}.")
    return tuple(checks.number("prior_mass", masses[name], low=0.001, high=10**6) for name in names)


def _announce(mdata: MuData, key: str, n_asked: int | None) -> None:
    fit, n_found = Fit(mdata, key, mdata.uns[key], MODEL), mdata.obs[key].nunique()
    log.info(f"{fit.model.headline(fit)} Stored as obs[{key!r}].")
    if n_asked is not None and n_found < n_asked:
        log.warning(f"{n_asked} subtypes were asked for, but the data tell only {n_found} groups apart.")
    run = fit.record["diagnostics"]
    if run["chain_agreement"] < 1 - MOST_FLIPS:
        log.warning(
            f"With {run['n_chains']} chains, another seed would call about {1 - run['chain_agreement']:.0%} "
            "of patients differently as fused or not. Raise n_chains; the subtypes will stay the same."
        )

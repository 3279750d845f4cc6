"""One sweep of the sampler, and what is recorded of it."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.record import as_record
from ..jit import entry, kernel
from ..vector_math import logistic
from .clusters import has_room, recount
from .evidence import add_scaled, fill_bayes_factors, log_likelihood, update_prior_mass, update_switches
from .gibbs import update_patients
from .layout import Layout
from .prior import update_fusion_prior, update_weights
from .relink import list_members, relink
from .split_merge import split_or_merge
from .tables import reset_tables
from .workspace import ALPHA, FUSION_PRIOR, GAMMA, Arrays

TRACED = ("log_likelihood", "n_clusters", "fused_share", "fusion_prior", "alpha", "gamma")
"""The columns of a trace; each view's prior mass follows."""


class Moves(NamedTuple):
    """What a sweep does."""

    gibbs: bool = True
    relinks: int = 80
    split_merges: int = 2
    learn_fusion_prior: bool = True
    learn_prior_mass: bool = True


class Tallies(NamedTuple):
    """What one call reports: sums over its recorded sweeps, then a row for each of them."""

    p_fused: np.ndarray
    """Pairs of views, in the order of `itertools.combinations`, by patients."""
    p_selected: np.ndarray
    log_bayes_factor: np.ndarray
    trace: np.ndarray
    labels: np.ndarray
    fused: np.ndarray


@kernel
def _record(work: Any, tallies: Tallies, sweep: int) -> None:
    n_views, n_patients = work.labels.shape
    for view in range(n_views):
        for patient in range(n_patients):
            tallies.labels[sweep, view, patient] = work.labels[view, patient]
            tallies.fused[sweep, view, patient] = work.fused[view, patient]
    factors = work.log_bayes_factor
    add_scaled(factors, 1.0, tallies.log_bayes_factor)
    for feature in range(len(factors)):
        tallies.p_selected[feature] += logistic(factors[feature])

    trace = tallies.trace[sweep]
    for view in range(n_views):
        trace[0] += log_likelihood(work, view, factors)
        trace[len(TRACED) + view] = work.prior_mass[view]
    trace[1], trace[2] = work.n_clusters, work.n_customers[n_views] / n_patients
    trace[3], trace[4], trace[5] = work.scalars[FUSION_PRIOR], work.scalars[ALPHA], work.scalars[GAMMA]


@entry
def run_sweeps(
    layout: Layout, arrays: Arrays, moves: Moves, n_burn_in: int, tallies: Tallies, rng: np.random.Generator
) -> bool:
    """The burn-in, and a sweep for each row of the trace. False, with nothing valid, if the slots ran out."""
    work = as_record((layout, arrays))
    n_views = len(arrays.labels)
    recount(work)
    for sweep in range(-n_burn_in, len(tallies.trace)):
        reset_tables(work, False)
        if moves.gibbs and not update_patients(work, tallies.p_fused, sweep >= 0, rng):
            return False
        update_weights(work, rng)
        if moves.learn_fusion_prior:
            update_fusion_prior(work, rng)
        if n_views > 1 and 0 < arrays.scalars[FUSION_PRIOR] < 1:
            list_members(work)
            for _ in range(moves.relinks):
                if not has_room(work):
                    return False
                relink(work, rng)

        # From here the switches are summed out, until they are drawn again.
        for view in range(n_views):
            fill_bayes_factors(work, view, arrays.log_bayes_factor)
        reset_tables(work, True)
        for _ in range(moves.split_merges):
            if not has_room(work):
                return False
            split_or_merge(work, rng)
        if moves.learn_prior_mass:
            # Long steps bring a chain down from its start; short ones suit the narrow posterior.
            for view in range(n_views):
                update_prior_mass(work, view, 0.8 if sweep < 0 else 0.3, rng)
        update_switches(work, rng)
        if sweep >= 0:
            _record(work, tallies, sweep)
    return True

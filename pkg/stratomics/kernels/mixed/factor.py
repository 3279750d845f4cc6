"""The mixed factor model's sweep, which without topics is the finite product multinomial mixture's."""

from typing import NamedTuple

import numpy as np

from ..jit import entry, inner
from ..variates import draw_dirichlet, draw_levels
from .labels import draw_labels
from .topics import draw_mixes, draw_topics, mixed_chance, split_counts


class Priors(NamedTuple):
    """The parameters of the four symmetric Dirichlet priors."""

    subgroup: float
    topic: float
    phenotype: float
    genomic: float


class Mixture(NamedTuple):
    """A chain's state. Tables have a row for each level; `mix` and `topics` are padded with zeros."""

    labels: np.ndarray
    sizes: np.ndarray
    counts: np.ndarray
    weights: np.ndarray
    profiles: np.ndarray
    mix: np.ndarray
    topics: np.ndarray


@inner
def draw_genomic_profiles(
    rng: np.random.Generator, offsets: np.ndarray, n_topics: int, priors: Priors, state: Mixture
) -> None:
    """Topics and the subgroups' mixes of them, then the profiles p_jk = sum_l theta_kl phi_jl."""
    mix, topics, profiles = state.mix, state.topics, state.profiles
    by_group, by_level = np.zeros(mix.shape, np.int32), np.zeros(topics.shape, np.int32)
    split_counts(rng, state.counts, offsets[0], mix, topics, n_topics, by_group, by_level)
    draw_topics(rng, by_level, offsets, priors.genomic, n_topics, topics)
    topic_priors = np.empty(n_topics)
    for topic in range(n_topics):
        topic_priors[topic] = priors.topic
    draw_mixes(rng, by_group, topic_priors, mix)
    for row in range(offsets[0], offsets[-1]):
        for group in range(len(mix)):
            profiles[np.uint64(row), group] = mixed_chance(mix, group, topics, row)


@entry
def sweep(
    rng: np.random.Generator,
    codes: np.ndarray,
    offsets: np.ndarray,
    n_phenotypes: int,
    n_topics: int,
    priors: Priors,
    state: Mixture,
    move_patients: bool,
    trace: np.ndarray,
) -> None:
    """One sweep for each row of `trace`, which gets the log likelihood and the largest weight."""
    weights, n_groups = state.weights, len(state.weights)
    for step in range(len(trace)):
        for group in range(n_groups):
            weights[group] = priors.subgroup + state.sizes[group]
            draw_levels(
                rng, state.counts, offsets[: n_phenotypes + 1], priors.phenotype, group, state.profiles
            )
        draw_dirichlet(rng, weights)
        if n_topics:
            draw_genomic_profiles(rng, offsets[n_phenotypes:], n_topics, priors, state)
        if move_patients:
            trace[step, 0] = draw_labels(
                rng, codes, offsets, weights, state.profiles, state.labels, state.sizes, state.counts
            )
        for group in range(n_groups):
            trace[step, 1] = max(trace[step, 1], weights[group])

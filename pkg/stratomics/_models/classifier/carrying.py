"""Applying a signature to new patients."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData

from ..._core.signature import Signature
from ..._core.views import cohort_rows
from .calibration import log_softmax
from .evidence import ATYPICAL, Evidence, weigh
from .gaussian import CORE
from .reading import Arrival, arrive, is_mixed, unmixed
from .remembering import remembered_signature

_MIN_FEATURES = 5
_LEAST_SHARE = 0.5
_ODDNESS_PER_LOG_VIEW = 0.35


class Carried(NamedTuple):
    """What a signature's views say about a cohort, with a row for each of its patients."""

    signature: Signature
    patients: pd.Index
    views: dict[str, Evidence]

    @property
    def prior(self) -> np.ndarray:
        return prior_of(self.signature)

    def coverage(self, name: str) -> np.ndarray:
        """The share of a view's features that each patient has, of those that can be used at a time."""
        return np.asarray(self.views[name].counts / min(CORE, len(self.signature["views"][name]["features"])))

    @property
    def has_enough(self) -> np.ndarray:
        """Five features, or half of a signature that has fewer than ten."""
        n_features = sum(len(view["features"]) for view in self.signature["views"].values())
        counts = sum((each.counts for each in self.views.values()), np.zeros(len(self.patients)))
        return np.asarray(counts >= min(_MIN_FEATURES, _LEAST_SHARE * n_features))

    def log_likelihoods(self, among: Mapping[str, np.ndarray] | None = None) -> np.ndarray:
        """The views' evidence together; with `among`, each view only for the patients of its mask."""
        total = np.zeros((len(self.patients), len(self.prior)))
        coverage = {name: self.coverage(name) for name in self.views}
        n_others = max(len(self.signature["views"]) - 1, 1)
        for name, evidence in self.views.items():
            # A view has its joint weight beside all the others, and its full weight alone.
            beside = (sum(coverage.values()) - coverage[name]) / n_others
            weight = 1 + (self.signature["views"][name]["joint_weight"] - 1) * beside
            total += (weight * (1 if among is None else among[name]))[:, None] * evidence.log_likelihoods
        return total

    @property
    def logits(self) -> np.ndarray:
        """On another platform, the old cohort's mix of subtypes counts for half."""
        foreign = np.max(
            [np.zeros(len(self.patients)), *(each.foreign for each in self.views.values())], axis=0
        )
        return np.asarray((1 - foreign[:, None] / 2) * np.log(self.prior) + self.log_likelihoods())

    @property
    def probabilities(self) -> np.ndarray:
        """NaN for a patient with too little."""
        return np.where(self.has_enough[:, None], np.exp(log_softmax(self.logits)), np.nan)

    @property
    def atypical(self) -> np.ndarray:
        """Whether a patient is far from every subtype in some view. More views need a higher bar."""
        oddness = np.array(
            [np.full(len(self.patients), np.nan), *(each.oddness for each in self.views.values())]
        )
        n_views = np.maximum((~np.isnan(oddness)).sum(axis=0), 1)
        return np.asarray(np.fmax.reduce(oddness) > ATYPICAL + _ODDNESS_PER_LOG_VIEW * np.log(n_views))


def prior_of(signature: Signature) -> np.ndarray:
    sizes = signature["subtypes"]["n_patients"].to_numpy(float)
    return np.asarray(sizes / sizes.sum())


def arrivals(signature: Signature, new: MuData, scale: str, names: Collection[str]) -> dict[str, Arrival]:
    """Those of the named views that the new cohort has, on the signature's scale."""
    sizes = signature["subtypes"]["n_patients"].to_numpy()
    shared = {
        name: view for name, view in signature["views"].items() if name in new.mod and new.mod[name].n_obs
    }
    arrived = {name: arrive(shared[name], new.mod[name], name, scale) for name in names if name in shared}

    def among(name: str, patients: pd.Index) -> Arrival:
        arrival = arrived.get(name) or arrive(shared[name], new.mod[name], name, scale)
        return arrival._replace(values=arrival.values[new.mod[name].obs_names.isin(patients)])

    for name, arrival in arrived.items():
        views = (among(other, new.mod[name].obs_names) for other in shared)
        # A signature knows no ids, but a cohort of just its size, and with its mix, is taken for its own.
        if arrival.centring and not is_mixed(views, sizes, plainly=new.n_obs != sizes.sum()):
            raise unmixed(name, arrival.centring)
    return arrived


def carry(signature: Signature, new: MuData, scale: str) -> Carried:
    """Weigh each view that the signature and the new cohort share, one at a time."""
    views = {}
    for name in signature["views"]:
        for arrival in arrivals(signature, new, scale, [name]).values():
            views[name] = evidence_in_cohort(signature, new, name, arrival)
    return Carried(signature, new.obs_names, views)


def evidence_in_cohort(signature: Signature, new: MuData, name: str, arrival: Arrival) -> Evidence:
    n, prior = new.n_obs, prior_of(signature)
    none = np.zeros(n, dtype=int)
    evidence = Evidence(np.zeros((n, len(prior))), none, np.full(n, np.nan), np.zeros(n), none > 0)
    for whole, part in zip(evidence, weigh(signature["views"][name], arrival, prior), strict=True):
        whole[cohort_rows(new, name)] = part
    return evidence


def probabilities_of(
    mdata: MuData, labels: pd.Series, features: Mapping[str, pd.Index], new: MuData
) -> pd.DataFrame:
    """For patients whom `pp.conform` has prepared, the chance of each of some patients' labels."""
    groups = pd.Categorical(labels.reindex(mdata.obs_names))
    signature = remembered_signature(mdata, groups, features, min_group=1)
    table = carry(signature, new, "trust").probabilities
    return pd.DataFrame(table, new.obs_names, list(signature["subtypes"]["name"]))

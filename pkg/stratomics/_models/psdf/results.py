"""Write a fusion fit into its cohort."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from ..._core.numbers import FUSED_ABOVE
from ..._core.store import as_labels, record_fit
from ..._core.views import cohort_rows
from ...kernels.fusion.sweep import TRACED
from ...stats.agreement import number_by_size
from ...stats.similarity import every_view, point_estimate, similarity_matrix
from ..factors import Mapper
from .inputs import FusionInput
from .posterior import MOST_FLIPS, Posterior
from .subtypes import Subtypes

MAX_STORED_SIMILARITY = 3000
"""With more patients than this, similarities are left to `tl.similarity`."""
_FEATURE_FIELDS = ("p_selected", "log_bayes_factor")


def _spread_over(size: int, positions: np.ndarray, values: np.ndarray, absent: float) -> np.ndarray:
    full = np.full(size, absent)
    full[positions] = values
    return full


def _forget(mdata: MuData, key: str) -> None:
    """Remove what an earlier fit under this key left, also in views that the new one does not use."""
    mdata.obsp.pop(f"{key}_similarity", None)
    mdata.obsm.pop(f"{key}_p_fused", None)
    for view in mdata.mod.values():
        if f"{key}_weight" in view.var:
            view.var = view.var.drop(
                columns=[f"{key}_{f}" for f in ("weight", *_FEATURE_FIELDS)], errors="ignore"
            )
            view.obs = view.obs.drop(columns=key, errors="ignore")
            view.obsp.pop(f"{key}_similarity", None)


def _nested_labels(subtypes: np.ndarray, fine: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Codes and names such as "2.1". A subtype with one group inside keeps its own name."""
    pairs, codes = np.unique(np.stack([subtypes, fine], axis=1), axis=0, return_inverse=True)
    parents = pairs[:, 0]
    ranks = np.arange(len(pairs)) - np.searchsorted(parents, parents)
    divided = np.bincount(parents) > 1
    names = [
        f"{p + 1}.{rank + 1}" if divided[p] else f"{p + 1}" for p, rank in zip(parents, ranks, strict=True)
    ]
    return codes.ravel(), names


def store(
    mdata: MuData,
    key: str,
    inputs: FusionInput,
    posterior: Posterior,
    subtypes: Subtypes,
    pair: tuple[int, int],
    params: dict[str, Any],
    each: Mapper,
) -> None:
    """Everything that `tl.psdf` documents."""

    def labels(groups: np.ndarray) -> pd.Categorical:
        return as_labels(_spread_over(mdata.n_obs, inputs.rows, groups, -1))

    def numbers(values: np.ndarray) -> np.ndarray:
        return _spread_over(mdata.n_obs, inputs.rows, values, np.nan)

    _forget(mdata, key)
    names, assessment = inputs.names, subtypes.assessment
    # Arrays of floats: with anything else in obsm, mudata 0.3 cannot copy, update or read a reordered cohort.
    pairs = {
        f"{names[i]}+{names[j]}": posterior.p_fused((i, j)) for i, j in combinations(range(len(names)), 2)
    }
    if pairs:
        mdata.obsm[f"{key}_p_fused"] = np.column_stack([numbers(chances) for chances in pairs.values()])
    levels = [numbers(subtypes.partitions[size - 1] + 1) for size in subtypes.levels.index]
    mdata.obsm[f"{key}_levels"] = np.column_stack(levels)
    # The paper's partition is from the main views' similarities, averaged.
    draws = [posterior.labels[:, view, has] for view, has in enumerate(posterior.present)]
    main_draws = np.concatenate([posterior.labels[::2, view] for view in dict.fromkeys(pair)])
    clusters, *view_clusters = each(point_estimate, [main_draws, *draws])
    _store_views(mdata, key, inputs, posterior, view_clusters)
    _store_similarities(mdata, key, inputs, posterior.labels, each)

    fine, fine_names = _nested_labels(subtypes.labels, subtypes.fine)
    p_fused, has_main = posterior.p_fused(pair), posterior.present[list(pair)].any(axis=0)
    alone = {f"by_{name}": labels(groups) for name, groups in zip(names, subtypes.by_view, strict=True)}
    quantities = [*TRACED, *(f"prior_mass_{name}" for name in names)]
    trace = dict(zip(quantities, np.ascontiguousarray(posterior.trace.transpose(2, 0, 1)), strict=True))
    seen, times = np.unique(trace["n_clusters"].astype(int), return_counts=True)
    flips = posterior.flips(pair)
    record_fit(
        mdata,
        key,
        model="psdf",
        params=params,
        columns={
            "subtype": labels(subtypes.labels),
            "confidence": numbers(assessment.confidence),
            "second": labels(assessment.second),
            "replicability": numbers(assessment.replicability),
            "atypical": numbers(assessment.atypical) == 1,
            **alone,
            "p_fused": numbers(p_fused),
            "fused": labels(np.where(p_fused > FUSED_ABOVE, subtypes.labels, -1)).remove_unused_categories(),
            "fine": labels(fine).rename_categories(pd.Index(fine_names, dtype=object)),
            "cluster": labels(number_by_size(np.where(has_main, clusters, -1))),
        },
        named=("second", *alone, "fused", "fine"),
        features={
            name: mdata.mod[name].var_names[at] for name, at in zip(names, inputs.columns, strict=True)
        },
        diagnostics={
            "chain_agreement": 1 - flips,
            "converged": bool(flips <= MOST_FLIPS),
            "n_chains": params["n_chains"],
            "n_sweeps": params["n_sweeps"],
            "spread": _spread_between_chains(posterior),
        },
        evidence=subtypes.evidence,
        levels=subtypes.levels,
        view_pairs=np.array(list(pairs), dtype=object),
        n_clusters=pd.DataFrame(
            {"probability": times / times.sum()}, index=pd.Index(seen, name="n_clusters")
        ),
        draws={
            "patients": mdata.obs_names[inputs.rows].to_numpy(dtype=object),
            "checksum": inputs.checksum(),
            "labels": posterior.labels,
            "snapshots": posterior.snapshots,
            "trace": trace,
        },
    )


def _store_views(
    mdata: MuData, key: str, inputs: FusionInput, posterior: Posterior, view_clusters: list[np.ndarray]
) -> None:
    first = 0
    for name, calls, columns, has, clusters in zip(
        inputs.names, inputs.calls, inputs.columns, posterior.present, view_clusters, strict=True
    ):
        view, features = mdata.mod[name], slice(first, first + len(columns))
        view.obs[key] = as_labels(
            _spread_over(mdata.n_obs, inputs.rows[has], clusters, -1)[cohort_rows(mdata, name)]
        )
        for field in _FEATURE_FIELDS:
            mean = posterior.means[field][:, features].mean(axis=0)
            view.var[f"{key}_{field}"] = _spread_over(view.n_vars, columns, mean, np.nan)
        view.var[f"{key}_weight"] = _spread_over(view.n_vars, columns, calls.weights, np.nan)
        first = features.stop


def _store_similarities(
    mdata: MuData, key: str, inputs: FusionInput, labels: np.ndarray, each: Mapper
) -> None:
    """The overall matrix and each view's, unless the cohort is too large for them."""
    if mdata.n_obs > MAX_STORED_SIMILARITY:
        return
    positions = _spread_over(mdata.n_obs, inputs.rows, np.arange(len(inputs.rows)), -1)
    matrices = each(
        similarity_among,
        [every_view(labels), *labels.transpose(1, 0, 2)],
        [positions, *(positions[cohort_rows(mdata, name)] for name in inputs.names)],
    )
    for owner, matrix in zip([mdata, *(mdata.mod[name] for name in inputs.names)], matrices, strict=True):
        owner.obsp[f"{key}_similarity"] = matrix


def similarity_among(partitions: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The similarity of the patients at these positions of the draws; NaN for a position of -1."""
    matrix = similarity_matrix(partitions[:, positions])
    matrix[positions < 0] = matrix[:, positions < 0] = np.nan
    return matrix


def _spread_between_chains(posterior: Posterior) -> dict[str, float]:
    """The standard deviation between chains, averaged over patients or features."""
    spread = {name: posterior.means[name] for name in ("p_fused", "p_selected")}
    return {
        name: float(means.std(axis=0, ddof=1).mean()) if len(means) > 1 and means.size else np.nan
        for name, means in spread.items()
    }

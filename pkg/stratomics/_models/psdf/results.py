"""Write a fusion fit into its cohort."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from ..._core.store import as_labels, record_fit
from ..._core.views import cohort_rows
from ...kernels.fusion.sweep import TRACED
from .fusion import Pooled, Summary
from .inputs import FusionInput
from .similarity import every_view, similarity_matrix
from .subtypes import Mapper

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
    present: np.ndarray,
    pooled: Pooled,
    summary: Summary,
    pair: tuple[int, int],
    params: dict[str, Any],
    diagnostics: dict[str, Any],
    each: Mapper,
) -> None:
    """Everything that `tl.psdf` documents."""

    def labels(groups: np.ndarray) -> pd.Categorical:
        return as_labels(_spread_over(mdata.n_obs, inputs.rows, groups, -1))

    def numbers(values: np.ndarray) -> np.ndarray:
        return _spread_over(mdata.n_obs, inputs.rows, values, np.nan)

    def p_fused(one: int, two: int) -> np.ndarray:
        return numbers(
            np.where(present[one] & present[two] & (one != two), pooled.p_fused((one, two)), np.nan)
        )

    _forget(mdata, key)
    fine, fine_names = _nested_labels(summary.subtypes, summary.fine)
    names, levels = inputs.names, summary.levels
    # Arrays of floats: with anything else in obsm, mudata 0.3 cannot copy, update or read a reordered cohort.
    pairs = {f"{names[i]}+{names[j]}": p_fused(i, j) for i, j in combinations(range(len(names)), 2)}
    if pairs:
        mdata.obsm[f"{key}_p_fused"] = np.column_stack(list(pairs.values()))
    # The level of one subtype says nothing, unless it is the answer.
    n_subtypes = summary.subtypes.max() + 1
    sizes = np.arange(min(n_subtypes, 2), len(levels.partitions) + 1)
    columns = {str(size): numbers(levels.partitions[size - 1] + 1) for size in sizes}
    mdata.obsm[f"{key}_levels"] = np.column_stack(list(columns.values()))
    _store_views(mdata, key, inputs, pooled, summary)
    _store_similarities(mdata, key, inputs, pooled.labels, each)

    quantities = [*TRACED, *(f"prior_mass_{name}" for name in names)]
    trace = dict(zip(quantities, np.ascontiguousarray(pooled.trace.transpose(2, 0, 1)), strict=True))
    seen, times = np.unique(trace["n_clusters"].astype(int), return_counts=True)
    record_fit(
        mdata,
        key,
        model="psdf",
        params=params,
        columns={
            "subtype": labels(summary.subtypes),
            "confidence": numbers(summary.confidence),
            "p_fused": p_fused(*pair),
            "fused": labels(summary.fused),
            "fine": labels(fine).rename_categories(pd.Index(fine_names, dtype=object)),
        },
        named=("fused", "fine"),
        features={
            name: mdata.mod[name].var_names[at] for name, at in zip(names, inputs.columns, strict=True)
        },
        diagnostics=diagnostics | {"spread": _spread_between_chains(pooled)},
        levels=pd.DataFrame(
            {
                "stability": levels.stability[sizes - 1],
                "support": levels.support[sizes - 1],
                "chosen": sizes == n_subtypes,
            },
            index=pd.Index(sizes, name="n_subtypes"),
        ),
        view_pairs=np.array(list(pairs), dtype=object),
        n_clusters=pd.DataFrame(
            {"probability": times / times.sum()}, index=pd.Index(seen, name="n_clusters")
        ),
        draws={
            "patients": mdata.obs_names[inputs.rows].to_numpy(dtype=object),
            "checksum": inputs.checksum(),
            "subtypes": summary.subtypes,
            "labels": pooled.labels,
            "snapshots": pooled.snapshots,
            "trace": trace,
        },
    )


def _store_views(mdata: MuData, key: str, inputs: FusionInput, pooled: Pooled, summary: Summary) -> None:
    first = 0
    for name, calls, columns, clusters in zip(
        inputs.names, inputs.calls, inputs.columns, summary.view_clusters, strict=True
    ):
        view, features = mdata.mod[name], slice(first, first + len(columns))
        view.obs[key] = as_labels(
            _spread_over(mdata.n_obs, inputs.rows, clusters, -1)[cohort_rows(mdata, name)]
        )
        for field in _FEATURE_FIELDS:
            mean = pooled.means[field][:, features].mean(axis=0)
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


def _spread_between_chains(pooled: Pooled) -> dict[str, float]:
    """The standard deviation between chains, averaged over patients or features."""
    spread = {"p_fused": pooled.means["fused"], "p_selected": pooled.means["p_selected"]}
    return {
        name: float(means.std(axis=0, ddof=1).mean()) if len(means) > 1 and means.size else np.nan
        for name, means in spread.items()
    }

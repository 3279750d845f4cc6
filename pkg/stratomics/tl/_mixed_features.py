"""Which genomic features the mixed factor model takes: thousands would drown the phenotypes."""

from collections.abc import Mapping

import numpy as np
from threadpoolctl import threadpool_limits

from .. import _checks

MaxFeatures = int | Mapping[str, int | None] | None

MAX_CORRELATION = 0.8
MIN_FREQUENCY = 0.01
_SAMPLE, _BATCH, _N_PROGRAMMES = 2000, 512, 10


def check_max_features(max_features: MaxFeatures, views: list[str]) -> int | dict[str, int] | None:
    """The limit over all views, or the limit of each view that has one."""
    if not isinstance(max_features, Mapping):
        return None if max_features is None else _checks.count("max_features", max_features)
    for name in max_features:
        _checks.choice("Each name in max_features", name, views)
    given = {name: limit for name, limit in max_features.items() if limit is not None}
    return {name: _checks.count("max_features", limit) for name, limit in given.items()}


def share_out(limit: int, available: Mapping[str, int]) -> dict[str, int]:
    """Equal shares of a limit; what a small view cannot use goes to the others."""
    shares = {}
    for done, name in enumerate(sorted(available, key=available.__getitem__)):
        shares[name] = min(available[name], limit // (len(available) - done))
        limit -= shares[name]
    return shares


def level_table(codes: np.ndarray, n_levels: int) -> np.ndarray:
    """Levels by features: the number of patients."""
    return np.stack([np.count_nonzero(codes == level, axis=0) for level in range(n_levels)])


def _standardised(codes: np.ndarray, commonest: np.ndarray, ordered: bool) -> np.ndarray:
    seen = codes >= 0
    values = np.where(seen, codes if ordered else codes != commonest, 0).astype(np.float32)
    values -= values.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    values *= seen
    values /= np.maximum(np.linalg.norm(values, axis=0), 1e-6)
    return values


def choose_features(
    codes: np.ndarray, counts: np.ndarray, limit: int, kind: str, by_quantile: bool
) -> np.ndarray:
    """The positions of at most `limit` features: the most often altered, skipping near copies of those taken.

    Features that were cut at quantiles are all altered equally often. They are ranked instead by how much of
    them the view's leading principal components explain.
    """
    from ..kernels.mixed.start import leading_directions

    altered = counts.sum(axis=0) - counts.max(axis=0)
    sample = codes[:: -(-len(codes) // _SAMPLE)]
    values = _standardised(sample, counts.argmax(axis=0), ordered=kind != "categorical")
    with threadpool_limits(1, "blas"):
        merit = altered
        if by_quantile:
            programmes = leading_directions(values.T, min(_N_PROGRAMMES, max(1, len(sample) // 10)))
            merit = ((programmes.T @ values) ** 2).sum(axis=0)
        ranked = np.argsort(-merit, kind="stable")
        ranked = ranked[altered[ranked] >= min(MIN_FREQUENCY * counts.sum(axis=0).max(), altered.max())]

        chosen: list[int] = []
        for first in range(0, len(ranked), _BATCH):
            batch = ranked[first : first + _BATCH]
            copies = np.abs(values[:, batch].T @ values[:, [*chosen, *batch]]) > MAX_CORRELATION
            spent, copies = copies[:, : len(chosen)].any(axis=1), copies[:, len(chosen) :]
            for position, feature in enumerate(batch):
                if not spent[position] and len(chosen) < limit:
                    chosen.append(feature)
                    spent |= copies[position]
            if len(chosen) == limit:
                break
    return np.sort(np.array(chosen, dtype=np.intp))

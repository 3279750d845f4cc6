"""Features along the genome, under the names of the chromosomes."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._core.genome import CHROMOSOMES
from .._core.loci import SPANS, in_genome_order, loci_of
from .axes import inches, plain, text_inches

LEAST_PLACED = 0.8
"""With fewer of its features placed, a view is not drawn along the genome."""
_NAMES = 7


def placed_features(view: AnnData, columns: np.ndarray) -> pd.DataFrame:
    """Those of the features that have a chromosome, in genome order, indexed by their place in `var`."""
    return in_genome_order(loci_of(view).iloc[columns])[["feature", "chromosome", "arm", "position"]]


def genome_axis(ax: Axes, places: pd.DataFrame) -> pd.Series:
    """Lay the features' chromosomes along x, with alternate ones shaded. Returns where each begins."""
    reach = places.groupby(places["chromosome"].astype(str))["position"].max()
    known = [name for name in CHROMOSOMES if name in reach.index]
    lengths = reach[[*known, *reach.index.difference(known)]] + 1
    lengths[known] = np.maximum(lengths[known], [SPANS[name][1] for name in known])
    starts = lengths.cumsum() - lengths
    bands = list(zip(starts.iloc[1::2], lengths.iloc[1::2], strict=True))
    ax.broken_barh(bands, (0, 1), transform=ax.get_xaxis_transform(), color="#f1f1f1", linewidth=0, zorder=0)
    names = [plain(name, 6) for name in lengths.index]
    widths = np.array([text_inches(name, _NAMES) + 0.02 for name in names]) * lengths.sum() / inches(ax)[0]
    middles = (starts + lengths / 2).to_numpy()
    shown = with_room(middles, widths)
    ax.set_xticks(middles[shown], [names[at] for at in shown], fontsize=_NAMES)
    ax.tick_params(axis="x", length=0)
    ax.set(xlim=(0, lengths.sum()), xlabel="Chromosome")
    return starts


def with_room(middles: np.ndarray, extents: np.ndarray) -> list[int]:
    """The labels along a line that can be drawn without touching the one before."""
    shown, free_from = [], -np.inf
    for at, (middle, extent) in enumerate(zip(middles, extents, strict=True)):
        if middle - extent / 2 >= free_from:
            shown.append(at)
            free_from = middle + extent / 2
    return shown

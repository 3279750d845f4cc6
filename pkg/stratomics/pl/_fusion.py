"""Each patient's probability that their views agree."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from mudata import MuData

from .._core.numbers import FUSED_ABOVE
from ._palette import INK, group_colors, subtypes
from ._patients import by_subtype, fusion_probabilities, patients_text, runs, thin
from .axes import axes, side_legend, styled, swatches


def fusion_data(mdata: MuData, *, key: str | None = None) -> pd.DataFrame:
    key, labels = subtypes(mdata, key)
    p_fused = fusion_probabilities(mdata, key)
    order = by_subtype(labels, p_fused)
    order = order[~np.isnan(p_fused[order])]
    table = pd.DataFrame(
        {"patient": mdata.obs_names[order], "group": labels[order], "p_fused": p_fused[order]}
    )
    return table.assign(fused=table["p_fused"] > FUSED_ABOVE)


@styled
def fusion(mdata: MuData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """A bar for each patient: the probability that the two main views put them in the same cluster.

    Patients who lack one of those views are left out. The legend counts every patient, also where a
    large cohort is drawn from an even sample. `pl.data` gives every ``patient`` in order, with ``group``,
    ``p_fused`` and ``fused``.

    Parameters
    ----------
    mdata
        A cohort fitted by `tl.psdf`. Reads ``obs[key]`` and ``obs[key + "_p_fused"]``.
    key
        The fit; by default the latest.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes.

    Raises
    ------
    InputError
        If there is no fit with fusion probabilities.
    """
    table = fusion_data(mdata, key=key)
    labels, p_fused = table["group"].array, table["p_fused"].to_numpy()
    shown = thin(np.arange(len(table)), labels.codes)
    colors = group_colors(labels.categories)

    ax = axes(ax, (6.4, 2))
    entries = {}
    for start, stop in runs(labels.codes[shown]):
        name = labels[shown[start]]
        heights = p_fused[shown[start:stop]]
        edges = np.arange(start, stop + 1)
        ax.fill_between(edges, np.append(heights, heights[-1]), step="post", color=colors[name], linewidth=0)
        is_fused = table.loc[labels == name, "fused"]
        entries[f"{name} ({is_fused.sum():,} of {len(is_fused):,})"] = colors[name]
    ax.axhline(FUSED_ABOVE, color=INK, linewidth=0.7, linestyle=(0, (4, 3)))
    ax.set(xlim=(0, len(shown)), ylim=(0, 1), xticks=[], yticks=[0, 0.5, 1])
    ax.set(xlabel=patients_text(len(shown), len(table)), ylabel="P(fused)")
    side_legend(ax, swatches(entries), "Subtype (fused)")
    return ax

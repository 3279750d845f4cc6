"""How often each stretch of the genome is gained and lost, in each subtype."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from mudata import MuData

from .._base.errors import InputError
from .._core.loci import SPANS
from .._core.views import cohort_rows
from ..pp import alterations
from ._genome import genome_axis, placed_features
from ._palette import FAINT, HIGH, LOW, MUTED, group_colors, grouping
from ._patients import cells, in_order
from .axes import SMALL, axes, inches, plain, side_legend, styled, swatches

_PITCH = 2.2  # between the subtypes' baselines, where 1 is all patients
_FARTHEST = 12  # megabases on either side for which a lone feature speaks
_FINEST = 4  # megabases, which is about a line's width


@styled
def copy_number(
    mdata: MuData, *, groupby: str | None = None, view: str | None = None, ax: Axes | None = None
) -> Axes:
    """For each subtype, the share of patients with a gain (upward) and a loss (downward) along the genome.

    Genes without positions are placed in their band, known from their name. Features within 4 Mb are drawn
    as their largest share, so that a narrow peak shows. `pl.data` gives every feature's ``gained`` and
    ``lost``, by ``group``, ``n_patients``, ``feature``, ``chromosome``, ``arm`` and ``position`` (Mb).

    Parameters
    ----------
    mdata
        A cohort with copy number. Reads the view's calls, or calls it by the default rule.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    view
        The view of copy number; by default the first.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes.

    Raises
    ------
    InputError
        If there is no view of copy number, or none of its features can be placed.
    """
    table = copy_number_data(mdata, groupby=groupby, view=view)
    colors = group_colors(table["group"].cat.categories)
    groups = list(table.groupby("group", observed=True))
    ax = axes(ax, (7, len(groups) * float(np.clip(7.5 / len(groups), 0.55, 1.15))))
    starts = genome_axis(ax, groups[0][1])
    baselines = -_PITCH * np.arange(len(groups))
    for baseline, (label, shares) in zip(baselines.tolist(), groups, strict=True):
        for column, sign, color in (("gained", 1, HIGH), ("lost", -1, LOW)):
            outline = _outline(shares, column, starts) * (1, sign) + (0, baseline)
            ax.add_collection(PolyCollection([outline], facecolors=color, linewidths=0, zorder=2))
        beside = ax.get_yaxis_transform()
        ax.plot(
            [1.005] * 2,
            [baseline - 1, baseline + 1],
            c=colors[label],
            lw=4,
            solid_capstyle="butt",
            transform=beside,
            clip_on=False,
        )
        text = f"{plain(label, 20)}\nn = {shares['n_patients'].iloc[0]:,}"
        ax.text(1.018, baseline, text, transform=beside, va="center", fontsize=SMALL)
    ax.hlines(np.add.outer(baselines, (-1, -0.5, 0.5, 1)), *ax.get_xlim(), FAINT, linewidth=0.4, zorder=1)
    ax.hlines(baselines, *ax.get_xlim(), MUTED, linewidth=0.5, zorder=3)
    ticks = (-0.5, 0, 0.5) if inches(ax)[1] / len(groups) > 0.5 else (-0.5, 0.5)
    names = [f"{abs(tick):.0%}" for tick in ticks] * len(groups)
    ax.set_yticks(np.add.outer(baselines, ticks).ravel(), names, fontsize=7)
    ax.set(ylim=(baselines[-1] - 1.05, 1.05), ylabel="Patients")
    legend = side_legend(ax, swatches({"Gain": HIGH, "Loss": LOW}), ncols=2)
    legend.set_loc("lower right")
    legend.set_bbox_to_anchor((1, 1.005), ax.transAxes)
    return ax


def copy_number_data(mdata: MuData, *, groupby: str | None = None, view: str | None = None) -> pd.DataFrame:
    _, labels = grouping(mdata, groupby)
    name = alterations.one_view(mdata, view, alterations.COPY_NUMBER)
    data, codes = mdata.mod[name], labels.codes[cohort_rows(mdata, name)]
    places, present = placed_features(data, alterations.measured_features(data)), np.unique(codes[codes >= 0])
    if places.empty or not len(present):
        raise InputError(
            f"View {name!r} has no feature that can be placed on the genome, by var['chromosome'] or as a "
            "human gene, or no patient who has a group."
        )
    members = (present[:, None] == codes).astype(np.float32)
    counts = np.zeros((3, len(present), data.n_vars))
    for part, calls in alterations.call_blocks(data, name, np.sort(places.index)):
        counts[:, :, part] = [members @ mask for mask in (calls > 0, calls < 0, ~np.isnan(calls))]
    gained, lost = (counts[:2] / np.where(counts[2] > 0, counts[2], np.nan))[:, :, places.index]
    groups = pd.DataFrame({"group": pd.Categorical.from_codes(present, labels.categories)})
    groups["n_patients"] = members.sum(axis=1).astype(int)
    places = places.assign(
        **{column: in_order(places[column]) for column in ("feature", "chromosome", "arm")}
    )
    return cells(groups, places, gained=gained, lost=lost)


def _outline(shares: pd.DataFrame, column: str, starts: pd.Series) -> np.ndarray:
    """The corners of a step for each feature: halfway to its neighbours, but not far, nor past its arm."""
    chromosome, arm = (shares[each].cat.codes.to_numpy() for each in ("chromosome", "arm"))
    offset = starts[shares["chromosome"].cat.categories].to_numpy()[chromosome]
    at = offset + shares["position"].to_numpy()
    opens = np.flatnonzero(np.diff([at // _FINEST, chromosome, arm], prepend=-1).any(axis=0))
    first, last, offset = at[opens], np.append(at[opens[1:] - 1], at[-1]), offset[opens]
    within = zip(shares["arm"].iloc[opens], shares["chromosome"].iloc[opens], strict=True)
    low, high = np.array([SPANS.get(arm or whole, (0, np.inf)) for arm, whole in within]).T + offset
    # A feature that is itself an arm speaks for all of it.
    is_arm = shares["feature"].iloc[opens].astype(str).str.removeprefix("chr") == shares["arm"].iloc[
        opens
    ].astype(str)
    reach = np.where(is_arm, np.inf, _FARTHEST)
    between = (last[:-1] + first[1:]) / 2
    left = np.max([first - reach, np.minimum(low, first), np.append(0, between)], axis=0)
    right = np.min([last + reach, np.maximum(high, last), np.append(between, np.inf)], axis=0)
    height = np.maximum.reduceat(shares[column].fillna(0).to_numpy(), opens)
    corners = np.array([[left, 0 * height], [left, height], [right, height], [right, 0 * height]])
    # Steps that touch need not return to the baseline.
    apart = left[1:] > right[:-1]
    needed = np.array([np.append(True, apart), *np.ones((2, len(left)), bool), np.append(apart, True)])
    return np.asarray(corners.transpose(2, 0, 1)[needed.T])

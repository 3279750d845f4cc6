"""Whether a gap or a gradient lies between two groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr

from ...stats.kmeans import centres_of
from ..constants import CONSTANTS

_FOLDS = 5
_MIN_PATIENTS = 3


class Valley(NamedTuple):
    """Patients in three equal stretches of the line through two groups: at each centre, and between."""

    n_between: int
    n_at_centre: int
    """At the emptier of the two."""

    @property
    def p_value(self) -> float:
        """A density with one peak is never lower between two points than at both of them."""
        return float(bdtr(self.n_between, self.n_between + self.n_at_centre, 0.5))


def valley(one: np.ndarray, two: np.ndarray) -> Valley:
    """Each patient is placed on a discriminant that was learned without them, or any two would look apart."""
    if min(len(one), len(two)) < _MIN_PATIENTS:
        return Valley(0, 0)
    points, second = np.vstack([one, two]).astype(float), np.arange(len(one) + len(two)) >= len(one)
    folds, places = np.arange(len(points)) % _FOLDS, np.empty(len(points))
    for fold in range(_FOLDS):
        known, sides = points[folds != fold], second[folds != fold].astype(int)
        centres = centres_of(known, sides)
        residuals, step = known - centres[sides], centres[1] - centres[0]
        within = residuals.T @ residuals / len(known)
        # Shrunk halfway to a sphere, since there may be fewer patients than coordinates.
        slope = np.linalg.solve(within + (np.trace(within) / len(step) + 1e-9) * np.eye(len(step)), step)
        places[folds == fold] = (points[folds == fold] - centres[0]) @ slope / max(step @ slope, 1e-30)
    low, high = np.median(places[~second]), np.median(places[second])
    if high <= low:
        return Valley(0, 0)
    first, between, last = np.histogram((places - low) / (high - low), [-0.25, 0.25, 0.75, 1.25])[0]
    return Valley(int(between), int(min(first, last)))


def gaps_between(points: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    """A row for each two adjacent groups: the edges of the shortest tree that joins their centres.

    Two groups with a third between them would always show a gap. P-values are adjusted by Holm's method.
    """
    centres = centres_of(points, labels)
    lengths = np.square(centres[:, None] - centres).sum(axis=2)
    joined, rows = np.arange(len(centres)) == 0, []
    while not joined.all():
        edge = np.unravel_index(np.where(joined[:, None] & ~joined, lengths, np.inf).argmin(), lengths.shape)
        joined[edge[1]] = True
        found = valley(*(points[labels == group] for group in sorted(edge)))
        rows.append((min(edge) + 1, max(edge) + 1, *found, found.p_value))
    columns = ["first", "second", *Valley._fields, "p_value"]
    table = pd.DataFrame(np.array(rows).reshape(-1, len(columns)), columns=columns).sort_values(
        "p_value", kind="stable"
    )
    table["p_value"] = (table["p_value"] * np.arange(len(table), 0, -1)).cummax().clip(upper=1)
    table = table.astype(dict.fromkeys(columns[:-1], int)).assign(gap=table["p_value"] <= CONSTANTS.level)
    return table.sort_values(["first", "second"], ignore_index=True)

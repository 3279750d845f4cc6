"""The constants that turn values into subtypes, and that weigh the evidence for them."""

from typing import NamedTuple


class Constants(NamedTuple):
    """Saved with every fit that uses them. docs/fusion.md says how they were chosen."""

    n_factors: int = 20
    """Principal components of each view."""
    clipped_share: float = 0.02
    """Of the patients, at each end of a continuous feature."""
    ratio_scale: float = 0.4
    """A log2 ratio enters as tanh(ratio / this), so that one amplicon does not outweigh a lost arm."""
    minor_variance: float = 0.5
    """The variance given to a view that does not lead, where a leading one has 1."""
    tolerance: float = 0.05
    """A smaller number of subtypes is preferred if its excess replicability is within this of the best."""
    least_excess: float = 0.25
    """If no number's excess replicability reaches this, they are ranked by replicability itself."""
    max_number: int = 8
    """The largest number of subtypes compared by replicability. Empty gaps may divide them further."""
    level: float = 0.05
    """Of the test against one cloud, and of the tests for gaps."""
    n_tested_factors: int = 6
    n_twins: int = 99
    n_splits: int = 40
    atypical_z: float = 3.5
    """In robust standard deviations of the log squared distance (Iglewicz and Hoaglin 1993)."""


CONSTANTS = Constants()

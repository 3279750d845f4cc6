"""Public functions of `io` that lower layers use too, and so define."""

from .._base.paths import replacing as replacing
from .._core.container import make_cohort as make_cohort
from .._core.levels import as_levels as as_levels
from .._core.levels import clean_levels as clean_levels
from .._core.outcomes import parse_survival as parse_survival

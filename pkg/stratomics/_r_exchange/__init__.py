"""The Python half of the R package. It never imports rpy2, which can crash inside reticulate.

Values cross as nested dicts of numpy arrays, text and numbers, which every reticulate converts alike.
Each node has a `kind`, such as vector, factor, frame, list, view or cohort. `R/exchange.R` is the mirror.

R has fewer types than numpy and pandas: it knows no float32, and no difference between a number and an
array of one. So each view and cohort carries `types`, which maps the path of a value to what it was.
"""

from ._calls import (
    call,
    check_answer,
    default_fit,
    draw,
    main_plot,
    public_functions,
    read,
    signature,
    subset,
    unchanged,
)
from ._from_r import Held

__all__ = [
    "Held",
    "call",
    "check_answer",
    "default_fit",
    "draw",
    "main_plot",
    "public_functions",
    "read",
    "signature",
    "subset",
    "unchanged",
]

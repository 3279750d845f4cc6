"""What depends on what, according to a fit."""

from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.memory import require_memory
from .._core import answers
from .._models.mixed.family import draws_that_predict_best, family_fit
from .._models.mixed.information import normalised_information, second_moments
from .._models.mixed.scoring import stored_offsets
from .._models.mixed.variables import Names
from ..chains import thread_count

MAX_VARIABLES = 10_000
N_PAIRS = 1000
SUMMARIES = ("mean", "lower", "upper")


def mutual_information(
    mdata: MuData,
    *,
    key: str | None = None,
    variables: Names = None,
    interval: float = 0.95,
    n_jobs: int | None = None,
) -> dict[str, Any]:
    """The normalised mutual information of every pair of variables, phenotype or genomic, under a fit.

    Each draw implies a joint distribution of every pair. Its mutual information, divided by the geometric
    mean of the two entropies, runs from 0 (independent) to 1 (each determines the other).

    The few subgroups of a default fit carry only part of the dependence. So its variables are fitted again
    here, at the size that predicts best. A fit whose size was given or searched is used as it is.

    Parameters
    ----------
    mdata
        A cohort that holds a fit of `mixed_factor`, `product_multinomial` or `simplex_factor`. Of a
        `two_stage` fit, the phenotypes are covered.
    key
        The fit; by default the latest of these.
    variables
        The variables to cover, such as "stage" or "mutations:TP53"; by default all of the fit's.
    interval
        The posterior probability between `lower` and `upper`.
    n_jobs
        The number of threads; by default the cores that the process may use.

    Returns
    -------
    `mean`, `lower` and `upper`, tables of variables by variables with 1 on the diagonal, and `pairs`, the
    1,000 strongest pairs (`first`, `second` and those three). Kept in ``uns[key]["mutual_information"]``, the
    square tables as arrays beside their `variables`, with the `n_groups` of the model used.

    Raises
    ------
    InputError
        If there is no such fit or variable, or there are more than 10,000 variables.
    """
    arguments = dict(locals())
    found = family_fit(mdata, key)
    key, fit = found.key, found.record
    interval = checks.number("interval", interval, high=1)
    n_jobs = thread_count(n_jobs)
    known = {str(name): position for position, name in enumerate(fit["variables"]["variable"])}
    names = list(known) if variables is None else checks.choices("variables", variables, known)
    if len(names) > MAX_VARIABLES:
        raise InputError(
            f"{len(names):,} variables are over the limit of {MAX_VARIABLES:,}, and their tables would take "
            f"{12 * len(names) ** 2 / 2**30:.1f} GB; name fewer in variables."
        )
    require_memory(30 * len(names) ** 2, "This mutual information")
    draws = draws_that_predict_best(found, n_jobs)
    offsets, positions = stored_offsets(fit), [known[name] for name in names]
    moments = second_moments(draws["weights"], draws.get("concentration"))
    squares = normalised_information(
        moments, draws["profiles"], offsets[positions], np.diff(offsets)[positions], interval, n_jobs
    )

    labels, by_name = np.array(names, dtype=object), dict(zip(SUMMARIES, squares, strict=True))
    first, second = _strongest_pairs(by_name["mean"])
    summaries = {name: square[first, second].astype(float) for name, square in by_name.items()}
    pairs = pd.DataFrame({"first": labels[first], "second": labels[second], **summaries})
    stored = {**by_name, "variables": labels, "pairs": pairs.copy(), "n_groups": draws["weights"].shape[1]}
    answers.keep(
        mdata,
        key,
        "mutual_information",
        stored,
        arguments | {"variables": None if variables is None else names},
    )
    return {
        **{name: pd.DataFrame(square, names, names, copy=True) for name, square in by_name.items()},
        "pairs": pairs,
    }


def _strongest_pairs(mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    above = np.concatenate([row[position + 1 :] for position, row in enumerate(mean)])
    least = np.partition(above, -N_PAIRS)[-N_PAIRS] if len(above) > N_PAIRS else 0
    first, second = np.nonzero(np.triu(mean >= least, 1))
    order = np.argsort(-mean[first, second], kind="stable")[:N_PAIRS]
    return first[order], second[order]

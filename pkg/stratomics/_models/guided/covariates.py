"""The clinical covariates that guided subtypes must beat, and what they add to them."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ..._core.grouping import clinical_variable
from ..._core.measures import words_of

_USUAL = (
    r"(diagnosis |dx )?age( at .*| years)?|years to birth",
    r"(ajcc )?(pathologic(al)? |path |clinical |figo )?(tumou?r )?stage",
    r"(neoplasm )?(histologic(al)? |tumou?r )?grade",
    r"sex|gender",
)
_KNOWN_SHARE, _EVENTS_A_TERM = 0.75, 5


def usual_covariates(obs: pd.DataFrame, n_events: int) -> list[str]:
    """Age, stage, grade and sex, while most patients have them all and there are events enough."""
    chosen: list[str] = []
    complete, n_terms = np.ones(len(obs), dtype=bool), 0
    for pattern in _USUAL:
        for name in (name for name in obs.columns if re.fullmatch(pattern, words_of(name))):
            values = clinical_variable(obs[name])
            own = values.nunique() - 1 if values.dtype == "category" else int(values.nunique() > 1)
            known = complete & values.notna().to_numpy()
            if own and known.mean() >= _KNOWN_SHARE and (n_terms + own) * _EVENTS_A_TERM <= n_events:
                chosen, complete, n_terms = [*chosen, name], known, n_terms + own
                break
    return chosen


def added_to(
    covariates: pd.DataFrame, labels: pd.Series, scores: np.ndarray, inflation: float
) -> dict[str, Any]:
    """For an outcome that is not survival: the score test of the subtypes in a linear model of its scores.

    The statistic is the residual degrees of freedom times Pillai's trace. `scores` has a column a patient.
    """
    variables = covariates.apply(clinical_variable)
    complete = variables.notna().all(axis=1).to_numpy()
    columns = [
        pd.get_dummies(values) if values.dtype == "category" else values.to_frame()
        for _, values in variables.items()
    ]
    without = _basis(
        np.hstack([np.zeros((len(labels), 1)), *(one.to_numpy(float) for one in columns)])[complete]
    )
    scores = scores.T[complete] - scores.T[complete].mean(axis=0, dtype=float)
    dummies = pd.get_dummies(labels[complete]).to_numpy(float)
    left, new = (_basis(part, beyond=without) for part in (scores, dummies))
    statistic = (len(scores) - 1 - without.shape[1]) * np.square(left.T @ new).sum()
    df = left.shape[1] * new.shape[1]
    explained = [np.square(basis.T @ scores).sum() / np.square(scores).sum() for basis in (without, new)]
    return {
        "n_patients": len(scores),
        "statistic": float(statistic),
        "df": df,
        "p_value": float(chdtrc(df, statistic / inflation)) if df else np.nan,
        "explained": float(sum(explained)),
        "explained_without": float(explained[0]),
    }


def _basis(columns: np.ndarray, beyond: np.ndarray | None = None) -> np.ndarray:
    """Orthonormal columns that span what these hold beyond a constant and another basis."""
    centred = columns - columns.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0).clip(min=1e-12)
    if beyond is not None:
        centred -= beyond @ (beyond.T @ centred)
    vectors, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    return np.asarray(vectors[:, sizes > 1e-4])

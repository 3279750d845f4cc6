"""What the views' principal components show, whatever the subtypes: a batch, and each other."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from scipy.special import chdtrc

from .._models.factors import learn_projections, project
from ..stats.dependence import rv_test
from ..stats.subsets import scatter
from ._links import explained
from ._suspects import Suspect

STRONG_IMPRINT, _SURE = 0.5, 1e-4
_MAX_PATIENTS, _MAX_IMPRINT_PATIENTS, _FEWEST_PATIENTS, _PATIENTS_A_FACTOR = 1000, 5000, 10, 5


def factors_by_view(mdata: MuData, views: list[str]) -> dict[str, pd.DataFrame]:
    """Each view's factors, indexed by its patients' rows in `obs`, in the order of their ids."""
    if not views:
        return {}
    factors, order = project(mdata, learn_projections(mdata, views)), mdata.obs_names.argsort()
    return {
        name: pd.DataFrame(factors.scores[:, factors.view == view]).iloc[order[factors.present[view, order]]]
        for view, name in enumerate(views)
    }


def between_views(factors: dict[str, pd.DataFrame], n_permutations: int, seed: int) -> pd.DataFrame:
    """The test of dependence for each pair of views."""
    rows = []
    for pair in combinations(factors, 2):
        shared = factors[pair[0]].index.intersection(factors[pair[1]].index, sort=False)
        shared = shared[scatter(len(shared), _MAX_PATIENTS)]
        if len(shared) >= _FEWEST_PATIENTS:
            first, second = (factors[name].loc[shared].to_numpy() for name in pair)
            rows.append((*pair, len(shared), *rv_test(first, second, n_permutations, seed)))
    types = {
        "first": object,
        "second": object,
        "n": int,
        "rv": float,
        "rv_by_chance": float,
        "p_value": float,
    }
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def imprint(suspect: Suspect, factors: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """The view whose factors best predict a variable, and the adjusted R² of that.

    For a category, R² is the mean squared canonical correlation with its levels. A number is ranked.
    """
    best: dict[str, Any] = {"view": "", "imprint": np.nan, "imprint_strong": False}
    for name, table in factors.items():
        table = table[suspect.values.notna().to_numpy()[table.index]]
        table = table.iloc[scatter(len(table), _MAX_IMPRINT_PATIENTS), : len(table) // _PATIENTS_A_FACTOR]
        values, (n, width) = suspect.values.iloc[table.index], table.shape
        df = values.nunique() - 1 if values.dtype == "category" else int(values.nunique() > 1)
        if n < _FEWEST_PATIENTS or not 0 < df < n / 2 or width == 0:
            continue
        basis = np.linalg.qr((table - table.mean()).to_numpy(float))[0].T
        if values.dtype == "category":
            codes = pd.factorize(values)[0]
            trace = sum(explained(column, codes) for column in basis)
        else:
            ranks = values.rank().to_numpy() - (n + 1) / 2
            trace = np.square(basis @ ranks).sum() / np.square(ranks).sum()
        chance = df * width / (n - 1)
        share = max((trace - chance) / (min(df, width) - chance), 0)
        is_strong = share >= STRONG_IMPRINT and chdtrc(df * width, (n - 1) * trace) <= _SURE
        if suspect.least_difference:
            is_strong &= np.ptp(values.quantile([0.125, 0.875])) >= suspect.least_difference
        if not best["view"] or (is_strong, share) > (best["imprint_strong"], best["imprint"]):
            best = {"view": name, "imprint": share, "imprint_strong": is_strong}
    return best

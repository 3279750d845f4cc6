"""The features by which a mixed cohort would split into men and women."""

import re

import numpy as np
from mudata import MuData

from .._core.genome import on_sex_chromosomes, places_of
from .._core.kinds import named_like_methylation
from .._core.measures import words_of
from .._core.views import cohort_rows
from ._covariates import labels_of
from .values import learn_scale, scaled_blocks

_SEX = re.compile(r"\b(sex|gender)\b")
_MIN_CORRELATION, _MIN_Z = 0.4, 4.5
# X holds 2.5% of an array's probes. Where far more follow sex, so does the disease.
_MAX_SHARE = 0.15


def sex_linked(mdata: MuData, name: str, kind: str) -> np.ndarray:
    """A mask of the features on X or Y. A methylation probe without a place counts if it follows sex."""
    found, view = on_sex_chromosomes(mdata, name, kind), mdata.mod[name]
    if kind != "continuous" or not (
        named_like_methylation(name) or view.var_names.astype(str).str.match(r"cg\d{8}").any()
    ):
        return found
    sexes = _sexes(mdata)[cohort_rows(mdata, name)]
    known, unplaced = sexes != 0, np.flatnonzero(places_of(view)["chromosome"] == "")
    if len(np.unique(sexes[known])) < 2:
        return found
    following = np.zeros(view.n_vars, dtype=bool)
    sex = (sexes[known] - sexes[known].mean()) / np.sqrt(known.sum() * sexes[known].var())
    for columns, block in scaled_blocks(view, learn_scale(view, name, kind), unplaced):
        values = block[known]
        n = np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1)
        values = np.nan_to_num(values - np.nansum(values, axis=0) / n)
        r = np.abs(sex @ values) / np.maximum(np.linalg.norm(values, axis=0), 1e-12)
        following[columns] = (r > _MIN_CORRELATION) & (np.arctanh(r.clip(max=0.999)) * np.sqrt(n) > _MIN_Z)
    return found | following if following.mean() <= _MAX_SHARE else found


def _sexes(mdata: MuData) -> np.ndarray:
    """1 and -1 for the two commonest values of a column named for sex; 0 for any other, or without one."""
    for column in (column for column in mdata.obs.columns if _SEX.search(words_of(column))):
        labels = labels_of(mdata.obs[column]).str.casefold()
        if len(common := labels.value_counts().index) >= 2:
            return np.asarray((labels == common[0]).to_numpy(float) - (labels == common[1]).to_numpy(float))
    return np.zeros(mdata.n_obs)

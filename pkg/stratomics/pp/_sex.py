"""The features by which a mixed cohort would split into men and women."""

import re

import numpy as np
from anndata import AnnData
from mudata import MuData

from .._base.errors import InputError
from .._base.log import examples
from .._core import depth
from .._core.blocks import row_medians
from .._core.genome import on_sex_chromosomes
from .._core.kinds import COPY_NUMBER_KINDS, as_beta, methylation_unit, named_like_methylation
from .._core.measures import words_of
from .._core.views import cohort_rows
from ..stats.eigen import leading_eigenvectors
from ..stats.kmeans import kmeans
from ._covariates import labels_of
from .values import learn_scale, scaled_blocks

_SEX = re.compile(r"\b(sex|gender)\b")
_MIN_CORRELATION, _MIN_Z = 0.4, 4.5
# X holds 2.5% of an array's probes. Where far more follow sex, so does the disease.
_MAX_SHARE = 0.15
_SAMPLED_PROBES, _VARIABLE_PROBES, _N_AXES = 10_000, 1000, 4
_MIN_PATIENTS, _MIN_PROBES = 20, 5


def sex_linked(mdata: MuData, name: str, kind: str) -> np.ndarray:
    """A mask of the features on X or Y. A probe without a place counts if it follows sex."""
    (found, unplaced), view = on_sex_chromosomes(mdata, name, kind), mdata.mod[name]
    is_methylation = kind == "continuous" and (
        named_like_methylation(name) or view.var_names.astype(str).str.match(r"cg\d{8}").any()
    )
    if not (unplaced.any() and (is_methylation or kind in COPY_NUMBER_KINDS)):
        return found
    sexes = _stated_sexes(mdata)[cohort_rows(mdata, name)]
    if is_methylation and not sexes.any():
        sexes = _shown_sexes(view, name, found, unplaced)
    known = sexes != 0
    if len(np.unique(sexes[known])) < 2:
        return found
    following = np.zeros(view.n_vars, dtype=bool)
    for columns, block in scaled_blocks(view, learn_scale(view, name, kind), np.flatnonzero(unplaced)):
        r, n = _correlations(block[known], sexes[known])
        following[columns] = (r > _MIN_CORRELATION) & (np.arctanh(r.clip(max=0.999)) * np.sqrt(n) > _MIN_Z)
    return found | following if following.mean() <= _MAX_SHARE else found


def _centred(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column less its mean, with 0 for a gap; and its number of values."""
    n = np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1)
    return np.nan_to_num(values - np.nansum(values, axis=0) / n), n


def _correlations(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's absolute correlation with two groups, and its number of values."""
    centred, n = _centred(values)
    contrast = (groups - groups.mean()) / np.sqrt(len(groups) * groups.var())
    return np.abs(contrast @ centred) / np.maximum(np.linalg.norm(centred, axis=0), 1e-12), n


def _stated_sexes(mdata: MuData) -> np.ndarray:
    """1 and -1 for the two commonest values of a column named for sex; 0 for any other, or without one."""
    sexes = np.zeros(mdata.n_obs)
    for column in (column for column in mdata.obs.columns if _SEX.search(words_of(column))):
        labels = labels_of(mdata.obs[column]).str.casefold()
        for sign, level in zip((1, -1), labels.value_counts().index, strict=False):
            sexes[(labels == level).to_numpy(bool)] = sign
        if (sexes < 0).any():
            break
    return sexes


def _shown_sexes(view: AnnData, name: str, on_sex: np.ndarray, unplaced: np.ndarray) -> np.ndarray:
    """1 and -1 for a leading division of the patients that the probes on X and Y make; else 0.

    Raises if probes of unknown place make one that looks like X inactivation.
    """
    rows, columns = depth.sampled(view, _SAMPLED_PROBES)
    values, sexes = depth.sample_of(view, (rows, columns)), np.zeros(view.n_obs)
    if len(rows) < _MIN_PATIENTS or np.isnan(values).all():
        return sexes
    values = as_beta(values, methylation_unit(values))
    centred = _centred(values)[0]
    variable = np.argsort(-np.square(centred).sum(axis=0))[:_VARIABLE_PROBES]
    has_x = on_sex[columns].sum() >= _MIN_PROBES
    for axis in leading_eigenvectors(centred[:, on_sex[columns] if has_x else variable], _N_AXES)[1].T:
        upper = kmeans(axis[:, None], 2) == 0
        # The best cut of one Gaussian explains 64% of its variance.
        if not 0.15 <= upper.mean() <= 0.85 or np.corrcoef(axis, upper)[0, 1] ** 2 < 0.8:
            continue
        marks = _correlations(values, upper)[0] > 0.7
        if marks.sum() < _MIN_PROBES:
            continue
        if on_sex[columns[marks]].mean() > 0.5:
            sexes[rows] = np.where(upper, 1, -1)
            break
        is_unknown = not has_x and unplaced[columns[marks]].mean() > 0.5
        if is_unknown and marks.mean() <= _MAX_SHARE and _like_inactive_x(values[:, marks], upper):
            raise InputError(
                f"Probes of view {name!r} ({examples(view.var_names[columns[marks]])}) are half methylated "
                "in one group of patients and not in the other, as X is in women, and nothing says where "
                "they lie. Give a clinical column 'sex', or the probes' positions (genes=); or use "
                "them, by preparing the cohort with keep_sex_chromosomes=True."
            )
    return sexes


def _like_inactive_x(beta: np.ndarray, group: np.ndarray) -> bool:
    """Whether one group is near a half in most probes, and the other near 0 or 1: two copies against one."""
    first, second = (np.abs(row_medians(beta[side].T) - 0.5) for side in (group, ~group))
    return any(np.mean((a < 0.2) & (b > 0.3)) > 0.75 for a, b in ((first, second), (second, first)))

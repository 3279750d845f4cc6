"""A cohort as one matrix of categorical variables, phenotypes first.

A *coding* is a table with a row for each level of each variable: `variable`, `view` ("" for a phenotype),
`feature`, `level`, and `value`, which is a band's lower limit or a view's call. It is all that is needed to
code new patients, and it is learned from the patients being fitted and no others.
"""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.memory import require_memory
from ..._core.cells import id_text
from ..._core.kinds import QUANTILE_KINDS
from ..._core.views import MISSING, coded_view, features_in_use, view_names
from ...pp.stale import refuse_off_rule
from .features import SAMPLE, MaxFeatures, check_max_features, choose_features, level_table, share_out
from .phenotypes import Bands, check_bands, code_phenotype, learn_levels, read_phenotypes

Names = str | Iterable[str] | None

MAX_CELLS = 2**31 - 1
"""Patients times variables: the samplers count in 32 bits."""


def _listed(names: Names) -> Any:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else names


def genomic_views(mdata: MuData, views: Names) -> list[str]:
    """The views asked for, which may be none; by default all that have features."""
    views = _listed(views)
    if views is None and isinstance(mdata, MuData):
        views = [name for name, view in mdata.mod.items() if view.n_vars]
    names = [] if views == [] and isinstance(mdata, MuData) else view_names(mdata, views)
    refuse_off_rule(mdata, names)
    return names


def variables_of(coding: pd.DataFrame) -> pd.DataFrame:
    """A row for each variable, in order, with its number of levels."""
    firsts = np.flatnonzero(~coding["variable"].duplicated())
    variables = coding.iloc[firsts][["variable", "view", "feature"]].reset_index(drop=True)
    return variables.assign(n_levels=np.diff(firsts, append=len(coding)))


def _positions(calls: np.ndarray, levels: np.ndarray, coding: pd.DataFrame) -> np.ndarray:
    """Positions among a view's levels as positions among each feature's own."""
    if len(coding) == calls.shape[1] * len(levels):
        return calls
    features, _ = pd.factorize(coding["feature"])
    own = np.full((calls.shape[1], len(levels) + 1), MISSING, np.int8)
    own[features, pd.Index(levels).get_indexer(coding["value"])] = coding.groupby(features).cumcount()
    return np.stack([own[feature, calls[:, feature]] for feature in range(len(own))], axis=1)


def encode(coding: pd.DataFrame, mdata: MuData) -> np.ndarray:
    """New patients, whose views `pp.conform` has laid on the fit's, as a fit's variables."""
    blocks = []
    for name, part in coding[coding["view"] == ""].groupby("variable", sort=False, observed=True):
        if name in mdata.obs:
            column = code_phenotype(mdata.obs[name], list(part["level"]), part["value"].to_numpy(), warn=True)
        else:
            log.warning(f"The new patients lack the phenotype {name!r}, which counts as missing.")
            column = np.full(mdata.n_obs, MISSING)
        blocks.append(column.astype(np.int8)[:, None])
    for name, part in coding[coding["view"] != ""].groupby("view", sort=False, observed=True):
        view = coded_view(mdata, str(name), pd.Index(list(dict.fromkeys(part["feature"]))))
        blocks.append(_positions(view.codes, view.levels, part))
    return np.ascontiguousarray(np.concatenate(blocks, axis=1))


def _rows(view: str, features: Any, levels: Any, values: Any) -> pd.DataFrame:
    features = [str(feature) for feature in features]
    names = [f"{view}:{feature}" for feature in features] if view else features
    text = {"variable": names, "view": [view] * len(names), "feature": features, "level": list(levels)}
    return pd.DataFrame(text, dtype=object).assign(value=np.asarray(values, dtype=float))


class Source:
    """The variables that a call asks for, checked, and ready to be learned from any of the patients."""

    def __init__(
        self, mdata: MuData, phenotypes: Names, views: Names, bands: Bands, max_features: MaxFeatures
    ) -> None:
        self.mdata, self.views, phenotypes = mdata, genomic_views(mdata, views), _listed(phenotypes)
        columns = [name for name in mdata.obs.columns if isinstance(name, str)]
        names = [] if phenotypes in (None, []) else checks.choices("phenotypes", phenotypes, columns)
        if not names and not self.views:
            raise InputError("There is nothing to model: name phenotypes, views or both.")
        self.bands = check_bands(bands, names)
        self.max_features = check_max_features(max_features, self.views)
        self.phenotypes = read_phenotypes(mdata.obs, names, self.bands)

        # A byte a value, in up to four copies; the choice of features works on a float32 sample.
        n_features = sum(int(features_in_use(mdata.mod[name]).sum()) for name in self.views)
        require_memory(n_features * (4 * mdata.n_obs + 10 * min(mdata.n_obs, SAMPLE)), "Coding the views")
        self.coding, self.codes = self.learn(None)
        self.patients = np.flatnonzero(self.codes.max(axis=1) >= 0)
        """The rows of the patients who have any value."""
        if len(self.patients) < 2:
            raise InputError(f"A model needs at least 2 patients with data, not {len(self.patients)}.")

    @property
    def params(self) -> dict[str, Any]:
        """The settings, as a fit stores them."""
        # As JSON, because a file cannot keep a key such as "size/cm".
        bands = json.dumps({name: cuts.tolist() for name, cuts in self.bands.items()}) if self.bands else None
        given = {"phenotypes": list(self.phenotypes), "views": self.views, "bands": bands}
        return {name: value for name, value in (given | {"max_features": self.max_features}).items() if value}

    def require_both_kinds(self) -> None:
        if not self.phenotypes or (self.coding["view"] == "").all():
            lacking = "genomic features" if self.phenotypes else "phenotypes"
            raise InputError(
                f"The mixed factor model needs phenotypes and genomic features, and has no {lacking}; "
                "tl.product_multinomial takes either alone."
            )

    def learn(self, training: np.ndarray | None) -> tuple[pd.DataFrame, np.ndarray]:
        """The coding that the patients in the rows `training` give (None: all), and everyone's codes."""
        rows = slice(None) if training is None else training
        codings, blocks = [], []
        for name, column in self.phenotypes.items():
            levels, limits = learn_levels(column.iloc[rows], self.bands.get(name))
            if levels:
                codings.append(_rows("", [name] * len(levels), levels, limits))
                blocks.append(code_phenotype(column, levels, limits, warn=False).astype(np.int8)[:, None])
                if training is None and not np.isnan(limits[0]):
                    log.info(f"{name}: in the bands {', '.join(levels)}.")
        for coding, codes in self._learn_views(training):
            codings.append(coding)
            blocks.append(codes)
        if not blocks:
            raise InputError("No phenotype or feature differs between the patients being fitted.")
        coding = pd.concat(codings, ignore_index=True)
        names = coding.drop_duplicates(["view", "feature"])["variable"]
        if not names.is_unique:
            raise InputError(f"Two variables share the name {examples(names[names.duplicated()])}.")
        if self.mdata.n_obs * len(names) > MAX_CELLS:
            raise InputError(
                f"{self.mdata.n_obs:,} patients by {len(names):,} variables is over the limit of "
                f"{MAX_CELLS:,} values; lower max_features."
            )
        return coding, np.concatenate(blocks, axis=1)

    def _learn_views(self, training: np.ndarray | None) -> list[tuple[pd.DataFrame, np.ndarray]]:
        cohort, rows = self.mdata, slice(None) if training is None else training
        if training is not None and self.views:
            from ...pp.relearn import relearn

            cohort = relearn(cohort, self.views, cohort.obs_names[training])
        coded, counts, varied = {}, {}, {}
        for name in self.views:
            view = coded_view(cohort, name)
            if cohort is not self.mdata:
                codes = np.full((self.mdata.n_obs, len(view.columns)), MISSING, np.int8)
                codes[self.mdata.obs_names.get_indexer(cohort.obs_names)] = view.codes
                view = view._replace(codes=codes)
            coded[name], counts[name] = view, level_table(view.codes[rows], len(view.levels))
            varied[name] = np.flatnonzero((counts[name] > 0).sum(axis=0) > 1)

        limits = self.max_features or {}
        if isinstance(limits, int):
            limits = share_out(limits, {name: len(varied[name]) for name in self.views})
        learned = []
        for name, view in coded.items():
            chosen, kind = varied[name], cohort.mod[name].uns.get("kind", "")
            if len(chosen) > limits.get(name, len(chosen)):
                codes, table = view.codes[rows][:, chosen], counts[name][:, chosen]
                chosen = chosen[choose_features(codes, table, limits[name], kind, kind in QUANTILE_KINDS)]
            features = cohort.mod[name].var_names[view.columns[chosen]]
            if training is None:
                self._describe(name, features, len(varied[name]), kind)
            if not len(chosen):
                continue
            occurs = (counts[name][:, chosen].T > 0) | (kind != "categorical")
            feature, level = np.nonzero(occurs)
            level_names = np.array([id_text(float(value)) for value in view.levels], dtype=object)
            coding = _rows(name, features[feature], level_names[level], view.levels[level])
            learned.append((coding, _positions(view.codes[:, chosen], view.levels, coding)))
        return learned

    def _describe(self, name: str, features: pd.Index, n_varied: int, kind: str) -> None:
        names = self.mdata.mod[name].var_names
        if not names.is_unique:
            raise InputError(f"Feature names repeat in view {name!r}: {examples(names[names.duplicated()])}.")
        if len(features) < n_varied:
            rule = "most co-varying" if kind in QUANTILE_KINDS else "most often altered"
            log.info(
                f"{name}: taking the {len(features):,} {rule} of {n_varied:,} features, without near copies "
                f"({examples(features)}); see max_features."
            )
        elif not n_varied:
            log.warning(f"View {name!r} has no feature that differs between patients.")

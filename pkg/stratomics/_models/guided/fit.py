"""Learn guided subtypes, store them, and assign new patients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from ..._base import checks
from ..._base.errors import InputError
from ..._core import provenance, store
from ..._core.kinds import COPY_NUMBER_KINDS, kind_of
from ..factors import Factors, as_stored, from_stored, learn_projections, project
from .crossing import calibrate, rule_from
from .outcomes import Outcome, column_outcome, survival_outcome
from .rule import Rules, applied

ALTERATION_WEIGHT = 0.25
"""The total variance of a view of copy number or mutations, where any other view has 1."""
TEMPERING = 0.5
"""A factor is divided by its standard deviation to this power: the outcome often lies in a minor one."""
MAX_SUBTYPES, LARGE_COHORT = 10, 150
_MOST_PERMUTATIONS, _FEWEST_PERMUTATIONS, _PERMUTED_PATIENTS = 999, 199, 500_000


def factor_weights(factors: Factors, kinds: list[str]) -> np.ndarray:
    """What to multiply each factor by. Together they then have variance 1."""
    variances = np.square(factors.scores).sum(axis=0, dtype=float) / factors.present.sum(axis=1)[factors.view]
    shares = variances ** (1 - TEMPERING)
    of_views = np.array(
        [ALTERATION_WEIGHT if kind in (*COPY_NUMBER_KINDS, "binary") else 1 for kind in kinds]
    )
    shares *= of_views[factors.view] / np.bincount(factors.view, shares)[factors.view]
    return np.asarray(np.sqrt(shares / shares.sum() / variances), dtype=np.float32)


def fit_guided(mdata: MuData, key: str, params: dict[str, Any]) -> tuple[Outcome, np.ndarray]:
    """Store what `tl.guided_subtypes` describes. Returns the outcome, and its patients' rows in `obs`."""
    views = params["views"]
    # With more threads a matrix product sums in another order, and one seed would give several results.
    with threadpool_limits(1):
        projections = learn_projections(mdata, views)
        for name, projection in projections.items():
            if not projection.loadings.size:
                raise InputError(f"View {name!r} has no feature that varies; leave it out with views=.")
        factors = project(mdata, projections)
        weights = factor_weights(factors, [kind_of(mdata.mod[name], name) for name in views])
        points, has_data = factors.scores * weights, factors.present.sum(axis=0) > 0
        # By id, so that the order of the patients does not decide their folds.
        rows = np.flatnonzero(has_data)[mdata.obs_names[has_data].argsort()]
        obs, columns = (
            mdata.obs.iloc[rows],
            [params[part] for part in ("time", "event", "outcome") if params[part]],
        )
        if params["outcome"]:
            outcome, known = column_outcome(obs, params["outcome"], params["event_values"])
        else:
            outcome, known = survival_outcome(obs, params["time"], params["event"], params["event_values"])
        rows = rows[known]
        n_subtypes, n_folds, n_permutations = _sizes(params, outcome, len(rows))

        generator = np.random.default_rng(params["rng"])
        # Not balanced by outcome: a patient's own outcome would then choose their rule.
        folds = generator.permutation(len(rows)) % n_folds
        # The last rule leaves no one out, and is for those without an outcome and for new patients.
        each = [
            rule_from(points[rows], outcome, folds != fold, n_subtypes, generator)
            for fold in range(n_folds + 1)
        ]
        rules = Rules(*map(np.concatenate, zip(*each, strict=True)))
        rule_of = np.full(mdata.n_obs, n_folds)
        rule_of[rows] = folds
        probabilities, risk = _assigned(rules, rule_of, points, has_data)
        labels = np.where(has_data, np.nan_to_num(probabilities).argmax(axis=1), -1)
        test = calibrate(points[rows], outcome, folds, labels[rows], n_subtypes, n_permutations, generator)

    names = pd.Index([str(subtype + 1) for subtype in range(n_subtypes)], dtype=object)
    fields = {"subtype": pd.Categorical.from_codes(labels, names), "confidence": probabilities.max(axis=1)}
    store.record_fit(
        mdata,
        key,
        model="guided",
        params=params | {"n_subtypes": n_subtypes, "n_folds": n_folds, "n_permutations": n_permutations},
        columns=fields | ({"risk": risk} if outcome.n_scores == 1 else {}),
        features={name: projection.features for name, projection in projections.items()},
        clinical=columns,
        projections=as_stored(projections),
        factor_weights=weights,
        rules={part: stack.reshape(-1, stack.shape[-1]) for part, stack in rules._asdict().items()},
        folds=pd.DataFrame({"fold": folds}, index=mdata.obs_names[rows]),
        cross_fit={
            **test._asdict(),
            "kind": outcome.kind,
            "levels": list(outcome.levels),
            "n_patients": len(rows),
            "n_events": outcome.n_events,
            "n_permutations": n_permutations,
            "concordance": outcome.concordance(labels[rows]),
            "risk_concordance": outcome.concordance(risk[rows]),
            "columns": columns,
            "provenance": provenance.record(mdata, {}, provenance.columns(columns)),
        },
    )
    return outcome, rows


def _sizes(params: Mapping[str, Any], outcome: Outcome, n_patients: int) -> tuple[int, int, int]:
    """The numbers of subtypes, folds and shuffles. They do not depend on who has which outcome."""
    by_size = 3 + (n_patients >= LARGE_COHORT)
    usual = outcome.n_scores if outcome.n_scores > 1 else min(len(outcome.levels) or by_size, by_size)
    asked = params["n_subtypes"]
    n_subtypes = usual if asked is None else checks.count("n_subtypes", asked, low=2, high=MAX_SUBTYPES)
    if outcome.n_scores > 1 and n_subtypes != usual:
        raise InputError(
            f"An outcome with {usual} levels in no order has a subtype for each. For another number, make "
            "it an ordered category, or name the levels that count with event_values=."
        )
    n_permutations = params["n_permutations"]
    if n_permutations is None:
        affordable = _PERMUTED_PATIENTS // n_patients // 100 * 100 - 1
        n_permutations = int(np.clip(affordable, _FEWEST_PERMUTATIONS, _MOST_PERMUTATIONS))
    return (
        n_subtypes,
        checks.count("n_folds", params["n_folds"], low=2, high=min(n_patients, 100)),
        checks.count("n_permutations", n_permutations, low=99, high=10**6),
    )


def _assigned(
    rules: Rules, rule_of: np.ndarray, points: np.ndarray, has_data: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's probabilities of the subtypes, and first score, by their own rule."""
    probabilities, risk = (
        np.full((len(points), rules.subtypes.shape[1]), np.nan),
        np.full(len(points), np.nan),
    )
    for rule in np.unique(rule_of[has_data]):
        own = has_data & (rule_of == rule)
        probabilities[own] = softmax(applied(rules.subtypes[rule], points[own]).astype(float), axis=0).T
        risk[own] = applied(rules.scores[rule], points[own])[0]
    return probabilities, risk


def stored_rules(record: Mapping[str, Any]) -> Rules:
    """Those of the folds, and last the one that was learned on everyone."""
    shape = int(record["params"]["n_folds"]) + 1, -1, np.size(record["factor_weights"]) + 1
    return Rules(*(np.asarray(record["rules"][part], np.float32).reshape(shape) for part in Rules._fields))


def assign(record: Mapping[str, Any], new: MuData) -> pd.DataFrame:
    """A patient whose id is in the fit gets their fold's rule, so that no label is ever circular."""
    views = [str(name) for name in np.ravel(record["params"]["views"])]
    factors, rules = project(new, from_stored(record["projections"], views)), stored_rules(record)
    rule_of = record["folds"]["fold"].reindex(new.obs_names, fill_value=len(rules.scores) - 1).to_numpy(int)
    points = factors.scores * np.asarray(record["factor_weights"], np.float32)
    probabilities, risk = _assigned(rules, rule_of, points, factors.present.sum(axis=0) > 0)
    table = pd.DataFrame(probabilities, new.obs_names).rename(columns=lambda subtype: str(subtype + 1))
    return table.assign(risk=risk) if rules.scores.shape[1] == 1 else table

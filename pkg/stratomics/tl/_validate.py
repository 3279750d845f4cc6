"""Whether subtypes recur in another cohort."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .._base.paths import FilePath
from .._base.spreading import started
from .._core.blocks import dense, spread_evenly
from .._core.container import make_cohort
from .._core.validation import (
    CARRIED,
    CONFIRMED,
    FRESH,
    NOT_FOUND,
    PROFILE_ONLY,
    TOO_FEW,
    Validation,
    findings,
)
from .._models.classifier.carrying import Carried, arrivals, evidence_in_cohort
from .._models.classifier.learning import MIN_GROUP
from .._models.classifier.predicting import prediction_of, table_of
from .._models.classifier.recurrence import N_MARKERS, InGroup, feature_effects, in_group_proportions
from .._models.classifier.sources import given_signature, shareable_signature
from ..pp.arriving import clinical_only, read_new
from ..pp.conforming import SCALES
from ..pp.preparing import prepare
from ..stats.adjust import benjamini_hochberg
from ..stats.agreement import adjusted_rand
from ._psdf import psdf
from ._survival import survival

MIN_PATIENTS = 20
_FDR = 0.05
_LEAST_CORRELATION = 0.5
# Of the way from the twins' in-group proportion to 1. In a large cohort, any departure is significant.
_LEAST_GAIN = 0.2
_OUTCOME = {"time": "os_days", "event": "os_event"}


def validate(
    reference: MuData | Mapping[str, Any] | FilePath,
    new: Any,
    *,
    key: str | None = None,
    scale: str = "check",
    time: str | None = None,
    event: str | None = None,
    event_values: Any = None,
    covariates: str | Iterable[str] | None = None,
    refit: bool = True,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
) -> Validation:
    """Test whether each subtype of a fit or a signature is found again in another cohort.

    The new patients are assigned by the signature. A subtype is *confirmed* if they keep together there more
    than in Gaussian clouds with the same covariance, and differ from the rest in the same features as before.

    Parameters
    ----------
    reference
        A cohort, a signature from `tl.signature`, or a signature's path. It is not changed.
    new
        At least 20 other patients: a MuData, or whatever `io.read_cohort` takes. It is not changed.
    key
        The reference's fit, by default the latest, or a column of its `obs`.
    scale
        As in `tl.predict`.
    time, event, event_values, covariates
        As in `tl.survival`, for the new cohort. By default ``os_days`` and ``os_event``, if it has them.
    refit
        Whether to fit `tl.psdf` afresh to the new cohort, for comparison.
    rng
        A seed or generator.
    n_jobs
        Threads for the fresh fit.

    Returns
    -------
    Validation
        A dictionary, for `pl.validation` and `report.write_validation`.

        - ``subtypes``: a row for each, with ``n_patients``; its ``share`` and ``share_before``; the share
          ``atypical``; ``in_group_proportion``, the twins' mean ``null`` from ``null_low`` to ``null_high``,
          ``p_value`` and ``p_adjusted``; ``profile_correlation``; the share of ``markers_repeated``; and
          ``confirmed`` with its ``verdict``: "confirmed", "profile only", "not found" or "too few".
        - ``patients``: the table of `tl.predict`.
        - ``markers``: each subtype's 20 strongest features in each view, with ``effect_before`` and
          ``effect`` in standard deviations, and a one-sided ``p_value`` and ``p_adjusted``, not circular.
        - ``agreement``: the ``adjusted_rand`` index with the fresh fit, and their cross ``table``; or None.
        - ``survival``: the answer of `tl.survival` for the carried subtypes, or None.
        - ``cohort``: a MuData without views whose columns ``carried`` and ``fresh_fit`` other plots can show.
        - ``summary``, the findings as sentences; and ``params``.

    Raises
    ------
    InputError
        As `tl.predict` does; or if there is one subtype, or fewer than 20 new patients can be assigned.

    References
    ----------
    Kapp AV, Tibshirani R (2007). Are clusters found in one dataset present in another dataset?
    Biostatistics 8:9.

    Examples
    --------
    >>> import stratomics as stx
    >>> acc = stx.datasets.tcga_acc()
    >>> first, second = acc[acc.obs_names[::2]], acc[acc.obs_names[1::2]]
    >>> result = stx.tl.validate(first, second, key="C1A_C1B", refit=False)
    >>> list(result["subtypes"]["subtype"])
    ['C1A', 'C1B']
    """
    scale, seed = checks.choice("scale", scale, SCALES), checks.seed(rng)
    is_cohort = isinstance(reference, MuData)
    signature = shareable_signature(reference, key) if is_cohort else given_signature(reference, key)
    groups, names = pd.factorize(signature["subtypes"]["name"])
    if len(names) < 2:
        raise InputError("There is one subtype only, so there is no division to find again.")
    new = read_new(new, reference if is_cohort else signature, list(signature["views"]))
    if is_cohort:
        new = _without_own_patients(new, reference)
    arrived = arrivals(signature, new, scale, signature["views"])
    views = {name: evidence_in_cohort(signature, new, name, each) for name, each in arrived.items()}
    carried = Carried(signature, new.obs_names, views)
    patients = table_of(prediction_of(carried))
    if (n_assigned := patients["subtype"].count()) < MIN_PATIENTS:
        raise InputError(f"Validating takes at least {MIN_PATIENTS} new patients, not {n_assigned}.")

    outcome: dict[str, Any] = {"time": time or _OUTCOME["time"], "event": event or _OUTCOME["event"]}
    cohort, lived = clinical_only(new.obs.assign(**{CARRIED: patients["subtype"].array})), None
    if time or event or covariates or set(outcome.values()) <= set(new.obs):
        lived = survival(
            cohort, CARRIED, **outcome, event_values=event_values, covariates=covariates, rng=seed
        )
    with started(
        partial(feature_effects, signature, arrived, new, groups),
        partial(in_group_proportions, carried, arrived, new, groups, seed),
    ) as results:
        agreement = _against_fresh_fit(cohort, new, list(arrived), seed, n_jobs) if refit else None
        effects, in_group = results()
    markers = _markers(effects, names)
    table = _sizes(signature["subtypes"], patients).assign(
        **_against_twins(in_group),
        profile_correlation=[_correlation(effects[effects["code"] == code]) for code in range(len(names))],
        markers_repeated=(markers["p_adjusted"] < _FDR)
        .groupby(markers["subtype"])
        .mean()
        .reindex(names)
        .array,
    )
    verdicts = _verdicts(table)
    result = Validation(
        subtypes=table.assign(confirmed=verdicts == CONFIRMED, verdict=verdicts.astype(object)),
        patients=patients,
        markers=markers,
        agreement=agreement,
        survival=lived,
        cohort=cohort,
        params={
            "scale": scale,
            "rng": seed,
            "features": {name: len(each.features) for name, each in arrived.items()},
        },
    )
    result["summary"] = findings(result)
    return result


def _without_own_patients(new: MuData, reference: MuData) -> MuData:
    """Those with the same id and the same values taught the classifier, and would confirm anything."""
    own: set[str] = set()
    for name in new.mod.keys() & reference.mod.keys():
        views = new.mod[name], reference.mod[name]
        ids = views[0].obs_names.intersection(views[1].obs_names)
        features = [view.var_names.drop_duplicates(keep=False) for view in views]
        shared = features[0].intersection(features[1])
        shared = shared[spread_evenly(np.arange(len(shared)), 200)]
        if len(ids) and len(shared):
            first, second = (dense(view[ids, view.var_names.get_indexer_for(shared)].X) for view in views)
            same = ((first == second) | np.isnan(first + second)).all(axis=1)
            own.update(ids[same & (np.fmax.reduce(first, axis=1) - np.fmin.reduce(first, axis=1) > 0)])
    if len(own) > new.n_obs - MIN_PATIENTS and own:
        raise InputError(
            f"{len(own):,} of the {new.n_obs:,} new patients are the reference's own; validate on others."
        )
    if not own:
        return new
    log.warning(
        f"{len(own):,} new patients are the reference's own, and are left out: {examples(sorted(own))}."
    )
    return make_cohort({name: view[~view.obs_names.isin(own)] for name, view in new.mod.items()}, new.obs)


def _sizes(subtypes: pd.DataFrame, patients: pd.DataFrame) -> pd.DataFrame:
    before = subtypes.groupby("name", sort=False)["n_patients"].sum()
    atypical = patients.groupby("subtype", observed=False)["atypical"]
    sizes = atypical.size().to_numpy()
    return pd.DataFrame(
        {
            "subtype": pd.Series(list(before.index), dtype=object),
            "n_patients": sizes,
            "share": sizes / sizes.sum(),
            "share_before": before.to_numpy() / before.sum(),
            "atypical": atypical.mean().to_numpy(),
        }
    )


def _against_twins(found: InGroup) -> dict[str, np.ndarray]:
    twins = pd.DataFrame(found.twins)
    p_values = ((1 + (twins >= found.observed).sum()) / (1 + twins.count())).where(~np.isnan(found.observed))
    return {
        "in_group_proportion": found.observed,
        "null": twins.mean().to_numpy(),
        "null_low": twins.quantile(0.025).to_numpy(),
        "null_high": twins.quantile(0.975).to_numpy(),
        "p_value": p_values.to_numpy(),
        "p_adjusted": benjamini_hochberg(p_values.to_numpy()),
    }


def _correlation(effects: pd.DataFrame) -> float:
    return float(effects[["effect_before", "effect"]].corr(min_periods=3).iloc[0, 1])


def _markers(effects: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    from scipy.special import stdtr

    strongest = effects.iloc[np.lexsort((-effects["effect_before"].abs(), effects["code"]))]
    table = strongest.groupby(["code", "view"]).head(N_MARKERS).reset_index(drop=True)
    p_values = stdtr(table["df"], -np.sign(table["effect_before"]) * table["t"]).to_numpy()
    table.insert(0, "subtype", np.asarray(names, dtype=object)[table["code"]])
    return table.drop(columns=["code", "t", "df"]).assign(
        p_value=p_values, p_adjusted=benjamini_hochberg(p_values)
    )


def _verdicts(table: pd.DataFrame) -> np.ndarray:
    alike = (table["profile_correlation"] >= _LEAST_CORRELATION) & (table["atypical"] < 0.5)
    gain = table["in_group_proportion"] - table["null"] >= _LEAST_GAIN * (1 - table["null"])
    conditions = [table["n_patients"] < MIN_GROUP, alike & gain & (table["p_adjusted"] < _FDR), alike]
    return np.select(conditions, [TOO_FEW, CONFIRMED, PROFILE_ONLY], NOT_FOUND)


def _against_fresh_fit(
    cohort: MuData, new: MuData, names: list[str], seed: int, n_jobs: int | None
) -> dict[str, Any] | None:
    """Fit copies of the views, which share the new cohort's values and nothing that was learned from them."""
    views = {}
    for name in names:
        view = new.mod[name]
        var = view.var[view.var.columns.intersection(["gene", "chromosome", "start", "end"])]
        uns = {field: view.uns[field] for field in ("kind", "build") if field in view.uns}
        views[name] = AnnData(view.X, obs=view.obs.iloc[:, :0].copy(), var=var.copy(), uns=uns)
    fresh = make_cohort(views)
    try:
        prepare(fresh)
        psdf(fresh, rng=seed, n_jobs=n_jobs, key_added=FRESH)
    except InputError as error:
        log.warning(f"The new cohort could not be fitted afresh: {error}")
        return None
    cohort.obs[FRESH] = fresh.obs[FRESH].reindex(cohort.obs_names)
    carried, found = cohort.obs[CARRIED], cohort.obs[FRESH]
    table = pd.crosstab(carried, found).rename(index=str, columns=str)
    return {
        "adjusted_rand": adjusted_rand(carried.cat.codes.to_numpy(), found.cat.codes.to_numpy()),
        "table": pd.DataFrame(table.to_numpy(), list(table.index), list(table.columns)),
    }

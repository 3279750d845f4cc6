"""Subtypes guided by an outcome."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import log
from .._core.cells import id_text
from .._core.copying import copied_if
from .._core.grouping import other_columns
from .._core.store import column_name, fields_of, fit_keys, new_key
from .._core.views import view_names
from .._models.guided.covariates import added_to, usual_covariates
from .._models.guided.fit import fit_guided
from .._models.registry import fitted
from ._survival import survival


def guided_subtypes(
    mdata: MuData,
    *,
    time: str | None = None,
    event: str | None = None,
    event_values: Any = None,
    outcome: str | None = None,
    covariates: str | Iterable[str] | None = None,
    views: str | Iterable[str] | None = None,
    n_subtypes: int | None = None,
    n_folds: int = 10,
    n_permutations: int | None = None,
    rng: checks.Seed = 0,
    key_added: str = "guided",
    copy: bool = False,
) -> MuData | None:
    """Find a few molecular subtypes that differ in survival, or in another outcome.

    Run `pp.prepare` first. Subtypes are assigned from the omics alone, and the stored labels are
    cross-fitted: each comes from a rule that never saw that patient's outcome. `tl.survival` therefore
    shows honest curves for them, with a p-value from repeating everything on shuffled outcomes.

    Parameters
    ----------
    mdata
        A prepared cohort. Patients may lack cells, views or the outcome.
    time, event
        The columns of the follow-up time and of the status; by default "os_days" and "os_event".
    event_values
        The statuses that mean the event; or with `outcome`, the levels to set against all others.
    outcome
        A column to predict in place of survival: a category, such as response, or a number.
    covariates
        Clinical columns that the subtypes are measured against; they never change a label. By default age,
        stage, grade and sex, as far as the cohort has them.
    views
        The views to use; all by default.
    n_subtypes
        By default 3, or 4 from 150 patients with an outcome; for a category, no more than its levels. One
        of three or more levels without an order has a subtype for each.
    n_folds
        The folds of the cross-fitting.
    n_permutations
        Runs on shuffled outcomes, at least 99: by default from 999 in small cohorts to 199 in large ones.
        The p-value cannot fall below one over this.
    rng
        A seed or generator for the folds and the shuffles.
    key_added
        The name under which results are stored.
    copy
        Return a fitted copy and leave `mdata` as it is.

    Returns
    -------
    None, or the copy. With the default key, these fields are written:

    ``obs["guided"]``
        The subtype, from "1", with the lowest predicted risk or value, upward.
    ``obs["guided_confidence"]``
        About how often a rule from resampled patients gives the same subtype.
    ``obs["guided_risk"]``
        The predicted outcome in standard deviations, cross-fitted too. Not for levels without an order.
    ``uns["guided"]["cross_fit"]``
        The test (``p_value``), the subtypes' ``concordance`` with the outcome, the ``risk_concordance``, and
        the ``inflation`` by which other tests allow for the cross-fitting.
    ``uns["guided"]["added"]``
        The test of the subtypes after the ``covariates``, with the model's fit with and without them.
    ``uns["guided"]["survival"]``
        The answer of `tl.survival` for this outcome and these covariates.

    Raises
    ------
    InputError
        If a view is not prepared, a column is absent or unreadable, or there are fewer than 20 patients with
        an outcome or 5 events.

    References
    ----------
    Simon RM, Subramanian J, Li MC, Menezes S (2011). Using cross-validation to evaluate predictive accuracy
    of survival risk classifiers based on high-dimensional data. Briefings in Bioinformatics 12:203.

    Examples
    --------
    >>> import stratomics as stx
    >>> mdata = stx.datasets.tcga_acc()
    >>> stx.pp.prepare(mdata)
    >>> stx.tl.guided_subtypes(mdata)
    >>> mdata.uns["guided"]["cross_fit"]["p_value"] < 0.01
    True
    """
    views, key = view_names(mdata, views), new_key(mdata, key_added)
    for name in views:
        if "calls" not in mdata.mod[name].layers:
            raise InputError(f"View {name!r} is not prepared; run pp.prepare first.")
    if outcome is None:
        time, event = time or "os_days", event or "os_event"
        if absent := [name for name in (time, event) if name not in list(mdata.obs.columns)]:
            raise InputError(
                f"Guided subtypes need an outcome, and the cohort has no column {absent[0]!r}. Name the "
                "columns with time= and event=, or a category with outcome=."
            )
    elif time or event:
        raise InputError("Give either outcome=, or time= and event=.")
    made = {fit: [column_name(fit, field) for field in fields_of(mdata, fit)] for fit in fit_keys(mdata)}
    if any(outcome in columns for columns in made.values()):
        raise InputError(f"{outcome!r} was itself made from the omics, so predicting it would be circular.")
    taken = [name for name in (*made.get(key, []), time, event, outcome) if name]
    for name in views:
        adjustment = mdata.mod[name].uns.get("adjustment", {})
        if leaked := set(taken) & {
            *np.ravel(adjustment.get("keep", [])),
            *np.ravel(adjustment.get("covariates", [])),
        }:
            raise InputError(
                f"pp.adjust used {leaked.pop()!r} for view {name!r}, so each patient's outcome is already in "
                "their values and no test could be trusted. Adjust again without that column."
            )
    named = None if covariates is None else other_columns(mdata, "covariates", covariates, taken)
    if named and not mdata.obs[named].notna().all(axis=1).any():
        raise InputError("No patient has a value for every covariate.")
    if event_values is not None:
        event_values = [id_text(value) for value in np.ravel(np.array(event_values, dtype=object))]

    columns: dict[str, Any] = {"time": time, "event": event, "event_values": event_values}
    sizes = {"n_subtypes": n_subtypes, "n_folds": n_folds, "n_permutations": n_permutations}
    params = {
        **columns,
        "outcome": outcome,
        "covariates": named,
        "views": views,
        **sizes,
        "rng": checks.seed(rng),
    }
    mdata = copied_if(copy, mdata)
    learned, rows = fit_guided(mdata, key, params)

    record, obs = mdata.uns[key], mdata.obs.iloc[rows]
    used = (
        usual_covariates(obs.drop(columns=taken, errors="ignore"), learned.n_events)
        if named is None
        else named
    )
    if outcome is None:
        added = survival(mdata, key, covariates=used, **columns)["overall"]
    else:
        scores = learned.scores(np.ones((1, len(rows)), dtype=np.float32))[0]
        added = added_to(obs[used], obs[key], scores, record["cross_fit"]["inflation"])
    record["added"] = {"covariates": used, **added}
    fit = fitted(mdata, key)
    log.info(f"{fit.model.headline(fit)} The labels are stored as obs[{key!r}].")
    return mdata if copy else None

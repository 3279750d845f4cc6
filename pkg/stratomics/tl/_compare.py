"""The mixed factor model against its two baselines, on patients that none of them has seen."""

from pathlib import Path
from typing import Any

import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core import answers
from .._core.copying import own
from .._models.mixed.comparison import compare
from .._models.mixed.family import is_comparison
from .._models.mixed.features import MaxFeatures
from .._models.mixed.phenotypes import Bands
from .._models.mixed.search import Sampling
from .._models.mixed.specification import (
    PREDICTIVE,
    Size,
    mixed_factor_model,
    product_multinomial_model,
    simplex_factor_model,
)
from .._models.mixed.variables import Names, Source
from ..chains import Runner


def compare_models(
    mdata: MuData,
    *,
    phenotypes: Names,
    views: Names = None,
    bands: Bands = None,
    max_features: MaxFeatures = 150,
    models: Names = None,
    holdout: float = 0.1,
    n_folds: int | None = None,
    n_subgroups: Size = None,
    n_topics: Size = None,
    n_classes: Size = None,
    n_factors: Size = None,
    n_chains: int | None = None,
    n_sweeps: int | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: str | Path | None = None,
    key_added: str = "compare_models",
) -> pd.DataFrame:
    """Compare the mixed factor model and its baselines by the likelihood of held-out patients.

    All models get the same splits. Everything is learned from a split's training patients alone: bands, the
    views' cut points, the choice of features, and any size left open, which is searched among those patients.

    Parameters
    ----------
    mdata
        The cohort. Reads the `phenotypes` in ``obs``, and each view's values and calls.
    phenotypes, views, bands, max_features
        As in `mixed_factor`.
    models
        Any of "mixed_factor", "product_multinomial" and "simplex_factor"; by default all.
    holdout
        The share of the patients to hold out.
    n_folds
        Instead hold out every patient once, in this many folds.
    n_subgroups, n_topics, n_classes, n_factors
        The sizes, as in the three models' own functions; but by default each is "predictive".
    n_chains, n_sweeps, rng, n_jobs, client, checkpoint
        As in `mixed_factor`.
    key_added
        The name under which the comparison is stored.

    Returns
    -------
    A row for each model and for "independence" of all variables, the best first: `log_likelihood` (nats a
    held-out patient) and its standard error `se`, the `difference` from the best and its paired standard
    error `difference_se`, and the `size` in each fold. Kept as ``uns[key_added]["table"]``, beside
    `patients`, which has each held-out patient's fold and log likelihood under each model.

    Raises
    ------
    InputError
        As `mixed_factor` does; if too few patients would be held out or left to fit; or if `key_added` names
        something that is not an earlier comparison.
    """
    arguments = dict(locals())
    key, sampling = checks.key(key_added), Sampling.checked(rng, n_chains, n_sweeps)
    offered = {
        "mixed_factor": mixed_factor_model(n_subgroups, n_topics),
        "product_multinomial": product_multinomial_model(PREDICTIVE if n_classes is None else n_classes),
        "simplex_factor": simplex_factor_model(n_factors),
    }
    names = checks.choices("models", list(offered) if models is None else models, list(offered))
    source = Source(mdata, phenotypes, views, bands, max_features)
    if key in mdata.obs or (key in mdata.uns and not is_comparison(mdata.uns[key])):
        raise InputError(
            f"The cohort already holds a fit or something else as {key!r}; choose another key_added."
        )
    if "mixed_factor" in names:
        source.require_both_kinds()
    runner = Runner("compare_models", n_jobs=n_jobs, client=client, checkpoint=checkpoint)
    table, patients = compare(
        {name: offered[name] for name in names}, source, holdout, n_folds, sampling, runner
    )

    columns = list(source.phenotypes)
    arguments |= {"phenotypes": columns, "views": source.views, "models": names, "rng": sampling.seed}
    own(mdata).uns[key] = {"table": table.copy(), "patients": patients}
    answers.keep(
        mdata,
        key,
        "compare_models",
        table.copy(),
        arguments,
        columns=columns,
        views=source.views,
        calls=source.views,
    )
    return table

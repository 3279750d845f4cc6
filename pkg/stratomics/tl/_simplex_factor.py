"""The simplex factor model (Bhattacharya and Dunson 2012)."""

from pathlib import Path
from typing import Any

from mudata import MuData

from .._base import checks
from .._core.store import new_key
from .._models.mixed.features import MaxFeatures
from .._models.mixed.phenotypes import Bands
from .._models.mixed.specification import Size, simplex_factor_model
from .._models.mixed.storing import fit_and_store
from .._models.mixed.variables import Names, Source


def simplex_factor(
    mdata: MuData,
    *,
    phenotypes: Names = None,
    views: Names = None,
    bands: Bands = None,
    max_features: MaxFeatures = 150,
    n_factors: Size = None,
    level_prior: float = 0.5,
    n_chains: int | None = None,
    n_sweeps: int | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: str | Path | None = None,
    key_added: str = "simplex_factor",
    copy: bool = False,
) -> MuData | None:
    """Describe each patient as a mix of factors of their own, from which each of their values is drawn.

    The mixes follow a Dirichlet distribution whose mean and concentration are learned.

    Parameters
    ----------
    mdata
        The cohort. Reads the `phenotypes` in ``obs``, and each view's ``layers["calls"]``.
    phenotypes, views, bands, max_features
        As in `mixed_factor`, but either kind will do alone: ``views=[]`` takes no view.
    n_factors
        As `n_subgroups` in `mixed_factor`: by default as many as there are subgroups that replicate.
    level_prior
        The symmetric Dirichlet prior of each factor's level probabilities.
    n_chains, n_sweeps, rng, n_jobs, client, checkpoint, key_added, copy
        As in `mixed_factor`.

    Returns
    -------
    The copy, if one was asked for. Writes what `mixed_factor` does, but for the topics. A patient's
    "probabilities" are their expected shares of the factors, and their subgroup is the factor with the
    largest.

    Raises
    ------
    InputError
        As `mixed_factor` does.

    References
    ----------
    Bhattacharya and Dunson 2012, Simplex factor models for multivariate unordered categorical data, JASA
    107:362.
    """
    key = new_key(mdata, key_added)
    model = simplex_factor_model(n_factors, level_prior)
    source = Source(mdata, phenotypes, views, bands, max_features)
    return fit_and_store(
        model, source, key, copy, rng, n_chains, n_sweeps, n_jobs=n_jobs, client=client, checkpoint=checkpoint
    )

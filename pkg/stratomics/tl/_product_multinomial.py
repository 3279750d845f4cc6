"""The product multinomial mixture (Dunson and Xing 2009)."""

from pathlib import Path
from typing import Any

from mudata import MuData

from .._base import checks
from .._core.store import new_key
from .._models.mixed.features import MaxFeatures
from .._models.mixed.phenotypes import Bands
from .._models.mixed.specification import Size, product_multinomial_model
from .._models.mixed.storing import fit_and_store
from .._models.mixed.variables import Names, Source


def product_multinomial(
    mdata: MuData,
    *,
    phenotypes: Names = None,
    views: Names = None,
    bands: Bands = None,
    max_features: MaxFeatures = 150,
    n_classes: Size = None,
    class_prior: float = 1.0,
    level_prior: float = 0.5,
    n_chains: int | None = None,
    n_sweeps: int | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: str | Path | None = None,
    key_added: str = "product_multinomial",
    copy: bool = False,
) -> MuData | None:
    """Find latent classes of patients, within each of which all variables are independent.

    Parameters
    ----------
    mdata
        The cohort. Reads the `phenotypes` in ``obs``, and each view's ``layers["calls"]``.
    phenotypes, views, bands, max_features
        As in `mixed_factor`, but either kind will do alone: ``views=[]`` takes no view.
    n_classes
        As `n_subgroups` in `mixed_factor`. With "predictive" a Dirichlet process infers it, with a
        Gamma(0.25, rate 0.25) prior on its concentration.
    class_prior
        The symmetric Dirichlet prior of the classes' weights, unless a Dirichlet process is used.
    level_prior
        The symmetric Dirichlet prior of each class's level probabilities.
    n_chains, n_sweeps, rng, n_jobs, client, checkpoint, key_added, copy
        As in `mixed_factor`.

    Returns
    -------
    The copy, if one was asked for. Writes what `mixed_factor` does, but for the topics. Where the number of
    classes is inferred, its draws are in ``uns[key_added]["draws"]["trace"]["n_classes"]``.

    Raises
    ------
    InputError
        As `mixed_factor` does.

    References
    ----------
    Dunson and Xing 2009, Nonparametric Bayes modeling of multivariate categorical data, JASA 104:1042.
    """
    key = new_key(mdata, key_added)
    model = product_multinomial_model(n_classes, class_prior, level_prior)
    source = Source(mdata, phenotypes, views, bands, max_features)
    return fit_and_store(
        model, source, key, copy, rng, n_chains, n_sweeps, n_jobs=n_jobs, client=client, checkpoint=checkpoint
    )

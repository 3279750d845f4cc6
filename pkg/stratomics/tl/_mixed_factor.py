"""The mixed factor model: subgroups of clinical phenotypes, each with its own mix of genomic topics."""

from pathlib import Path
from typing import Any

from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core.store import new_key
from .._models.mixed.features import MaxFeatures
from .._models.mixed.fit import fit_and_store
from .._models.mixed.phenotypes import Bands
from .._models.mixed.search import Effort
from .._models.mixed.sizes import Size, mixed_factor_model
from .._models.mixed.variables import Names, Source


def mixed_factor(
    mdata: MuData,
    *,
    phenotypes: Names,
    views: Names = None,
    bands: Bands = None,
    max_features: MaxFeatures = 150,
    n_subgroups: Size = None,
    n_topics: Size = None,
    subgroup_prior: float = 1.0,
    topic_prior: float = 0.5,
    phenotype_prior: float = 0.5,
    genomic_prior: float = 0.5,
    n_chains: int | None = None,
    n_sweeps: int | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: str | Path | None = None,
    key_added: str = "mixed_factor",
    copy: bool = False,
) -> MuData | None:
    """Find subgroups of patients from their clinical phenotypes and genomic features together.

    Each patient is in one subgroup. A subgroup has its own level probabilities for every phenotype, and its
    own mix of topics, from which the genomic features are drawn. Missing values are left out, not imputed.
    Run `pp.discretize` first.

    Parameters
    ----------
    mdata
        The cohort. Reads the `phenotypes` in ``obs``, and each view's ``layers["calls"]``.
    phenotypes
        Columns of ``obs``: text, categories or numbers, with gaps or without.
    views
        The views that give the genomic features; by default all.
    bands
        Cut points by numeric phenotype, such as ``{"age": [50, 70]}``; a value at a cut point is in the band
        above it. Other numbers with more than six values are cut at their quintiles.
    max_features
        The most genomic features to take: a number, shared between the views; a number by view; or None for
        all. Those that are most often altered, and least like each other, are taken.
    n_subgroups, n_topics
        A number, or several to choose from. By default they are chosen from a grid by cross-validated
        likelihood: the smallest model within one standard error of the best. Topics never outnumber
        subgroups.
    subgroup_prior, topic_prior, phenotype_prior, genomic_prior
        The symmetric Dirichlet priors of the subgroups' weights, each subgroup's mix of topics, each
        subgroup's phenotype levels, and each topic's feature levels.
    n_chains, n_sweeps
        By default 8 chains of 600 sweeps, half of them burn-in. The search runs a third as many sweeps.
    rng
        A seed or a generator. One seed gives one result, however the work is shared out.
    n_jobs
        The number of threads; by default the cores that the process may use.
    client
        A Dask client or a scheduler's address, on which the search and the chains then run.
    checkpoint
        A folder in which the work is saved as it goes, and from which an interrupted call resumes.
    key_added
        The name under which the fit is stored.
    copy
        Work on a copy, and return it.

    Returns
    -------
    The copy, if one was asked for. Writes ``obs[key_added]`` (categorical: "1", "2", ... by size; missing for
    a patient without data), ``obs[key_added + "_confidence"]``, ``obsm[key_added + "_probabilities"]``, and
    in ``uns[key_added]`` the tables `subgroups` and `profiles` (with 95% intervals), `topics`,
    `topic_weights`, `variables`, `coding` and, if sizes were chosen, `search`; and `params`, `diagnostics`
    and `draws`.

    Raises
    ------
    InputError
        If a phenotype is absent, has one level or is really an id; if a view is not discretised; or if an
        argument is out of range. Nothing is then changed.
    """
    key, effort = new_key(mdata, key_added), Effort.checked(rng, n_chains, n_sweeps)
    model = mixed_factor_model(
        n_subgroups, n_topics, subgroup_prior, topic_prior, phenotype_prior, genomic_prior
    )
    source = Source(mdata, phenotypes, views, bands, max_features)
    require_both_kinds(source)
    return fit_and_store(
        model, source, effort, key, copy, n_jobs=n_jobs, client=client, checkpoint=checkpoint
    )


def require_both_kinds(source: Source) -> None:
    if not source.phenotypes or (source.coding["view"] == "").all():
        lacking = "genomic features" if source.phenotypes else "phenotypes"
        raise InputError(
            f"The mixed factor model needs phenotypes and genomic features, and has no {lacking}; "
            "tl.product_multinomial takes either alone."
        )

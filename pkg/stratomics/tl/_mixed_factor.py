"""The mixed factor model: subgroups of clinical phenotypes, each with its own mix of genomic topics."""

from pathlib import Path
from typing import Any

from mudata import MuData

from .._base import checks
from .._core.store import new_key
from .._models.mixed.features import MaxFeatures
from .._models.mixed.phenotypes import Bands
from .._models.mixed.specification import Size, mixed_factor_model
from .._models.mixed.storing import fit_and_store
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

    The variables are first tested against one correlated cloud. Where the test does not reject, the default
    answer is one subgroup.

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
    n_subgroups
        By default the largest number, up to 10, at which every subgroup replicates between halves of the
        cohort. Otherwise a number; several to choose from by cross-validated likelihood; or "predictive",
        for the number up to 64 that predicts best, which in a large cohort is too many to describe.
    n_topics
        A number, or several to choose from. By default the fewest whose cross-validated likelihood is within
        one standard error of the best; with the default `n_subgroups`, of 4, 6 and 8. Topics never outnumber
        subgroups.
    subgroup_prior, topic_prior, phenotype_prior, genomic_prior
        The symmetric Dirichlet priors of the subgroups' weights, each subgroup's mix of topics, each
        subgroup's phenotype levels, and each topic's feature levels.
    n_chains, n_sweeps
        By default 64 chains of 100 sweeps, of which the 32 of highest likelihood are kept; where
        `n_subgroups` is given, 8 chains of 600. Half the sweeps are burn-in.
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
    The copy, if one was asked for. Under the default key it writes

    ``obs["mixed_factor"]``
        The subgroup: "1", "2", ... by size; missing for a patient without data.
    ``obs["mixed_factor_confidence"]``
        The chance that a refit to half the cohort gives the patient the same subgroup.
    ``obs["mixed_factor_second"]``, ``obs["mixed_factor_atypical"]``
        The next likeliest subgroup, and whether the patient is unlike them all.
    ``obsm["mixed_factor_probabilities"]``
        Each subgroup's posterior probability.
    ``uns["mixed_factor"]``
        The tables `subgroups` and `profiles` (with 95% intervals), `topics`, `topic_weights`, `variables`,
        `coding` and, if likelihood chose a size, `search`; and `evidence`, `calibration`, `params`,
        `diagnostics` and `draws`.

    Raises
    ------
    InputError
        If a phenotype is absent, has one level or is really an id; if a view is not discretised; or if an
        argument is out of range. Nothing is then changed.

    References
    ----------
    Qian, Multi-stage clustering of breast cancer for precision medicine.

    Examples
    --------
    >>> import stratomics as stx
    >>> mdata = stx.datasets.simulate_mixed_factor(200, n_subgroups=3, n_features=30, rng=3)
    >>> stx.tl.mixed_factor(mdata, phenotypes=["phenotype_1", "phenotype_2"], n_subgroups=3, n_topics=3)
    >>> list(mdata.obs["mixed_factor"].cat.categories)
    ['1', '2', '3']
    """
    key = new_key(mdata, key_added)
    model = mixed_factor_model(
        n_subgroups, n_topics, subgroup_prior, topic_prior, phenotype_prior, genomic_prior
    )
    source = Source(mdata, phenotypes, views, bands, max_features)
    source.require_both_kinds()
    return fit_and_store(
        model, source, key, copy, rng, n_chains, n_sweeps, n_jobs=n_jobs, client=client, checkpoint=checkpoint
    )

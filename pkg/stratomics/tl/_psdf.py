"""Patient-specific data fusion."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mudata import MuData

from .._base import checks
from .._models.psdf.fit import fit_psdf


def psdf(
    mdata: MuData,
    *,
    views: str | Sequence[str] | None = None,
    main_views: Sequence[str] | None = None,
    fusion_prior: float | None = None,
    prior_mass: float | Mapping[str, float] | None = None,
    feature_weights: str | None = "redundancy",
    n_subtypes: int | None = None,
    n_chains: int | None = None,
    n_sweeps: int | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: str | Path | None = None,
    key_added: str = "psdf",
    copy: bool = False,
) -> MuData | None:
    """Find subtypes, the patients whose views agree, and the features that matter.

    Run `pp.prepare` or `pp.discretize` first. The subtypes come from the views' leading principal
    components: the cohort is tested against one Gaussian cloud, and divided by k-means at the number that
    replicates between halves of the patients. Who is fused, the similarities and the features' relevance come
    from the model of Yuan, Savage and Markowetz (2011), extended to any number of views.

    Parameters
    ----------
    mdata
        A discretised cohort. Patients may lack cells or whole views.
    views
        The views to use; all by default.
    main_views
        The two views whose agreement is reported as ``p_fused``; the first two by default. Those of them
        that measure amounts (expression, protein, methylation) count double in the subtypes.
    fusion_prior
        The prior chance that two views of a patient share a cluster, from 0 (each view on its own) to 1
        (always together). Learned by default.
    prior_mass
        How strongly a cluster's level frequencies are drawn to the cohort's, in patients: one number, or
        one for each view. Learned by default.
    feature_weights
        "redundancy" discounts correlated features, None counts each in full as the paper does, and any
        other name is a column of each view's `var`, with weights from 0 to 10, which also weigh the
        features in the subtypes.
    n_subtypes
        A level of the hierarchy to report as the subtypes; by default the one that the evidence supports,
        which is 1 if the cohort cannot be told from one cloud.
    n_chains
        By default, chains are added until another seed would change under 5% of the fused calls, or 3,000
        sweeps are spent.
    n_sweeps
        For each chain, 12 by default; the first half is burn-in.
    rng
        A seed or a generator, for the chains. One seed gives one result, whatever `n_jobs` and `client` are.
        The subtypes and their evidence are the same for every seed.
    n_jobs
        Threads; by default, the cores granted to this process.
    client
        A Dask client or a scheduler's address, to run the chains there.
    checkpoint
        A folder from which an interrupted run resumes, or a finished one gains more chains.
    key_added
        The name under which results are stored.
    copy
        Return a fitted copy and leave `mdata` as it is.

    Returns
    -------
    None, or the copy. With the default key, these fields are written:

    ``obs["psdf"]``, ``obs["psdf_second"]``
        The subtype ("1" is the largest) and the nearest other; missing for a patient without data.
    ``obs["psdf_confidence"]``, ``obs["psdf_replicability"]``
        The chance of keeping the label in a refit, and the same if the number of subtypes is held fixed.
    ``obs["psdf_atypical"]``
        Whether the patient is unlike every subtype.
    ``obs["psdf_by_<view>"]``
        The subtype that each view alone gives.
    ``obs["psdf_fine"]``
        The finest groups inside the subtypes that replicate: "1.1", "1.2", "2", ...
    ``obs["psdf_cluster"]``
        The paper's own answer: the partition that the posterior similarity alone gives.
    ``obs["psdf_p_fused"]``, ``obs["psdf_fused"]``
        The chance that the main views agree (NaN without both), and the subtype of patients above 0.5.
    ``obsm["psdf_levels"]``, ``obsm["psdf_p_fused"]``
        Arrays: nested subtypes as numbers, with a column for each row of ``uns["psdf"]["levels"]``; and the
        chance of agreement, with a column for each of ``uns["psdf"]["view_pairs"]``.
    ``obsp["psdf_similarity"]``, and each view's
        The share of draws in which two patients share a cluster in every view, or in that view. Stored
        for up to 3,000 patients; see `tl.similarity`.
    each view's ``obs["psdf"]``
        The view's own clusters, from its posterior similarity. Their numbers mean nothing in another view.
    each view's ``var["psdf_p_selected"]``, ``var["psdf_log_bayes_factor"]``, ``var["psdf_weight"]``
        The chance that a feature depends on the clusters, the evidence for that, and the weight that it had.
    ``uns["psdf"]``
        ``evidence`` (``structure``, ``p_value``, ``numbers``, ``subtypes``, ``gaps``, ``views`` and
        ``constants``), ``levels``, ``params``, ``diagnostics``, ``n_clusters`` and ``draws``.

    Raises
    ------
    InputError
        If a view is not discretised or has nothing to use, no patient is in two views, an argument is out
        of range, or the fit would not fit in memory.

    References
    ----------
    Yuan, Savage and Markowetz (2011). Patient-specific data fusion defines prognostic cancer subtypes.
    PLoS Computational Biology 7:e1002227.

    Examples
    --------
    >>> import stratomics as stx
    >>> mdata = stx.datasets.simulate_fusion("concordant")
    >>> stx.pp.discretize(mdata)
    >>> stx.tl.psdf(mdata)
    >>> mdata.obs["psdf"].nunique()
    5
    """
    return fit_psdf(
        mdata,
        views=views,
        main_views=main_views,
        fusion_prior=fusion_prior,
        prior_mass=prior_mass,
        feature_weights=feature_weights,
        n_subtypes=n_subtypes,
        n_chains=n_chains,
        n_sweeps=n_sweeps,
        rng=rng,
        n_jobs=n_jobs,
        client=client,
        checkpoint=checkpoint,
        key_added=key_added,
        copy=copy,
    )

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

    Run `pp.discretize` first. The model is that of Yuan, Savage and Markowetz (2011), extended to any
    number of views.

    Parameters
    ----------
    mdata
        A discretised cohort. Patients may lack cells or whole views.
    views
        The views to use; all by default.
    main_views
        The two views whose agreement is reported as ``p_fused``; the first two by default.
    fusion_prior
        The prior chance that two views of a patient share a cluster, from 0 (each view on its own) to 1
        (always together). Learned by default.
    prior_mass
        How strongly a cluster's level frequencies are drawn to the cohort's, in patients: one number, or
        one for each view. Learned by default.
    feature_weights
        "redundancy" discounts correlated features, None counts each in full as the paper does, and any
        other name is a column of each view's `var`, with weights from 0 to 10.
    n_subtypes
        The number of subtypes; by default the one that the data support best.
    n_chains
        By default, chains are added until their two halves agree or the budget of sweeps is spent.
    n_sweeps
        For each chain; the first half is burn-in.
    rng
        A seed or a generator. One seed gives one result, whatever `n_jobs` and `client` are.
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

    ``obs["psdf"]``, ``obs["psdf_confidence"]``
        The subtype ("1" is the largest) and its probability; missing for a patient without data.
    ``obs["psdf_fine"]``
        The finest groups inside the subtypes on which the chains agree: "1.1", "1.2", "2", ...
    ``obs["psdf_p_fused"]``, ``obs["psdf_fused"]``
        The chance that the main views agree (NaN without both), and the subtypes among patients above 0.5.
    ``obsm["psdf_levels"]``, ``obsm["psdf_p_fused"]``
        Arrays: nested subtypes as numbers, with a column for each row of ``uns["psdf"]["levels"]``; and the
        chance of agreement, with a column for each of ``uns["psdf"]["view_pairs"]``.
    ``obsp["psdf_similarity"]``, and each view's
        The share of draws in which two patients share a cluster in every view, or in that view. Stored
        for up to 3,000 patients; see `tl.similarity`.
    each view's ``obs["psdf"]``
        The view's own clusters.
    each view's ``var["psdf_p_selected"]``, ``var["psdf_log_bayes_factor"]``, ``var["psdf_weight"]``
        The chance that a feature depends on the clusters, the evidence for that, and the weight that it had.
    ``uns["psdf"]``
        ``params``, ``diagnostics``, ``levels`` (stability and support), ``n_clusters`` and ``draws``.

    Raises
    ------
    InputError
        If a view is not discretised or has nothing to use, no patient is in two views, an argument is out
        of range, or the fit would not fit in memory.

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

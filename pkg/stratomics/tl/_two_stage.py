"""Broad groups from the phenotypes, then finer genomic groups inside each."""

from pathlib import Path
from typing import Any

from mudata import MuData

from .._base import checks
from .._models.mixed.phenotypes import Bands
from .._models.mixed.specification import Size
from .._models.mixed.variables import Names
from .._models.two_stage.fit import fit_two_stage


def two_stage(
    mdata: MuData,
    *,
    phenotypes: Names,
    views: Names = None,
    bands: Bands = None,
    n_subgroups: Size = None,
    min_patients: int = 20,
    n_chains: int | None = None,
    n_sweeps: int | None = None,
    rng: checks.Seed = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: str | Path | None = None,
    key_added: str = "two_stage",
    copy: bool = False,
) -> MuData | None:
    """Find broad subgroups from the phenotypes, then genomic subtypes inside each.

    The first stage is a product multinomial mixture of the phenotypes; the second finds the subtypes that
    `psdf` would among the patients of each subgroup. Where there is one, the subgroup stays whole. Run
    `pp.discretize` first.

    Parameters
    ----------
    mdata
        The cohort. Reads the `phenotypes` in ``obs``, and each view's values and calls.
    phenotypes, bands
        As in `mixed_factor`. At least two phenotypes are needed.
    views
        The views of the second stage; by default all.
    n_subgroups
        The number of broad subgroups, as in `mixed_factor`: by default as many as replicate.
    min_patients
        A subgroup with fewer patients who have genomic data stays whole.
    n_chains, n_sweeps
        For the first stage; the second needs no chains.
    rng, n_jobs, client, checkpoint, key_added, copy
        As in `mixed_factor`.

    Returns
    -------
    The copy, if one was asked for. Writes the nested labels ("1", "2.1", "2.2") to ``obs[key_added]``, with
    ``obs[key_added + "_confidence"]``, ``"_second"`` and ``"_atypical"``; a patient without genomic data in a
    divided subgroup has no label. The first stage is in ``obs[key_added + "_broad"]`` and
    ``obsm[key_added + "_probabilities"]``, and in ``uns[key_added]`` as `product_multinomial` stores it,
    beside `stages`, the table of what was found in each subgroup, and on what evidence.

    Raises
    ------
    InputError
        As `mixed_factor` and `psdf` do.
    """
    return fit_two_stage(
        mdata,
        phenotypes=phenotypes,
        views=views,
        bands=bands,
        n_subgroups=n_subgroups,
        min_patients=min_patients,
        n_chains=n_chains,
        n_sweeps=n_sweeps,
        rng=rng,
        n_jobs=n_jobs,
        client=client,
        checkpoint=checkpoint,
        key_added=key_added,
        copy=copy,
    )

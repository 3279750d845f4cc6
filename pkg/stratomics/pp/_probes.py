"""Pair the probes of two platforms by their positions."""

import numpy as np
import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .._core.copying import copied_if
from .._core.genome import positions_of
from ._correlation import paired_views


def match_probes(
    mdata: MuData,
    *,
    copy_number: str = "cn",
    expression: str = "expression",
    max_distance: int | None = None,
    copy: bool = False,
) -> MuData | None:
    """Pair each expression probe with the copy-number probe, or region, nearest to its middle.

    Reads ``var["chromosome"]``, ``var["start"]``, ``var["end"]`` (optional) and ``uns["build"]`` of both
    views. `select_cis` then tests these pairs.

    Parameters
    ----------
    mdata
        The cohort.
    copy_number, expression
        The names of the two views.
    max_distance
        Leave a probe unpaired if its partner lies more than this many bases away.
    copy
        Work on a copy, and return it.

    Returns
    -------
    The copy, if one was asked for. The expression view gets ``var["cn_probe"]`` (the partner's name, or
    "") and ``var["cn_distance"]`` (bases between the two, 0 if they overlap, NaN without a partner).

    Raises
    ------
    InputError
        If a view has no positions, the genome builds differ, or no probe finds a partner.
    """
    import bioframe

    cn, rna = paired_views(mdata, copy_number, expression)
    limit = np.inf if max_distance is None else checks.number("max_distance", max_distance)
    builds = [view.uns.get("build") for view in (cn, rna)]
    if all(builds) and builds[0] != builds[1]:
        raise InputError(
            f"View {copy_number!r} is on the genome build {builds[0]} and {expression!r} on {builds[1]}; "
            "lift one over first."
        )
    if not cn.var_names.is_unique:
        repeated = cn.var_names[cn.var_names.duplicated()]
        raise InputError(f"Feature names repeat in view {copy_number!r}: {examples(repeated)}.")
    targets, probes = positions_of(cn), positions_of(rna)
    for name, positions in ((copy_number, targets), (expression, probes)):
        if positions.empty:
            raise InputError(f"View {name!r} has no positions; its var needs 'chromosome' and 'start'.")

    probes = probes[probes["chrom"].isin(targets["chrom"])]
    partners, distances = np.full(rna.n_vars, "", dtype=object), np.full(rna.n_vars, np.nan)
    if len(probes):
        middle = (probes["start"] + probes["end"]) // 2
        # bioframe's intervals are half-open, and it counts touching as overlapping: doubling the
        # coordinates keeps a region that holds the point apart from a neighbour that ends beside it.
        nearest = bioframe.closest(
            probes.assign(start=2 * middle, end=2 * middle + 1),
            targets.assign(start=2 * targets["start"], end=2 * targets["end"] + 1),
            return_input=False,
            return_index=True,
        )
        probes = probes.loc[nearest["index"].to_numpy(dtype=int)]
        found = targets.loc[nearest["index_"].to_numpy(dtype=int)]
        gaps = np.maximum.reduce(
            [
                found["start"].to_numpy() - probes["end"].to_numpy(),
                probes["start"].to_numpy() - found["end"].to_numpy(),
                np.zeros(len(found)),
            ]
        )
        near = gaps <= limit
        partners[probes.index[near]] = cn.var_names[found.index[near]]
        distances[probes.index[near]] = gaps[near]
    n_paired = np.isfinite(distances).sum()
    if not n_paired:
        within = "on its chromosome" if max_distance is None else f"within {limit:,.0f} bases"
        raise InputError(f"No feature of view {expression!r} has one of {copy_number!r} {within}.")

    mdata = copied_if(copy, mdata)
    mdata.mod[expression].var["cn_probe"] = pd.Series(partners, index=rna.var_names, dtype=object)
    mdata.mod[expression].var["cn_distance"] = distances
    log.info(
        f"{expression}: paired {n_paired:,} of {rna.n_vars:,} probes with their nearest in {copy_number}, "
        f"a median of {np.nanmedian(distances):,.0f} bases away."
    )
    return mdata if copy else None

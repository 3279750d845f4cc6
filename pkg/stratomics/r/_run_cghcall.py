"""Calls gains and losses with the real CGHcall."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import io
from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .._core.genome import chromosomes_of
from ..io.r_objects.copy_number import copy_number_view
from ._engine import call
from ._from_cghcall import BUILDS, from_cghcall

_STEPS = ("preprocess", "normalize", "segmentData", "postsegnormalize", "CGHcall", "ExpandCGHcall")
_NUMBERS = {**{str(number): number for number in range(1, 26)}, "X": 23, "Y": 24, "M": 25, "MT": 25}
_ADVICE = " Without CGHcall, pp.discretize calls gains and losses from log ratios by thresholds."


def cghcall(
    log_ratios: Any,
    *,
    cellularity: float | str | Sequence[float] | Mapping[str, float] | pd.Series = 1.0,
    nclass: int = 5,
    build: str | None = None,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    rng: checks.Seed = 0,
) -> AnnData:
    """Call copy number from raw log2 ratios with Bioconductor's CGHcall. Needs R and that package.

    Runs ``preprocess``, ``normalize``, ``segmentData``, ``postsegnormalize``, ``CGHcall`` and
    ``ExpandCGHcall``. By CGHcall's defaults, probes missing in over 30% of the samples or lying on Y are
    dropped, and other gaps are imputed.

    Parameters
    ----------
    log_ratios
        A view whose ``var`` has ``chromosome``, ``start`` and ``end``; a DataFrame in CGHcall's layout
        (name, chromosome, start, end, then a column for each sample); a ``cghRaw``, live or saved; or the
        path of a table that :func:`stratomics.io.read_matrix` reads with positions.
    cellularity
        The tumour's share of the cells, above 0 and at most 1: one for all samples, one for each in their
        order or by name, or the name of a column of ``obs``.
    nclass
        3 (loss, normal, gain), 4 (and amplification) or 5 (and double loss).
    build
        "hg18", "hg19" or "hg38"; by default the view's, else CGHcall's own default. It places the
        centromeres, for which CGHbase takes hg19's in hg38 too.
    options
        Further arguments for each step, such as ``{"segmentData": {"undo.splits": "sdundo"}}``.
    rng
        The seed of the segmentation's permutations. R's own random state is put back afterwards.

    Returns
    -------
    AnnData
        As from :func:`from_cghcall`, with the input's ``obs`` and ``var`` carried over.

    Raises
    ------
    InputError
        If the input is unusable, or R, rpy2 or CGHcall is absent or fails. Nothing else is run instead.
    """
    view = _as_view(log_ratios)
    build = view.uns.get("build") if build is None else checks.choice("build", build, BUILDS)
    steps = {
        checks.choice("Each key of options", step, _STEPS): dict(given)
        for step, given in (options or {}).items()
    }
    steps["CGHcall"] = {
        **({"build": build} if build else {}),
        **steps.get("CGHcall", {}),
        "nclass": checks.count("nclass", nclass, low=3, high=5),
        "cellularity": _cellularity(view, cellularity),
    }
    probes, seed = _probes(view), checks.seed(rng) % 2**31
    log.info(f"Running CGHcall on {view.n_obs:,} samples and {len(probes):,} probes.")
    called = copy_number_view(call("run_cghcall", probes, seed, steps, packages=["CGHcall"], advice=_ADVICE))

    var = view.var.iloc[called.var_names.str.removeprefix("p").astype(int)]
    called.var = var.assign(**{name: values.to_numpy() for name, values in called.var.items()})
    called.obs = view.obs.assign(cellularity=steps["CGHcall"]["cellularity"])
    if build:
        called.uns["build"] = build
    return called


def _as_view(source: Any) -> AnnData:
    if isinstance(source, pd.DataFrame):
        if source.shape[1] < 5 or not all(map(pd.api.types.is_numeric_dtype, source.dtypes.iloc[2:])):
            raise InputError(
                "The table must hold name, chromosome, start, end, and then numbers for each sample."
            )
        var = source.iloc[:, 1:4].set_axis(["chromosome", "start", "end"], axis=1)
        values = source.iloc[:, 4:]
        source = AnnData(
            values.to_numpy(dtype=float, na_value=np.nan).T,
            obs=pd.DataFrame(index=values.columns.astype(str)),
            var=var.set_axis(source.iloc[:, 0].astype(str).to_numpy()),
        )
    elif isinstance(source, str | os.PathLike) and Path(source).suffix.lower() not in (
        ".rds",
        ".rdata",
        ".rda",
    ):
        source = io.read_matrix(source)
    elif not isinstance(source, AnnData):
        source = from_cghcall(source)
    if source.uns.get("kind", "log_ratio") != "log_ratio":
        raise InputError(f"CGHcall needs log2 ratios, not a view of the kind {source.uns['kind']!r}.")
    if not {"chromosome", "start", "end"} <= set(source.var):
        raise InputError("CGHcall needs each probe's position: var must have chromosome, start and end.")
    return source


def _probes(view: AnnData) -> pd.DataFrame:
    """CGHcall's input table, under neutral names: R would alter some names and refuse repeated ones."""
    positions = view.var[["start", "end"]].to_numpy(dtype=float, na_value=np.nan)
    chromosomes = chromosomes_of(view).map(_NUMBERS).to_numpy(dtype=float)
    placed = np.flatnonzero(~np.isnan(chromosomes) & ~np.isnan(positions).any(axis=1))
    if len(placed) == 0:
        raise InputError(
            f"No probe is on a human chromosome; they are on {examples(chromosomes_of(view).unique())}."
        )
    if len(placed) < view.n_vars:
        log.info(f"Left out {view.n_vars - len(placed):,} probes that have no place on a chromosome.")
    values = view.to_df().to_numpy(dtype=float).T[placed]
    probes = pd.DataFrame(np.where(np.isfinite(values), values, np.nan)).add_prefix("s")
    # CGHcall drops a probe that starts at 0, which is where a BED file puts the first bin.
    start, end = np.maximum(positions[placed], 1).T
    names = [f"p{at}" for at in placed]
    return pd.DataFrame({"name": names, "chromosome": chromosomes[placed], "start": start, "end": end}).join(
        probes
    )


def _cellularity(view: AnnData, given: Any) -> np.ndarray:
    if isinstance(given, str):
        given = view.obs[checks.choice("cellularity", given, list(view.obs))]
    elif isinstance(given, Mapping | pd.Series):
        given = pd.Series(given).reindex(view.obs_names)
    shares = pd.to_numeric(pd.Series(np.ravel(given)), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if len(shares) not in (1, view.n_obs):
        raise InputError(f"cellularity has {len(shares)} values for {view.n_obs} samples.")
    shares = np.resize(shares, view.n_obs)
    wrong = ~((shares > 0) & (shares <= 1))
    if wrong.any():
        raise InputError(
            f"cellularity must be a share above 0 and at most 1, not {shares[wrong][0]:g} "
            f"({examples(view.obs_names[wrong])})."
        )
    return shares

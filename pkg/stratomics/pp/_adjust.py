"""Take batches, purity and other covariates out of the values that the models see."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base.errors import InputError
from .._base.log import examples, log
from .._base.memory import require_memory
from .._core import preparation, provenance
from .._core.blocks import Block, check_matrix, row_blocks
from .._core.copying import copied_if
from .._core.kinds import QUANTILE_KINDS, RATIO_KINDS, current_kind, set_kind, take_census
from .._core.measures import is_purity
from .._core.views import cohort_rows, view_names
from ._covariates import coded, find_column, term_of, warn_of_gaps
from ._effects import N_AXES, Effects, Term, forget_effects, to_additive
from .values import Scale, learn_scale, scaled_blocks


def adjust(
    mdata: MuData,
    covariates: str | Iterable[str],
    *,
    views: str | Iterable[str] | None = None,
    keep: str | Iterable[str] | None = None,
    copy: bool = False,
) -> MuData | None:
    """Take batches and continuous covariates out of the values that the models see. Call it before `prepare`.

    Continuous views and counts lose each batch's shift and change of spread, as in ComBat, and each number's
    slope. Copy-number ratios lose shifts and slopes, and a purity undoes their dilution by normal cells.
    Mutations, categories and copy-number calls are left alone. `X` is never changed, and new patients are
    adjusted in the same way. An earlier adjustment of these views is replaced.

    Parameters
    ----------
    mdata
        The cohort.
    covariates
        Columns of `obs`; or "tcga_site", "<view>_plate", "<view>_library_size" or "<view>_missing", which
        come from the data. Text and categories are batches, and so are whole numbers under a name such as
        "batch" or "plate". A purity is known by its name, such as "purity" or "cellularity". An empty list
        removes the adjustment.
    views
        The views to adjust; by default all.
    keep
        Columns whose effect must stay, although the batches differ in them.
    copy
        Work on a copy, and return it.

    Returns
    -------
    The copy, if one was asked for. Each adjusted view gets "adjustment" in `uns` (with ``"covariates"``,
    the columns that it was adjusted for), `obsm` and `varm`.

    Raises
    ------
    InputError
        If a column is absent or the same for everyone, most batches have one patient, a batch cannot be
        told from a kept column, or no view can be adjusted. Nothing is then changed.

    References
    ----------
    Johnson, Li and Rabinovic (2007), Biostatistics 8:118. Stephens (2017), Biostatistics 18:275.

    Examples
    --------
    >>> import stratomics as stx
    >>> mdata = stx.datasets.tcga_acc()
    >>> mdata.obs["batch"] = ["early", "late"] * (mdata.n_obs // 2)
    >>> stx.pp.adjust(mdata, "batch")
    >>> list(mdata["expression"].uns["adjustment"]["covariates"])
    ['batch']
    """
    names = view_names(mdata, views)
    arguments = {"covariates": _listed("covariates", covariates), "keep": _listed("keep", keep)}
    if both := set(arguments["covariates"]) & set(arguments["keep"]):
        raise InputError(f"{examples(both)} cannot be both adjusted for and kept.")
    columns = _columns(mdata, arguments)
    results = {}
    for name in names:
        check_matrix(mdata.mod[name], name)
        kind, source = current_kind(mdata.mod[name], name)
        results[name] = (source, *_learn(mdata, name, kind, columns, arguments))
    used = {term.column for _, _, effects in results.values() if effects for term in effects.terms}
    if unused := [column for column in arguments["covariates"] if column not in used]:
        raise InputError(
            f"No view can be adjusted for {examples(unused)}: each holds calls, mutations or categories, or "
            "its patients all have the same value or none."
        )
    mdata = copied_if(copy, mdata)
    for name, (source, scale, effects) in results.items():
        _store(mdata, name, source, scale, effects, arguments)
    return mdata if copy else None


def refresh_adjustment(mdata: MuData, name: str, kind: str, source: str) -> None:
    """Redo a view's adjustment with the same arguments, if its values, kind or columns have changed."""
    view = mdata.mod[name]
    record = view.uns.get("adjustment", {}).get("provenance")
    if record is not None and not (
        kind == view.uns.get("kind") and preparation.adjustment_holds(mdata, name)
    ):
        arguments = provenance.arguments_of(record)
        _store(
            mdata, name, source, *_learn(mdata, name, kind, _columns(mdata, arguments), arguments), arguments
        )


def _listed(argument: str, names: Any) -> list[str]:
    if isinstance(names, pd.Series | pd.DataFrame) or not isinstance(names, Iterable | None):
        raise InputError(f"{argument} must be names of columns of obs, not a {type(names).__name__}.")
    return (
        [names] if isinstance(names, str) else list(dict.fromkeys(map(str, () if names is None else names)))
    )


def _columns(mdata: MuData, arguments: Mapping[str, list[str]]) -> dict[str, pd.Series]:
    columns = {}
    for name in (*arguments["covariates"], *arguments["keep"]):
        if (column := find_column(mdata, name)) is None:
            raise InputError(
                f"The cohort has no column {name!r} for pp.adjust; it has {examples(mdata.obs.columns, 12)}."
            )
        columns[name] = column
    if len(purities := [name for name in arguments["covariates"] if is_purity(name)]) > 1:
        raise InputError(f"Adjust for one estimate of purity, not for {examples(purities)}.")
    return columns


def _learn(
    mdata: MuData, name: str, kind: str, columns: Mapping[str, pd.Series], arguments: Mapping[str, list[str]]
) -> tuple[Scale | None, Effects | None]:
    from ._estimate import estimate
    from ._mix import principal_axes

    view, covariates = mdata.mod[name], arguments["covariates"]
    if not covariates:
        return None, None
    # Whole copies come from callers such as ASCAT, which have allowed for purity.
    if kind not in (*QUANTILE_KINDS, *RATIO_KINDS) or (kind == "absolute" and take_census(view).whole):
        log.info(f"{name}: not adjusted, because its values are discrete ({kind}).")
        return None, None
    scale = learn_scale(view, name, kind)
    own = {column: values.iloc[cohort_rows(mdata, name)] for column, values in columns.items()}
    present = patients_with_values(view)
    blank, kept = (
        _blank(name, {column: own[column] for column in listed}, present, dilutes)
        for listed, dilutes in ((covariates, kind in RATIO_KINDS), (arguments["keep"], False))
    )
    if not blank.terms:
        log.info(f"{name}: not adjusted, because its patients do not differ in {examples(covariates)}.")
        return None, None
    _refuse_confounded(name, blank, kept, present)
    for term in blank.terms:
        warn_of_gaps(term, own[term.column][present], name)
    require_memory(24 * view.n_vars * sum(term.width for term in blank.terms), f"Adjusting view {name!r}")
    # In the order of their ids, so that a file's order does not change the estimates.
    link, rows = _link(view, scale), np.flatnonzero(present)[view.obs_names[present].argsort()]

    def blocks(among: np.ndarray | slice = slice(None)) -> Iterator[Block]:
        for part, block in scaled_blocks(view, scale):
            yield part, to_additive(block[rows[among]], link)

    some, kept = (each._replace(link=link, patients=each.patients[rows]) for each in (blank, kept))
    effects = estimate(blocks, view.n_vars, some, kept, ratios=kind in RATIO_KINDS)
    if any(term.levels for term in effects.terms):
        effects.reference[-N_AXES:] = principal_axes(blocks, effects)
    return scale, effects._replace(patients=blank.patients)


def patients_with_values(view: AnnData) -> np.ndarray:
    return np.concatenate([np.isfinite(block).any(axis=1) for _, block in row_blocks(view)])


def _link(view: AnnData, scale: Scale) -> str:
    if scale.kind != "continuous" or scale.unlogged:
        return "log" if scale.unlogged else "identity"
    census = take_census(view)
    return "logit" if census.low >= 0 and census.high <= 1 else "identity"


def _blank(name: str, columns: Mapping[str, pd.Series], present: np.ndarray, dilutes: bool) -> Effects:
    """These columns' terms and each patient's place in them, without effects."""
    found = (term_of(column, values[present], name, dilutes=dilutes) for column, values in columns.items())
    terms = [term for term in found if term is not None]
    patients = np.array([coded(term, columns[term.column]) for term in terms], dtype=np.float32)
    return Effects("", terms, patients.reshape(len(terms), len(present)).T.copy(), *np.empty((3, 0, 0)))


def _refuse_confounded(name: str, blank: Effects, kept: Effects, present: np.ndarray) -> None:
    from ._estimate import design_of

    def rank(*parts: tuple[Term, np.ndarray, slice]) -> int:
        patients = np.column_stack([column[present] for _, column, _ in parts])
        return design_of([term for term, _, _ in parts], patients).rank

    fitted = [part for part in blank.rows() if part[0].width]
    if fitted and rank(*fitted, *kept.rows()) >= present.sum() - 1:
        raise InputError(f"View {name!r} has {present.sum()} patients, too few to estimate so many effects.")
    for part in kept.rows() if fitted else ():
        if rank(*fitted, part) < rank(*fitted) + rank(part) - 1:
            raise InputError(
                f"In view {name!r}, {examples(term.column for term, _, _ in fitted)} cannot be told from "
                f"{part[0].column!r}, whose effect is to be kept: it follows from the batch for some or all "
                "patients. No adjustment can separate them; subtype each batch alone, or merge levels."
            )


def _store(
    mdata: MuData,
    name: str,
    source: str,
    scale: Scale | None,
    effects: Effects | None,
    arguments: Mapping[str, list[str]],
) -> None:
    view = mdata.mod[name]
    forget_effects(view)
    if scale is None or effects is None:
        return
    set_kind(view, scale.kind, source)
    scale.store(view)
    effects.store(view, keep=np.array(arguments["keep"], dtype=object))
    in_obs = {*arguments["covariates"], *arguments["keep"]} & set(map(str, mdata.obs.columns))
    preparation.record_adjustment(mdata, name, arguments, sorted(in_obs))
    how = {"batch": "{} batches", "slope": "a slope", "purity": "dilution undone"}
    terms = ", ".join(f"{term.column} ({how[term.role].format(term.width)})" for term in effects.terms)
    log.info(f"{name}: adjusted for {terms}.")

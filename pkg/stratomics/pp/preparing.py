"""The default way from a cohort as read to one ready to fit."""

from collections.abc import Iterable, Mapping

from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.log import log
from .._core.copying import copied_if
from .._core.kinds import COPY_NUMBER_KINDS, kind_of
from .._core.views import features_in_use, view_names
from ._discretize import Cuts, discretize
from ._select import select_variable

DEFAULT_MAX_FEATURES = 2000


def prepare(
    mdata: MuData,
    *,
    views: str | Iterable[str] | None = None,
    max_features: int | None = DEFAULT_MAX_FEATURES,
    kinds: str | Mapping[str, str] | None = None,
    quantiles: Cuts = None,
    thresholds: Cuts = None,
    five_levels: bool = False,
    keep_sex_chromosomes: bool = False,
    copy: bool = False,
) -> MuData | None:
    """Discretise a cohort and thin its whole-genome views, as ``stratomics run`` does.

    A view with more than `max_features` usable features keeps that many: copy number the most variable
    of each stretch of the genome, and other views their most variable. A selection that a view already
    has is kept, and so are its calls unless an option of `discretize` is given.

    Parameters
    ----------
    mdata
        The cohort.
    max_features
        The most features that a view may keep; None keeps them all.
    views, kinds, quantiles, thresholds, five_levels, keep_sex_chromosomes, copy
        As in `discretize`.

    Returns
    -------
    The copy, if one was asked for. Views get what `discretize` and `select_variable` write.

    Raises
    ------
    InputError
        As `discretize` does.
    """
    names = view_names(mdata, views)
    if max_features is not None:
        max_features = checks.count("max_features", max_features)
    mdata = copied_if(copy, mdata)
    options = (
        five_levels or keep_sex_chromosomes or any(x is not None for x in (kinds, quantiles, thresholds))
    )
    raw = [name for name in names if options or not _is_discretised(mdata.mod[name])]
    for name in (name for name in names if name not in raw):
        log.info(f"{name}: already discretised, and left so.")
    if raw:
        discretize(
            mdata,
            views=raw,
            kinds=kinds,
            quantiles=quantiles,
            thresholds=thresholds,
            five_levels=five_levels,
            keep_sex_chromosomes=keep_sex_chromosomes,
        )
    for name in names:
        view = mdata.mod[name]
        if max_features and "selected" not in view.var and features_in_use(view).sum() > max_features:
            along_genome = kind_of(view, name) in COPY_NUMBER_KINDS
            select_variable(mdata, views=name, n_top=max_features, along_genome=along_genome)
    return mdata if copy else None


def _is_discretised(view: AnnData) -> bool:
    return "calls" in view.layers and "levels" in view.uns

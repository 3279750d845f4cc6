"""The default way from a cohort as read to one ready to fit."""

from collections.abc import Iterable, Mapping

from mudata import MuData

from .._base import checks
from .._base.log import log
from .._core import preparation, provenance
from .._core.copying import copied_if
from .._core.kinds import COPY_NUMBER_KINDS, kind_of
from .._core.views import features_in_use, view_names
from ._discretize import Cuts, discretize
from ._select import select_again, select_variable
from .stale import calls_to_redo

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
    of each stretch of the genome, and other views their most variable.

    Calls and a selection that a view already has are kept while its values stay the same, and are otherwise
    redone with their own arguments, as is an adjustment. Those that you or CGHcall supplied are always kept.
    An option of `discretize` discretises anew.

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

    Examples
    --------
    >>> import stratomics as stx
    >>> mdata = stx.datasets.tcga_acc()
    >>> stx.pp.prepare(mdata, max_features=100)
    >>> int(mdata["expression"].var["selected"].sum())
    100
    """
    names = view_names(mdata, views)
    if max_features is not None:
        max_features = checks.count("max_features", max_features)
    mdata = copied_if(copy, mdata)
    options = (
        five_levels or keep_sex_chromosomes or any(x is not None for x in (kinds, quantiles, thresholds))
    )
    raw = [name for name in names if options or not preparation.is_discretised(mdata.mod[name])]
    with provenance.unchanging():
        stale = {name: calls_to_redo(mdata, name) for name in names if name not in raw}
        holding = [name for name in stale if stale[name] is None and preparation.selection_holds(mdata, name)]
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
    for name, arguments in stale.items():
        if arguments is not None:
            log.info(f"{name}: the values have changed, so the calls are redone with the same arguments.")
            discretize(mdata, views=name, **arguments)
    for name in names:
        view = mdata.mod[name]
        settings = None if name in holding else preparation.selection_settings(view)
        if settings and not preparation.selection_holds(mdata, name, unrecorded=stale.get(name) is None):
            select_again(mdata, name, settings)
        elif max_features and "selected" not in view.var and features_in_use(view).sum() > max_features:
            along_genome = kind_of(view, name) in COPY_NUMBER_KINDS
            select_variable(mdata, views=name, n_top=max_features, along_genome=along_genome)
    return mdata if copy else None

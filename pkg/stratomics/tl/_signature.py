"""Subtypes as a classifier that can leave the building."""

from collections.abc import Iterable

from mudata import MuData

from .._base import checks
from .._core.signature import Signature
from .._models.classifier.gaussian import CORE
from .._models.classifier.sources import shareable_signature


def signature(
    mdata: MuData,
    *,
    key: str | None = None,
    n_features: int | None = None,
    views: str | Iterable[str] | None = None,
) -> Signature:
    """Learn a classifier of a fit's subtypes, or of any column's, that holds no patient's data.

    It has each subtype's mean, and how features vary within subtypes. It has no id, no patient's values and
    no clinical column, and it leaves out subtypes of fewer than five patients. `io.write_signature` saves
    it, and `tl.predict` and `tl.validate` take it in place of the cohort.

    Parameters
    ----------
    mdata
        A cohort. It is not changed.
    key
        A fit, by default the latest, or a column of `obs` that holds labels such as published subtypes.
    n_features
        Choose a panel of this many features over all the views, up to 3,000.
    views
        The views to use; by default the fit's, or all. Name one for a panel that one assay can measure.

    Returns
    -------
    Signature
        A dictionary. ``["subtypes"]`` has their names and sizes, ``["views"][name]["features"]`` the
        features, best first, and ``["accuracy"]`` the cross-validated accuracy: with `n_features`, for
        panels of several sizes.

    Raises
    ------
    InputError
        If there is no such fit or column, the fit is stale, or no subtype has five patients.

    Examples
    --------
    >>> import stratomics as stx
    >>> acc = stx.datasets.tcga_acc()
    >>> panel = stx.tl.signature(acc, key="C1A_C1B", n_features=10, views="expression")
    >>> len(panel["views"]["expression"]["features"])
    10
    """
    checks.cohort(mdata)
    size = None if n_features is None else checks.count("n_features", n_features, high=CORE)
    return shareable_signature(mdata, key, views, size)

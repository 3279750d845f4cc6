"""Where a signature comes from: a fit, a column of labels, or a file."""

from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from ... import io
from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core import store
from ..._core.grouping import grouping_of
from ..._core.renaming import given_labels, subtype_names
from ..._core.signature import Signature, checked
from ..._core.views import features_in_use, view_names
from ..protocol import Fit
from ..registry import fitted
from .learning import MIN_GROUP
from .remembering import remembered_signature


def given_signature(source: Any, key: str | None) -> Signature:
    """A signature, or the one in a file."""
    if key is not None:
        raise InputError("key chooses among the fits of a cohort; a signature holds only one.")
    if isinstance(source, str | PathLike):
        return io.read_signature(source)
    if not isinstance(source, Mapping):
        raise InputError(
            f"Expected the MuData that holds the fit, a signature or its path, not {type(source).__name__}."
        )
    return checked(source, "The first argument")


def labels_of_fit(fit: Fit) -> pd.Categorical:
    """The labels that the fit gave, in the order of their numbers."""
    given = given_labels(fit.mdata, fit.key)
    return pd.Categorical(given.astype("category").cat.rename_categories(str).reindex(fit.mdata.obs_names))


def signature_of_fit(fit: Fit, adjusted: Collection[str] = ()) -> Signature:
    """With every subtype, however small, under the fit's own labels. It is not for sharing."""
    return remembered_signature(fit.mdata, labels_of_fit(fit), fit.features, min_group=1, adjusted=adjusted)


def _selected(mdata: MuData, names: Iterable[str]) -> dict[str, pd.Index]:
    views = {name: mdata.mod[name] for name in names}
    return {
        name: view.var_names[features_in_use(view) & ("selected" in view.var)]
        for name, view in views.items()
        if view.n_vars
    }


def shareable_signature(
    mdata: MuData, key: str | None, views: str | Iterable[str] | None = None, n_features: int | None = None
) -> Signature:
    """The signature of a fit or a column, without the groups that are too small to hide a patient."""
    names: dict[str, str] = {}
    features = _selected(mdata, view_names(mdata, views))
    if key is None or key in store.fit_keys(mdata):
        fit = fitted(mdata, key)
        labels, names = labels_of_fit(fit), subtype_names(mdata, fit.key)
        own = {name: used for name, used in fit.features.items() if name in features}
        features = own if own and views is None else features | own
    else:
        if key not in mdata.obs:
            raise InputError(
                f"key must name a fit or a column of obs ({examples(mdata.obs, 8)}), not {key!r}."
            )
        grouping = grouping_of(mdata, key)
        labels = pd.Categorical.from_codes(grouping.codes, categories=pd.Index(grouping.labels, dtype=object))
    sizes = labels.value_counts()
    small = list(sizes.index[sizes < MIN_GROUP])
    if len(small) == len(sizes):
        raise InputError(f"A signature needs a subtype of {MIN_GROUP} patients or more, and there is none.")
    if shown := [names.get(label, label) for label in small if sizes[label]]:
        log.warning(
            f"The signature leaves out subtype {examples(shown)}: the means of fewer than {MIN_GROUP} "
            "patients would reveal them."
        )
    signature = remembered_signature(mdata, labels.remove_categories(small), features, n_features=n_features)
    return renamed(signature, names)


def renamed(signature: Signature, names: Mapping[str, str]) -> Signature:
    """With the user's names. Subtypes merged under one name keep a row each, and pool their probabilities."""
    given = [names.get(label, label) for label in signature["subtypes"]["name"]]
    signature["subtypes"]["name"] = pd.Series(np.array(given, dtype=object), dtype=object)
    return signature

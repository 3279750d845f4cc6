"""The last few classifiers, kept in memory under a digest of all that they were learned from."""

import copy
import hashlib
import pickle
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import pandas as pd
from mudata import MuData

from ..._core import provenance
from ..._core.signature import Signature
from .learning import learn_signature

_KEPT = 4


@lru_cache(maxsize=_KEPT)
def _place(digest: bytes) -> list[Signature]:
    """Empty until a classifier with this digest has been learned."""
    return []


forget = _place.cache_clear


def remembered_signature(
    mdata: MuData, labels: pd.Categorical, features: Mapping[str, pd.Index], **options: Any
) -> Signature:
    """What `learn_signature` gives, learned again only if anything that it could read has changed."""
    read: list[Any] = [list(mdata.obs_names), list(labels.categories), labels.codes, options]
    for name, first in features.items():
        view = mdata.mod[name]
        values = provenance.record(mdata, {}, [provenance.values(name)])["digests"]
        read += [name, list(first), values, view.obs, view.var, *map(dict, (view.uns, view.obsm, view.varm))]
    try:
        place = _place(hashlib.sha256(pickle.dumps(read)).digest())
    except (pickle.PicklingError, TypeError, AttributeError):  # `uns` may hold any object of the user's.
        place = []
    if not place:
        place.append(learn_signature(mdata, labels, features, **options))
    return copy.deepcopy(place[0])

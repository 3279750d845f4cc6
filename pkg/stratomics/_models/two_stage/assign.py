"""New patients through both stages."""

import pandas as pd
from mudata import MuData

from ..._core.renaming import given_labels
from ..classifier.carrying import probabilities_of
from ..mixed.scoring import subgroup_probabilities
from ..protocol import Fit


def assign(fit: Fit, new: MuData) -> pd.DataFrame:
    """Each subgroup's probability, shared among its subtypes: by size, for a patient without genomics."""
    labels = given_labels(fit.mdata, fit.key).dropna().astype(str)
    features = {name: names for name, names in fit.features.items() if name in new.mod}
    columns = {}
    for name, chance in subgroup_probabilities(fit.record, new).items():
        inner = labels[labels.str.startswith(f"{name}.")]
        if inner.empty:
            columns[name] = chance
            continue
        shares = (
            probabilities_of(fit.mdata, inner, features, new)
            if features
            else pd.DataFrame(index=new.obs_names)
        )
        sizes = inner.value_counts(normalize=True).sort_index(key=lambda index: index.str.zfill(8))
        shares = shares.reindex(columns=sizes.index, fill_value=0.0).where(shares.notna().any(axis=1), axis=0)
        columns |= {subtype: chance * shares[subtype].fillna(size) for subtype, size in sizes.items()}
    return pd.DataFrame(columns)

"""A cohort's preparation, done again from some of its patients alone, for cross-validation."""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import io
from .._base.log import log
from .._core.blocks import column_blocks, gather
from .._core.preparation import selection_settings
from ._discretize import REASONS, discretize_view, store
from ._rules import stored_rule
from ._select import select_again
from .conforming import conform

_LEARNED_REASONS = ("constant", "all missing", "infinite", "low counts")


def relearn(mdata: MuData, views: Iterable[str], training: pd.Index) -> MuData:
    """Those views for all patients, with the cut points and selections that the training patients give.

    A selection that the user wrote is kept. A view whose calls and selection owe nothing to other
    patients is shared with `mdata`, not copied.
    """
    views = list(views)
    selections = {name: selection_settings(mdata.mod[name]) for name in views}
    learned = [name for name in views if selections[name] or "cut_points" in mdata.mod[name].varm]
    result = {name: mdata.mod[name] for name in views}
    if not learned:
        return io.make_cohort(result, obs=mdata.obs.copy())

    partners = [
        each.get(role) for each in selections.values() if each for role in ("copy_number", "expression")
    ]
    needed = [name for name in mdata.mod if name in learned or name in partners]
    cohort = io.make_cohort({name: _training_view(mdata.mod[name], name, training) for name in needed})
    level = log.level
    log.setLevel(max(level, logging.WARNING))
    try:
        paired = []
        for name in learned:
            if (settings := selections[name]) is None:
                cohort.mod[name].var["selected"] = mdata.mod[name].var.get("selected", True)
            elif settings not in paired:
                select_again(cohort, name, settings)
                paired += [settings] if settings["method"] == "cis" else []
    finally:
        log.setLevel(level)
    result.update(conform(cohort, io.make_cohort(result, obs=mdata.obs), views=learned, scale="trust").mod)
    return io.make_cohort(result, obs=mdata.obs.copy())


def _training_view(view: AnnData, name: str, training: pd.Index) -> AnnData:
    rows = np.flatnonzero(view.obs_names.isin(training))
    blocks = ((columns, block[rows]) for columns, block in column_blocks(view))
    part = AnnData(
        gather(blocks, len(rows), view.n_vars),
        obs=pd.DataFrame(index=view.obs_names[rows]),
        var=view.var.copy(),
        uns={key: value for key, value in view.uns.items() if key != "discretisation"},
    )
    if "adjustment" in view.uns:
        part.obsm["adjustment"] = np.asarray(view.obsm["adjustment"])[rows]
        part.varm["adjustment"] = view.varm["adjustment"]
    if "levels" in view.uns and len(rows):
        result = discretize_view(part, name, stored_rule(view, name))
        if "set_aside" in view.var:
            imposed = ~view.var["set_aside"].isin(("", *_LEARNED_REASONS)).to_numpy()
            result.reasons[imposed] = REASONS.index("sex chromosome")
        store(part, result)
    return part

"""Positions for features that come without any, from a table of genes or a Xena probe map."""

import copy
from collections.abc import Collection

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._base.log import examples, log
from ..._core import genes
from .._formats.settings import Settings
from .._parsing.genome import read_genes
from .._parsing.tables import Table, open_table


def _probes(table: Table, build: str | None) -> pd.DataFrame:
    """A probe map's positions and genes by its ``id`` column; empty for another table."""
    ids, symbols = table.find("id"), table.find("gene")
    if ids is None or symbols is None:
        return pd.DataFrame()
    by_id = copy.copy(table)
    by_id.header = [{ids: "gene", symbols: ""}.get(at, name) for at, name in enumerate(table.header)]
    named = table.read({"id": ids, "gene": symbols}).drop_duplicates("id").set_index("id")["gene"]
    # A probe in several genes lists them all, and one in none has a point.
    return read_genes(by_id, build)[0].assign(gene=named.str.split(",").str[0].replace(".", ""))


def place_genes(views: Collection[AnnData], settings: Settings) -> None:
    """Place features by their own names, or else by their genes under any name."""
    unplaced = [view for view in views if "start" not in view.var]
    if settings.genes is None or not unplaced:
        return
    table = open_table(settings.genes, "The table of genes")
    positions, build = read_genes(table, settings.genes_build)
    probes = _probes(table, settings.genes_build)
    for view in unplaced:
        names = view.var_names
        if 2 * names.isin(probes.index).sum() > len(names):
            found = probes.reindex(names)
            found["gene"] = view.var.get("gene", found["gene"].fillna(""))
        else:
            symbols = view.var["gene"].astype(str) if "gene" in view.var else names
            rows = genes.match(np.where(names.isin(positions.index), names, symbols), positions.index)
            found = positions.reset_index(drop=True).reindex(rows).set_axis(names)
        if found["start"].notna().any():
            stated = view.var["chromosome"].astype(object) if "chromosome" in view.var else ""
            found["chromosome"] = found["chromosome"].where(found["start"].notna(), stated)
            view.var[list(found.columns)] = found
            view.uns |= {} if build is None else {"build": build}
    if not any("start" in view.var for view in views):
        log.warning(
            f"{table.label} places no feature: it has {examples(positions.index)}, "
            f"and the views have {examples(unplaced[0].var_names)}."
        )

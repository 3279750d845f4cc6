"""The tables that a run writes."""

import pandas as pd

from .._core.answers import current
from .._models.protocol import Fit

DECIMALS = 4
# No p-value: the same data made the subtypes.
_MARKER_COLUMNS = (
    *("group", "view", "feature", "symbol", "n", "direction", "effect"),
    *("share", "share_rest", "mean", "mean_rest"),
)


def subtype_table(fit: Fit) -> pd.DataFrame:
    """A row a patient. The first three columns are the same for every model."""
    table = fit.model.patient_table(fit)
    columns = dict.fromkeys(["subtype", "confidence", "p_fused", *table.columns])
    return rounded(table.reindex(columns=list(columns))).rename_axis("patient")


def group_tables(fit: Fit) -> dict[str, pd.DataFrame]:
    """The tables that name no patient, for the analyses that are stored."""
    tables = {"features": rounded(fit.model.feature_table(fit))}
    if described := current(fit.mdata, fit.key, "describe"):
        tables["descriptions"] = described["summary"]
    if (markers := current(fit.mdata, fit.key, "markers")) is not None:
        tables["markers"] = rounded(markers[markers.columns.intersection(_MARKER_COLUMNS)])
    if enriched := current(fit.mdata, fit.key, "enrichment"):
        tables["pathways"] = enriched["table"].drop(columns="in_map").dropna(axis=1, how="all")
    return {name: table.rename(columns={"group": "subtype"}) for name, table in tables.items()}


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(dict.fromkeys(table.select_dtypes("float32").columns, float)).round(DECIMALS)

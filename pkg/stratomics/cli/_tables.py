"""The tables that a run writes."""

import pandas as pd

from .._models.protocol import Fit

DECIMALS = 4


def subtype_table(fit: Fit) -> pd.DataFrame:
    """A row a patient. The first three columns are the same for every model."""
    table = fit.model.patient_table(fit)
    columns = dict.fromkeys(["subtype", "confidence", "p_fused", *table.columns])
    return rounded(table.reindex(columns=list(columns))).rename_axis("patient")


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(dict.fromkeys(table.select_dtypes("float32").columns, float)).round(DECIMALS)

"""The tables that a run writes."""

import pandas as pd
from mudata import MuData

from .._views import features_in_use

_PATIENT_FIELDS = {
    "confidence": "confidence",
    "p_fused": "p_fused",
    "fused": "fused_subtype",
    "fine": "fine_subtype",
    "broad": "broad_subtype",
}
_FEATURE_FIELDS = ("p_selected", "log_bayes_factor", "weight")
_ANNOTATION = ("gene", "chromosome", "start", "end")
DECIMALS = 4


def subtype_table(cohort: MuData, key: str) -> pd.DataFrame:
    """A row a patient: the subtype, how sure it is, and for the fusion model each view's own cluster."""
    table = pd.DataFrame({"subtype": cohort.obs[key], "confidence": float("nan"), "p_fused": float("nan")})
    for field, column in _PATIENT_FIELDS.items():
        if f"{key}_{field}" in cohort.obs:
            table[column] = cohort.obs[f"{key}_{field}"]
    for name in cohort.uns[key]["params"].get("views", ()):
        if key in cohort.mod[name].obs:
            table[f"cluster_{name}"] = cohort.mod[name].obs[key]
    return _rounded(table).rename_axis("patient")


def feature_table(cohort: MuData, key: str) -> pd.DataFrame:
    """The fusion model's features, the most telling first; for other models, the subgroups' profiles."""
    fit = cohort.uns[key]
    if fit["model"] != "psdf":
        return _rounded(fit["profiles"])
    tables = []
    for name in fit["params"]["views"]:
        var = cohort.mod[name].var
        table = pd.DataFrame({"view": name, "feature": var.index}, index=var.index)
        for field in _FEATURE_FIELDS:
            table[field] = var[f"{key}_{field}"]
        reasons = var["set_aside"].astype(object) if "set_aside" in var else pd.Series("", index=var.index)
        table["left_out"] = reasons.mask((reasons == "") & ~features_in_use(cohort.mod[name]), "not selected")
        for column in var.columns.intersection(_ANNOTATION):
            table[column] = var[column].convert_dtypes()
        tables.append(table.sort_values("log_bayes_factor", ascending=False, kind="stable"))
    return _rounded(pd.concat(tables, ignore_index=True))


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(dict.fromkeys(table.select_dtypes("float32").columns, float)).round(DECIMALS)

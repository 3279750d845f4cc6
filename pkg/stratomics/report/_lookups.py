"""The two long tables, in which a reader looks up a gene or a patient."""

import pandas as pd

from .. import pl
from .._core.answers import current
from .._models.protocol import Fit
from ._blocks import Lookup, Section, columns_of
from ._summary import CONFIDENT

MAX_FEATURES = 100_000


def genes(fit: Fit) -> Section:
    """Each feature's effect in each subtype, the largest first."""
    markers = current(fit.mdata, fit.key, "markers")
    if markers is None or markers.empty:
        return Section("genes", "Genes", [])
    features = ["symbol", "feature", "view"]
    effects = markers.groupby([*features, "group"], observed=True, dropna=False)["effect"].first().unstack()
    effects = effects[[label for label in fit.sizes.index if label in effects]]
    largest = effects.abs().max(axis=1).reset_index(drop=True).sort_values(ascending=False, kind="stable")
    effects = effects.iloc[largest.index[:MAX_FEATURES]]
    names = effects.index.to_frame(index=False).astype(object).set_axis(["Gene", "Feature", "View"], axis=1)
    names["Gene"] = names["Gene"].where(names["Gene"].notna() & (names["Gene"] != ""), names["Feature"])
    if names["Gene"].equals(names["Feature"]):
        del names["Feature"]
    values = pd.DataFrame(effects.to_numpy(float), columns=[f"Subtype {label}" for label in effects])
    text = (
        "Each subtype against all other patients. For measured values the effect is a difference in standard "
        "deviations. For copy number and mutations it is a difference in the share of patients: positive for "
        "more gains or mutations, negative for more losses. A feature that the fit set aside, such as one "
        "on a sex chromosome or with few reads, is not listed."
    )
    if len(largest) > MAX_FEATURES:
        text += f" These are the {MAX_FEATURES:,} largest of {len(largest):,}; the saved result has them all."
    data = columns_of(pd.concat([names, values], axis=1), decimals=2)
    return Section("genes", "Genes", [text, Lookup("gene", data, names.shape[1] - 1, "View", {}, {})])


def patients(fit: Fit) -> Section:
    """What the fit says of each patient. It holds no clinical column."""
    table = fit.patients
    if "second" in table:
        table["second"] = table["second"].where(table["confidence"] < CONFIDENT)
    table = table[[name for name in table if name == "subtype" or table[name].notna().any()]]
    fields = [fit.model.field(name) for name in table]
    table = table.set_axis([field.header for field in fields], axis=1).reset_index(names="Patient")
    legend = {field.header: field.meaning for field in fields}
    if "second" in fit.patients:
        second = fit.model.field("second")
        legend[second.header] = f"{second.meaning} Shown where the confidence is below {CONFIDENT}."
        legend = {header: meaning for header, meaning in legend.items() if header in table}
    lookup = Lookup(
        "patient", columns_of(table, decimals=3), 1, "Subtype", pl.palette(fit.mdata, fit.key), legend
    )
    return Section("patients", "Patients", [lookup])

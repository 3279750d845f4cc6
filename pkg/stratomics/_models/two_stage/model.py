"""The two stages, as the front ends see them."""

from types import MappingProxyType

import pandas as pd
from mudata import MuData

from ..mixed.family import LatentClassModel
from ..protocol import Exhibit, Field, Fit

_HEADERS = {
    "subgroup": "Subgroup",
    "n_patients": "Patients",
    "n_subtypes": "Subtypes within",
    "chain_agreement": "Chain agreement",
}


class TwoStage(LatentClassModel):
    name = function = "two_stage"
    size_argument = "n_subgroups"
    groups = "clinical subgroups"
    citation = (
        "two stages: a product multinomial mixture of the phenotypes, then patient-specific data fusion "
        "within each subgroup"
    )
    own_fields = MappingProxyType(
        {"broad": Field("broad_subtype", "Clinical subgroup", "The group that the phenotypes alone give.")}
    )

    def assign(self, fit: Fit, new: MuData) -> pd.DataFrame:
        from .fit import assign

        return assign(fit.mdata, fit.key, new)

    def exhibits(self, fit: Fit) -> list[Exhibit]:
        caption = "The clinical subgroups, and the molecular subtypes within each"
        return [
            *super().exhibits(fit),
            Exhibit("subtypes", caption, fit.record["stages"].rename(columns=_HEADERS)),
        ]


MODEL = TwoStage()

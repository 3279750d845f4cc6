"""The two stages, as the front ends see them."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import pandas as pd
from mudata import MuData

from ..._core.words import counted, listed
from ..evidence import wording
from ..mixed.family import LatentClassModel
from ..mixed.specification import PREDICTIVE, Specification, finite_mixture_model
from ..protocol import Exhibit, Field, Fit

_HEADERS = {
    "subgroup": "Subgroup",
    "n_patients": "Patients",
    "n_subtypes": "Subtypes within",
    "p_value": "p against one cloud",
    "n_gaps": "Gaps between them",
}


class TwoStage(LatentClassModel):
    name = function = "two_stage"
    size_argument = "n_subgroups"
    noun = "clinical subgroup"
    citation = "a product multinomial mixture (Dunson and Xing 2009, JASA 104:1042)"
    own_fields = MappingProxyType(
        {
            **wording.FIELDS,
            "broad": Field("broad_subtype", "Clinical subgroup", "The group that the phenotypes alone give."),
        }
    )

    def predictive(self, params: Mapping[str, Any]) -> Specification:
        return finite_mixture_model("n_subgroups", PREDICTIVE)

    def assign(self, fit: Fit, new: MuData) -> pd.DataFrame:
        from .assign import assign

        return assign(fit, new)

    def headline(self, fit: Fit) -> str:
        stages = fit.record["stages"]
        if "evidence" not in fit.record or (stages["n_subtypes"] == 1).all():
            return super().headline(fit)
        patients, gaps = counted(stages["n_patients"].sum(), "patient"), fit.record["evidence"]["gaps"]["gap"]
        start = f"{patients} fall into {stages['n_subtypes'].sum()} subtypes"
        if len(stages) == 1:
            start += " by their molecular data alone"
        else:
            start += f" within {len(stages)} {'requested ' * self.was_requested(fit)}clinical subgroups"
        return (
            f"{start}."
            if gaps.any() or stages["n_gaps"].any()
            else f"{start}; all are strata of a continuum."
        )

    def method(self, fit: Fit) -> str:
        second = "patient-specific data fusion"
        if "evidence" in fit.record:
            second = (
                "the default method of the function psdf: a test against one Gaussian cloud, then k-means on "
                "principal components, at a number chosen by replicability"
            )
        return (
            f"{super().method(fit)} Each subgroup with at least {fit.params['min_patients']} patients who "
            f"have molecular data ({listed(fit.params['views'])}) was then divided on its own, by {second}."
        )

    def evidence(self, fit: Fit) -> list[str]:
        said, stages = super().evidence(fit), fit.record["stages"]
        if "evidence" not in fit.record:
            return said
        # The rest is about the clinical subgroups' number and borders.
        said = [f"First, by the phenotypes alone. {said[0]}", *said[1:] * (len(stages) > 1)]
        tested, divided = stages["p_value"].notna().sum(), stages[stages["n_subtypes"] > 1]
        parts = [
            f"subgroup {row.subgroup} holds {row.n_subtypes} "
            f"{'subtypes' if row.n_gaps else 'strata of a continuum'} (p = {row.p_value:.2g})"
            for row in divided.itertuples()
        ]
        return [
            *said,
            f"Then the molecular data of {counted(tested, 'subgroup')} were tested against one cloud, "
            f"without adjustment for the number of tests: {listed(parts) or 'none was divided'}.",
        ]

    def exhibits(self, fit: Fit) -> list[Exhibit]:
        stages = fit.record["stages"]
        table = stages[stages.columns.intersection(list(_HEADERS))].rename(columns=_HEADERS)
        caption = "The clinical subgroups, and the molecular subtypes within each."
        return [*super().exhibits(fit), Exhibit("subtypes", caption, table)]


MODEL = TwoStage()

"""The mixed factor model and its baselines, as the front ends see them."""

import pandas as pd
from mudata import MuData

from ..protocol import Exhibit, Fit, Model, Picture, chains_text
from ..registry import fitted


class LatentClassModel(Model):
    citation: str
    groups = "subtypes"
    main_plot = "subgroups"
    findings = ("mutual_information",)

    def assign(self, fit: Fit, new: MuData) -> pd.DataFrame:
        from .fit import subgroup_probabilities

        return subgroup_probabilities(fit.record, new)

    def method(self, fit: Fit) -> str:
        return f"Subtypes were sought by {self.citation}. {chains_text(fit)}"

    def feature_table(self, fit: Fit) -> pd.DataFrame:
        return fit.record["profiles"]

    def evidence(self, fit: Fit) -> list[str]:
        tried, size = fit.record.get("search", pd.DataFrame()), self.size_argument
        was_given = size in fit.params and (size not in tried or tried[size].nunique() == 1)
        asked = [f"The number of {self.groups} was requested, not learned from the data."] * was_given
        return [*asked, *super().evidence(fit)]

    def exhibits(self, fit: Fit) -> list[Exhibit]:
        caption = "The estimated share of each level of a variable, in each subgroup."
        exhibits = [Exhibit("subtypes", caption, [Picture("subgroups", "Subgroup profiles")])]
        if "mutual_information" in fit.record:
            caption = "How strongly pairs of variables depend on each other under the model."
            exhibits.append(Exhibit("model", caption, [Picture("mutual_information", "Mutual information")]))
        if "search" in fit.record or "compare_models" in fit.mdata.uns:
            caption = "The log likelihood of held-out patients; higher is better."
            exhibits.append(Exhibit("model", caption, [Picture("model_comparison", "Comparison of models")]))
        return exhibits


def family_fit(mdata: MuData, key: str | None) -> Fit:
    """A fit of one of these models; by default the latest."""
    return fitted(mdata, key, holding="profiles", source="tl.mixed_factor or one of its baselines")

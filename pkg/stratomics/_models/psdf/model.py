"""Patient-specific data fusion, as the front ends see it."""

from types import MappingProxyType

import pandas as pd
from mudata import MuData

from ..._core.numbers import FUSED_ABOVE
from ..._core.views import features_in_use
from ..._core.words import listed, share
from ..protocol import Exhibit, Field, Fit, Model, Picture, chains_text

_FEATURE_FIELDS = ("p_selected", "log_bayes_factor", "weight")
_ANNOTATION = ("gene", "chromosome", "start", "end")


class Fusion(Model):
    name = function = "psdf"
    own_fields = MappingProxyType(
        {
            "p_fused": Field("p_fused", "P(fused)", "The probability that the two main views agree."),
            "fused": Field(
                "fused_subtype", "Subtype if fused", "The subtype, among patients whose views agree."
            ),
            "fine": Field("fine_subtype", "Fine subtype", "A finer group inside the subtype."),
        }
    )

    def assign(self, fit: Fit, new: MuData) -> pd.DataFrame:
        from .assign import assign

        return assign(fit.mdata, fit.key, new)

    def method(self, fit: Fit) -> str:
        return (
            "Subtypes were sought by patient-specific data fusion (Yuan, Savage and Markowetz 2011, PLoS "
            "Comput Biol 7:e1002227), a hierarchical Dirichlet process mixture with feature selection. "
            f"{chains_text(fit)}"
        )

    def patient_table(self, fit: Fit) -> pd.DataFrame:
        views = {name: fit.mdata.mod[name].obs for name in fit.params["views"]}
        clusters = {f"cluster_{name}": obs[fit.key] for name, obs in views.items() if fit.key in obs}
        return super().patient_table(fit).assign(**clusters)

    def feature_table(self, fit: Fit) -> pd.DataFrame:
        tables = []
        for name in fit.params["views"]:
            var = fit.mdata.mod[name].var
            table = pd.DataFrame({"view": name, "feature": var.index}, index=var.index)
            for field in _FEATURE_FIELDS:
                table[field] = var[f"{fit.key}_{field}"]
            reasons = (
                var["set_aside"].astype(object) if "set_aside" in var else pd.Series("", index=var.index)
            )
            table["left_out"] = reasons.mask(
                (reasons == "") & ~features_in_use(fit.mdata.mod[name]), "not selected"
            )
            for column in var.columns.intersection(_ANNOTATION):
                table[column] = var[column].convert_dtypes()
            tables.append(table.sort_values("log_bayes_factor", ascending=False, kind="stable"))
        return pd.concat(tables, ignore_index=True)

    def evidence(self, fit: Fit) -> list[str]:
        asked = ["The number of subtypes was requested, not learned from the data."] * (
            "n_subtypes" in fit.params
        )
        return [*asked, *super().evidence(fit)]

    def remarks(self, fit: Fit) -> list[str]:
        p_fused, views = fit.patients["p_fused"].dropna(), listed(fit.params["main_views"])
        if p_fused.empty:
            return []
        if fit.params.get("fusion_prior") in {0, 1}:
            return [f"Whether the views {views} agree was fixed by the fusion prior, not learned."]
        fused = share(int((p_fused > FUSED_ABOVE).sum()), len(p_fused))
        return [f"Among those who have both {views}, the two views probably agree (are “fused”) in {fused}."]

    def exhibits(self, fit: Fit) -> list[Exhibit]:
        exhibits, p_fused = [], fit.patients["p_fused"]
        if 2 in fit.record["levels"].index:
            caption = (
                "The cohort divided more coarsely and more finely. Bands are patients, in the colour of "
                "their subtype. Stability is how well separate chains agree on a level, where 1 is fully."
            )
            exhibits.append(Exhibit("subtypes", caption, [Picture("levels", "Hierarchy of subtypes")]))
        selections: list[tuple[str, str | None]] = [("all", None)]
        if p_fused.notna().any():
            caption = "Each patient's probability that the main views agree; above the line, “fused”."
            exhibits.append(Exhibit("model", caption, [Picture("fusion", "Fusion probabilities")]))
            if (p_fused > FUSED_ABOVE).sum() > 1:
                selections.append(("fused", None))
            if (p_fused <= FUSED_ABOVE).sum() > 1:
                selections += [("unfused", str(view)) for view in fit.params["main_views"]]
        matrices = [
            Picture("similarity", f"Similarity of {patients} patients", {"patients": patients, "view": view})
            for patients, view in selections
        ]
        caption = (
            "How often two patients share a cluster: on average over the main views, or in the view named. "
            "The model's clusters are finer than the subtypes. Dark blocks on the diagonal are firm groups; "
            "shading between blocks shows groups that are not always told apart."
        )
        exhibits.append(Exhibit("model", caption, matrices))
        caption = (
            "The evidence that each feature differs between clusters. Selected: probability above one half."
        )
        return [*exhibits, Exhibit("model", caption, [Picture("features", "Evidence for each feature")])]


MODEL = Fusion()

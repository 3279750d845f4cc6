"""Patient-specific data fusion, as the front ends see it."""

from types import MappingProxyType

import pandas as pd
from mudata import MuData

from ..._core.numbers import FUSED_ABOVE
from ..._core.views import features_in_use
from ..._core.words import listed, share
from ..constants import Constants
from ..evidence import wording
from ..protocol import Exhibit, Field, Fit, Model, Picture, chains_text

_FEATURE_FIELDS = ("p_selected", "log_bayes_factor", "weight")
_ANNOTATION = ("gene", "chromosome", "start", "end")
_VIEW_HEADERS = {
    "contribution": "Share of the differences between subtypes",
    "explained": "Its leading variation that subtypes explain",
    "agreement": "Patients given their subtype by it alone",
}


class Fusion(Model):
    name = function = "psdf"
    own_likelihood = False
    own_fields = MappingProxyType(
        {
            **wording.FIELDS,
            "cluster": Field(
                "posterior_cluster",
                "Posterior cluster",
                "The fine cluster that the sampler alone gives; not a subtype.",
            ),
            "p_fused": Field("p_fused", "P(fused)", "The probability that the two main views agree."),
            "fused": Field(
                "fused_subtype", "Subtype if fused", "The subtype, among patients whose views agree."
            ),
            "fine": Field("fine_subtype", "Fine subtype", "A finer group inside the subtype."),
        }
    )

    def assign(self, fit: Fit, new: MuData) -> pd.DataFrame:
        from .new_patients import p_fused_of

        return p_fused_of(fit.mdata, fit.key, new).to_frame("p_fused")

    def field(self, name: str) -> Field:
        if name.startswith("by_"):
            view = name.removeprefix("by_")
            return Field(f"subtype_{name}", f"By {view}", f"The subtype that {view} alone gives.")
        return super().field(name)

    def method(self, fit: Fit) -> str:
        fusion = (
            "patient-specific data fusion (Yuan, Savage and Markowetz 2011, PLoS Comput Biol 7:e1002227), a "
            f"hierarchical Dirichlet process mixture with feature selection. {chains_text(fit)}"
        )
        if "evidence" not in fit.record:
            return f"Subtypes were sought by {fusion}"
        used = Constants(**fit.record["evidence"]["constants"])
        asked = (
            " The groups reported are the requested level of a hierarchy that joins and halves these."
        ) * ("n_subtypes" in fit.params)
        return (
            f"Each view was reduced to at most {used.n_factors} principal components, shrunk by their noise "
            f"and scaled to a total variance of 1 (leading views) or {used.minor_variance:g} (others). "
            f"The cohort was tested against {used.n_twins} Gaussian cohorts with the same covariance, by the "
            f"gain in likelihood of a mixture, and kept whole unless p ≤ {used.level:g}. k-means then "
            f"divided it, at the smallest number from 2 to {used.max_number} whose replicability between "
            f"halves of the patients ({used.n_splits} splits), beyond that of such cohorts, was within "
            f"{used.tolerance:g} of the best (where no excess reaches {used.least_excess:g}, replicability "
            f"itself is compared); any distant group behind a gap was then made a subtype of its own.{asked} "
            "The agreement of each patient's views, and the relevance of features, were estimated by "
            f"{fusion}"
        )

    def headline(self, fit: Fit) -> str:
        return wording.headline(fit) if "evidence" in fit.record else super().headline(fit)

    def is_settled(self, fit: Fit) -> bool:
        """Since format 2, the subtypes do not depend on the chains."""
        return "evidence" in fit.record or super().is_settled(fit)

    def patient_table(self, fit: Fit) -> pd.DataFrame:
        views = {name: fit.mdata.mod[name].obs for name in fit.params["views"]}
        # Each view numbers its clusters on its own, so they bear its name, lest they be compared.
        clusters = {
            f"cluster_{name}": obs[fit.key].astype("category").cat.rename_categories(f"{name}:".__add__)
            for name, obs in views.items()
            if fit.key in obs
        }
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
        if "evidence" in fit.record:
            return wording.paragraphs(fit)
        asked = "The number of subtypes was requested, not learned from the data."
        untested = (
            "This fit was made by an earlier version, which did not test its subtypes; fit it again for that."
        )
        return [*[asked] * ("n_subtypes" in fit.params), *super().evidence(fit), untested]

    def remarks(self, fit: Fit) -> list[str]:
        return [remark for remark in (_contributions(fit), _fused_share(fit)) if remark]

    def exhibits(self, fit: Fit) -> list[Exhibit]:
        exhibits, p_fused = [], fit.patients["p_fused"]
        if "evidence" in fit.record:
            exhibits += wording.exhibits(fit)
        if _contributions(fit):
            table = fit.record["evidence"]["views"]
            columns = {"View": table.index, "Patients": table["n_patients"].to_numpy()}
            columns |= {
                header: table[name].map("{:.0%}".format).to_numpy() for name, header in _VIEW_HEADERS.items()
            }
            exhibits.append(
                Exhibit("evidence", "What each view adds to the subtypes.", pd.DataFrame(columns))
            )
        if 2 in fit.record["levels"].index and len(fit.sizes) > 1:
            caption = "The cohort divided more coarsely and more finely. Bands are patients, by subtype."
            exhibits.append(Exhibit("subtypes", caption, [Picture("levels", "Hierarchy of subtypes")]))
        if p_fused.notna().any():
            caption = "Each patient's probability that the main views agree; above the line, “fused”."
            exhibits.append(Exhibit("model", caption, [Picture("fusion", "Fusion probabilities")]))
        if "evidence" not in fit.record or len(fit.sizes) < 2:
            caption = "How often two patients share one of the sampler's clusters, which are not subtypes."
            exhibits.append(Exhibit("model", caption, [Picture("similarity", "Similarity of patients")]))
        caption = (
            "The evidence that each feature differs between clusters. Selected: probability above one half."
        )
        return [*exhibits, Exhibit("model", caption, [Picture("features", "Evidence for each feature")])]


def _contributions(fit: Fit) -> str:
    table = fit.record.get("evidence", {}).get("views", ())
    if len(table) < 2 or len(fit.sizes) < 2:
        return ""
    parts = table["contribution"].sort_values(ascending=False, kind="stable").items()
    return f"Subtypes differ in {listed(f'{view} ({part:.0%})' for view, part in parts)}."


def _fused_share(fit: Fit) -> str:
    p_fused, views = fit.patients["p_fused"].dropna(), listed(fit.params["main_views"])
    if p_fused.empty:
        return ""
    if fit.params.get("fusion_prior") in {0, 1}:
        return f"Whether the views {views} agree was fixed by the fusion prior, not learned."
    fused, run = share(int((p_fused > FUSED_ABOVE).sum()), len(p_fused)), fit.record["diagnostics"]
    said = f"Among those who have both {views}, the two views probably agree (are “fused”) in {fused}."
    if "evidence" in fit.record and not run["converged"]:
        said += " The chains were too few to settle who is fused; run more before relying on that."
    return said


MODEL = Fusion()

"""The mixed factor model and its baselines, as the front ends see them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import pandas as pd
from mudata import MuData

from ..._base.log import log
from ..._core import answers
from ..._core.words import counted, listed
from ...chains import State
from ..evidence import wording
from ..protocol import Exhibit, Fit, Model, Picture, chains_text
from ..registry import fitted
from .scoring import subgroup_probabilities
from .specification import Specification
from .variables import encode

_RULES = {
    "replicability": "{n} is the largest number at which each replicates between halves of the patients.",
    "weak": "At no number does each of them replicate; {n} comes nearest.",
    "held-out likelihood": "The number was chosen to predict held-out patients, not for replicability.",
    "Dirichlet process": "The number was inferred by a Dirichlet process, which adds small groups freely.",
}
_UNTESTED = "This fit was made by an earlier version, which did not test its groups; fit it again for that."


class LatentClassModel(Model):
    citation: str
    noun = "subgroup"
    main_plot = "subgroups"
    findings = ("mutual_information",)
    own_fields = wording.FIELDS

    @abstractmethod
    def predictive(self, params: Mapping[str, Any]) -> Specification:
        """The model of a fit with these parameters, with its sizes left to what predicts best."""

    def assign(self, fit: Fit, new: MuData) -> pd.DataFrame:
        return subgroup_probabilities(fit.record, new)

    def feature_table(self, fit: Fit) -> pd.DataFrame:
        return fit.record["profiles"]

    def was_requested(self, fit: Fit) -> bool:
        if "size_rule" in fit.params:
            return bool(fit.params["size_rule"] == "requested")
        tried, size = fit.record.get("search", pd.DataFrame()), self.size_argument
        return size in fit.params and (size not in tried or tried[size].nunique() == 1)

    def headline(self, fit: Fit) -> str:
        if "evidence" not in fit.record:
            return super().headline(fit)
        if len(fit.sizes) > 1 and not fit.record["evidence"]["structure"] and not self.was_requested(fit):
            return (
                f"{counted(fit.sizes.sum(), 'patient')} were divided into {len(fit.sizes)} groups for the "
                f"sake of prediction; the data themselves show no {self.noun}s."
            )
        return wording.headline(fit, self.noun, asked=self.was_requested(fit))

    def evidence(self, fit: Fit) -> list[str]:
        if "evidence" not in fit.record:
            asked = [f"The number of {self.noun}s was requested, not learned from the data."]
            return [*asked * self.was_requested(fit), *super().evidence(fit), _UNTESTED]
        found, rule = fit.record["evidence"], str(fit.params["size_rule"])
        sentence = _RULES.get("weak" if found["is_weak"] else rule, "").format(n=found["best_number"])
        said = wording.paragraphs(fit, self.noun, asked=self.was_requested(fit), rule=sentence)
        return [*said, *super().evidence(fit)] if len(found["subtypes"]) > 1 else said

    def method(self, fit: Fit) -> str:
        params, views = fit.params, fit.record["variables"]["view"].astype(str)
        variables = [f"the phenotypes {listed(params['phenotypes'], 30)}"] if "phenotypes" in params else []
        variables += [
            f"{counted(n, 'feature')} of {view}" for view, n in views[views != ""].value_counts().items()
        ]
        said = [f"Patients were grouped by {self.citation}, fitted to {listed(variables)}."]
        if "evidence" in fit.record:
            said += _method_of_evidence(fit)
        if "n_topics" in params:
            how = "the fewest within one standard error of the best cross-validated likelihood"
            searched = "search" in fit.record and fit.record["search"]["n_topics"].nunique() > 1
            said.append(f"The model had {counted(params['n_topics'], 'topic')}{f', {how}' * searched}.")
        said.append(chains_text(fit))
        if (n_kept := fit.record["diagnostics"].get("n_chains_kept", params["n_chains"])) < params[
            "n_chains"
        ]:
            said.append(f"The {n_kept} chains of highest mean log likelihood were kept.")
        return " ".join(said)

    def exhibits(self, fit: Fit) -> list[Exhibit]:
        caption = "The estimated share of each level of a variable, in each subgroup."
        exhibits = [Exhibit("subtypes", caption, [Picture("subgroups", "Subgroup profiles")])]
        if "evidence" in fit.record:
            exhibits += wording.exhibits(fit, self.noun)
        if "mutual_information" in fit.record:
            caption = "How strongly pairs of variables depend on each other under the model."
            exhibits.append(Exhibit("model", caption, [Picture("mutual_information", "Mutual information")]))
        if "search" in fit.record or holds_comparison(fit.mdata):
            caption = "The log likelihood of held-out patients; higher is better."
            exhibits.append(Exhibit("model", caption, [Picture("model_comparison", "Comparison of models")]))
        return exhibits


def _method_of_evidence(fit: Fit) -> list[str]:
    used, rule = fit.record["evidence"]["constants"], fit.params["size_rule"]
    test = (
        f"The cohort was tested against {used['n_twins']} cohorts drawn from a Gaussian copula with the same "
        "level frequencies and correlations, by the gain in likelihood of a mixture on principal components."
    )
    number = {
        "replicability": (
            f"It was kept whole unless p ≤ {used['level']:g}. Otherwise the number of groups was the "
            f"largest, up to {used['max_number']}, at which disjoint halves of the patients "
            f"({used['n_splits']} splits) agreed no worse than in such cohorts, and the worst matched "
            f"group had a mean Dice coefficient of {used['min_overlap']:g} or more."
        ),
        "held-out likelihood": (
            "The number of groups was the smallest within one standard error of the best cross-validated "
            "likelihood."
        ),
        "Dirichlet process": "The number of groups was inferred under a Dirichlet process prior.",
        "requested": "The number of groups was fixed beforehand.",
    }[rule]
    confidence = f"Confidences were calibrated on {used['n_refits']} refits to random halves of the patients."
    if fit.record["evidence"]["is_weak"]:
        number += " As no number met this, the one with the highest such coefficient was taken."
    return [test, number, *[confidence] * (len(fit.record["subgroups"]) > 1)]


def family_fit(mdata: MuData, key: str | None) -> Fit:
    """A fit of one of these models; by default the latest."""
    return fitted(mdata, key, holding="profiles", source="tl.mixed_factor or one of its baselines")


def draws_that_predict_best(fit: Fit, n_jobs: int) -> State:
    """A fit's own draws, unless its size was chosen by replicability: then those of a new, predictive fit."""
    from .fit import predictive_draws

    if fit.params.get("size_rule") != "replicability" or not isinstance(fit.model, LatentClassModel):
        return dict(fit.record["draws"])
    log.info("Fitting the same variables at the size that predicts best.")
    coding = fit.record["coding"]
    model, codes = fit.model.predictive(fit.params), encode(coding, fit.mdata)
    return predictive_draws(model, coding, codes, int(fit.params["rng"]), n_jobs) or dict(fit.record["draws"])


def is_comparison(entry: Any) -> bool:
    """Whether an entry of `uns` is a result of `tl.compare_models`."""
    table = entry.get("table") if isinstance(entry, Mapping) and "patients" in entry else None
    return isinstance(table, pd.DataFrame) and "difference_se" in table


def holds_comparison(mdata: MuData) -> bool:
    """Whether there is a comparison under the default key, of the data as they are now."""
    entry = mdata.uns.get("compare_models")
    return is_comparison(entry) and (
        "based_on" not in entry or answers.current(mdata, "compare_models", "compare_models") is not None
    )

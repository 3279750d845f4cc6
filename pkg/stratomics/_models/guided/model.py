"""Guided subtypes, as the front ends see them."""

import math
from types import MappingProxyType

import numpy as np
import pandas as pd
from mudata import MuData

from ..._core.kinds import kind_of
from ..._core.numbers import p_clause, permutation_clause
from ..._core.renaming import subtype_names
from ..._core.words import counted, listed
from ..factors import from_stored
from ..protocol import Exhibit, Field, Fit, Model
from . import fit as fitting
from .outcomes import outcome_values
from .rule import RIDGE

_ALPHA = 0.05


class Guided(Model):
    name, function = "guided", "guided_subtypes"
    own_fields = MappingProxyType(
        {"risk": Field("risk", "Risk score", "The predicted outcome, in standard deviations from the mean.")}
    )

    def assign(self, fit: Fit, new: MuData) -> pd.DataFrame:
        return fitting.assign(fit.record, new)

    def is_settled(self, fit: Fit) -> bool:
        return bool(fit.record["cross_fit"]["p_value"] < _ALPHA)

    def headline(self, fit: Fit) -> str:
        sizes, outcome = fit.sizes, _outcome_name(fit)
        patients = counted(sizes.sum(), "patient")
        if self.is_settled(fit):
            return f"{patients} fall into {len(sizes)} subtypes that predict {outcome}."
        return f"No subtypes were found that clearly predict {outcome} among {patients}."

    def evidence(self, fit: Fit) -> list[str]:
        test, outcome = fit.record["cross_fit"], _outcome_name(fit)
        shuffles = (
            f"{permutation_clause(test['p_value'], test['n_permutations'])}, against "
            f"{test['n_permutations']:,} complete runs on shuffled outcomes"
        )
        figure = f"were tested against {outcome} ({shuffles})"
        if not math.isnan(test["concordance"]):
            figure = (
                f"have a concordance of {test['concordance']:.2f} with {outcome} (0.5 is chance; {shuffles})"
            )
        text = (
            "Each patient's subtype comes from a rule learned without their own outcome, and every figure "
            f"here uses these cross-fitted subtypes. In {counted(test['n_patients'], 'patient')}, they "
            f"{figure}."
        )
        if not self.is_settled(fit):
            text += " So the groups shown may be no more than a division of noise."
        return [text]

    def remarks(self, fit: Fit) -> list[str]:
        return [_order(fit), _added(fit)]

    def exhibits(self, fit: Fit) -> list[Exhibit]:
        test = fit.record["cross_fit"]
        exhibits = []
        if test["kind"] != "survival":
            caption = f"The outcome, {_outcome_name(fit)}, in each cross-fitted subtype"
            exhibits.append(Exhibit("subtypes", caption, _outcome_by_subtype(fit)))
        if "risk" in fit.patients:
            added = fit.record.get("added", {})
            covariates = listed(np.ravel(added.get("covariates", [])))
            rows = {"Subtypes": test["concordance"], "Risk score": test["risk_concordance"]}
            if covariates and "concordance" in added:
                rows[f"Cox model of {covariates}"] = added["concordance_without"]
                rows["The same with the subtypes"] = added["concordance"]
            table = pd.DataFrame(rows.items(), columns=["Predictor", "Concordance"])
            caption = (
                "The share of pairs of patients whose outcomes are put in the right order; 0.5 is chance"
            )
            exhibits.append(Exhibit("evidence", caption, table))
        return exhibits

    def feature_table(self, fit: Fit) -> pd.DataFrame:
        """Each feature's coefficient in the risk score, by view and then by size."""
        views = [str(name) for name in np.ravel(fit.params["views"])]
        scores = fitting.stored_rules(fit.record).scores[-1]
        slopes, tables = scores[0, :-1] * np.ravel(fit.record["factor_weights"]), []
        for name, projection in from_stored(fit.record["projections"], views).items():
            own, slopes = np.split(slopes, [projection.loadings.shape[1]])
            weights = (projection.scale * (projection.loadings @ own)).reshape(len(projection.features), -1)
            kind = kind_of(fit.mdata.mod[name], name)
            # A call has a column for a loss and one for a gain; its weight is for a step of one.
            weights = (weights[:, 1] - weights[:, 0]) / 2 if kind == "calls" else weights[:, 0]
            has_one = len(scores) == 1 and kind != "categorical"
            table = pd.DataFrame({"view": name, "feature": projection.features})
            table["risk_weight"] = weights if has_one else np.nan
            tables.append(table.sort_values("risk_weight", key=np.abs, ascending=False, kind="stable"))
        return pd.concat(tables, ignore_index=True)

    def method(self, fit: Fit) -> str:
        params, kind = fit.params, fit.record["cross_fit"]["kind"]
        width = max(np.shape(one["loadings"])[-1] for one in fit.record["projections"].values())
        target = {
            "survival": "the Peto-Peto scores of",
            "classes": "an indicator of each level of",
        }.get(kind, "the ranks of")
        return (
            f"Each view was reduced to at most {width} principal components, each divided by the square "
            "root of its standard deviation. Views were scaled to equal total variance, those of copy number "
            f"and mutations to {fitting.ALTERATION_WEIGHT:g} of it. Ridge regression (penalty {RIDGE:g}) of "
            f"{target} {_outcome_name(fit)} on these components gave a predicted outcome. Patients were "
            f"divided into {params['n_subtypes']} subtypes by k-means on the components and the prediction, "
            f"at equal variance. Labels were cross-fitted in {params['n_folds']} random folds (seed "
            f"{params['rng']}), so that no patient's outcome entered their own label. Their trend in the "
            f"outcome was tested by repeating the cross-fitting on {params['n_permutations']:,} permutations "
            "of the outcomes; variances in other tests of the outcome were multiplied by "
            f"{fit.record['cross_fit']['inflation']:.2f}, the inflation seen in those permutations."
        )


def _outcome_name(fit: Fit) -> str:
    if "outcome" in fit.params:
        return f"“{fit.params['outcome']}”"
    return "survival" if fit.params["time"] == "os_days" else f"the time to event ({fit.params['time']})"


def _order(fit: Fit) -> str:
    test, names = fit.record["cross_fit"], subtype_names(fit.mdata, fit.key)
    levels = list(np.ravel(test["levels"]))
    labels = [names.get(str(number), str(number)) for number in range(1, int(fit.params["n_subtypes"]) + 1)]
    if test["kind"] == "classes":
        pairs = (f"{label} for “{level}”" for label, level in zip(labels, levels, strict=True))
        return f"Each subtype stands for a level: {listed(pairs)}."
    rising = "risk" if test["kind"] == "survival" else f"chance of “{levels[-1]}”" if levels else "value"
    return f"The predicted {rising} rises from subtype {labels[0]} to subtype {labels[-1]}."


def _added(fit: Fit) -> str:
    added = fit.record.get("added", {})
    if not (covariates := listed(np.ravel(added.get("covariates", [])))):
        return "No clinical covariates were used, so it is not known what the subtypes add to age or stage."
    if math.isnan(added["p_value"]):
        return f"The subtypes cannot be told apart from {covariates}."
    verdict = "add to" if added["p_value"] < _ALPHA and MODEL.is_settled(fit) else "do not clearly add to"
    measure, part = ("concordance", "concordance") if "concordance" in added else ("R²", "explained")
    return (
        f"The subtypes {verdict} what {covariates} can predict ({p_clause(added['p_value'])}; {measure} "
        f"{added[f'{part}_without']:.2f} without them and {added[part]:.2f} with them, in "
        f"{counted(added['n_patients'], 'patient')})."
    )


def _outcome_by_subtype(fit: Fit) -> pd.DataFrame:
    values = outcome_values(fit.mdata.obs[fit.params["outcome"]], fit.params.get("event_values"))
    groups = values.groupby(fit.mdata.obs[fit.key], observed=True)
    if values.dtype == "category":
        shares = groups.value_counts(normalize=True, sort=False).unstack()
        figures = shares.map("{:.0%}".format).rename(columns=lambda level: f"“{level}”")
    else:
        figures = groups.median().to_frame("Median")
    table = pd.concat([groups.count().rename("Patients"), figures], axis=1)
    return table.rename(index=str).reset_index(names="Subtype")


MODEL = Guided()

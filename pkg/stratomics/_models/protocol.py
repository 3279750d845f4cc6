"""What the shell, the report, the plots, `tl.predict` and R ask of a model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import pandas as pd
from mudata import MuData

from .._core import store
from .._core.words import counted


class Field(NamedTuple):
    """One of a fit's columns in `obs`."""

    column: str
    """Its name in a table of patients."""
    header: str
    meaning: str


class Picture(NamedTuple):
    """A call of a function in `pl`, which is also given the fit's key."""

    plot: str
    title: str
    options: Mapping[str, Any] = MappingProxyType({})


class Exhibit(NamedTuple):
    """Pictures side by side, or a table whose headers need no key, for the report."""

    section: str
    """"subtypes", "evidence" or "model"."""
    caption: str
    content: list[Picture] | pd.DataFrame


class Fit(NamedTuple):
    """A stored fit with its model; see `registry.fitted`."""

    mdata: MuData
    key: str
    record: dict[str, Any]
    model: "Model"

    @property
    def params(self) -> dict[str, Any]:
        return dict(self.record["params"])

    @property
    def sizes(self) -> pd.Series:
        """The number of patients in each subtype that has any."""
        sizes = self.mdata.obs[self.key].value_counts(sort=False)
        return sizes[sizes > 0].rename(str)

    @property
    def features(self) -> dict[str, pd.Index]:
        return store.features_of(self.mdata, self.key)

    @property
    def patients(self) -> pd.DataFrame:
        """A row a patient and a column a field, under the fields' own names."""
        fields = store.fields_of(self.mdata, self.key)
        return self.mdata.obs[[store.column_name(self.key, field) for field in fields]].set_axis(
            fields, axis=1
        )


_COMMON_FIELDS = {
    "subtype": Field("subtype", "Subtype", "The subtype that fits the patient best."),
    "confidence": Field("confidence", "Confidence", "The probability of that subtype."),
}


class Model(ABC):
    """A model is fitted by a public function, which ends in `store.record_fit`. The rest it says here."""

    name: str
    """As stored with its fits, and the name of its folder."""
    function: str
    """Its function in `tl`."""
    size_argument: str = "n_subtypes"
    """The argument that fixes the number of groups."""
    own_fields: Mapping[str, Field] = MappingProxyType({})
    """What it writes to `obs` besides the subtype and its confidence."""
    main_plot: str = "heatmap"
    findings: tuple[str, ...] = ()
    """Functions in `tl` that take the fit's key, and that its report needs."""
    own_likelihood: bool = True
    """Whether `assign` gives the probabilities. If not, the classifier that a signature holds gives them."""

    @abstractmethod
    def assign(self, fit: Fit, new: MuData) -> pd.DataFrame:
        """For patients whom `pp.conform` has prepared, any of `own_fields` (NaN without data).

        With `own_likelihood`, each subtype's probability comes first, under the label that the fit gave it.
        """

    @abstractmethod
    def method(self, fit: Fit) -> str:
        """How the subtypes were made, in sentences for a paper, from the stored parameters."""

    def field(self, name: str) -> Field:
        return {**_COMMON_FIELDS, **self.own_fields}.get(name) or Field(name, name.replace("_", " "), "")

    def patient_table(self, fit: Fit) -> pd.DataFrame:
        """A row a patient, for subtypes.tsv."""
        return fit.patients.rename(columns=lambda name: self.field(name).column)

    def feature_table(self, fit: Fit) -> pd.DataFrame:
        """What the model learned about its variables, for features.tsv."""
        rows = [(view, feature) for view, features in fit.features.items() for feature in features]
        return pd.DataFrame(rows, columns=["view", "feature"])

    def headline(self, fit: Fit) -> str:
        """The first sentence of the summary."""
        sizes = fit.sizes
        patients = counted(sizes.sum(), "patient")
        if len(sizes) < 2:
            return f"No distinct subtypes were found among {patients}."
        return f"{patients} fall into {len(sizes)} {'' if self.is_settled(fit) else 'tentative '}subtypes."

    def is_settled(self, fit: Fit) -> bool:
        """Whether another run would give the same answer."""
        return bool(fit.record.get("diagnostics", {}).get("converged", True))

    def evidence(self, fit: Fit) -> list[str]:
        """Short paragraphs on how far the subtypes can be trusted."""
        run = fit.record.get("diagnostics")
        if run is None:
            return []
        if run["n_chains"] < 2 or math.isnan(run["chain_agreement"]):
            return [
                "No chains were compared, so it is not known whether another run would give the same answer."
            ]
        measure = f"adjusted Rand index {run['chain_agreement']:.2f}, where 1 is identical and 0 is chance"
        if run["converged"]:
            return [f"Independent halves of the {run['n_chains']} chains agree on this answer ({measure})."]
        return [
            f"The {run['n_chains']} chains did not settle on one answer (their halves agree with "
            f"{measure}), so another run may divide the patients differently. Run more or longer chains "
            "before relying on it."
        ]

    def remarks(self, fit: Fit) -> list[str]:
        """Short paragraphs on what else the model found."""
        return []

    def exhibits(self, fit: Fit) -> list[Exhibit]:
        """Its own figures and tables in the report."""
        return []


def chains_text(fit: Fit) -> str:
    """The sentence of a method that says what was run."""
    run = fit.record["diagnostics"]
    return (
        f"The posterior was sampled by {counted(run['n_chains'], 'Markov chain')} of "
        f"{counted(run['n_sweeps'], 'sweep')} each, burn-in included, from seed {fit.params['rng']}."
    )

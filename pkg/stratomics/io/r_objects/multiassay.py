"""A MultiAssayExperiment, taken apart for the matching of patients."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd
from anndata import AnnData
from mudata import MuData

from ..._base import checks
from ..._base.log import log
from ..._core.container import make_cohort
from .node import Node
from .tables import table
from .views import holds_view, view_of

Assay = str | Mapping[str, str] | None
Experiments = str | Iterable[str] | Mapping[str, str] | None


@dataclass
class MultiAssay:
    views: dict[str, AnnData]
    """The experiments. ``obs`` has their own ``colData``, and any further columns of the sample map."""
    clinical: pd.DataFrame | None
    patients: dict[str, str]
    """The id in ``colData`` that each sample belongs to."""

    def under_primary_ids(self, cohort: MuData) -> MuData:
        """Matching shortens a sample's barcode to its patient's, but results must fit back into colData."""
        primary: dict[str, str] = {}
        for view in cohort.mod.values():
            for patient, sample in view.obs["sample"].items():
                primary.setdefault(patient, self.patients.get(sample, patient))
        if all(patient == name for patient, name in primary.items()):
            return cohort
        for view in cohort.mod.values():
            view.obs_names = view.obs_names.map(primary)
        return make_cohort(cohort.mod, cohort.obs.rename(index=primary), uns=cohort.uns)


def is_multiassay(node: Node) -> bool:
    return node.attribute("ExperimentList") is not None


def _chosen(held: Mapping[str, Node], experiments: Experiments) -> dict[str, str]:
    """For each view, the name of its experiment."""
    if isinstance(experiments, Mapping):
        chosen = checks.choices("experiments", experiments.values(), list(held))
        return dict(zip(experiments, chosen, strict=True))
    if experiments is None:
        experiments = [name for name, experiment in held.items() if holds_view(experiment)]
        for name in held.keys() - set(experiments):
            log.warning(f"Left out the experiment {name!r}: a {held[name].description} holds no matrix.")
    return {name.replace("/", "_"): name for name in checks.choices("experiments", experiments, list(held))}


def multiassay(node: Node, assay: Assay = None, experiments: Experiments = None) -> MultiAssay:
    held = node.slot("ExperimentList", "listData").members()
    chosen = _chosen(held, experiments)
    assays = assay if isinstance(assay, Mapping) else dict.fromkeys(chosen, assay)
    checks.choices("assay's keys", list(assays), list(chosen))

    sample_map = table(node.slot("sampleMap")).astype(dict.fromkeys(("assay", "primary", "colname"), str))
    # Two experiments may each have a column "1" that belongs to another patient.
    is_ambiguous = (sample_map.groupby("colname")["primary"].nunique() > 1).any()
    views: dict[str, AnnData] = {}
    patients: dict[str, str] = {}
    for name, experiment in chosen.items():
        view = views[name] = view_of(held[experiment], assays.get(name))
        rows = sample_map[sample_map["assay"] == experiment].drop_duplicates("colname").set_index("colname")
        for column in rows.columns.difference(["assay", "primary", *view.obs]):
            view.obs[column] = rows[column].reindex(view.obs_names).array
        prefix = f"{name}:" if is_ambiguous else ""
        view.obs_names = prefix + view.obs_names
        patients.update(zip(prefix + rows.index, rows["primary"], strict=True))
    clinical = table(node.slot("colData"))
    return MultiAssay(views, clinical if clinical.shape[1] else None, patients)

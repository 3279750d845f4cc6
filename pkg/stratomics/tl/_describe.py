"""What each group is, in a line of words."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import log
from .._core import answers, provenance, store
from .._core.cross_fitting import cross_fit_of
from .._core.gene_sets import process_of
from .._core.grouping import Grouping, clinical_columns, grouping_of, table_of
from .._core.measures import is_technical
from .._core.views import cohort_rows
from .._core.words import duration, listed
from .._models.protocol import Fit
from .._models.psdf.subtypes import has_structure
from .._models.registry import fitted
from ..pp import alterations
from ._enrichment import enrichment, expression_view, ranked_hallmarks
from ._genomic_traits import copy_number_traits, mutation_traits, readable
from ._markers import markers_of_view
from ._traits import ALPHA, clinical_traits, joined

_TABLE_COLUMNS = {
    **dict.fromkeys(["group", "kind", "view", "name", "direction"], object),
    **dict.fromkeys(["value", "value_rest", "effect", "p_adjusted"], float),
    "text": object,
    "in_description": bool,
}
_ORDER = ("phenotype", "arm", "focal", "burden", "mutation", "pathway", "gene", "clinical", "survival")
_MOST_NAMED = {"phenotype": 4, "focal": 2, "burden": 2, "mutation": 3, "clinical": 2, "survival": 1}
_MOST_ROWS = 40
_GENES_LISTED, _GENES_NAMED, _PROCESSES_NAMED = 10, 3, 2
_LEAST_GENE_EFFECT = 0.5
_FEWEST_MARKERS = 3
_PAIRS_OF_A_SORT = 3
_LEAST_INFORMATION = 0.01


def describe(
    mdata: MuData, groupby: str | None = None, *, columns: str | Iterable[str] | None = None
) -> pd.DataFrame:
    """Say in a line what sets each group apart, such as "loss of 1p and 19q (94%); CIC mutated (62%)".

    It draws on chromosome arms, focal copy number, mutations, pathways, the strongest genes, clinical columns
    and survival. Percentages are of the group's patients. Genes need no positions. A fit whose views fail the
    test against one cloud gets no description from them, since any cut through a cloud has "markers".

    Parameters
    ----------
    mdata
        The cohort. Uses the stored answers of `tl.markers`, `tl.enrichment`, `tl.survival` and, for the
        latent class models, `tl.mutual_information`, and runs those that are missing.
    groupby
        The key of a fit of any model, or a column of ``mdata.obs``; by default the latest fit.
    columns
        The clinical columns to draw on, or ``[]`` for none. By default all but the outputs of fits, survival
        columns and technical ones, such as a batch.

    Returns
    -------
    DataFrame
        A row for each ``group``, with ``n_patients`` and ``description``, which is "" if nothing stands out.
        ``mdata.uns[groupby]["describe"]`` keeps it as ``summary``, beside:

        - ``table``: the findings behind it, and lesser ones. ``kind`` is "phenotype" (a column that the model
          fitted), "arm", "focal", "burden", "mutation", "pathway", "gene", "clinical" or "survival".
          ``view``, ``name`` and ``direction`` say what was found; ``value`` and ``value_rest`` are shares of
          patients, medians, or for genes means; ``effect`` is a difference of shares or in standard
          deviations. ``p_adjusted`` is NaN where a fit used these same data, and for genes and pathways.
          ``text`` is the finding in words, and ``in_description`` says whether the line has it.
        - ``pairs``: for the latent class models, the variables that depend on each other most, with
          ``first``, ``second``, their normalised mutual ``information`` and ``text``.
        - ``params``, whose ``withheld`` says why no group is described, and is otherwise "".

    Raises
    ------
    InputError
        If a column is absent, or the fit no longer matches the data.

    Examples
    --------
    >>> import stratomics as stx
    >>> lines = stx.tl.describe(stx.datasets.tcga_acc(), "COC").set_index("group")["description"]
    >>> "proliferation down" in lines["COC1"]
    True
    """
    arguments = dict(locals())
    with provenance.unchanging():
        grouping = grouping_of(mdata, groupby)
        fit = _fit_behind(mdata, grouping.name)
        if columns is None:
            names = [name for name in clinical_columns(mdata, grouping.name) if not is_technical(name)]
        else:
            names = arguments["columns"] = [columns] if isinstance(columns, str) else list(columns)
            names = names and checks.choices("columns", names, list(mdata.obs.columns))
        views, withheld = _scope(mdata, grouping, fit)
        if withheld:
            log.info(f"The groups of {grouping.name!r} are not described: {withheld}.")
        table = _findings(mdata, grouping, fit, names, views) if not withheld else pd.DataFrame()
        lines = {}
        if len(table):
            table = table.assign(group=np.array(grouping.labels, dtype=object)[table["code"].astype(int)])
            table["in_description"] = table["clause"] != ""
            said = table[table["in_description"]].drop_duplicates(["group", "clause"])
            lines = said.groupby("group")["clause"].agg("; ".join).to_dict()
        sizes = np.bincount(grouping.codes[grouping.codes >= 0], minlength=len(grouping.labels))
        rows = [
            {"group": label, "n_patients": size, "description": lines.get(label, "")}
            for label, size in zip(grouping.labels, sizes, strict=True)
        ]
        summary = table_of(rows, group=object, n_patients=int, description=object)
        answer: dict[str, Any] = {
            "summary": summary.copy(),
            "table": table_of(table.to_dict("records"), **_TABLE_COLUMNS),
            "params": {"groupby": grouping.name, "withheld": withheld},
        }
        if fit and not withheld and fit.key == grouping.name and "mutual_information" in fit.model.findings:
            answer["pairs"] = _pairs(fit)
        used = ["markers", "enrichment", "survival", "mutual_information"]
        read = {"columns": [grouping.name, *names], "views": list(mdata.mod), "calls": list(mdata.mod)}
        answers.keep(mdata, grouping.name, "describe", answer, arguments, answers=used, **read)
    return summary


def _fit_behind(mdata: MuData, column: str) -> Fit | None:
    """The fit that wrote a column, such as "psdf" or "psdf_fine"."""
    for key in sorted(store.fit_keys(mdata), key=lambda key: key != column):
        if column in (store.column_name(key, field) for field in store.fields_of(mdata, key)):
            return fitted(mdata, key)
    return None


def _is_one_cloud(fit: Fit) -> bool:
    """Whether the views that made the subtypes could not be told from one Gaussian cloud."""
    if "structure" in fit.record.get("evidence", {}):
        return not fit.record["evidence"]["structure"]
    if "cross_fit" in fit.record and fit.model.is_settled(fit):
        return False  # Stretches of a cloud that predict held-out outcomes are worth describing.
    views = [name for name, features in fit.features.items() if len(features)]
    return bool(views) and not has_structure(fit.mdata, views)


def _scope(mdata: MuData, grouping: Grouping, fit: Fit | None) -> tuple[list[str], str]:
    """The views to draw on, and the reason to describe no group, if there is one."""
    if len(grouping.labels) < 2:
        return [], "there is only one group"
    if fit is None or not _is_one_cloud(fit):
        return list(mdata.mod), ""
    if len(fit.params.get("phenotypes", [])):
        return [name for name in mdata.mod if name not in fit.features], ""
    return [], "the cohort could not be told from one cloud, and any division of a cloud has differences"


def _findings(
    mdata: MuData, grouping: Grouping, fit: Fit | None, columns: list[str], views: list[str]
) -> pd.DataFrame:
    """All findings by group and kind, with the ``clause`` of the line that has each, or ""."""
    n_groups = len(grouping.labels)
    fitted_views, phenotypes = ([], []) if fit is None else (fit.features, fit.params.get("phenotypes", []))
    clinical = clinical_traits(mdata.obs[columns], grouping.codes, n_groups)
    parts = [clinical.assign(kind=np.where(clinical["name"].isin(list(phenotypes)), "phenotype", "clinical"))]
    for name in views:
        view = mdata.mod[name]
        codes, measure = grouping.codes[cohort_rows(mdata, name)], alterations.measure_of(view, name)
        if measure == alterations.COPY_NUMBER:
            parts.append(copy_number_traits(view, name, codes, n_groups))
        elif measure in (alterations.MUTATIONS, alterations.LESIONS):
            parts.append(mutation_traits(view, name, codes, n_groups))
        elif measure == alterations.LEVELS:
            parts += _level_traits(mdata, grouping, name, is_fitted=name in fitted_views)
    table = joined(parts)
    table = joined([table, _survival(mdata, grouping, described=set(table["code"]))])
    if table.empty:
        return table
    table = table.reindex(columns=table.columns.union(["clause", "p_adjusted"], sort=False))
    table = table.astype({"clause": object, "p_adjusted": float})
    guides = np.ravel(cross_fit_of(mdata, grouping.name).get("columns", []))
    is_input = table["view"].isin(list(fitted_views)) | (table["kind"] == "phenotype")
    table.loc[is_input | ((table["kind"] == "clinical") & table["name"].isin(guides)), "p_adjusted"] = np.nan
    table = table.sort_values(["code", "kind"], key=_in_order, kind="stable")
    # Two views of copy number say the same things, and the first one's are said.
    first_view = table.groupby(["code", "kind"])["view"].transform("first")
    table.loc[(table["kind"] == "arm") & (table["view"] != first_view), "clause"] = ""
    # Where a finding's own code has not decided, the first few of each kind are said.
    is_open = table["clause"].isna()
    is_named = table.groupby(["code", "kind", is_open]).cumcount() < table["kind"].map(_MOST_NAMED)
    table["clause"] = np.where(is_open, np.where(is_named, table["text"], ""), table["clause"])
    return table[table.groupby(["code", "kind", "view"]).cumcount() < _MOST_ROWS]


def _in_order(column: pd.Series) -> pd.Series:
    return column.map(_ORDER.index) if column.name == "kind" else column


def _level_traits(mdata: MuData, grouping: Grouping, name: str, *, is_fitted: bool) -> Iterator[pd.DataFrame]:
    """A view's strongest genes, and for the expression view its pathways."""
    is_expression = name == expression_view(mdata)
    markers = markers_of_view(mdata, grouping, name, ranked=True)
    markers = markers[markers["p_adjusted"] < ALPHA / len(grouping.labels)]
    sets = _ranked_sets(mdata, grouping, name) if is_expression else None
    for code, label in enumerate(grouping.labels):
        own = markers[markers["group"] == label]
        if sets is not None:
            yield _pathways(sets[sets["group"] == label], set(own["gene"])).assign(code=code, view=name)
        own = own[own["effect"].abs() >= _LEAST_GENE_EFFECT].sort_values("effect", key=lambda e: -e.abs())
        own = own.groupby(own["effect"] > 0).head(10 * _GENES_LISTED)
        names = readable(*(own.get(each, own["gene"]).to_numpy() for each in ("gene", "symbol", "feature")))
        genes = pd.DataFrame({"name": names, "direction": np.where(own["effect"] > 0, "high", "low")})
        genes[["value", "value_rest", "effect"]] = own[["mean", "mean_rest", "effect"]].to_numpy(dtype=float)
        genes = genes.drop_duplicates("name").groupby("direction").head(_GENES_LISTED)
        genes = genes.assign(code=code, kind="gene", view=name, clause="")
        genes["text"] = [f"{row.direction} {row.name}" for row in genes.itertuples()]
        if len(genes) and (is_expression or is_fitted):
            best = genes[genes["direction"] == genes["direction"].iloc[0]].head(_GENES_NAMED)
            where = "" if is_expression else f" in {name}"
            genes.loc[best.index, "clause"] = f"{best['direction'].iloc[0]} {listed(best['name'])}{where}"
        yield genes


def _ranked_sets(mdata: MuData, grouping: Grouping, view: str) -> pd.DataFrame:
    """The stored pathways if they come from a ranked test of this view; otherwise the default's, not kept."""
    answer = answers.fresh(mdata, grouping.name, enrichment, groupby=grouping.name)
    if (answer["params"]["genes"], answer["params"].get("view")) == ("ranked", view):
        return answer["table"]
    return ranked_hallmarks(mdata, grouping, view)


def _pathways(sets: pd.DataFrame, markers: set[str]) -> pd.DataFrame:
    sets = sets[sets["p_adjusted"] < ALPHA].sort_values("effect", key=lambda effect: -effect.abs())
    # Genes of a pathway move together, so that it can stand out in a random group. Its genes then do not.
    sets = sets.loc[
        [len(markers.intersection(genes.split(", "))) >= _FEWEST_MARKERS for genes in sets["genes"]]
    ]
    table = pd.DataFrame({"name": sets["gene_set"], "direction": sets["direction"], "effect": sets["effect"]})
    table = table.astype({"name": object, "direction": object})
    processes = pd.Series([process_of(name) for name in table["name"]], table.index, dtype=object)
    table["text"] = [f"{process} {way}" for process, way in zip(processes, table["direction"], strict=True)]
    named = table[~processes.duplicated()].groupby("direction").head(_PROCESSES_NAMED)["text"]
    return table.assign(kind="pathway", clause=table["text"].where(table["text"].isin(named), ""))


def _survival(mdata: MuData, grouping: Grouping, described: set[int]) -> pd.DataFrame:
    """Each group's median, if it has other findings or the groups differ in survival."""
    from ._survival import survival

    rows = []
    if "survival" in mdata.uns.get(grouping.name, {}) or {"os_days", "os_event"} <= set(mdata.obs.columns):
        # Whoever asks tl.survival itself is told what is wrong with the records.
        with suppress(InputError):
            answer = answers.fresh(mdata, grouping.name, survival, groupby=grouping.name)
            time = str(answer["params"]["time"])
            what = "survival" if re.match(r"os|overall|surv|time$", time, re.IGNORECASE) else time
            for label, median in answer["groups"]["median"].items():
                code = grouping.labels.index(str(label))
                when = "not reached" if np.isnan(median) else duration(median, answer["params"])
                if code in described or answer["test"]["p_value"] < ALPHA:
                    rows.append(
                        {"code": code, "name": time, "value": median, "text": f"median {what} {when}"}
                    )
    return pd.DataFrame(rows, columns=["code", "name", "value", "text"]).assign(
        kind="survival", view="", direction=""
    )


def _pairs(fit: Fit) -> pd.DataFrame:
    """The strongest pairs of phenotypes, of a phenotype and a feature, and of features in two views.

    Within a view the strongest pairs are mere neighbours on a chromosome, so they count only if it is alone.
    """
    from ._mutual_information import mutual_information

    rows = []
    with suppress(InputError):  # Too many variables.
        stored = answers.fresh(fit.mdata, fit.key, mutual_information, key=fit.key)
        names = np.array([*map(str, stored["variables"])], dtype=object)
        views = fit.record["variables"].set_index("variable").loc[names, "view"].astype(str).to_numpy()
        members = [np.flatnonzero(views == view) for view in sorted(set(views))]
        for at, first in enumerate(members):
            for second in members[at + (len(members) > 1 and views[first[0]] != "") :]:
                block = np.asarray(stored["mean"])[np.ix_(first, second)]
                block = np.triu(block, 1) if first is second else block
                partners, best = block.argmax(axis=1), block.max(axis=1)
                for row in np.argsort(-best, kind="stable")[:_PAIRS_OF_A_SORT]:
                    one, other = names[first[row]], names[second[partners[row]]]
                    text = f"{one} goes with {other} ({best[row]:.2f})"
                    rows.append({"first": one, "second": other, "information": best[row], "text": text})
    table = table_of(rows, first=object, second=object, information=float, text=object)
    table = table[table["information"] >= _LEAST_INFORMATION]
    return table.sort_values("information", ascending=False, kind="stable", ignore_index=True)

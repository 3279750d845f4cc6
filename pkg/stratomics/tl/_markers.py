"""The features that set each group apart from the rest."""

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .._core import answers
from .._core.blocks import check_matrix
from .._core.grouping import Grouping, clinical_variable, grouping_of, table_of
from .._core.kinds import kind_of
from .._core.measures import derived_column, is_batch_like
from .._core.views import cohort_rows, view_names
from ._view_markers import view_tables

_MAX_LEVELS = 1000
_LABELS = ("group", "view", "feature", "gene", "symbol", "direction")
# A whole transcriptome has 100,000 rows, so what needs no more digits is kept in single precision.
_NUMBERS = {
    "n": np.int32,
    **dict.fromkeys(["mean", "mean_rest", "share", "share_rest"], np.float32),
    **dict.fromkeys(["effect", "t"], np.float64),
    "df": np.float32,
    "p_value": np.float64,
    "log10_p": np.float32,
    "p_adjusted": np.float64,
}


def markers(
    mdata: MuData,
    groupby: str | None = None,
    *,
    views: str | Iterable[str] | None = None,
    transform: str = "ranks",
    covariates: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Rank every feature by how far each group differs in it from all other patients.

    Where the groups were found in these same data, ``t`` and the p-values are circular: clustering finds
    differences even in noise. They are kept as scores for programs, and are no evidence. Quote ``effect``.

    Parameters
    ----------
    mdata
        The cohort. Reads each view's ``X``, and the calls of copy number; a view need not be discretised.
        Missing cells, and features that `pp.discretize` set aside, are left out.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    views
        The views to test; by default all but those of unordered categories.
    transform
        ``"ranks"`` compares each feature's rank-normal scores, so that skew, outliers and a missing log do
        not decide the order, after scaling counts for library size. Copy number is compared by the shares
        of patients with a gain and with a loss, and mutations by the share mutated.
        ``"none"`` tests ``X`` itself, as limma would.
    covariates
        Columns of ``mdata.obs`` to hold constant in a linear model: numbers as they are, and text or
        numbered batches as levels. By default those that `pp.adjust` took out of each view;
        ``[]`` for none.

    Returns
    -------
    DataFrame
        A row for each ``group``, ``view`` and ``feature``, the largest effect first. It is also kept as
        ``mdata.uns[groupby]["markers"]``. A view in which fewer than two groups occur has no rows.

        - ``gene``, as the view names it, and ``symbol``, its current symbol where that is known.
        - ``n``: the group's patients with a value.
        - ``direction``: "up" or "down"; "gain" or "loss"; "mutated" or "wild type"; "altered" or
          "unaltered" for other yes-or-no views; or "none".
        - ``effect``: the difference in scores, in standard deviations, or in shares. For copy number it is
          the group's excess of gains or minus its excess of losses, whichever is larger; 0 with neither.
        - ``share`` and ``share_rest``: the patients with that gain, loss or mutation.
        - ``mean`` and ``mean_rest``, in the view's units.
        - ``t``, ``df``, ``p_value``, ``log10_p`` and ``p_adjusted``: limma's moderated t of the effect, with
          Benjamini and Hochberg's adjustment within a group and view.

    Raises
    ------
    InputError
        If a column or a view is absent, or a view that was asked for holds unordered categories.

    References
    ----------
    Smyth (2004), Statistical Applications in Genetics and Molecular Biology 3, article 3.

    Examples
    --------
    >>> import stratomics as stx
    >>> table = stx.tl.markers(stx.datasets.tcga_acc(), "COC", views="cn")
    >>> sorted(table["direction"].unique())
    ['gain', 'loss', 'none']
    """
    arguments = dict(locals())
    grouping = grouping_of(mdata, groupby)
    ranked = checks.choice("transform", transform, ("ranks", "none")) == "ranks"
    if covariates is not None:
        covariates = arguments["covariates"] = _checked_covariates(mdata, grouping, covariates)
    names = view_names(mdata, views)
    for name in names:
        check_matrix(mdata.mod[name], name)
    unordered = [name for name in names if kind_of(mdata.mod[name], name) == "categorical"]
    if unordered and views is not None:
        raise InputError(f"View {unordered[0]!r} holds unordered categories, which have no mean to compare.")
    held = {
        name: _adjusted_for(mdata, grouping, name) if covariates is None else covariates
        for name in names
        if name not in unordered
    }
    table = _table(mdata, grouping, held, ranked)
    used = list(dict.fromkeys(column for columns in held.values() for column in columns))
    read = {"columns": [grouping.name, *mdata.obs.columns.intersection(used)], "views": names, "calls": names}
    answers.keep(mdata, grouping.name, "markers", table, arguments, **read)
    mdata.uns[grouping.name]["markers_params"] = {"transform": transform, "covariates": used}
    return table


def current_markers(mdata: MuData, grouping: Grouping) -> pd.DataFrame:
    """The stored markers, redone if they no longer hold; made now if there are none."""
    return answers.fresh(mdata, grouping.name, markers, groupby=grouping.name)


def markers_of_view(mdata: MuData, grouping: Grouping, name: str, *, ranked: bool = False) -> pd.DataFrame:
    """A view's stored markers; or default ones, not kept, if those lack it or are not `ranked` as asked."""
    table = current_markers(mdata, grouping)
    table, params = table[table["view"] == name], mdata.uns[grouping.name].get("markers_params", {})
    if len(table) and not (ranked and params.get("transform") == "none"):
        return table
    return _table(mdata, grouping, {name: _adjusted_for(mdata, grouping, name)}, ranked=True)


def _table(mdata: MuData, grouping: Grouping, covariates: dict[str, list[str]], ranked: bool) -> pd.DataFrame:
    """The markers of the views that `covariates` has an entry for."""
    tables: dict[str, list[pd.DataFrame]] = {label: [] for label in grouping.labels}
    for name, held in covariates.items():
        rows = cohort_rows(mdata, name)
        codes = grouping.codes[rows]
        design = _design(_covariates(mdata, held, name).iloc[rows[codes >= 0]]) if held else None
        for code, table in view_tables(mdata.mod[name], name, codes, len(grouping.labels), design, ranked):
            label = grouping.labels[code]
            tables[label].append(table.assign(group=label, view=name))
            if held and table["effect"].isna().all():
                log.warning(f"{name}: group {label!r} has no markers, as {examples(held)} can stand for it.")
    table = table_of([], **dict.fromkeys(_LABELS, object), **_NUMBERS)
    if parts := [part for of_group in tables.values() for part in of_group]:
        table = pd.concat(parts, ignore_index=True)[table.columns].astype(_NUMBERS)
        for column in _LABELS:
            codes, values = pd.factorize(table[column])
            table[column] = pd.Categorical.from_codes(codes, values.astype(str).astype(object))
    return table


def _checked_covariates(mdata: MuData, grouping: Grouping, given: str | Iterable[str]) -> list[str]:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    others = [column for column in mdata.obs.columns if column != grouping.name]
    others += [name for name in listed if name not in mdata.obs and derived_column(mdata, name) is not None]
    return checks.choices("covariates", listed, others) if listed else []


def _adjusted_for(mdata: MuData, grouping: Grouping, name: str) -> list[str]:
    columns = np.ravel(mdata.mod[name].uns.get("adjustment", {}).get("covariates", [])).tolist()
    return _checked_covariates(mdata, grouping, [column for column in columns if column != grouping.name])


def _covariates(mdata: MuData, names: list[str], view: str) -> pd.DataFrame:
    """Columns of `obs`, or ones that the data give, such as "tcga_site". Numbered batches become levels."""
    columns = {name: mdata.obs[name] if name in mdata.obs else derived_column(mdata, name) for name in names}
    table = pd.DataFrame(columns)
    terms = json.loads(mdata.mod[view].uns.get("adjustment", {}).get("terms", "[]"))
    adjusted = {column for column, role, *_ in terms if role == "batch"}
    batches = [name for name in names if name in adjusted or is_batch_like(name, table[name])]
    return table.astype(dict.fromkeys(batches, "category"))


def _design(covariates: pd.DataFrame) -> np.ndarray:
    """An intercept and the covariates. Lacking a value is a level of its own, so that no patient is lost."""
    columns = [np.ones((len(covariates), 1))]
    for name, column in covariates.items():
        values = clinical_variable(column)
        if not isinstance(values.dtype, pd.CategoricalDtype):
            scaled = (values - values.mean()) / (values.std() or 1)
            columns.append(np.column_stack([scaled.fillna(0), values.isna()]))
        elif (n_levels := values.nunique()) > _MAX_LEVELS:
            raise InputError(f"Covariate {name!r} has {n_levels:,} levels; the limit is {_MAX_LEVELS:,}.")
        else:
            columns.append(pd.get_dummies(values).to_numpy())
    return np.hstack(columns).astype(float)

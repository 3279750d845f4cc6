"""The features that set each group apart from the rest."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core import answers
from .._core.blocks import check_matrix, column_blocks
from .._core.genome import genes_of, has_gene
from .._core.grouping import Grouping, grouping_of, table_of
from .._core.kinds import kind_of
from .._core.views import cohort_rows, view_names
from ..pp.values import patient_scales, rank_normal, rescale
from ..stats import moderated
from ..stats.adjust import benjamini_hochberg

_LABELS = ("group", "view", "feature", "gene")
_NUMBERS = ("mean", "mean_rest", "effect", "t", "df", "p_value", "log10_p", "p_adjusted")


def markers(
    mdata: MuData,
    groupby: str | None = None,
    *,
    views: str | Iterable[str] | None = None,
    transform: str = "ranks",
) -> pd.DataFrame:
    """Test every feature for each group against all other patients, by limma's moderated t.

    Where the groups were found in these same data, the p-values are too small. They rank the
    features, and are no evidence that the groups are real.

    Parameters
    ----------
    mdata
        The cohort. Reads each view's ``X``, which need not be discretised; missing cells are left out.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    views
        The views to test; by default all but those of unordered categories.
    transform
        ``"ranks"`` tests each feature's rank-normal scores, so that skew, outliers and a missing log do
        not decide the order; counts are first scaled for library size, calls and mutations are tested as
        they are, and constant features are not tested. ``"none"`` tests ``X`` itself, as limma would.

    Returns
    -------
    DataFrame
        A row for each group, view and feature, best first, also kept as ``mdata.uns[groupby]["markers"]``:
        ``group``, ``view``, ``feature``, ``gene``, ``n`` (the group's patients with a value), ``mean`` and
        ``mean_rest`` (before ranking), ``effect`` (the difference that is tested), ``t``, ``df``,
        ``p_value``, ``log10_p`` and ``p_adjusted`` (Benjamini-Hochberg, within a group and view).
        A view in which fewer than two groups occur has no rows.

    Raises
    ------
    InputError
        If the column or a view is absent, or a view that was asked for holds unordered categories.
    """
    arguments = dict(locals())
    grouping = grouping_of(mdata, groupby)
    ranked = checks.choice("transform", transform, ("ranks", "none")) == "ranks"
    tables: dict[str, list[pd.DataFrame]] = {label: [] for label in grouping.labels}
    for name in view_names(mdata, views):
        view, codes = mdata.mod[name], grouping.codes[cohort_rows(mdata, name)]
        check_matrix(view, name)
        kind = kind_of(view, name)
        if kind == "categorical" and views is not None:
            raise InputError(f"View {name!r} holds unordered categories, which have no mean to compare.")
        present = np.unique(codes[codes >= 0])
        if kind != "categorical" and len(present) > 1:
            plain, tested = _summaries(view, kind, codes, len(grouping.labels), ranked)
            genes = genes_of(view)
            features = {"view": name, "feature": view.var_names, "gene": np.where(has_gene(genes), genes, "")}
            for code in present:
                label = grouping.labels[code]
                tables[label].append(_group_table({"group": label, **features}, plain, tested, code))

    parts = [part for of_group in tables.values() for part in of_group]
    table = table_of([], **dict.fromkeys(_LABELS, object), n=int, **dict.fromkeys(_NUMBERS, float))
    if parts:
        table = pd.concat(parts, ignore_index=True)
        for column in _LABELS:
            codes, values = pd.factorize(table[column])
            table[column] = pd.Categorical.from_codes(codes, values.astype(str).astype(object))
    answers.keep(
        mdata,
        grouping.name,
        "markers",
        table,
        arguments,
        columns=[grouping.name],
        views=view_names(mdata, views),
    )
    mdata.uns[grouping.name]["markers_params"] = {"transform": transform}
    return table


def current_markers(mdata: MuData, grouping: Grouping) -> pd.DataFrame:
    """The stored markers, redone if they no longer hold; made now if there are none."""
    return answers.fresh(mdata, grouping.name, markers, groupby=grouping.name)


def _blocks(view: AnnData, kind: str, comparable: bool) -> Iterator[np.ndarray]:
    scales = patient_scales(view, kind) if comparable else None
    is_double = isinstance(view.X, np.ndarray) and view.X.dtype == np.float64 and not np.ma.isMA(view.X)
    for columns, block in column_blocks(view):
        if comparable:
            yield rescale(block, kind, scales)
        else:
            # Blocks come in single precision, whose rounding would show in the sixth digit of t.
            yield view.X[:, columns] if is_double else block


def _summaries(
    view: AnnData, kind: str, codes: np.ndarray, n_groups: int, ranked: bool
) -> tuple[moderated.Moments, moderated.Moments]:
    """The groups' moments in the view's own units, and on the scale that is tested."""
    grouped = slice(None) if (codes >= 0).all() else np.flatnonzero(codes >= 0)
    plain_parts, tested_parts = [], []
    for block in _blocks(view, kind, comparable=ranked):
        summary = moderated.moments(block[grouped], codes[grouped], n_groups)
        plain_parts.append(summary)
        if ranked and kind not in {"calls", "binary"}:
            summary = moderated.moments(rank_normal(block[grouped]), codes[grouped], n_groups)
        tested_parts.append(summary)
    plain, tested = (
        moderated.Moments(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))
        for parts in (plain_parts, tested_parts)
    )
    # A constant feature would drag the prior variance toward zero, and inflate the number of tests.
    return plain, tested._replace(n=tested.n * (tested.squares > 0)) if ranked else tested


def _group_table(
    labels: dict[str, object], plain: moderated.Moments, tested: moderated.Moments, code: int
) -> pd.DataFrame:
    test = moderated.moderated_t(tested, code)
    p_value = np.exp(test.log_p)
    mean, mean_rest = moderated.means(plain, code)
    table = pd.DataFrame(
        {
            **labels,
            "n": plain.n[code].astype(int),
            "mean": mean,
            "mean_rest": mean_rest,
            "effect": test.effect,
            "t": test.t,
            "df": test.df,
            "p_value": p_value,
            "log10_p": test.log_p / np.log(10),
            "p_adjusted": benjamini_hochberg(p_value),
        }
    )
    return table.sort_values("log10_p", kind="stable")

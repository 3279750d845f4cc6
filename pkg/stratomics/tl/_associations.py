"""Which clinical variables, batches among them, go with the groups."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from mudata import MuData
from scipy import stats

from .._base import checks
from .._base.errors import InputError
from .._core import answers, store
from .._core.grouping import Grouping, clinical_variable, grouping_of, table_of
from ..stats.adjust import benjamini_hochberg
from ..stats.contingency import pearson

_MAX_LEVELS = 5000
# These are censored, so a test that ignores follow-up would mislead.
_SURVIVAL_COLUMN = re.compile(
    r"(os|dss|dfi|dfs|pfi|pfs|rfs|overallsurvival)(days|months|years|time|event|status|ind)?"
    r"|vitalstatus|daysto(death|lastfollowup)"
)


def associations(
    mdata: MuData,
    groupby: str | None = None,
    *,
    columns: str | Iterable[str] | None = None,
    n_permutations: int = 9999,
    rng: checks.Seed = 0,
) -> pd.DataFrame:
    """Test the groups against clinical columns. A strong link with a plate or a site is a batch effect.

    Numbers get the Kruskal-Wallis test. Text, and numbers that take two values, get Pearson's
    chi-square test, by permutation where the expected counts are too small for it.

    Parameters
    ----------
    mdata
        The cohort. Each test uses the patients who have a group and a value.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    columns
        Columns of ``mdata.obs``. By default all that can be tested, except the outputs of fits,
        identifiers and survival columns.
    n_permutations
        Random tables for each permutation test; 0 takes the chi-square law everywhere.
    rng
        A seed or generator for them.

    Returns
    -------
    DataFrame
        A row for each column, strongest first, also kept as ``mdata.uns[groupby]["associations"]``: ``test``,
        ``n``, ``statistic``, ``df``, ``effect`` (0 to 1: eta on ranks, or Cramér's V), ``p_value``,
        ``p_adjusted`` (Benjamini-Hochberg) and a ``summary`` in words. A column that was asked for and
        cannot be tested has NaN, and the reason as its summary.

    Raises
    ------
    InputError
        If a column is absent.
    """
    arguments = dict(locals())
    grouping = grouping_of(mdata, groupby)
    n_permutations = checks.count("n_permutations", n_permutations, low=0, high=10**8)
    seed = checks.seed(rng)
    if not mdata.obs.columns.is_unique:
        raise InputError("Columns of mdata.obs share a name; rename them.")
    if columns is None:
        names = _clinical_columns(mdata, grouping.name)
    else:
        names = checks.choices("columns", columns, list(mdata.obs.columns))

    rows = [
        {"column": str(name), **_test(clinical_variable(mdata.obs[name]), grouping, n_permutations, seed)}
        for name in names
    ]
    numbers = dict.fromkeys(["statistic", "df", "effect", "p_value", "p_adjusted"], float)
    table = table_of(
        [row for row in rows if row["test"] or columns is not None],
        column=object,
        test=object,
        n=int,
        **numbers,
        summary=object,
    ).set_index("column")
    table["p_adjusted"] = benjamini_hochberg(table["p_value"].to_numpy())
    table = table.sort_values(["p_value", "effect"], ascending=[True, False])
    answers.keep(
        mdata,
        grouping.name,
        "associations",
        table,
        arguments | {"rng": seed},
        columns=[grouping.name, *table.index],
    )
    return table


def _clinical_columns(mdata: MuData, groupby: str) -> list[str]:
    keys = store.fit_keys(mdata)

    def is_clinical(name: str) -> bool:
        view, _, own = name.partition(":")
        name = own if view in mdata.mod and own else name
        from_fit = any(name == key or name.startswith(f"{key}_") for key in keys)
        return not from_fit and not _SURVIVAL_COLUMN.fullmatch(re.sub(r"[\W_]", "", name.casefold()))

    return [name for name in mdata.obs.columns if name != groupby and is_clinical(str(name))]


def _test(values: pd.Series, grouping: Grouping, n_permutations: int, seed: int) -> dict[str, object]:
    known = values.notna().to_numpy() & (grouping.codes >= 0)
    values, grouping = values[known], grouping.among(known)
    n, n_values = len(values), values.nunique()
    untested = {"test": "", "n": n}
    if n_values < 2 or len(grouping.labels) < 2:
        return {**untested, "summary": "needs two groups and two different values"}
    if not isinstance(values.dtype, pd.CategoricalDtype):
        if n_values > 2:
            return {"n": n, **_compare_numbers(values.to_numpy(), grouping)}
    elif n_values > min(max(n / 2, 2), _MAX_LEVELS):
        return {**untested, "summary": "has too many different values, as an identifier does"}
    return {"n": n, **_compare_levels(values, grouping, n_permutations, seed)}


def _compare_numbers(values: np.ndarray, grouping: Grouping) -> dict[str, object]:
    samples = [values[grouping.codes == code] for code in range(len(grouping.labels))]
    statistic, p_value = stats.kruskal(*samples)
    medians = [np.median(sample) for sample in samples]
    high, low = (
        f"{grouping.labels[code]} (median {medians[code]:,.4g})" for code in np.argsort(medians)[[-1, 0]]
    )
    return {
        "test": "Kruskal-Wallis",
        "statistic": statistic,
        "df": len(samples) - 1,
        "effect": np.sqrt(max(statistic, 0) / (len(values) - 1)),
        "p_value": p_value if statistic > 0 else 1.0,
        "summary": f"highest in {high}, lowest in {low}" if np.ptp(medians) else "the medians are equal",
    }


def _compare_levels(
    values: pd.Series, grouping: Grouping, n_permutations: int, seed: int
) -> dict[str, object]:
    codes, levels = pd.factorize(values, sort=True)
    shape = len(grouping.labels), len(levels)
    table = np.bincount(grouping.codes * shape[1] + codes, minlength=np.prod(shape)).reshape(shape)
    test = pearson(table, n_permutations, seed)
    # The cell's share of the likelihood ratio picks a real excess, where its residual would pick one patient.
    excess = table * np.log(np.maximum(table, 1) / test.expected) - (table - test.expected)
    group, level = np.unravel_index(np.where(table >= test.expected, excess, -1).argmax(), shape)
    inside, size = table[group, level], table[group].sum()
    outside = (table[:, level].sum() - inside) / (len(values) - size)
    label = grouping.labels[group]
    name = levels[level] if isinstance(levels[level], str) else f"{levels[level]:g}"
    return {
        "test": "permutation chi-square" if test.permuted else "chi-square",
        "statistic": test.statistic,
        "df": test.df,
        "effect": np.sqrt(test.statistic / (len(values) * (min(shape) - 1))),
        "p_value": test.p_value,
        "summary": f"{name} in {inside / size:.0%} of group {label}, {outside:.0%} of the rest",
    }

"""Which clinical variables, batches among them, go with the groups."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from mudata import MuData
from scipy.special import chdtrc

from .._base import checks
from .._base.errors import InputError
from .._core import answers
from .._core.cross_fitting import cross_fit_of, was_tested_by_fit
from .._core.grouping import clinical_columns, clinical_variable, grouping_of, table_of
from ..stats.adjust import benjamini_hochberg
from ._links import link


def associations(
    mdata: MuData,
    groupby: str | None = None,
    *,
    columns: str | Iterable[str] | None = None,
    n_permutations: int = 9999,
    rng: checks.Seed = 0,
) -> pd.DataFrame:
    """Test the groups against clinical columns. For batches, see `tl.confounding`.

    Numbers get the Kruskal-Wallis test. Text, and numbers that take two values, get Pearson's
    chi-square test, by permutation where the expected counts are too small for it. The p-value of the
    outcome that guided the subtypes of `tl.guided_subtypes` allows for their cross-fitting.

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

    Examples
    --------
    >>> import stratomics as stx
    >>> table = stx.tl.associations(stx.datasets.tcga_acc(), "COC", columns=["sex", "C1A_C1B"])
    >>> list(table.index)
    ['C1A_C1B', 'sex']
    """
    arguments = dict(locals())
    grouping = grouping_of(mdata, groupby)
    n_permutations = checks.count("n_permutations", n_permutations, low=0, high=10**8)
    seed = checks.seed(rng)
    if not mdata.obs.columns.is_unique:
        raise InputError("Columns of mdata.obs share a name; rename them.")
    if columns is None:
        names = clinical_columns(mdata, grouping.name)
    else:
        names = checks.choices("columns", columns, list(mdata.obs.columns))

    rows = [
        {"column": str(name), **link(clinical_variable(mdata.obs[name]), grouping, n_permutations, seed)}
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
    of_groups = cross_fit_of(mdata, grouping.name)
    for name in table.index:
        # The labels may be the groups and the outcome a column, or the other way round.
        labels, outcome = (grouping.name, name) if of_groups else (name, grouping.name)
        cross_fit = of_groups or cross_fit_of(mdata, name)
        if cross_fit and outcome in np.ravel(cross_fit["columns"]):
            widened = chdtrc(table.at[name, "df"], table.at[name, "statistic"] / cross_fit["inflation"])
            is_same_test = was_tested_by_fit(mdata, labels, [outcome])
            table.at[name, "p_value"] = (
                cross_fit["p_value"] if is_same_test else max(widened, table.at[name, "p_value"])
            )
            table.at[name, "test"] = "cross-fitted"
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

"""Whether subtypes, and the agreement of the views, follow how the samples were handled."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData
from scipy.special import chdtrc

from .._base import checks
from .._core import answers, store
from .._core.grouping import (
    Grouping,
    clinical_columns,
    clinical_variable,
    grouping_of,
    other_columns,
    table_of,
)
from .._core.numbers import FUSED_ABOVE
from .._core.views import view_names
from ..stats.separation import separation
from . import _confounding_words as words
from ._links import explained, link
from ._suspects import TECHNICAL, Suspect, suspects
from ._view_checks import between_views, factors_by_view, imprint

STRONG, STRONG_FOR_FUSION, SURE = 0.5, 0.4, 0.01
_RIVAL_SHARE = 0.9
_RANK_BANDS, _FUSION_BANDS, _MAX_FUSION_LEVELS, _FEWEST_IN_BAND = 20, 4, 8, 10
_FEWEST_PERMUTATIONS = 199
_LINK_COLUMNS = {
    **dict.fromkeys(["variable", "meaning", "kind"], object),
    **{"n": int, "subtype": object, "strength": float, "p_value": float, "strong": bool, "pattern": object},
    **{"effect": float, "fusion_effect": float, "fusion_p_value": float, "fusion_strong": bool},
    **{"view": object, "imprint": float, "imprint_strong": bool},
}


def confounding(
    mdata: MuData,
    groupby: str | None = None,
    *,
    columns: str | Iterable[str] | None = None,
    n_permutations: int = 499,
    rng: checks.Seed = 0,
) -> dict[str, Any]:
    """Check whether the subtypes are a batch, what ``p_fused`` follows, and whether the views are related.

    It needs no column from the user. Technical variables are library size, missing cells and views, the site
    and plate in TCGA barcodes, and columns named like a batch, plate, site, run or platform, whose numbers
    are taken as ids. Biological ones are the share of the genome altered, mutation burden, sex and purity.

    Parameters
    ----------
    mdata
        The cohort. Reads the views of the fit, or for another grouping all of them.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    columns
        More columns of ``mdata.obs`` to check as technical. Store ids that are numbers as categories.
    n_permutations
        Shuffles for each test; at least 199.
    rng
        A seed or generator for them.

    Returns
    -------
    dict
        Also kept as ``mdata.uns[groupby]["confounding"]``.

        - ``warnings``: a paragraph for each strong technical link, with the command that removes it.
        - ``remarks``: paragraphs on the rest.
        - ``links``: a row for each variable, strongest first. Its ``meaning`` and ``kind``; the ``subtype``
          that it best tells from the others, with the ``strength`` (0 is chance, 1 is perfect), ``p_value``
          and ``pattern``; ``strong``; the ``effect`` as in `tl.associations`; and for ``p_fused``,
          ``fusion_effect`` (0 to 1), ``fusion_p_value`` and ``fusion_strong``. The ``view`` whose
          principal components best predict it, with the adjusted R² as ``imprint``, and ``imprint_strong``.
        - ``fusion``: for each ``band`` (a level or a ``quartile``) of each ``variable``, ``n``,
          ``fused_share`` and ``mean_p_fused``.
        - ``views``: for each pair of views, the RV coefficient ``rv`` of their principal components over
          ``n`` patients, ``rv_by_chance`` and ``p_value``.
        - ``params``.

    Raises
    ------
    InputError
        If a column is absent.

    Examples
    --------
    >>> import stratomics as stx
    >>> mdata = stx.datasets.tcga_acc()
    >>> mdata.obs["plate"] = mdata.obs["COC"].map({"COC1": 17, "COC2": 4, "COC3": 4})
    >>> stx.tl.confounding(mdata, "COC")["warnings"][0][:50]
    'Subtype COC1 may be technical. It follows “plate”:'
    """
    grouping = grouping_of(mdata, groupby)
    columns = other_columns(mdata, "columns", columns, [grouping.name])
    n_permutations = checks.count("n_permutations", n_permutations, low=_FEWEST_PERMUTATIONS, high=10**5)
    seed = checks.seed(rng)
    fit = mdata.uns[grouping.name]["params"] if grouping.name in store.fit_keys(mdata) else {}
    views = [str(view) for view in np.ravel(fit.get("views", view_names(mdata, None))) if view in mdata.mod]
    fused_column = store.column_name(grouping.name, "p_fused")
    p_fused = pd.to_numeric(mdata.obs.get(fused_column, pd.Series(np.nan, mdata.obs_names)), errors="coerce")

    found = {suspect.name: suspect for suspect in suspects(mdata, grouping.name, views, columns)}
    factors, rows, bands = factors_by_view(mdata, views), [], []
    for suspect in found.values():
        about_fusion, own_bands = _with_fusion(suspect, p_fused)
        about_subtypes = _with_subtypes(suspect, grouping, n_permutations, seed)
        described = {"variable": suspect.name, "meaning": suspect.meaning, "kind": suspect.kind}
        about_views = imprint(suspect, {} if suspect.absent_view else factors)
        if about_subtypes["subtype"] or own_bands or about_views["view"]:
            rows.append(described | about_subtypes | about_fusion | about_views)
            bands += own_bands
    links = table_of(rows, **_LINK_COLUMNS).set_index("variable")
    params = {"groupby": grouping.name, "columns": columns, "n_permutations": n_permutations, "rng": seed}
    answer: dict[str, Any] = {
        "params": params,
        "links": links.sort_values(["strong", "strength"], ascending=False, kind="stable"),
        "fusion": table_of(
            bands, variable=object, band=object, quartile=bool, n=int, fused_share=float, mean_p_fused=float
        ),
        "views": between_views(factors, n_permutations, seed),
    }
    rivals = _clinical_rivals(mdata, grouping, links, seed)
    answer["warnings"] = words.warnings(mdata, answer, found, views, rivals)
    answer["remarks"] = words.remarks(answer, found, fit)
    read = mdata.obs.columns.intersection([grouping.name, fused_column, *found, *rivals.values()]).tolist()
    answers.keep(mdata, grouping.name, "confounding", answer, params, columns=read, views=views)
    return answer


def _with_subtypes(suspect: Suspect, grouping: Grouping, n_permutations: int, seed: int) -> dict[str, Any]:
    overall = link(suspect.values, grouping, 0, seed)
    if not overall["test"]:
        return {"n": overall["n"], "subtype": "", "strong": False, "pattern": overall["summary"]}
    known = suspect.values.notna().to_numpy() & (grouping.codes >= 0)
    values, grouping = suspect.values[known], grouping.among(known)
    is_number = values.dtype != "category"
    levels = pd.factorize(_quantile_bands(values, _RANK_BANDS) if is_number else values, sort=True)[0]
    table = np.zeros((len(grouping.labels), levels.max() + 1), dtype=np.int64)
    np.add.at(table, (grouping.codes, levels), 1)
    strength, p_value = separation(table, n_permutations, seed, ordered=is_number)

    inside = grouping.codes == np.arange(len(table))[:, None]
    is_strong = (strength >= STRONG) & (p_value <= SURE)
    if suspect.least_difference:
        gaps = [abs(values[rows].median() - values[~rows].median()) for rows in inside]
        is_strong &= np.array(gaps) >= suspect.least_difference
    # A small subtype reaches a high strength by chance, so the surest comes first.
    best = np.lexsort((-strength.round(9), np.maximum(p_value, SURE), ~is_strong))[0]
    return {
        "n": len(values),
        "subtype": grouping.labels[best],
        "strength": strength[best],
        "p_value": p_value[best],
        "strong": is_strong[best],
        "pattern": words.pattern(values, inside[best], grouping.labels[best]),
        "effect": overall["effect"],
    }


def _clinical_rivals(mdata: MuData, grouping: Grouping, links: pd.DataFrame, seed: int) -> dict[str, str]:
    """For a subtype under suspicion, a clinical column that sets it apart as well, such as the tissue."""
    rivals = {}
    strong = links[links["strong"] & (links["kind"] == TECHNICAL)]
    for subtype, strength in strong.groupby("subtype")["strength"].max().items():
        inside = np.where(grouping.codes < 0, -1, grouping.codes == grouping.labels.index(subtype))
        against_rest = Grouping(grouping.name, inside, ["", subtype])
        for name in pd.Index(clinical_columns(mdata, grouping.name)).difference(links.index, sort=False):
            rival = Suspect(name, "", "", clinical_variable(mdata.obs[name]))
            row = _with_subtypes(rival, against_rest, _FEWEST_PERMUTATIONS, seed)
            if row["strong"] and row["strength"] >= _RIVAL_SHARE * strength:
                rivals[subtype] = name
                break
    return rivals


def _quantile_bands(values: pd.Series, n_bands: int) -> pd.Series:
    """Numbers from 0 that rise with the values. Equal values share one."""
    return (values.rank() - 0.5) * n_bands // len(values)


def _with_fusion(suspect: Suspect, p_fused: pd.Series) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The Kruskal-Wallis test of ``p_fused`` over a variable's levels or quartiles, and rows for them."""
    known = suspect.values.notna() & p_fused.notna()
    values, p_fused = suspect.values[known], p_fused[known]
    is_number = values.dtype != "category"
    codes = pd.factorize(_quantile_bands(values, _FUSION_BANDS) if is_number else values, sort=True)[0]
    sizes = np.bincount(codes)
    if not 2 <= len(sizes) <= len(values) / 2 or p_fused.nunique() < 2:
        return {"fusion_strong": False}, []
    share, df = explained(p_fused.rank().to_numpy(), codes), len(sizes) - 1
    effect = np.sqrt(max(1 - (1 - share) * (len(values) - 1) / (len(values) - 1 - df), 0))
    p_value = chdtrc(df, share * (len(values) - 1))
    is_strong = effect >= STRONG_FOR_FUSION and p_value <= SURE / 10
    if suspect.least_difference:
        is_strong &= np.ptp(values.groupby(codes).median()) >= suspect.least_difference

    bands = []
    for code in np.sort(np.argsort(-sizes, kind="stable")[:_MAX_FUSION_LEVELS]):
        own, chances = values[codes == code], p_fused[codes == code]
        if is_number or len(own) >= _FEWEST_IN_BAND:
            shares = {"fused_share": (chances > FUSED_ABOVE).mean(), "mean_p_fused": chances.mean()}
            band = {"variable": suspect.name, "band": words.band(own), "quartile": is_number}
            bands.append({**band, "n": len(own), **shares})
    return {"fusion_effect": effect, "fusion_p_value": p_value, "fusion_strong": is_strong}, bands

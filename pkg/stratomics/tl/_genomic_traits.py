"""The arms, focal changes and mutations that set groups apart."""

import re

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.genome import canonical_genes, genes_of, has_gene
from .._core.loci import loci_of
from .._core.words import listed
from ..pp import alterations
from ..pp.values import value_blocks
from ._traits import excesses, joined, percent, shifts, tally

_LEAST_EXCESS = 0.2
_LEAST_MUTATION_EXCESS = 0.15
_LEAST_WILD_TYPE_EXCESS = 0.6
_TOGETHER = 0.85
"""Events share one figure if the patients who have them all are this much of those with the commonest."""
_ARMS_NAMED = 3
_CROWDED_BAND = 5
_EVENTS = {"gain": 1, "loss": -1, "amplification": 2, "deep deletion": -2}
# A peak holds many genes with nearly the same calls. A known target near its top names it.
_GAINED_TARGETS = (
    *("AKT1", "AKT2", "AKT3", "ALK", "AR", "BCL2L1", "BRAF", "CCND1", "CCND2", "CCND3", "CCNE1", "CDK4"),
    *("CDK6", "E2F3", "EGFR", "ERBB2", "FGFR1", "FGFR2", "FGFR3", "IGF1R", "KIT", "KRAS", "MCL1", "MDM2"),
    *("MDM4", "MET", "MITF", "MYB", "MYC", "MYCL", "MYCN", "NKX2-1", "PDGFRA", "PIK3CA", "SOX2", "TERT"),
)
_LOST_TARGETS = (
    *("APC", "ARID1A", "ATM", "BAP1", "BRCA1", "BRCA2", "CDKN1B", "CDKN2A", "CHD1", "MAP2K4", "NF1", "NF2"),
    *("PTEN", "RB1", "SMAD4", "SMARCB1", "STK11", "TP53", "VHL", "ZNRF3"),
)
_TARGET_FAVOUR = 1.15
_GENE_ID = re.compile(r"ENSG\d|^\d+$|\|| \(\d+\)")


def readable(genes: np.ndarray, symbols: np.ndarray, features: np.ndarray) -> list[str]:
    """The user's names for genes; the symbol for a database's id, and the feature if there is no gene."""
    return [
        str((symbol if _GENE_ID.search(str(gene)) else gene) if named else feature)
        for gene, symbol, feature, named in zip(
            genes, symbols, features, has_gene(pd.Index(genes)), strict=True
        )
    ]


def _names(view: AnnData, positions: np.ndarray) -> list[str]:
    if not len(positions):
        return []
    return readable(*(names[positions] for names in (genes_of(view), canonical_genes(view), view.var_names)))


def copy_number_traits(view: AnnData, name: str, codes: np.ndarray, n_groups: int) -> pd.DataFrame:
    """Rows of the kinds "arm", "focal" and "burden". `codes` are the groups of the view's patients."""
    places, columns = loci_of(view), alterations.usable_features(view)
    arms = alterations.arm_calls(view, name, places)
    counts = np.zeros((len(_EVENTS) + 1, n_groups, view.n_vars))
    n_altered, n_known = np.zeros((2, view.n_obs))
    arm_of = arms.columns.get_indexer(places["arm"])
    broad = np.column_stack([arms.to_numpy(dtype=np.float32), np.zeros(view.n_obs, dtype=np.float32)])
    focal = np.zeros((2, n_groups, view.n_vars))
    for part, calls in alterations.call_blocks(view, name, columns, deep=True):
        masks = [*(calls * np.sign(level) >= abs(level) for level in _EVENTS.values()), ~np.isnan(calls)]
        counts[:, :, part] = [tally(mask, codes, n_groups) for mask in masks]
        on_arm = broad[:, arm_of[part]]
        focal[:, :, part] = [
            tally(masks[at] & (on_arm != sign), codes, n_groups) for at, sign in enumerate((1, -1))
        ]
        n_altered += (masks[0] | masks[1]).sum(axis=1)
        n_known += masks[-1].sum(axis=1)

    burden = shifts(
        pd.DataFrame({"features altered": n_altered / np.where(n_known > 0, n_known, np.nan)}), codes
    )
    burden["text"] = [
        f"{'many' if row.effect > 0 else 'few'} copy-number changes" for row in burden.itertuples()
    ]
    of_arms, peaks = _arm_traits(arms, codes, n_groups), _focal_traits(view, places, counts, focal)
    # A single copy's change in a few genes is named only if it tells about as much as the group's best arm.
    best_arm = peaks["code"].map(of_arms.groupby("code")["effect"].max()).fillna(0)
    peaks["clause"] = None
    peaks.loc[~peaks["is_deep"] & (peaks["effect"] < _TOGETHER * best_arm), "clause"] = ""
    parts = [of_arms.assign(kind="arm"), peaks.assign(kind="focal"), burden.assign(kind="burden")]
    return joined(parts).assign(view=name)


def _arm_traits(arms: pd.DataFrame, codes: np.ndarray, n_groups: int) -> pd.DataFrame:
    calls = arms.to_numpy(dtype=np.float32)
    counts = np.hstack([tally(calls == sign, codes, n_groups) for sign in (1, -1)])
    table = excesses(counts, np.tile(tally(~np.isnan(calls), codes, n_groups), 2), _LEAST_EXCESS)
    table["name"] = np.tile(arms.columns.to_numpy(dtype=object), 2)[table["item"]]
    table["direction"] = np.where(table["item"] < arms.shape[1], "gain", "loss")
    table["text"] = [f"{row.direction} of {row.name} ({percent(row.value)})" for row in table.itertuples()]
    table["clause"] = ""
    for (code, direction), found in table.groupby(["code", "direction"]):
        # Beside a hallmark of the group, changes less than half as telling are left to the table.
        found = found[found["effect"] >= table.loc[table["code"] == code, "effect"].max() / 2]
        own = arms[codes == code] * _EVENTS[direction]
        if len(found):
            named, clause = _arm_clause(list(found["name"]), own.clip(lower=0))
            table.loc[found.index[found["name"].isin(named)], "clause"] = f"{direction} of {clause}"
    return table


def _arm_clause(found: list[str], has: pd.DataFrame) -> tuple[list[str], str]:
    """The arms that are named, and words such as "1p and 19q (94%)" or "chromosome 7 (70%) and 19p (31%)"."""

    calls = {arm: has[arm].to_numpy() for arm in found}

    def share(arms: list[str]) -> float:
        return float(pd.Series(np.min([calls[arm] for arm in arms], axis=0)).mean())

    def together(arms: list[str], part: float) -> bool:
        return share(arms) >= part * max(share([arm]) for arm in arms)

    units: dict[str, list[str]] = {}
    for arm in found:
        both = [f"{arm[:-1]}p", f"{arm[:-1]}q"]
        is_whole = set(both) <= set(found) and together(both, _TOGETHER**2)
        units[arm[:-1] if is_whole else arm] = both if is_whole else [arm]
    best = list(units)[:_ARMS_NAMED]
    sets: list[list[str]] = []
    for unit in best:
        if sets and together([arm for each in (*sets[-1], unit) for arm in units[each]], _TOGETHER):
            sets[-1].append(unit)
        else:
            sets.append([unit])
    words = []
    for each in sets:
        arms = sorted((arm for unit in each for arm in units[unit]), key=has.columns.get_loc)
        names = listed(arms)
        if len(arms) == 2 * len(each):
            names = f"chromosome{'s' * (len(each) > 1)} {listed(arm[:-1] for arm in arms[::2])}"
        words.append(f"{names} ({percent(share(arms))})")
    return [arm for unit in best for arm in units[unit]], ", ".join(words)


def _focal_traits(view: AnnData, places: pd.DataFrame, counts: np.ndarray, alone: np.ndarray) -> pd.DataFrame:
    """The peak of each arm, among the events that are not the whole arm's.

    `counts` are each event's and then the known calls; `alone` the gains and losses without the arm's.
    """
    events, known = counts[:-1], counts[-1]
    table = excesses(np.hstack(list(events)), np.tile(known, len(events)), _LEAST_EXCESS)
    event, feature = np.divmod(table["item"].to_numpy(), view.n_vars)
    code, is_deep, arms = table["code"].to_numpy(), event >= 2, places["arm"].to_numpy()
    inside, size = alone[event % 2, code, feature], known[code, feature]
    outside = (alone.sum(axis=1)[event % 2, feature] - inside) / (known.sum(axis=0)[feature] - size)
    # A deep event is focal if it is twice as common as along the rest of its arm.
    totals = pd.DataFrame(events.sum(axis=1).T)
    by_arm = totals.groupby(arms)
    elsewhere = (
        (by_arm.transform("sum") - totals) / (by_arm.transform("count") - 1).clip(lower=1)
    ).to_numpy()
    is_peak = totals.to_numpy()[feature, event] >= 2 * elsewhere[feature, event]
    is_focal = np.where(is_deep, is_peak, inside / size - outside >= _LEAST_EXCESS)
    # A gene that parts from all others of its band is more likely misplaced, by a reused symbol.
    band = pd.factorize(places["band"])[0]
    is_echoed = table.groupby([code, event, band[feature]])["item"].transform("size").to_numpy() > 1
    is_focal &= (
        is_deep | is_echoed | (np.bincount(band)[band[feature]] < _CROWDED_BAND) | (arms[feature] == "")
    )
    # Where most features have an arm, one without may well lie on an arm that is already named.
    is_focal &= (arms[feature] != "") | ((arms == "").mean() > 0.5)
    peak = np.where(arms[feature] == "", feature.astype(str), arms[feature])
    table = table.assign(feature=feature, direction=np.array([*_EVENTS])[event], peak=peak, sign=event % 2)
    genes = canonical_genes(view)[feature]
    is_target = np.where(event % 2, genes.isin(_LOST_TARGETS), genes.isin(_GAINED_TARGETS))
    table = table.assign(is_deep=is_deep, merit=table["effect"] * np.where(is_target, _TARGET_FAVOUR, 1))
    table = table[is_focal].sort_values(["is_deep", "merit"], ascending=False)
    table = table.drop_duplicates(["code", "peak", "sign"]).sort_values(
        "effect", ascending=False, kind="stable"
    )
    table["name"] = _names(view, table["feature"].to_numpy())
    bands = places["band"].to_numpy()[table["feature"]]
    loci = [
        name if band in name else f"{band} at {name}" for name, band in zip(table["name"], bands, strict=True)
    ]
    table["text"] = [
        f"{row.direction} of {locus} ({percent(row.value)})"
        for row, locus in zip(table.itertuples(), loci, strict=True)
    ]
    return table


def mutation_traits(view: AnnData, name: str, codes: np.ndarray, n_groups: int) -> pd.DataFrame:
    """Rows of the kinds "mutation" and "burden", for mutations or other yes-or-no lesions."""
    are_mutations = alterations.measure_of(view, name) == alterations.MUTATIONS
    counts, known = np.zeros((2, n_groups, view.n_vars))
    n_mutated = np.full(view.n_obs, np.nan)
    for part, values in value_blocks(view, name, alterations.usable_features(view)):
        counts[:, part], known[:, part] = (tally(mask, codes, n_groups) for mask in (values > 0, values >= 0))
        measured = (values >= 0).any(axis=1)
        n_mutated[measured] = np.nan_to_num(n_mutated[measured]) + (values[measured] > 0).sum(axis=1)
    present, absent = ("mutated", "wild type") if are_mutations else ("altered", "unaltered")
    table = joined(
        [
            excesses(counts, known, _LEAST_MUTATION_EXCESS).assign(direction=present),
            excesses(known - counts, known, _LEAST_WILD_TYPE_EXCESS).assign(direction=absent),
        ]
    ).sort_values("effect", ascending=False, kind="stable")
    table["name"] = _names(view, table["item"].to_numpy())
    table["text"] = [f"{row.name} {row.direction} ({percent(row.value)})" for row in table.itertuples()]

    burden = shifts(pd.DataFrame({"genes mutated": n_mutated} if are_mutations else {}), codes)
    # A short panel's count is only its drivers again; hypermutation multiplies the count.
    burden = burden[burden["value"] >= 3 * np.maximum(burden["value_rest"], 3)]
    burden = burden.assign(text=[f"many mutations (median {value:,.0f} genes)" for value in burden["value"]])
    return joined([table.assign(kind="mutation"), burden.assign(kind="burden")]).assign(view=name)

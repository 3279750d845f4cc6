"""Numbers as text, the same in the plots and in the report. Loads no plotting library."""

import math
from collections.abc import Mapping
from typing import Any

DAYS_A_YEAR = 365.25
FUSED_ABOVE = 0.5


def p_text(p: float) -> str:
    """A p-value to two significant digits."""
    if p < 1e-300:
        return "< 1e-300"
    return f"{p:.2g}" if p >= 1e-3 else f"{p:.1e}".replace("e-0", "e-")


def p_clause(p: float) -> str:
    """A p-value as it stands in a sentence."""
    return f"p {p_text(p)}" if p < 1e-300 else f"p = {p_text(p)}"


def permutation_clause(p: float, n_permutations: int) -> str:
    """If no shuffle beat the data, the figure is only the smallest that this many shuffles can give."""
    return f"p {'≤' if p * (n_permutations + 1) < 1.5 else '='} {p_text(p)}"


def log_rank_text(test: Mapping[str, Any]) -> str:
    """The p-values of `tl.survival`; empty where there was nothing to test."""
    if math.isnan(test["p_value"]):
        return ""
    text = f"log-rank {p_clause(test['p_value'])}"
    if math.isnan(test["p_permutation"]):
        return f"cross-fitted {text}" if test.get("cross_fitted") else text
    shuffled = permutation_clause(test["p_permutation"], test["n_permutations"])
    if test.get("cross_fitted"):
        return f"cross-fitted; by shuffling the outcomes {shuffled}"
    return f"{text}; by permutation {shuffled}"

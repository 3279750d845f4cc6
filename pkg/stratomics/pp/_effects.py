"""The effects of batches and covariates on one view: how they are stored, and taken out of its values."""

import json
import zlib
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from .._base.errors import InputError

LOWEST_RATIO = 1 / 16
"""No copies at all would be minus infinity as a log ratio."""
_LOWEST_SHARE = 1e-3
N_AXES = 4
N_REFERENCE = 5 + N_AXES
"""The leading columns of ``varm["adjustment"]``."""


def to_additive(values: np.ndarray, link: str) -> np.ndarray:
    """Comparable values on the scale where effects add up: "identity", "log", or "logit" for shares."""
    if link == "log":
        return np.asarray(np.log2(np.maximum(values, 0) + 1))
    if link == "logit":
        shares = np.clip(values, _LOWEST_SHARE, 1 - _LOWEST_SHARE)
        return np.asarray(np.log(shares / (1 - shares)))
    return values


def from_additive(values: np.ndarray, link: str) -> np.ndarray:
    if link == "log":
        return np.asarray(np.exp2(np.clip(values, 0, 100)) - 1)
    if link == "logit":
        return np.asarray(1 / (1 + np.exp(-np.clip(values, -50, 50))))
    return values


def undiluted(ratios: np.ndarray, purity: np.ndarray) -> np.ndarray:
    """The tumour cells' own log2 ratios, from ``2^observed = purity 2^own + (1 - purity)``."""
    own = 1 + (np.exp2(np.minimum(ratios, 30)) - 1) / purity[:, None]
    return np.asarray(np.log2(np.maximum(own, LOWEST_RATIO)))


class Term(NamedTuple):
    """One column that is adjusted for."""

    column: str
    role: str
    """"batch", "slope", or "purity" for the dilution of copy number."""
    levels: list[str]
    """The batches that have an effect."""
    centre: float
    """The value of a number that stands in where it is missing."""

    @property
    def width(self) -> int:
        """How many effects each feature has."""
        return len(self.levels) + (self.role == "slope")


class Effects(NamedTuple):
    """A view's adjustment. Arrays are float32; all but `patients` have a column for each feature."""

    link: str
    terms: list[Term]
    patients: np.ndarray
    """Patients by terms: a position among the levels (-1 for none), a number less its centre, or a purity."""
    reference: np.ndarray
    """Each feature's centre, spread, error of one patient, floor (NaN for none) and bound on residuals;
    then its loadings on the leading principal axes."""
    shifts: np.ndarray
    """A row for each batch of each term, or for its slope."""
    stretches: np.ndarray
    """Rows as in `shifts`: the log of a batch's spread over the cohort's."""

    def undilute(self, values: np.ndarray) -> np.ndarray:
        for term, of_patient in zip(self.terms, self.patients.T, strict=True):
            if term.role == "purity":
                values = undiluted(values, of_patient)
        return values

    def rows(self) -> list[tuple[Term, np.ndarray, slice]]:
        """Each term, with its column of `patients` and its rows of `shifts`."""
        ends = np.cumsum([term.width for term in self.terms])
        spans = [slice(end - term.width, end) for term, end in zip(self.terms, ends, strict=True)]
        return list(zip(self.terms, self.patients.T, spans, strict=True))

    def level(self, values: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
        """Values less their batches' shifts, and shrunk by their stretches, about each feature's centre."""
        batches = [(codes.astype(np.intp), span) for term, codes, span in self.rows() if term.levels]
        if not batches:
            return values
        centre, none = self.reference[0, columns], np.zeros((1, values.shape[1]), dtype=np.float32)
        values = values - centre
        for codes, span in batches:
            values -= np.vstack([self.shifts[span, columns], none])[codes]
        for codes, span in batches:
            values *= np.exp(-np.vstack([self.stretches[span, columns], none]))[codes]
        return np.asarray(values + centre)

    def remove(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A block of values on the additive scale, adjusted.

        Values that tie at a feature's lowest, such as undetected genes, stay tied. Otherwise each batch's
        would land on a value of its own, and the calls would tell the batches apart.
        """
        values = self.level(self.undilute(values), columns)
        floor = np.nan_to_num(self.reference[3, columns], nan=-np.inf)
        slopes = [(numbers, span) for term, numbers, span in self.rows() if term.role == "slope"]
        if slopes:
            change = sum(numbers[:, None] * self.shifts[span, columns] for numbers, span in slopes)
            values = values - change * (values > floor)
        return np.asarray(np.maximum(values, floor))

    def store(self, view: AnnData, **fields: Any) -> None:
        view.obsm["adjustment"] = self.patients
        view.varm["adjustment"] = table = np.vstack([self.reference, self.shifts, self.stretches]).T.copy()
        terms = json.dumps(self.terms)
        stamp = zlib.crc32(terms.encode() + table.tobytes() + self.patients.tobytes())
        view.uns["adjustment"] = {
            **fields,
            "covariates": np.array([term.column for term in self.terms], dtype=object),
            "link": self.link,
            "terms": terms,
            "stamp": f"crc{stamp:08x}",
        }


def learned_effects(view: AnnData, patients: np.ndarray) -> Effects:
    """A view's stored effects, for other patients or its own."""
    stored, table = view.uns["adjustment"], np.asarray(view.varm["adjustment"], dtype=np.float32).T
    terms = [Term(*term) for term in json.loads(stored["terms"])]
    return Effects(
        str(stored["link"]), terms, patients, table[:N_REFERENCE], *np.split(table[N_REFERENCE:], 2)
    )


def stored_effects(view: AnnData, name: str) -> Effects | None:
    """A view's adjustment, if it has one."""
    if "adjustment" not in view.uns:
        return None
    if "adjustment" not in view.obsm or "adjustment" not in view.varm:
        raise InputError(f"View {name!r} has lost a part of its adjustment; run pp.adjust again.")
    return learned_effects(view, np.asarray(view.obsm["adjustment"], dtype=np.float32))


def forget_effects(view: AnnData) -> None:
    for place in (view.uns, view.obsm, view.varm):
        if "adjustment" in place:
            del place["adjustment"]

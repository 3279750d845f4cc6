"""Which of a study's profiles each view is read from."""

from collections.abc import Collection, Mapping
from typing import Any

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples
from .._matching.account import Account
from .study import Meta, Study

ARM_LEVEL = "armlevel"
# For each view, the alteration type and the data types in order of preference.
_TYPES = {
    "cn": ("COPY_NUMBER_ALTERATION", ["DISCRETE", "DISCRETE_LONG", "LOG2-VALUE", "CONTINUOUS", "SEG"]),
    "expression": ("MRNA_EXPRESSION", ["CONTINUOUS", "Z-SCORE"]),
    "mutations": ("MUTATION_EXTENDED", ["MAF"]),
    "methylation": ("METHYLATION", ["CONTINUOUS"]),
    "protein": ("PROTEIN_LEVEL", ["LOG2-VALUE", "CONTINUOUS", "Z-SCORE"]),
    "mirna": ("MRNA_EXPRESSION", ["CONTINUOUS", "Z-SCORE"]),
}
_DEFAULT_VIEWS = ("cn", "expression", "mutations")
# A generic assay is known only by its name or its "generic_assay_type".
_GENERIC_ASSAYS = {"cn": ARM_LEVEL, "methylation": "methylation"}
_LISTS = ("DISCRETE_LONG", "SEG", "MAF")
# A preferred type of data is worth the loss of a fifth of the samples, but no more.
_ENOUGH = 0.8


def name_of(meta: Meta) -> str:
    """All that names a profile, in lower case."""
    fields = ("stable_id", "data_filename", "generic_assay_type")
    return " ".join(meta.get(field, "") for field in fields).casefold().replace("arm_level", ARM_LEVEL)


def _candidates(study: Study, view: str) -> list[Meta]:
    """The profiles that could give a view, the preferred data type first."""
    alteration, datatypes = _TYPES[view]
    found = [meta for meta in study.of_type(*datatypes) if meta.get("genetic_alteration_type") == alteration]
    if view in _GENERIC_ASSAYS:
        generic = [meta for meta in study.profiles if meta.get("genetic_alteration_type") == "GENERIC_ASSAY"]
        found += [meta for meta in generic if _GENERIC_ASSAYS[view] in name_of(meta)]
    return [meta for meta in found if ("mirna" in name_of(meta)) == (view == "mirna")]


def _n_samples(study: Study, meta: Meta) -> int | None:
    """About how many samples a matrix has, by its header; None where that does not tell."""
    try:
        return None if meta.get("datatype") in _LISTS else len(study.table(meta).header) - 1
    except InputError:
        # A broken file matters only if it is chosen, and is named then.
        return None


def _best(study: Study, view: str, account: Account) -> Meta | None:
    candidates = _candidates(study, view)
    if len(candidates) < 2:
        return next(iter(candidates), None)
    sizes = [_n_samples(study, meta) for meta in candidates]
    types = [(meta["genetic_alteration_type"], meta.get("datatype")) for meta in candidates]
    largest = max(size or 0 for size in sizes)

    def rank(at: int) -> tuple[Any, ...]:
        name, size = name_of(candidates[at]), sizes[at] or largest
        drawbacks = "normal_sample" in name, size < _ENOUGH * largest
        return *drawbacks, types.index(types[at]), "seq" not in name, "all_sample" not in name, -size, name

    best, *others = sorted(range(len(candidates)), key=rank)
    passed = [candidates[at]["data_filename"] for at in others]
    account.note(f"{view}: passed over {examples(passed, 8)}; profiles= names another.")
    return candidates[best]


def _named(study: Study, wanted: str) -> Meta:
    data = [meta for meta in study.profiles if meta.get("genetic_alteration_type") != "CLINICAL"]
    known = {meta.get(field): meta for field in ("data_filename", "stable_id") for meta in data}
    if wanted not in known:
        names = [meta.get("stable_id", meta["data_filename"]) for meta in data]
        raise InputError(f"{study.label} has no profile {wanted!r}; it has {examples(names, 20)}.")
    return known[wanted]


def chosen_profiles(
    study: Study, profiles: Any, account: Account, fitted: Collection[str]
) -> dict[str, Meta]:
    """For each view its profile: the one that is named, or else the best of its type.

    New patients are read with the views of the fit too.
    """
    if isinstance(profiles, Mapping):
        return {view: _named(study, wanted) for view, wanted in profiles.items()}
    usual = [view for view in _TYPES if view in _DEFAULT_VIEWS or view in fitted]
    views = usual if profiles is None else checks.choices("profiles", profiles, list(_TYPES))
    chosen = {view: meta for view in views if (meta := _best(study, view, account)) is not None}
    others = [view for view in _TYPES if view not in views and _candidates(study, view)]
    absent = [view for view in views if view not in chosen]
    if not chosen or (absent and profiles is not None):
        held = f", but has {examples(others, 6)}" if others else ""
        raise InputError(
            f"{study.label} has no profile of {examples(absent)}{held}; name one with profiles=."
        )
    if others and profiles is None:
        account.note(f"The study also has {examples(others)}, which are read if profiles= names them.")
    return chosen

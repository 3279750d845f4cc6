"""The three models as the search, the fit and the comparison see them: their sizes and samplers."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..._base import checks
from ..._base.errors import InputError
from ...chains import Sampler

Size = int | Iterable[int] | str | None
Sizes = tuple[int, ...]

PREDICTIVE = "predictive"
"""In place of a size: the one that predicts held-out patients best."""
RESAMPLED_TOPICS = 4
"""Of the fits to halves, which choose the default number of subgroups."""
MAX_SIZE = 256
FIRST_TRUNCATION = 64


class Specification(NamedTuple):
    name: str
    axes: dict[str, list[int] | None]
    """The candidates for each size, or None to leave them to the search. A Dirichlet process has no sizes."""
    sampler: Callable[[int, int, Sizes], Sampler]
    """From the number of sweeps, the fold and the sizes."""
    priors: dict[str, float]
    by_replicability: bool = False
    """Whether the first size is chosen by how well the subgroups replicate, and not by the search."""

    @property
    def size_rule(self) -> str:
        """How the first size is set."""
        if self.by_replicability or not self.axes:
            return "replicability" if self.axes else "Dirichlet process"
        return "requested" if len(next(iter(self.axes.values())) or ()) == 1 else "held-out likelihood"

    def with_groups(self, n_groups: int) -> "Specification":
        """The model with its first size fixed, and no more topics than that.

        Topics left open are at least `RESAMPLED_TOPICS`: fewer can move the subgroups that were found to
        replicate, and which of two such numbers predicts better is often chance.
        """
        axes = {**self.axes, next(iter(self.axes)): [n_groups]}
        if "n_topics" in axes:
            topics = axes["n_topics"] or [RESAMPLED_TOPICS, 6, 8]
            axes["n_topics"] = sorted({min(count, n_groups) for count in topics})
        return self._replace(axes=axes)


def _candidates(name: str, size: Size) -> list[int] | None:
    if size is None or (isinstance(size, str) and size == PREDICTIVE):
        return None
    if isinstance(size, str):
        raise InputError(f"{name} must be a number, several numbers or {PREDICTIVE!r}, not {size!r}.")
    listed: Any = size if isinstance(size, Iterable) else [size]
    candidates = sorted({checks.count(name, value, high=MAX_SIZE) for value in listed})
    if not candidates:
        raise InputError(f"{name} must hold at least one number.")
    return candidates


def _priors(**priors: float) -> dict[str, float]:
    return {name: checks.number(name, value, low=0.01, high=10**6) for name, value in priors.items()}


def mixed_factor_model(
    n_subgroups: Size,
    n_topics: Size,
    subgroup_prior: float = 1.0,
    topic_prior: float = 0.5,
    phenotype_prior: float = 0.5,
    genomic_prior: float = 0.5,
) -> Specification:
    from .samplers import MixedFactor

    subgroups, topics = _candidates("n_subgroups", n_subgroups), _candidates("n_topics", n_topics)
    if subgroups and topics and topics[0] > subgroups[-1]:
        raise InputError(
            f"n_topics ({topics[0]}) cannot exceed n_subgroups ({subgroups[-1]}): "
            "the data cannot tell further topics apart."
        )
    priors = _priors(
        subgroup_prior=subgroup_prior,
        topic_prior=topic_prior,
        phenotype_prior=phenotype_prior,
        genomic_prior=genomic_prior,
    )

    def sampler(n_sweeps: int, fold: int, sizes: Sizes) -> Sampler:
        return MixedFactor(n_sweeps, fold, sizes[0], sizes[1], tuple(priors.values()))

    axes = {"n_subgroups": subgroups, "n_topics": topics}
    return Specification("mixed_factor", axes, sampler, priors, n_subgroups is None)


def finite_mixture_model(
    name: str, size: Size, class_prior: float = 1.0, level_prior: float = 0.5
) -> Specification:
    """The product multinomial mixture, whose number of classes the caller knows as `name`."""
    from .samplers import MixedFactor

    priors = _priors(class_prior=class_prior, level_prior=level_prior)

    def sampler(n_sweeps: int, fold: int, sizes: Sizes) -> Sampler:
        return MixedFactor(n_sweeps, fold, sizes[0], 0, (priors["class_prior"], *[priors["level_prior"]] * 3))

    return Specification(
        "product_multinomial", {name: _candidates(name, size)}, sampler, priors, size is None
    )


def product_multinomial_model(
    n_classes: Size, class_prior: float = 1.0, level_prior: float = 0.5
) -> Specification:
    from .samplers import DirichletProcess

    finite = finite_mixture_model("n_classes", n_classes, class_prior, level_prior)
    if not isinstance(n_classes, str):
        return finite
    prior = finite.priors["level_prior"]

    def sampler(n_sweeps: int, fold: int, sizes: Sizes) -> Sampler:
        return DirichletProcess(n_sweeps, fold, sizes[0], prior)

    return Specification(finite.name, {}, sampler, {"level_prior": prior})


def simplex_factor_model(n_factors: Size, level_prior: float = 0.5) -> Specification:
    from .samplers import SimplexFactor

    priors = _priors(level_prior=level_prior)

    def sampler(n_sweeps: int, fold: int, sizes: Sizes) -> Sampler:
        return SimplexFactor(n_sweeps, fold, sizes[0], priors["level_prior"])

    axes = {"n_factors": _candidates("n_factors", n_factors)}
    return Specification("simplex_factor", axes, sampler, priors, n_factors is None)

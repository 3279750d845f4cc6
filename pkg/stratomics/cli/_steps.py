"""The steps of a run, each a call of the public functions."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

from mudata import MuData

from .. import io, pp, report, tl
from .._base import checks
from .._base.errors import InputError
from .._base.log import log
from .._core.store import find_key
from .._core.views import view_names
from .._models import registry
from ..chains import thread_count
from ..pp.preparing import DEFAULT_MAX_FEATURES
from ..report.drawing import mapper
from ._forking import forked_map
from ._inputs import read_patients
from ._messages import explain

_MODEL_OPTIONS = ("phenotypes", "n_topics", "fusion_prior", "outcome")
"""Options that only some models take, under the names of their arguments."""


def check_model_options(arguments: Namespace) -> None:
    taken = parameters_of(arguments.model)
    for name in _MODEL_OPTIONS:
        option = "--" + name.replace("_", "-")
        if name not in taken and vars(arguments)[name] is not None:
            others = [other.replace("_", "-") for other in registry.names() if name in parameters_of(other)]
            raise InputError(
                f"{arguments.model} takes no {option}, which is for --model {' or '.join(others)}"
            )
        if name in taken and taken[name].default is Parameter.empty and vars(arguments)[name] is None:
            raise InputError(f"--model {arguments.model} needs {option}")


def parameters_of(model: str) -> Mapping[str, Parameter]:
    """Those of a model's function."""
    return signature(getattr(tl, registry.model_named(model.replace("-", "_")).function)).parameters


def read(arguments: Namespace) -> MuData:
    """The cohort. Without ``--event`` or ``--outcome``, ``--event-values`` is about overall survival."""
    return read_patients(
        arguments, event_values=None if arguments.event or arguments.outcome else arguments.event_values
    )


def _survival_options(arguments: Namespace) -> dict[str, Any]:
    return {
        "time": arguments.time or "os_days",
        "event": arguments.event or "os_event",
        "event_values": arguments.event_values if arguments.event else None,
    }


def read_resources(cohort: MuData, arguments: Namespace) -> dict[str, Any]:
    """The network and gene sets. All that the findings need is checked now, so that a slip costs no fit."""
    if arguments.time or arguments.covariates or arguments.strata:
        options = _survival_options(arguments)
        columns = list(cohort.obs.columns)
        if not columns:
            raise InputError("Survival needs clinical data; give them with --clinical.")
        for option in ("time", "event"):
            checks.choice(f"--{option}", options[option], columns)
        for option in ("covariates", "strata"):
            if vars(arguments)[option]:
                checks.choices(f"--{option}", vars(arguments)[option], columns)
        io.parse_survival(cohort.obs, **options)
    resources: dict[str, Any] = {}
    if arguments.network:
        resources["network"] = io.read_network(arguments.network)
    if arguments.gene_sets:
        resources["gene_sets"] = io.read_gene_sets(arguments.gene_sets)
    return resources


def prepare(cohort: MuData, arguments: Namespace) -> None:
    """Adjust and discretise the views to be fitted, and choose their features."""
    names = view_names(cohort, arguments.views)
    if arguments.adjust:
        for name, kind in (arguments.kind or {}).items():
            cohort.mod[checks.choice("Each view in --kind", name, names)].uns["kind"] = kind
        pp.adjust(cohort, arguments.adjust, views=names, keep=arguments.keep)
    if arguments.select or arguments.max_features:
        for name in names:
            cohort.mod[name].var.drop(columns="selected", errors="ignore", inplace=True)
    limit = arguments.max_features or DEFAULT_MAX_FEATURES
    pp.prepare(
        cohort,
        views=names,
        max_features=None if arguments.select in {"cis", "all"} else limit,
        kinds=arguments.kind,
        quantiles=arguments.quantiles,
        thresholds=arguments.thresholds,
        five_levels=arguments.five_levels,
        keep_sex_chromosomes=arguments.keep_sex_chromosomes,
    )
    if arguments.select == "cis":
        if not {"cn", "expression"} <= set(names):
            raise InputError("--select cis needs the views 'cn' and 'expression'.")
        cn, expression = cohort.mod["cn"], cohort.mod["expression"]
        if (
            all("start" in view.var for view in (cn, expression))
            and not cn.var_names.isin(expression.var_names).any()
        ):
            pp.match_probes(cohort)
        pp.select_cis(cohort, fdr=0.05, n_top=limit)
        pp.prepare(cohort, views=names, max_features=limit)


def fit(cohort: MuData, arguments: Namespace) -> str:
    """Fit the model, and return the key under which it is stored."""
    model = registry.model_named(arguments.model.replace("-", "_"))
    given = {
        "views": arguments.views,
        "phenotypes": arguments.phenotypes,
        "bands": arguments.bands,
        model.size_argument: arguments.n_subtypes,
        "n_topics": arguments.n_topics,
        "fusion_prior": arguments.fusion_prior,
        "outcome": arguments.outcome,
        "n_chains": arguments.chains,
        "n_sweeps": arguments.sweeps,
        "rng": arguments.seed,
        "n_jobs": arguments.jobs,
        "client": arguments.scheduler,
        "checkpoint": arguments.checkpoint,
    }
    taken = parameters_of(model.name)
    if arguments.time:
        given |= _survival_options(arguments)
    if arguments.outcome:
        given = given | {"time": None, "event": None, "event_values": arguments.event_values}
    given["covariates"] = arguments.covariates
    options = {name: value for name, value in given.items() if value is not None and name in taken}
    if "max_features" in taken and (arguments.select or arguments.max_features):
        # These models would otherwise thin the user's choice again, to their own smaller default.
        options["max_features"] = None
    getattr(tl, model.function)(cohort, **options)
    return find_key(cohort, None)


def analyse(cohort: MuData, key: str, arguments: Namespace, resources: dict[str, Any]) -> None:
    """Run the analyses that the options ask for. No failure loses the fit."""
    if arguments.time or arguments.covariates or arguments.strata:
        with optional("The survival analysis", arguments):
            tl.survival(
                cohort,
                key,
                covariates=arguments.covariates,
                strata=arguments.strata,
                **_survival_options(arguments),
            )
    if "network" in resources:
        with optional("The search for network modules", arguments):
            tl.network_modules(cohort, resources["network"], groupby=key)
    if "gene_sets" in resources:
        with optional("The enrichment analysis", arguments):
            tl.enrichment(cohort, resources["gene_sets"], groupby=key)


def write_report(
    cohort: MuData, key: str, arguments: Namespace, page: Path, meanwhile: Callable[[], None]
) -> None:
    """Write the report, and run `meanwhile`: while it is drawn, if it gets so far, and otherwise after."""
    finished = []

    def rest() -> None:
        meanwhile()
        finished.append(True)

    with optional("The report", arguments):
        token = mapper.set(partial(forked_map, n_jobs=thread_count(arguments.jobs), meanwhile=rest))
        try:
            report.write(cohort, page, key=key)
        finally:
            mapper.reset(token)
    if not finished:
        meanwhile()


@contextmanager
def optional(step: str, arguments: Namespace) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # A folder that cannot take the report, as on a full disk, must keep its earlier results whole.
        if arguments.debug or isinstance(error.__cause__, OSError):
            raise
        log.warning(f"{step} failed, and is left out: {explain(error)}")

"""The steps of a run, each a call of the public functions."""

from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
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
from ..pp.preparing import DEFAULT_MAX_FEATURES
from ..report.analyses import complete
from ._inputs import read_patients
from ._messages import explain

_MODEL_OPTIONS = {
    **{name: name for name in ("views", "phenotypes", "bands", "n_topics", "fusion_prior", "outcome")},
    **{"n_chains": "chains", "n_sweeps": "sweeps", "client": "scheduler", "checkpoint": "checkpoint"},
}
"""The options that serve only the fit, by the names of the models' arguments."""


def check_model_options(arguments: Namespace) -> None:
    """Refuse an option that the model would not use, and ask for one that it needs."""
    taken = parameters_of(arguments.model)
    for name, stored in _MODEL_OPTIONS.items():
        option, given = "--" + stored.replace("_", "-"), vars(arguments)[stored] is not None
        if given and name not in taken:
            others = [other.replace("_", "-") for other in registry.names() if name in parameters_of(other)]
            raise InputError(
                f"{arguments.model} takes no {option}, which is for --model {' or '.join(others)}"
            )
        if not given and name in taken and taken[name].default is Parameter.empty:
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


def _asks_for_survival(cohort: MuData, arguments: Namespace) -> bool:
    """With ``--outcome``, the covariates are for that outcome, and the cohort need have no survival."""
    has_use = not arguments.outcome or {"os_days", "os_event"} <= set(cohort.obs.columns)
    return bool(arguments.time or arguments.strata or (arguments.covariates and has_use))


def read_resources(cohort: MuData, arguments: Namespace) -> dict[str, Any]:
    """The network and gene sets. All that the findings need is checked now, so that a slip costs no fit."""
    if _asks_for_survival(cohort, arguments):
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
    taken = parameters_of(model.name)
    # These serve other steps too, or every model has them.
    shared = {"rng": arguments.seed, "n_jobs": arguments.jobs, "covariates": arguments.covariates}
    if arguments.outcome:
        shared["event_values"] = arguments.event_values
    elif arguments.time:
        shared |= _survival_options(arguments)
    given = {name: vars(arguments)[stored] for name, stored in _MODEL_OPTIONS.items()}
    given |= {name: value for name, value in shared.items() if name in taken}
    given[model.size_argument] = arguments.n_subtypes
    options = {name: value for name, value in given.items() if value is not None}
    if "max_features" in taken and (arguments.select or arguments.max_features):
        # These models would otherwise thin the user's choice again, to their own smaller default.
        options["max_features"] = None
    getattr(tl, model.function)(cohort, **options)
    return find_key(cohort, None)


def analyse(cohort: MuData, key: str, arguments: Namespace, resources: dict[str, Any]) -> None:
    """Run the analyses that the options ask for. No failure loses the fit."""
    # A model that is guided by survival has analysed it already, with all these options but the strata.
    if _asks_for_survival(cohort, arguments) and (arguments.strata or "survival" not in cohort.uns[key]):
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


def summarise(cohort: MuData, key: str, arguments: Namespace) -> list[str]:
    """The summary. The report's other analyses are run too, so that the saved result has them."""
    summary = []
    with optional("The summary", arguments):
        summary = report.summary(cohort, key)
    # The report itself meets the same failure, and says so.
    with suppress(Exception):
        complete(registry.fitted(cohort, key))
    return summary


def write_signature(cohort: MuData, key: str, arguments: Namespace, path: Path) -> None:
    fit = registry.fitted(cohort, key)
    if len(fit.sizes) > 1 and fit.features:
        with optional("The signature", arguments):
            io.write_signature(tl.signature(cohort, key=key), path)


@contextmanager
def optional(step: str, arguments: Namespace) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # A folder that cannot take the report, as on a full disk, must keep its earlier results whole.
        if arguments.debug or isinstance(error.__cause__, OSError):
            raise
        log.warning(f"{step} failed, and is left out: {explain(error)}")

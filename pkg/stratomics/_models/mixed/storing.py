"""Running a fit of one of the three models, and writing it into the cohort."""

from typing import Any

from mudata import MuData

from ..._base import checks
from ..._base.log import log
from ..._core import store
from ..._core.copying import copied_if
from ...chains import Runner
from ..registry import fitted
from .search import Sampling
from .specification import Specification
from .variables import Source


def fit_and_store(
    model: Specification,
    source: Source,
    key: str,
    copy: bool,
    rng: checks.Seed,
    n_chains: int | None,
    n_sweeps: int | None,
    **running: Any,
) -> MuData | None:
    """`running` holds the options of `Runner`."""
    from .fit import fit_model

    sampling = Sampling.checked(rng, n_chains, n_sweeps, few_groups=model.by_replicability)
    with Runner(model.name, **running) as runner:
        result = fit_model(model, source, runner, sampling)
    mdata = copied_if(copy, source.mdata)
    features = {
        name: source.coding["feature"][source.coding["view"] == name].unique() for name in source.views
    }
    store.record_fit(
        mdata,
        key,
        model=model.name,
        params=result.params,
        columns={name: column.array for name, column in result.patients.items()},
        features=features,
        clinical=list(source.phenotypes),
        named=["second"],
        **result.fields,
    )
    # Not a DataFrame: with one in obsm, mudata 0.3 cannot copy a reordered subset of the cohort.
    mdata.obsm[f"{key}_probabilities"] = result.probabilities
    announce(mdata, key)
    return mdata if copy else None


def announce(mdata: MuData, key: str) -> None:
    labels, fit = mdata.obs[key], fitted(mdata, key)
    sizes = ", ".join(f"{size:,}" for size in fit.sizes)
    log.info(f"{fit.model.headline(fit)} Stored as obs[{key!r}], with sizes {sizes}.")
    if labels.isna().any():
        log.info(f"{labels.isna().sum():,} patient(s) lack the data for a label, and get none.")
    diagnostics = fit.record["diagnostics"]
    if not diagnostics["converged"]:
        log.warning(
            "Two halves of the chains agree on the subgroups with an adjusted Rand index of only "
            f"{diagnostics['chain_agreement']:.2f}. Fewer subgroups, or more chains, give firmer labels."
        )

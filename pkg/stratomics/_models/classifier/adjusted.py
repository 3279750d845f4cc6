"""New patients against a fit whose views `pp.adjust` has changed."""

from anndata import AnnData
from mudata import MuData

from ..._base.errors import InputError
from ..._core.container import in_order_of
from ..._core.kinds import COUNT_KINDS, RATIO_KINDS
from ...pp.conforming import conform
from ...pp.values import logged_values
from ..protocol import Fit
from .carrying import Carried, arrivals, carry
from .reading import is_mixed
from .sources import signature_of_fit


def carry_adjusted(fit: Fit, new: MuData, scale: str) -> Carried | None:
    """Classify the new patients' adjusted values; None where the stored adjustment does not apply.

    It does not apply to values in other units, nor to a new batch that is no mix of subtypes, whose
    subtype would be taken for the batch's effect. The classifier of unadjusted values serves those.
    """
    reference = fit.mdata
    names = [name for name in fit.features if name in new.mod and "adjustment" in reference.mod[name].uns]
    if not names or scale == "recalibrate":
        return None
    try:
        conformed = conform(reference, new, views=names, scale=scale)
    except InputError:
        return None
    signature, views, new_batches = signature_of_fit(fit, names), dict(new.mod), []
    for name in set(names) & set(signature["views"]):
        view, part = conformed.mod[name], signature["views"][name]
        views[name] = AnnData(logged_values(view, name), obs=view.obs, var=view.var)
        kind = "log_counts" if part["kind"] in COUNT_KINDS else part["kind"]
        part.update(kind="log_ratio" if kind in RATIO_KINDS else kind, unlogged=False)
        if view.varm["adjustment"].shape != reference.mod[name].varm["adjustment"].shape:
            new_batches.append(name)
    adjusted = in_order_of(new.obs, views)
    if all(
        is_mixed([each], signature["subtypes"]["n_patients"].to_numpy(), plainly=False)
        for each in arrivals(signature, adjusted, "trust", new_batches).values()
    ):
        return carry(signature, adjusted, "trust")
    return None

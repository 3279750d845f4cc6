"""``stratomics predict``: new patients against a saved fit."""

from argparse import Namespace

from .._errors import InputError
from ._inputs import input_paths, read_patients
from ._output import results_in
from ._run import RESULT, SUBTYPES

_SURE = 0.8


def predict(arguments: Namespace) -> list[str]:
    """Assign the patients, and return the lines of the summary."""
    out = arguments.out
    if arguments.result.is_dir():
        arguments.result /= RESULT
    if (out / RESULT).exists() and (out / SUBTYPES).exists():
        raise InputError(f"{out} holds the results of a run, whose {SUBTYPES} would be lost; change --out.")
    with results_in(out, [SUBTYPES], force=arguments.force, inputs=input_paths(arguments)) as drafts:
        import pandas as pd

        from .. import _store, io, tl
        from ._tables import DECIMALS

        fitted = io.read_cohort(arguments.result)
        keys = _store.fit_keys(fitted)
        if not keys:
            raise InputError(f"{arguments.result} holds no fit; give the {RESULT} of stratomics run.")
        last = fitted.uns.get("last_run")
        key = _store.find_key(fitted, arguments.key or (last if last in keys else None))
        if arguments.study or arguments.files:
            new = read_patients(arguments, reference=fitted)
        else:
            new = pd.concat([io.read_clinical(path) for path in arguments.clinical], axis=1)
        table = tl.predict(fitted, new, key=key, scale=arguments.scale)
        io.write_table(table.round(DECIMALS), drafts / SUBTYPES)

    sizes = table["subtype"].value_counts(sort=False)
    shares = ", ".join(f"{size:,} to subtype {label}" for label, size in sizes.items() if size)
    return [
        f"Assigned {sizes.sum():,} of {len(table):,} patients: {shares}.",
        f"Confidence is {_SURE} or more for {(table['confidence'] >= _SURE).sum():,} of them.",
        f"Table: {out / SUBTYPES}",
    ]

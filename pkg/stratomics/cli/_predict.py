"""``stratomics predict``: new patients against a saved fit."""

from argparse import ArgumentParser, Namespace
from typing import Any

from .._base.errors import InputError
from ._inputs import add_data, input_paths, read_patients
from ._options import add_output, path
from ._output import results_in
from ._run import RESULT, SUBTYPES

_EXAMPLE = """example:
  stratomics predict results/result.h5mu --copy-number new_cn.tsv --expression new_rna.tsv --out new
"""
_SURE = 0.8


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="assign new patients to the subtypes of a run",
        usage="%(prog)s RESULT (STUDY | --copy-number FILE --expression FILE ...) --out DIR [options]",
        description="Assign new patients to the subtypes of a run, and write subtypes.tsv.",
        epilog=_EXAMPLE,
    )
    parser.add_argument("result", type=path, metavar="RESULT", help="the result.h5mu of a run, or its folder")
    add_data(parser)
    add = parser.add_argument_group("assignment").add_argument
    add("--key", metavar="NAME", help="the fit to use, if RESULT holds several")
    add(
        "--scale",
        choices=("check", "recalibrate", "trust"),
        default="check",
        help="refuse data on another scale (default), cut it at its own quantiles, or skip the check",
    )
    add_output(parser)
    parser.set_defaults(check=check_patients_given, job=predict)


def check_patients_given(parser: ArgumentParser, arguments: Namespace) -> None:
    if (arguments.study and arguments.files) or not (
        arguments.study or arguments.files or arguments.clinical
    ):
        parser.error("give the new patients either as a STUDY or as files, such as --expression FILE")


def predict(arguments: Namespace) -> list[str]:
    """Assign the patients, and return the lines of the summary."""
    out = arguments.out
    if arguments.result.is_dir():
        arguments.result /= RESULT
    if (out / RESULT).exists() and (out / SUBTYPES).exists():
        raise InputError(f"{out} holds the results of a run, whose {SUBTYPES} would be lost; change --out.")
    with results_in(out, [SUBTYPES], force=arguments.force, inputs=input_paths(arguments)) as drafts:
        import pandas as pd

        from .. import io, tl
        from .._core import store
        from ._tables import DECIMALS

        fitted = io.read_cohort(arguments.result)
        keys = store.fit_keys(fitted)
        if not keys:
            raise InputError(f"{arguments.result} holds no fit; give the {RESULT} of stratomics run.")
        key = store.find_key(fitted, arguments.key)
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

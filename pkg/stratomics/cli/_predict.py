"""``stratomics predict``: new patients against a saved fit or a signature."""

from argparse import ArgumentParser, Namespace
from typing import Any

from .._base.errors import InputError
from ._inputs import add_data, input_paths, read_patients
from ._options import add_output, path
from ._output import results_in
from ._run import RESULT, SIGNATURE, SUBTYPES

_EXAMPLE = """example:
  stratomics predict results/signature.json --copy-number new_cn.tsv --expression new_rna.tsv --out new
"""
_SURE = 0.8


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="assign new patients to the subtypes of a run or a signature",
        usage="%(prog)s RESULT (STUDY | --copy-number FILE --expression FILE ...) --out DIR [options]",
        description="Assign new patients to the subtypes of a run or a signature, and write subtypes.tsv.",
        epilog=_EXAMPLE,
    )
    add_reference_and_patients(parser)
    add_output(parser)
    parser.set_defaults(check=check_patients_given, job=predict)


def add_reference_and_patients(parser: ArgumentParser) -> Any:
    parser.add_argument(
        "result", type=path, metavar="RESULT", help=f"a run's {SIGNATURE}, its {RESULT}, or its folder"
    )
    add_data(parser)
    group = parser.add_argument_group("assignment")
    group.add_argument("--key", metavar="NAME", help=f"the fit to use, if {RESULT} holds several")
    group.add_argument(
        "--scale",
        choices=("check", "recalibrate", "trust"),
        default="check",
        help="bring data to the fit's scale or refuse it (default), standardise it within the new cohort, "
        "or take it as it is",
    )
    return group


def check_patients_given(parser: ArgumentParser, arguments: Namespace) -> None:
    if (arguments.study and arguments.files) or not (
        arguments.study or arguments.files or arguments.clinical
    ):
        parser.error("give the new patients either as a STUDY or as files, such as --expression FILE")


def find_reference(arguments: Namespace) -> None:
    """Let a folder stand for the file in it, and keep the output out of a run's folder."""
    if arguments.result.is_dir():
        files = [arguments.result / name for name in (RESULT, SIGNATURE)]
        arguments.result = next((file for file in files if file.exists()), files[0])
    out = arguments.out
    if (out / RESULT).exists() and (out / SUBTYPES).exists():
        raise InputError(f"{out} holds the results of a run, whose {SUBTYPES} would be lost; change --out.")


def read_reference(arguments: Namespace) -> Any:
    """The fit or the signature."""
    from .. import io
    from .._core import store

    if arguments.result.suffix.lower() == ".json":
        return io.read_signature(arguments.result)
    fitted = io.read_cohort(arguments.result)
    if not store.fit_keys(fitted):
        raise InputError(f"{arguments.result} holds no fit; give the {RESULT} of stratomics run.")
    return fitted


def predict(arguments: Namespace) -> list[str]:
    """Assign the patients, and return the lines of the summary."""
    find_reference(arguments)
    out = arguments.out
    with results_in(out, [SUBTYPES], force=arguments.force, inputs=input_paths(arguments)) as drafts:
        import pandas as pd

        from .. import io, tl
        from ._tables import DECIMALS

        reference = read_reference(arguments)
        if arguments.study or arguments.files:
            new = read_patients(arguments, reference=reference)
        else:
            new = pd.concat([io.read_clinical(path) for path in arguments.clinical], axis=1)
        table = tl.predict(reference, new, key=arguments.key, scale=arguments.scale)
        io.write_table(table.round(DECIMALS), drafts / SUBTYPES)

    sizes = table["subtype"].value_counts(sort=False)
    shares = ", ".join(f"{size:,} to subtype {label}" for label, size in sizes.items() if size)
    sure, atypical = (table["confidence"] >= _SURE).sum(), table["atypical"].sum()
    return [
        f"Assigned {sizes.sum():,} of {len(table):,} patients: {shares}.",
        f"Confidence is {_SURE} or more for {sure:,} of them. Atypical, unlike every subtype: {atypical:,}.",
        f"Table, with patients' ids: {out / SUBTYPES}",
    ]

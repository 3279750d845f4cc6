"""The options of the ``stratomics`` command."""

import re
from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Sequence
from typing import Any, NoReturn

from .._base.version import __version__
from .._models import registry
from . import _predict, _run, _validate
from ._inputs import add_data
from ._options import ByName, add_output, names, numbers, path, whole

_KINDS = "calls, log_ratio, absolute, copies_minus_2, counts, log_counts, continuous, binary or categorical"
_RUN_EXAMPLES = """examples:
  stratomics run --example --out results
  stratomics run --copy-number cn.tsv --expression rna.tsv --clinical clinical.tsv --out results
  stratomics run study.tar.gz --model mixed-factor --phenotypes AGE,SEX,STAGE --out results
"""


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=RawDescriptionHelpFormatter, **settings)
        # Lets "--thresholds -0.3,0.3" through: argparse knows only single negative numbers.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"stratomics: error: {message} (see {self.prog} --help)\n")


def _add_run(parser: ArgumentParser) -> None:
    add = add_data(parser).add_argument
    add("--genes", type=path, metavar="FILE", help="gene positions, to turn a SEG into genes, not regions")
    add("--genes-build", metavar="BUILD", help="the genome build of those positions")
    add("--example", action="store_true", help="use the bundled TCGA adrenocortical cohort")

    add = parser.add_argument_group("preparation").add_argument
    add("--views", type=names, metavar="A,B", help="the views to fit (default: all)")
    add(
        "--adjust",
        type=names,
        metavar="A,B",
        help="clinical columns, such as a batch, to take out of the data",
    )
    add("--keep", type=names, metavar="A,B", help="clinical columns whose effect --adjust must leave in")
    add("--kind", action=ByName, metavar="VIEW=KIND", help=f"{_KINDS} (default: inferred)")
    add("--quantiles", type=numbers, metavar="A,B", help="where expression is cut (default: in thirds)")
    add("--thresholds", type=numbers, metavar="A,B", help="where log ratios are cut (default: -0.2,0.2)")
    add("--five-levels", action="store_true", help="keep deep losses and amplifications as levels")
    add("--keep-sex-chromosomes", action="store_true", help="use features on X and Y")
    add(
        "--select",
        choices=("variable", "cis", "all"),
        help="the most variable features (default), genes that follow their copy number, or all",
    )
    add("--max-features", type=whole(1), metavar="N", help="for each view (default: 2000, or the model's)")

    add = parser.add_argument_group("model").add_argument
    add(
        "--model",
        type=lambda text: text.replace("_", "-"),
        choices=[name.replace("_", "-") for name in registry.names()],
        default=registry.DEFAULT,
        help="default: %(default)s",
    )
    add("--phenotypes", type=names, metavar="A,B", help="clinical columns, for the models that take them")
    add(
        "--bands",
        action=ByName,
        metavar="COLUMN=A,B",
        help="a numeric phenotype's cut points; may be repeated",
    )
    add("--outcome", metavar="COLUMN", help="for guided: a category such as response, in place of survival")
    add(
        "--n-subtypes",
        type=lambda text: text if text == "predictive" else whole(1)(text),
        metavar="N",
        help="default: the number that replicates; models with phenotypes also take 'predictive'",
    )
    add("--n-topics", type=whole(1), metavar="N", help="for mixed-factor (default: chosen)")
    add("--fusion-prior", type=float, metavar="P", help="for psdf (default: learned)")
    add("--seed", type=whole(0), default=0, metavar="N", help="default: 0")
    add("--chains", type=whole(1), metavar="N", help="default: chosen by the model")
    add("--sweeps", type=whole(1), metavar="N", help="for each chain, burn-in included")
    add("--jobs", type=whole(1), metavar="N", help="cores to use (default: all that are granted)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, to whose workers the calls are sent")
    add("--checkpoint", type=path, metavar="PATH", help="save progress here, and resume from it")

    add = parser.add_argument_group("findings").add_argument
    add("--time", metavar="COLUMN", help="the clinical column of survival times (default: overall survival)")
    add("--event", metavar="COLUMN", help="the column that says whether the event occurred")
    add("--event-values", type=names, metavar="A,B", help="the values that mean the event")
    add("--covariates", type=names, metavar="A,B", help="clinical columns to adjust hazard ratios for")
    add(
        "--strata",
        type=names,
        metavar="A,B",
        help="clinical columns within whose levels survival is compared",
    )
    add("--network", type=path, metavar="FILE", help="protein interactions, to find modules in")
    add("--gene-sets", type=path, metavar="FILE", help="a GMT file of pathways (default: the Hallmark sets)")
    add_output(parser)


def parse(argv: Sequence[str] | None) -> Namespace:
    """The arguments, checked as far as they can be without the data."""
    parser = _Parser(prog="stratomics", description="Find cancer subtypes in several kinds of data at once.")
    parser.add_argument("--version", action="version", version=f"stratomics {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="{run,predict}")
    run = commands.add_parser(
        "run",
        help="find the subtypes of a cohort",
        usage="%(prog)s (--example | STUDY | --copy-number FILE --expression FILE ...) --out DIR [options]",
        description="Find subtypes, and write a report, tables, the saved result and a signature.",
        epilog=_RUN_EXAMPLES,
    )
    _add_run(run)
    run.set_defaults(check=_check_run, job=_run.run)
    _predict.add_command(commands)
    _validate.add_command(commands)
    arguments = parser.parse_args(argv)
    arguments.files = {name: path(file) for name, file in (arguments.files or {}).items()}
    arguments.check(commands.choices[arguments.command], arguments)
    return arguments


def _check_run(parser: ArgumentParser, arguments: Namespace) -> None:
    if sum(map(bool, (arguments.example, arguments.study, arguments.files))) != 1:
        parser.error("give exactly one of --example, a STUDY, or files such as --expression FILE")
    if arguments.bands:
        if not arguments.phenotypes:
            parser.error("--bands is for columns in --phenotypes")
        try:
            arguments.bands = {name: numbers(points) for name, points in arguments.bands.items()}
        except ArgumentTypeError as error:
            parser.error(f"argument --bands: {error}")
    if arguments.keep and not arguments.adjust:
        parser.error("--keep is for --adjust")
    if bool(arguments.time) != bool(arguments.event):
        parser.error("--time and --event go together")
    if arguments.select == "all" and arguments.max_features:
        parser.error("--select all takes no --max-features")

"""The options of the ``stratomics`` command."""

import re
from argparse import (
    Action,
    ArgumentError,
    ArgumentParser,
    ArgumentTypeError,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from .._version import __version__

# Each model, and its name for the number of groups.
MODELS = {
    "psdf": "n_subtypes",
    "mixed-factor": "n_subgroups",
    "product-multinomial": "n_classes",
    "simplex-factor": "n_factors",
    "two-stage": "n_subgroups",
}
_KINDS = "calls, log_ratio, absolute, counts, continuous, binary or categorical"
_RUN_EXAMPLES = """examples:
  stratomics run --example --out results
  stratomics run --copy-number cn.tsv --expression rna.tsv --clinical clinical.tsv --out results
  stratomics run study.tar.gz --model mixed-factor --phenotypes AGE,SEX,STAGE --out results
"""
_PREDICT_EXAMPLE = """example:
  stratomics predict results/result.h5mu --copy-number new_cn.tsv --expression new_rna.tsv --out new
"""


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=RawDescriptionHelpFormatter, **settings)
        # Lets "--thresholds -0.3,0.3" through: argparse knows only single negative numbers.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"stratomics: error: {message} (see {self.prog} --help)\n")


class _ByName(Action):
    """Collects NAME=VALUE options in a dict; `const` is the name, for an option that implies one."""

    def __call__(self, parser: Any, namespace: Namespace, values: Any, option_string: Any = None) -> None:
        name, value = (self.const, values) if self.const else values.partition("=")[::2]
        if not (name and value):
            raise ArgumentError(self, f"expected {self.metavar}, not {values!r}")
        collected = dict(getattr(namespace, self.dest) or {})
        if name in collected:
            raise ArgumentError(self, f"{name!r} is given twice")
        setattr(namespace, self.dest, {**collected, name: value})


def _whole(low: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (text.isdecimal() and int(text) >= low):
            raise ArgumentTypeError(f"must be a whole number of at least {low}, not {text!r}")
        return int(text)

    return convert


def _names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    if not names:
        raise ArgumentTypeError("must be one or more names with commas between them")
    return names


def _numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"must be numbers with commas between them, not {text!r}") from None


def _path(text: str) -> Path:
    if not text:
        raise ArgumentTypeError("must not be empty")
    return Path(text).expanduser()


def _add_data(parser: ArgumentParser) -> Any:
    parser.add_argument(
        "study",
        nargs="?",
        type=_path,
        metavar="STUDY",
        help="in place of files: a cBioPortal folder or archive, an .h5mu, or a saved MultiAssayExperiment",
    )
    group = parser.add_argument_group("data")
    add = group.add_argument
    for option, name, text in (
        ("--copy-number", "cn", "a table of calls, log ratios or copies; GISTIC output; or a SEG file"),
        ("--expression", "expression", "a table of expression values or raw counts"),
        ("--mutations", "mutations", "a MAF file, or a table of 0 and 1"),
    ):
        add(option, dest="files", action=_ByName, const=name, metavar="FILE", help=text)
    add("--view", dest="files", action=_ByName, metavar="NAME=FILE", help="any other view; may be repeated")
    add("--clinical", type=_path, action="append", metavar="FILE", help="a clinical table; may be repeated")
    add("--samples", type=_path, metavar="FILE", help="two columns: each sample's id and its patient's")
    add("--sequenced", type=_path, metavar="FILE", help="the ids of all who were sequenced, for a MAF")
    add("--patients-in", choices=("rows", "columns"), help="how the tables are laid out (default: found)")
    add("--build", metavar="BUILD", help="the genome build of a SEG file: hg18, hg19 or hg38")
    return group


def _add_output(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--out", type=_path, required=True, metavar="DIR", help="the folder for the results")
    add("--force", action="store_true", help="replace earlier results in DIR")
    add("--quiet", action="store_true", help="log only warnings")
    add("--debug", action="store_true", help="show a traceback on failure")


def _add_run(parser: ArgumentParser) -> None:
    add = _add_data(parser).add_argument
    add("--genes", type=_path, metavar="FILE", help="gene positions, to turn a SEG into genes, not regions")
    add("--genes-build", metavar="BUILD", help="the genome build of those positions")
    add("--example", action="store_true", help="use the bundled TCGA adrenocortical cohort")

    add = parser.add_argument_group("preparation").add_argument
    add("--views", type=_names, metavar="A,B", help="the views to fit (default: all)")
    add("--kind", action=_ByName, metavar="VIEW=KIND", help=f"{_KINDS} (default: inferred)")
    add("--quantiles", type=_numbers, metavar="A,B", help="where expression is cut (default: in thirds)")
    add("--thresholds", type=_numbers, metavar="A,B", help="where log ratios are cut (default: -0.2,0.2)")
    add("--five-levels", action="store_true", help="keep deep losses and amplifications as levels")
    add("--keep-sex-chromosomes", action="store_true", help="use features on X and Y")
    add(
        "--select",
        choices=("variable", "cis", "all"),
        help="the most variable features (default), genes that follow their copy number, or all",
    )
    add("--max-features", type=_whole(1), metavar="N", help="for each view (default: 2000, or the model's)")

    add = parser.add_argument_group("model").add_argument
    add(
        "--model",
        type=lambda text: text.replace("_", "-"),
        choices=MODELS,
        default="psdf",
        help="default: psdf",
    )
    add("--phenotypes", type=_names, metavar="A,B", help="clinical columns, for every model but psdf")
    add(
        "--bands",
        action=_ByName,
        metavar="COLUMN=A,B",
        help="a numeric phenotype's cut points; may be repeated",
    )
    add("--n-subtypes", type=_whole(1), metavar="N", help="the number of subtypes (default: inferred)")
    add("--n-topics", type=_whole(1), metavar="N", help="for mixed-factor (default: chosen)")
    add("--fusion-prior", type=float, metavar="P", help="for psdf (default: learned)")
    add("--seed", type=_whole(0), default=0, metavar="N", help="default: 0")
    add("--chains", type=_whole(1), metavar="N", help="default: chosen by the model")
    add("--sweeps", type=_whole(1), metavar="N", help="for each chain, burn-in included")
    add("--jobs", type=_whole(1), metavar="N", help="threads (default: the cores granted)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, to whose workers the calls are sent")
    add("--checkpoint", type=_path, metavar="PATH", help="save progress here, and resume from it")

    add = parser.add_argument_group("findings").add_argument
    add("--time", metavar="COLUMN", help="the clinical column of survival times (default: overall survival)")
    add("--event", metavar="COLUMN", help="the column that says whether the event occurred")
    add("--event-values", type=_names, metavar="A,B", help="the values that mean the event")
    add("--covariates", type=_names, metavar="A,B", help="clinical columns to adjust hazard ratios for")
    add("--network", type=_path, metavar="FILE", help="protein interactions, to find modules in")
    add("--gene-sets", type=_path, metavar="FILE", help="a GMT file of pathways, to test for enrichment")
    _add_output(parser)


def _add_predict(parser: ArgumentParser) -> None:
    parser.add_argument(
        "result", type=_path, metavar="RESULT", help="the result.h5mu of a run, or its folder"
    )
    _add_data(parser)
    add = parser.add_argument_group("assignment").add_argument
    add("--key", metavar="NAME", help="the fit to use, if RESULT holds several")
    add(
        "--scale",
        choices=("check", "recalibrate", "trust"),
        default="check",
        help="refuse data on another scale (default), cut it at its own quantiles, or skip the check",
    )
    _add_output(parser)


def parse(argv: Sequence[str] | None) -> Namespace:
    """The arguments, checked as far as they can be without the data."""
    parser = _Parser(prog="stratomics", description="Find cancer subtypes in several kinds of data at once.")
    parser.add_argument("--version", action="version", version=f"stratomics {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="{run,predict}")
    run = commands.add_parser(
        "run",
        help="find the subtypes of a cohort",
        usage="%(prog)s (--example | STUDY | --copy-number FILE --expression FILE ...) --out DIR [options]",
        description="Find subtypes, and write subtypes.tsv, features.tsv, result.h5mu and report.html.",
        epilog=_RUN_EXAMPLES,
    )
    predict = commands.add_parser(
        "predict",
        help="assign new patients to the subtypes of a run",
        usage="%(prog)s RESULT (STUDY | --copy-number FILE --expression FILE ...) --out DIR [options]",
        description="Assign new patients to the subtypes of a run, and write subtypes.tsv.",
        epilog=_PREDICT_EXAMPLE,
    )
    _add_run(run)
    _add_predict(predict)
    arguments = parser.parse_args(argv)
    arguments.files = {name: _path(file) for name, file in (arguments.files or {}).items()}
    if arguments.command == "run":
        _check_run(run, arguments)
    elif (arguments.study and arguments.files) or not (
        arguments.study or arguments.files or arguments.clinical
    ):
        predict.error("give the new patients either as a STUDY or as files, such as --expression FILE")
    return arguments


def _check_run(parser: ArgumentParser, arguments: Namespace) -> None:
    model = arguments.model
    if sum(map(bool, (arguments.example, arguments.study, arguments.files))) != 1:
        parser.error("give exactly one of --example, a STUDY, or files such as --expression FILE")
    if model == "psdf" and arguments.phenotypes:
        parser.error("psdf takes no --phenotypes; add --model mixed-factor")
    if model in {"mixed-factor", "two-stage"} and not arguments.phenotypes:
        parser.error(f"--model {model} needs --phenotypes")
    if arguments.bands:
        if not arguments.phenotypes:
            parser.error("--bands is for columns in --phenotypes")
        try:
            arguments.bands = {name: _numbers(points) for name, points in arguments.bands.items()}
        except ArgumentTypeError as error:
            parser.error(f"argument --bands: {error}")
    if arguments.n_topics and model != "mixed-factor":
        parser.error("--n-topics is for --model mixed-factor")
    if arguments.fusion_prior is not None and model != "psdf":
        parser.error("--fusion-prior is for --model psdf")
    if bool(arguments.time) != bool(arguments.event):
        parser.error("--time and --event go together")
    if arguments.select == "all" and arguments.max_features:
        parser.error("--select all takes no --max-features")

"""From the data options to a cohort."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.errors import InputError
from ._options import ByName
from ._options import path as as_path

if TYPE_CHECKING:
    from mudata import MuData

_PATHS = ("result", "study", "samples", "sequenced", "genes", "network", "gene_sets")
_READER_OPTIONS = ("clinical", "samples", "sequenced", "patients_in", "build", "genes", "genes_build")
_BY_VIEW = {
    "value_column": ("COLUMN", "the measure to read, where a file has several"),
    "id_column": ("COLUMN", "the column that names the rows; the view may be 'clinical'"),
    "separator": ("MARK", "the character between cells, or tab, or space (default: found)"),
    "decimal": ("MARK", "the decimal mark (default: found)"),
}


def add_data(parser: ArgumentParser) -> Any:
    parser.add_argument(
        "study",
        nargs="?",
        type=as_path,
        metavar="STUDY",
        help="in place of files: a cBioPortal study, a GDC download, an .h5mu or a MultiAssayExperiment",
    )
    group = parser.add_argument_group("data")
    add = group.add_argument
    for option, name, text in (
        ("--copy-number", "cn", "a table of calls, log ratios or copies; segments; or a folder of them"),
        ("--expression", "expression", "a table of expression values or raw counts, or a folder"),
        ("--mutations", "mutations", "a MAF file, or a table of 0 and 1"),
    ):
        add(option, dest="files", action=ByName, const=name, metavar="FILE", help=text)
    add("--view", dest="files", action=ByName, metavar="NAME=FILE", help="any other view; may be repeated")
    add("--clinical", type=as_path, action="append", metavar="FILE", help="a clinical table; may be repeated")
    add("--samples", type=as_path, metavar="FILE", help="columns sample and patient, or a GDC sample sheet")
    add("--sequenced", type=as_path, metavar="FILE", help="the ids of all who were sequenced, for a MAF")
    add("--patients-in", choices=("rows", "columns"), help="how the tables are laid out (default: found)")
    add("--build", metavar="BUILD", help="the genome build of a SEG file: hg18, hg19 or hg38")
    for option, (value, text) in _BY_VIEW.items():
        add("--" + option.replace("_", "-"), action="append", metavar=f"[VIEW=]{value}", help=text)
    return group


def _by_view(option: str, given: list[str] | None) -> str | dict[str, str] | None:
    """One value for all views, or from VIEW=VALUE a value for each."""
    if not given or (len(given) == 1 and "=" not in given[0]):
        return given[0] if given else None
    if not all("=" in text for text in given):
        raise InputError(
            f"--{option.replace('_', '-')} is given several times, so each needs VIEW= before it."
        )
    return dict(text.split("=", 1) for text in given)


def input_paths(arguments: Namespace) -> list[Path]:
    """Every file that the command reads, checked to exist before the slow imports."""
    named = [vars(arguments).get(option) for option in _PATHS]
    paths = [path for path in (*named, *arguments.files.values(), *(arguments.clinical or ())) if path]
    for path in paths:
        # A pattern such as "cnvkit/*.cns" is left for the reader.
        if not path.exists() and not ("*" in str(path) and path in arguments.files.values()):
            raise InputError(f"{path} does not exist.")
    return [path for path in paths if path.exists()]


def read_patients(arguments: Namespace, **more: Any) -> "MuData":
    """The cohort that the options name."""
    from .. import datasets, io

    given = {option: vars(arguments).get(option) for option in _READER_OPTIONS} | more
    given |= {option: _by_view(option, vars(arguments).get(option)) for option in _BY_VIEW}
    # A study's other views are read only on request.
    views = vars(arguments).get("views") or ()
    given["profiles"] = (
        None if set(views) <= {"cn", "expression", "mutations"} or not arguments.study else views
    )
    options = {option: value for option, value in given.items() if value is not None}
    if vars(arguments).get("example"):
        return io.read_cohort(datasets.tcga_acc(), **options) if options else datasets.tcga_acc()
    return io.read_cohort(arguments.study or arguments.files, **options)

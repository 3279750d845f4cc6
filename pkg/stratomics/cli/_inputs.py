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


def add_data(parser: ArgumentParser) -> Any:
    parser.add_argument(
        "study",
        nargs="?",
        type=as_path,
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
        add(option, dest="files", action=ByName, const=name, metavar="FILE", help=text)
    add("--view", dest="files", action=ByName, metavar="NAME=FILE", help="any other view; may be repeated")
    add("--clinical", type=as_path, action="append", metavar="FILE", help="a clinical table; may be repeated")
    add("--samples", type=as_path, metavar="FILE", help="two columns: each sample's id and its patient's")
    add("--sequenced", type=as_path, metavar="FILE", help="the ids of all who were sequenced, for a MAF")
    add("--patients-in", choices=("rows", "columns"), help="how the tables are laid out (default: found)")
    add("--build", metavar="BUILD", help="the genome build of a SEG file: hg18, hg19 or hg38")
    return group


def input_paths(arguments: Namespace) -> list[Path]:
    """Every file that the command reads, checked to exist before the slow imports."""
    named = [vars(arguments).get(option) for option in _PATHS]
    paths = [path for path in (*named, *arguments.files.values(), *(arguments.clinical or ())) if path]
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    return paths


def read_patients(arguments: Namespace, **more: Any) -> "MuData":
    """The cohort that the options name."""
    from .. import datasets, io

    given = {option: vars(arguments).get(option) for option in _READER_OPTIONS} | more
    options = {option: value for option, value in given.items() if value is not None}
    if vars(arguments).get("example"):
        return io.read_cohort(datasets.tcga_acc(), **options) if options else datasets.tcga_acc()
    return io.read_cohort(arguments.study or arguments.files, **options)

"""From the data options to a cohort."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._errors import InputError

if TYPE_CHECKING:
    from mudata import MuData

_PATHS = ("result", "study", "samples", "sequenced", "genes", "network", "gene_sets")
_READER_OPTIONS = ("clinical", "samples", "sequenced", "patients_in", "build", "genes", "genes_build")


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

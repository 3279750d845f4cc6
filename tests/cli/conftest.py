from typing import NamedTuple

import pandas as pd
import pytest

import stratomics as stx
from stratomics.cli import main


class Outcome(NamedTuple):
    status: int
    out: list
    errors: list


@pytest.fixture
def shell(capsys):
    """Runs the command in this process; the outcome has the lines of its summary and of its errors."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        errors = [line for line in printed.err.splitlines() if line.startswith("stratomics:")]
        assert "Traceback" not in printed.err
        return Outcome(status, printed.out.splitlines(), errors)

    return run


@pytest.fixture
def quick_report(monkeypatch):
    """Drawing takes longer than all else in a small run, so tests that are not about it skip it."""
    monkeypatch.setattr(stx.report, "write", lambda cohort, path, key: path.write_text("report"))


@pytest.fixture(scope="session")
def subtypes():
    def read(folder):
        return pd.read_csv(
            folder / "subtypes.tsv", sep="\t", index_col=0, dtype={"patient": str, "subtype": str}
        )

    return read


@pytest.fixture(scope="session")
def acc_tables():
    """The bundled cohort as tables, genes in rows, and its clinical data."""
    cohort = stx.datasets.tcga_acc()
    tables = {
        name: cohort[name].to_df().T.rename_axis("gene").astype(float).round(3)
        for name in ("cn", "expression")
    }
    tables["cn"] = tables["cn"].astype(int)
    return tables | {"clinical": cohort.obs.rename_axis("patient")}


@pytest.fixture(scope="session")
def acc_files(acc_tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("acc")
    for name, table in acc_tables.items():
        table.to_csv(folder / f"{name}.tsv", sep="\t", na_rep="NA")
    return {name: folder / f"{name}.tsv" for name in acc_tables}

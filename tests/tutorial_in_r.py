"""The tutorial's R code. It needs the R package installed, so only r.mk runs this file."""

import subprocess

import tutorial


def test_the_tutorial_runs_in_r(test_data, tmp_path):
    tutorial.write_downloads(test_data, tmp_path)
    check = 'stopifnot(sum(validation$subtypes$confirmed) >= 3, file.size("report.html") > 0)'
    (tmp_path / "tutorial.R").write_text(f"{tutorial.code('r')}\n{check}\n")
    subprocess.run(["Rscript", "tutorial.R"], cwd=tmp_path, check=True)

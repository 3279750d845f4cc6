import pytest

from real_r import require_r


@pytest.fixture(scope="session")
def r():
    """Evaluates R code in this process's R."""
    require_r("limma", "survival", "Biobase", "MultiAssayExperiment", "Matrix", rpy2=True)
    from rpy2 import robjects

    return robjects.r


@pytest.fixture(params=["live", "rds", "RData"])
def made(request, r, tmp_path):
    """Turns R code into what an importer is given: the object itself, or a file that holds it."""

    def make(code):
        value = r(f"made <- {{\n{code}\n}}\nmade")
        if request.param == "live":
            return value
        path = tmp_path / f"object.{request.param}"
        save = (
            "saveRDS(made, path)"
            if request.param == "rds"
            else "{other <- sd; save(other, made, file = path)}"
        )
        r(f"function(path) {save}")(str(path))
        return path

    return make

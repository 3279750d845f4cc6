"""The manual names what exists, and its examples run."""

import ast
import doctest
import inspect
import re
import shlex
from operator import attrgetter
from pathlib import Path

import pytest
from matplotlib import pyplot

import stratomics as stx
import tutorial
from stratomics.cli._arguments import parse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MODULES = ["io", "pp", "tl", "pl", "report", "r", "datasets"]
PUBLIC = [f"{module}.{name}" for module in MODULES for name in getattr(stx, module).__all__]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_call_what_exists_with_arguments_that_it_takes(page):
    for code in blocks(page, "python"):
        for call in (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)):
            if found := re.fullmatch(r"stx\.(\w+\.\w+)", ast.unparse(call.func)):
                options = {option.arg: None for option in call.keywords if option.arg}
                inspect.signature(attrgetter(found[1])(stx)).bind_partial(*call.args, **options)
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("stratomics "):
            assert parse(shlex.split(line, comments=True)[1:]).out
    named = set(re.findall(rf"`(?:stx\.)?((?:{'|'.join(MODULES)})\.[a-z_0-9]+)[`(]", page.read_text()))
    assert named - set(PUBLIC) <= {"report.html", "r.mk", "r.md"}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in attrgetter(name)(stx).__doc__])
def test_the_examples_of_docstrings_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(attrgetter(name)(stx).__doc__, {}, name, None, None)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(example).failed == 0
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.slow
def test_the_tutorial_runs_and_finds_what_it_says(test_data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tutorial.write_downloads(test_data, tmp_path)
    exec(tutorial.code("python"), {})
    pyplot.close("all")
    printed = capsys.readouterr().out
    for line in "".join(blocks(tutorial.PAGE, "text")).splitlines():
        assert re.search(".*".join(map(re.escape, re.split(r" ?\.\.\. ?", line))), printed), line


@pytest.mark.slow
def test_the_recipes_run_one_after_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    acc = stx.datasets.tcga_acc()
    for view, name in (("cn", "cn"), ("expression", "rna"), ("expression", "new_rna")):
        acc[view].to_df().T.to_csv(f"{name}.tsv", sep="\t")
    acc.obs.assign(batch=["early", "late"] * 46).to_csv("clinical.tsv", sep="\t", index_label="patient")
    names = {"stx": stx}
    exec("".join(blocks(ROOT / "docs/how-to.md", "python")), names)
    pyplot.close("all")
    assert (
        names["table"]["subtype"] == names["mdata"].obs["psdf"].reindex(names["table"].index)
    ).mean() > 0.7


def test_every_public_function_is_timed():
    from interfaces import CALLS, NOT_TIMED

    functions = {name for name in PUBLIC if inspect.isfunction(attrgetter(name)(stx))}
    assert functions == {name.removesuffix(", again") for name in (*CALLS, *NOT_TIMED)}


def test_the_shell_page_names_every_option_of_run(capsys):
    with pytest.raises(SystemExit):
        parse(["run", "--help"])
    options = set(re.findall(r"--[a-z-]+[a-z]", capsys.readouterr().out))
    assert options <= set(re.findall(r"--[a-z-]+[a-z]", (ROOT / "docs/shell.md").read_text()))


@pytest.mark.parametrize("page", ["README.md", "docs/fusion.md"])
def test_the_first_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1], names)
    assert names["mdata"].obs["psdf"].nunique() > 1

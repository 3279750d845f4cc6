"""The manual names what exists, and its first examples run."""

import re
from pathlib import Path

import pytest

import stratomics as stx

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_lists_every_public_function():
    modules = ["io", "pp", "tl", "pl", "report", "r", "datasets"]
    public = {f"{module}.{name}" for module in modules for name in getattr(stx, module).__all__}
    assert set(re.findall(r"^\| `(\w+\.\w+)`", (ROOT / "docs/api.md").read_text(), re.MULTILINE)) == public


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", ["README.md", "docs/fusion.md"])
def test_the_first_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1], names)
    assert names["mdata"].obs["psdf"].nunique() > 1

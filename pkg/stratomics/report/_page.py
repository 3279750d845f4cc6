"""Sections as one HTML page, which needs no other file and no network."""

import base64
import gzip
import hashlib
import json
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from typing import Any

import jinja2

from .._base.collector import collector_paused
from .._base.spreading import results_of
from ._blocks import Block, Figure, Section
from ._figures import picture, report_style


def render(title: str | None, headline: str, opening: Sequence[Block], sections: Sequence[Section]) -> str:
    """The page. `opening` stands under the headline, and a section with nothing to show is left out."""
    figures = [
        block
        for part in (opening, *(s.blocks for s in sections))
        for block in part
        if isinstance(block, Figure)
    ]
    drawings = [drawing for figure in figures for drawing in figure.drawings]
    with report_style(), collector_paused():
        drawn = iter(results_of(*(partial(picture, drawing) for drawing in drawings)))
    pictures = {id(figure): list(filter(None, [next(drawn) for _ in figure.drawings])) for figure in figures}

    def shown(blocks: Sequence[Block]) -> list[tuple[str, Block, Any]]:
        listed = [(type(block).__name__, block, pictures.get(id(block))) for block in blocks]
        return [(kind, block, images) for kind, block, images in listed if block and images != []]

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["packed"] = _packed
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    script = (files(__package__) / "templates" / "report.js").read_text(encoding="utf-8")
    return environment.get_template("report.html").render(
        title=title,
        headline=headline.removesuffix("."),
        opening=shown(opening),
        sections=[(section, blocks) for section in sections if (blocks := shown(section.blocks))],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode("ascii"),
    )


def _packed(data: Any) -> str:
    """A transcriptome's effects take a third of the room this way."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode("ascii")

"""Draws the tutorial's figures by running its code: python docs/images/tutorial.py

STRATOMICS_TEST_DATA must name the folder of test data, which holds the extract of TCGA-LGG.
"""

import contextlib
import io
import os
import runpy
import tempfile
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

HERE = Path(__file__).resolve().parent
tutorial = runpy.run_path(str(HERE.parents[1] / "tests" / "tutorial.py"))
code, test_data = tutorial["code"]("python"), Path(os.environ["STRATOMICS_TEST_DATA"]).resolve()

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    tutorial["write_downloads"](test_data, Path(folder))
    exec(code, {})

plots = [line.removeprefix("stx.pl.").partition("(")[0] for line in code.splitlines() if "stx.pl." in line]
for name, number in zip(plots, pyplot.get_fignums(), strict=True):
    picture = io.BytesIO()
    pyplot.figure(number).savefig(picture, dpi=110, facecolor="white")
    # A palette makes the file a third of the size.
    small = (
        Image.open(picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    )
    small.save(HERE / f"tutorial_{name}.png", optimize=True)

"""The ``stratomics`` command. Nothing heavy is imported until its arguments and folder are checked."""

from ._main import main

__all__ = ["main"]

"""The types of options, and those that every command takes."""

from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any


class ByName(Action):
    """Collects NAME=VALUE options in a dict; `const` is the name, for an option that implies one."""

    def __call__(self, parser: Any, namespace: Namespace, values: Any, option_string: Any = None) -> None:
        name, value = (self.const, values) if self.const else values.partition("=")[::2]
        if not (name and value):
            raise ArgumentError(self, f"expected {self.metavar}, not {values!r}")
        collected = dict(getattr(namespace, self.dest) or {})
        if name in collected:
            raise ArgumentError(self, f"{name!r} is given twice")
        setattr(namespace, self.dest, {**collected, name: value})


def whole(low: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (text.isdecimal() and int(text) >= low):
            raise ArgumentTypeError(f"must be a whole number of at least {low}, not {text!r}")
        return int(text)

    return convert


def names(text: str) -> list[str]:
    listed = [name.strip() for name in text.split(",") if name.strip()]
    if not listed:
        raise ArgumentTypeError("must be one or more names with commas between them")
    return listed


def numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"must be numbers with commas between them, not {text!r}") from None


def path(text: str) -> Path:
    if not text:
        raise ArgumentTypeError("must not be empty")
    return Path(text).expanduser()


def add_output(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--out", type=path, required=True, metavar="DIR", help="the folder for the results")
    add("--force", action="store_true", help="replace earlier results in DIR")
    add("--quiet", action="store_true", help="log only warnings")
    add("--debug", action="store_true", help="show a traceback on failure")

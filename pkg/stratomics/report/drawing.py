"""Lets the shell, which owns its process, spread the drawing of figures over the cores."""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
mapper: ContextVar[Mapper] = ContextVar("mapper", default=map)

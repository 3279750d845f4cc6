"""What the user has said about the files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
from anndata import AnnData

from ..._base import checks
from ..._base.errors import InputError
from .seg import placed_genes

_COLUMNS = ("value_column", "id_column")
_BY_VIEW = (*_COLUMNS, "separator", "decimal")


@dataclass
class Settings:
    """The arguments of `read_cohort`. The columns and marks may be mappings by view, until `of_view`."""

    genes: Any = None
    build: str | None = None
    genes_build: str | None = None
    sequenced: Any = None
    value_column: Any = None
    id_column: Any = None
    separator: Any = None
    decimal: Any = None
    view: str = ""
    reference: AnnData | None = None
    """The view of this name in a fitted cohort, when new patients are read."""

    @cached_property
    def positions(self) -> tuple[pd.DataFrame | None, str | None]:
        return placed_genes(self.genes, self.genes_build)

    def check_views(self, names: Collection[str]) -> None:
        for option in _BY_VIEW:
            given = getattr(self, option)
            if isinstance(given, Mapping):
                for name in given:
                    checks.choice(f"A view in {option}", name, [*names, "clinical"])
            elif given is not None and option in _COLUMNS and len(names) > 1:
                raise InputError(f"With several views, {option} must name the view: {{view: {given!r}}}.")

    def of_view(self, name: str, reference: AnnData | None = None) -> "Settings":
        given = {option: getattr(self, option) for option in _BY_VIEW}
        own = {option: value.get(name) for option, value in given.items() if isinstance(value, Mapping)}
        return replace(self, view=name, reference=reference, **own)

    def of_clinical(self) -> "Settings":
        """A column that is named without a view is a view's."""
        unnamed = [option for option in _COLUMNS if not isinstance(getattr(self, option), Mapping)]
        cleared: dict[str, Any] = dict.fromkeys(unnamed)
        return replace(self, **cleared).of_view("clinical")

"""Progress: a bar where someone is watching, and a rare line in a log."""

import logging
import sys
import time
from typing import Any

from .._base.log import log

BAR_AFTER = 0.5
FIRST_LINE_AFTER = 60.0
_forced: bool | None = None


def show_progress(shown: bool | None) -> None:
    """Always draw the bar, or never. None draws it in terminals and notebooks only.

    For hosts such as R's consoles, which are watched but are not terminals.
    """
    global _forced
    _forced = shown


def _is_watched() -> bool:
    if _forced is not None:
        return _forced
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """Counts the sweeps of one fit. Only the calling thread uses it: R's console allows no other."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.total = 0
        self._began = time.monotonic()
        self._next_line = FIRST_LINE_AFTER
        self._draws_bar = log.isEnabledFor(logging.INFO) and _is_watched()
        self._bar: Any = None

    def update(self, done: int) -> None:
        elapsed = time.monotonic() - self._began
        if not self._draws_bar:
            if elapsed >= self._next_line:
                # The waits double, so that a run of a week writes 14 lines.
                self._next_line = 2 * elapsed
                log.info(f"{self.label}: {done:,} of {self.total:,} sweeps after {elapsed / 60:,.0f} min.")
        elif self._bar is not None:
            self._bar.total = self.total
            self._bar.update(done - self._bar.n)
        elif elapsed >= BAR_AFTER and done:
            # The text bar: the notebook widget needs ipywidgets, and warns where that is absent.
            from tqdm import tqdm

            # tqdm's monitoring thread would outlive the bar, and the shell forks after the fit.
            unmonitored = type("Bar", (tqdm,), {"monitor_interval": 0})
            self._bar = unmonitored(
                desc=self.label, total=self.total, initial=done, unit="sweep", leave=False, miniters=1
            )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

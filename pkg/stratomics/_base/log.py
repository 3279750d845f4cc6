"""The package's log: shown on standard error unless the program sets up logging itself."""

import logging
import sys
from collections.abc import Iterable
from itertools import islice


class _DefaultHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not logging.getLogger().handlers:
            prefix = "warning: " if record.levelno >= logging.WARNING else ""
            # Looked up on each call: notebooks and R replace the stream after import.
            print(prefix + record.getMessage(), file=sys.stderr)


log = logging.getLogger("stratomics")
log.addHandler(_DefaultHandler())
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


def examples(names: Iterable[object], limit: int = 3) -> str:
    """The first few names, quoted, for a message."""
    first = [repr(str(name)) for name in islice(names, limit + 1)]
    return ", ".join(first[:limit]) + (", ..." if len(first) > limit else "")

"""Refuse work that cannot fit in memory, before it starts."""

import contextlib
from pathlib import Path

import psutil

from .errors import InputError

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_memory() -> int:
    """Bytes that this process can still take: the least of the machine's, a container's and a ulimit's."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().total - used.rss]
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        room.append(cap - used.vms)
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            room.append(int(Path(path).read_text()) - used.rss)
    return max(0, min(room))


def require_memory(n_bytes: float, what: str) -> None:
    """Raise unless `n_bytes` more can be had. `what` starts the message, as in "This fit"."""
    room = available_memory()
    if n_bytes > room:
        raise InputError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and {room / 1e9:,.1f} GB are available; "
            "use fewer features or patients, or a larger machine."
        )

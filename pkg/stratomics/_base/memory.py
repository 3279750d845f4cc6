"""Refuse work that cannot fit in memory, before it starts."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

from .errors import InputError

# For the controllers that a line of /proc/self/cgroup names: none in version 2, "memory" in version 1.
_LIMIT_FILES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """The limits of this process's control group and of all above it: SLURM sets a job's two levels up."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controllers, group in (line.split(":", 2) for line in memberships):
        for controller in _LIMIT_FILES.keys() & controllers.split(","):
            mount, name = _LIMIT_FILES[controller]
            own = Path(group.lstrip("/"))
            for level in (own, *own.parents):
                # A level may be hidden from a container, and one without a limit holds "max".
                with contextlib.suppress(OSError, ValueError):
                    yield int((root / mount / level / name).read_text())


def available_memory() -> int:
    """Bytes that this process can still take: the least of the machine's, a cgroup's and a ulimit's."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().total - used.rss]
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        room.append(cap - used.vms)
    room += [limit - used.rss for limit in cgroup_limits()]
    return max(0, min(room))


def require_memory(n_bytes: float, what: str) -> None:
    """Raise unless `n_bytes` more can be had. `what` starts the message, as in "This fit"."""
    room = available_memory()
    if n_bytes > room:
        raise InputError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and {room / 1e9:,.1f} GB are available; "
            "use fewer features or patients, or a larger machine."
        )

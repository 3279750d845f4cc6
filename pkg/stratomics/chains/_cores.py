"""How many cores this process may use."""

import os
from typing import Any

from .._base import checks

# Schedulers that do not confine a job to its cores still say how many it was given.
_GRANTS = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NSLOTS",  # Grid Engine
    "NCPUS",  # PBS Pro
    "PBS_NUM_PPN",  # Torque
    "LSB_DJOB_NUMPROC",  # LSF
    "PYTHON_CPU_COUNT",  # HTCondor
)


def granted_cores() -> int:
    """The fewest cores that the machine, CPU affinity, a container's quota or a batch scheduler allows."""
    import joblib

    stated = (os.environ.get(name, "").strip() for name in _GRANTS)
    return min([joblib.cpu_count(), *(int(text) for text in stated if text.isdecimal() and int(text) > 0)])


def thread_count(n_jobs: Any) -> int:
    """A user's `n_jobs`. None, or -1 as in scikit-learn, is all the granted cores."""
    return granted_cores() if n_jobs is None or n_jobs == -1 else checks.count("n_jobs", n_jobs)

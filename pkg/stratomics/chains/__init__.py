"""Runs any model's chains: seeds, threads or a cluster, progress and checkpoints."""

from ._chain import Chain, Sampler, State
from ._cores import granted_cores, thread_count
from ._progress import show_progress
from ._runner import Runner

__all__ = ["Chain", "Runner", "Sampler", "State", "granted_cores", "show_progress", "thread_count"]

"""Runs any model's chains: seeds, threads or a cluster, progress and checkpoints."""

from ._chain import Chain, Sampler, State
from ._runner import Runner

__all__ = ["Chain", "Runner", "Sampler", "State"]

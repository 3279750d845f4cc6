"""The Mixed Factor Model, as the front ends see it."""

from ..mixed.family import LatentClassModel


class MixedFactor(LatentClassModel):
    name = function = "mixed_factor"
    size_argument = "n_subgroups"
    citation = "the Mixed Factor Model (Qian, Multi-stage clustering of breast cancer for precision medicine)"


MODEL = MixedFactor()

"""The Mixed Factor Model, as the front ends see it."""

from collections.abc import Mapping
from typing import Any

from ..mixed.family import LatentClassModel
from ..mixed.specification import PREDICTIVE, Specification, mixed_factor_model


class MixedFactor(LatentClassModel):
    name = function = "mixed_factor"
    size_argument = "n_subgroups"
    citation = "the Mixed Factor Model (Qian, Multi-stage clustering of breast cancer for precision medicine)"

    def predictive(self, params: Mapping[str, Any]) -> Specification:
        priors = {name: value for name, value in params.items() if name.endswith("_prior")}
        return mixed_factor_model(PREDICTIVE, None, **priors)


MODEL = MixedFactor()

"""The simplex factor model, as the front ends see it."""

from collections.abc import Mapping
from typing import Any

from ..mixed.family import LatentClassModel
from ..mixed.specification import PREDICTIVE, Specification, simplex_factor_model


class SimplexFactor(LatentClassModel):
    name = function = "simplex_factor"
    size_argument = "n_factors"
    citation = "the simplex factor model (Bhattacharya and Dunson 2012, JASA 107:362)"

    def predictive(self, params: Mapping[str, Any]) -> Specification:
        return simplex_factor_model(PREDICTIVE, params["level_prior"])


MODEL = SimplexFactor()

"""The product multinomial mixture, as the front ends see it."""

from collections.abc import Mapping
from typing import Any

from ..mixed.family import LatentClassModel
from ..mixed.specification import PREDICTIVE, Specification, product_multinomial_model


class ProductMultinomial(LatentClassModel):
    name = function = "product_multinomial"
    size_argument = "n_classes"
    citation = "a product multinomial mixture (Dunson and Xing 2009, JASA 104:1042)"

    def predictive(self, params: Mapping[str, Any]) -> Specification:
        return product_multinomial_model(PREDICTIVE, level_prior=params["level_prior"])


MODEL = ProductMultinomial()

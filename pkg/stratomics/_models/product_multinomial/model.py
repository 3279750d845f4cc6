"""The product multinomial mixture, as the front ends see it."""

from ..mixed.family import LatentClassModel


class ProductMultinomial(LatentClassModel):
    name = function = "product_multinomial"
    size_argument = "n_classes"
    citation = "a product multinomial mixture (Dunson and Xing 2009)"


MODEL = ProductMultinomial()

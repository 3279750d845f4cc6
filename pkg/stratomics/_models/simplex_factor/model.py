"""The simplex factor model, as the front ends see it."""

from ..mixed.family import LatentClassModel


class SimplexFactor(LatentClassModel):
    name = function = "simplex_factor"
    size_argument = "n_factors"
    citation = "the simplex factor model (Bhattacharya and Dunson 2012)"


MODEL = SimplexFactor()

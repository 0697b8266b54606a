"""Densities, CDFs, samplers and rough estimates. Nothing here knows of states or tracks."""

from movejax.distributions.base import Distribution
from movejax.distributions.circular import VonMises, WrappedCauchy
from movejax.distributions.continuous import Beta, Exponential, Gamma, LogNormal, Normal, StudentT, Weibull
from movejax.distributions.discrete import Bernoulli, Categorical, Geometric, NegativeBinomial, Poisson

__all__ = [
    "Bernoulli",
    "Beta",
    "Categorical",
    "Distribution",
    "Exponential",
    "Gamma",
    "Geometric",
    "LogNormal",
    "NegativeBinomial",
    "Normal",
    "Poisson",
    "StudentT",
    "VonMises",
    "Weibull",
    "WrappedCauchy",
]

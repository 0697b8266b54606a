"""Densities, CDFs, samplers and rough estimates. Nothing here knows of states or tracks."""

from movejax.distributions.base import Distribution
from movejax.distributions.bounded import Kumaraswamy, Uniform
from movejax.distributions.circular import VonMises, WrappedCauchy
from movejax.distributions.continuous import (
    Beta,
    Exponential,
    Gamma,
    Laplace,
    LogLogistic,
    LogNormal,
    Normal,
    StudentT,
    Weibull,
)
from movejax.distributions.discrete import Bernoulli, Categorical, Geometric, NegativeBinomial, Poisson
from movejax.distributions.extremes import GEV, GeneralizedPareto, Gumbel
from movejax.distributions.mixtures import LaplaceNormalMixture, NormalMixture

__all__ = [
    "GEV",
    "Bernoulli",
    "Beta",
    "Categorical",
    "Distribution",
    "Exponential",
    "Gamma",
    "GeneralizedPareto",
    "Geometric",
    "Gumbel",
    "Kumaraswamy",
    "Laplace",
    "LaplaceNormalMixture",
    "LogLogistic",
    "LogNormal",
    "NegativeBinomial",
    "Normal",
    "NormalMixture",
    "Poisson",
    "StudentT",
    "Uniform",
    "VonMises",
    "Weibull",
    "WrappedCauchy",
]

"""Densities, CDFs, samplers and rough estimates. Nothing here knows of states or tracks."""

from movejax.distributions.base import Distribution
from movejax.distributions.bounded import Kumaraswamy as Kumaraswamy
from movejax.distributions.bounded import Uniform as Uniform
from movejax.distributions.circular import VonMises, WrappedCauchy
from movejax.distributions.continuous import Beta, Exponential, Gamma, LogNormal, Normal, StudentT, Weibull
from movejax.distributions.continuous import Laplace as Laplace
from movejax.distributions.continuous import LogLogistic as LogLogistic
from movejax.distributions.discrete import Bernoulli, Categorical, Geometric, NegativeBinomial, Poisson
from movejax.distributions.extremes import GEV as GEV
from movejax.distributions.extremes import GeneralizedPareto as GeneralizedPareto
from movejax.distributions.extremes import Gumbel as Gumbel
from movejax.distributions.mixtures import LaplaceNormalMixture as LaplaceNormalMixture
from movejax.distributions.mixtures import NormalMixture as NormalMixture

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

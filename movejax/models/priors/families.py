"""Distributions that serve only as priors. Every continuous `Distribution` with given parameters does too."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.distributions import Distribution
from movejax.inference.constraints import positive, real


class Flat(Distribution):
    """As `Uniform`, with limits that may be infinite, and that compiled code takes as arguments."""

    parameters = {"lower": real, "upper": real}

    def __init__(self, lower: Any = -np.inf, upper: Any = np.inf) -> None:
        super().__init__(lower=lower, upper=upper)

    def log_density(self, y: Array, lower: Array, upper: Array) -> Array:
        return jnp.where((y >= lower) & (y <= upper), 0.0, -jnp.inf)


class Dirichlet(Distribution):
    """A prior for probabilities that sum to one, with a `concentration` for all entries or for each."""

    parameters = {"concentration": positive}

    def __init__(self, concentration: Any = 1.0) -> None:
        super().__init__(concentration=concentration)

    def log_density(self, y: Array, concentration: Array) -> Array:
        """One entry's part."""
        return (concentration - 1) * jnp.log(y)

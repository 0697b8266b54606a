"""Special functions that stay accurate where a fit can take them."""

from functools import cache
from types import ModuleType
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import gammaln

# Past exp(−exp(this)) a density is zero to any precision, and the cap keeps its derivatives finite.
LARGEST_POWER = 60


def log(y: Any) -> Any:
    """Of NumPy data, or of the JAX times at which a dwell distribution is integrated."""
    return y.__array_namespace__().log(y)


def log_gamma_ratio(x: Array, step: Array | float) -> Array:
    """log Γ(x + step) − log Γ(x) − step · log x, which tends to 0 as x grows.

    The plain difference drowns in rounding as a negative binomial nears the Poisson, or a t the normal.
    """
    stirling = (x + step - 0.5) * jnp.log1p(step / x) - step + (1 / (x + step) - 1 / x) / 12
    return jnp.where(x > 1e3, stirling, gammaln(x + step) - gammaln(x) - step * jnp.log(x))


@cache
def scipy_special() -> ModuleType:
    """Imported on use, since only residuals need it and it adds to every command's start."""
    import scipy.special

    return scipy.special

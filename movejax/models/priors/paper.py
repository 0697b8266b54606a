"""The priors of DCRWS_NOME, the Bayesian twin of the HMMM (Whoriskey et al. 2017)."""

from collections.abc import Collection, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.errors import InputError
from movejax.models.priors.families import Flat
from movejax.models.priors.stated import Stated


def paper_priors(free: Collection[str], arrays: Mapping[str, np.ndarray]) -> Stated:
    """For these free parameters. The defaults of the second angle and the transitions are the paper's."""
    gammas = tuple(arrays["gamma"].ravel().tolist()) if "gamma" in arrays and "sigma_x" in arrays else ()
    if len(gammas) != 2 or not {*gammas} <= {*free}:
        raise InputError(
            "The paper's priors are for an HMMM with two states and a free gamma in each, with no formula. "
            "Leave priors out, or give your own by name."
        )
    scalars: dict[str, Any] = {str(arrays["theta"][0]): nearly_straight}
    scalars |= {str(name): Flat(0) for sigma in ("sigma_x", "sigma_y") for name in arrays[sigma].flat}
    return {gammas: falling_persistence} | {name: prior for name, prior in scalars.items() if name in free}


def falling_persistence(first: Array, second: Array) -> Array:
    """γ1 is Beta(2, 1.5) and γ2 is uniform below it, which cancels the Beta's factor of γ1."""
    return jnp.where(second < first, 0.5 * jnp.log1p(-first), -jnp.inf)


def nearly_straight(theta: Array) -> Array:
    """θ1 = (2v − 1)π, where v is Beta(20, 20)."""
    return 19 * jnp.log1p(-((theta / np.pi) ** 2))

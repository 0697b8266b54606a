"""How a model with continuous latent variables offers them to the sampler."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

from jax import Array


class Joint(Hashable, Protocol):
    """A pure JAX function. Equal ones share compiled code."""

    def __call__(self, coefficients: Array, noise: Array, data: Any, /) -> tuple[Array, Array]:
        """log p(data, latents | coefficients) + log |det d latents / d noise|, and the latents.

        Any one-to-one map from noise to latents gives the exact posterior. The nearer the noise is to
        standard normal given the coefficients and the data, the faster the chains mix.
        """


class Latent(NamedTuple):
    """A likelihood with its latent variables left in, where a fit integrates them out."""

    joint: Joint
    data: Any
    size: int  # of the noise
    names: Sequence[str] = ()  # of the latents, if they belong in tables

"""How a model offers its likelihood to the sampler, with any random effects left in."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from movejax.inference.laplace.structure import Factor
from movejax.inference.surface import Likelihood, Summit, Surface

# Each probe costs a few gradients. Past this many, the Hessian of the optimum serves at every point.
MOST_PROBES = 12


class Joint(Hashable, Protocol):
    """A pure JAX function. Equal ones share compiled code."""

    def __call__(self, coefficients: Array, noise: Array, data: Any, /) -> tuple[Array, Array]:
        """log p(data, effects | coefficients) + log |det d effects / d noise|; and coefficients and effects.

        Any one-to-one map from noise to effects gives the exact posterior. The nearer the noise is to
        standard normal given the coefficients and the data, the faster the chains mix.
        """


class Latent(NamedTuple):
    joint: Joint
    data: Any
    size: int  # of the noise


def latent_of(surface: Surface, summit: Summit) -> Latent:
    """For a surface of which nothing more is known."""
    if summit.effects is None:
        return Latent(Observed(surface.likelihood), surface.data, 0)
    mode, structure = summit.effects.mode, summit.effects.structure
    frozen = summit.effects.factor if jax.eval_shape(structure.probes).shape[0] > MOST_PROBES else None
    return Latent(AroundMode(surface.likelihood), (surface.data, structure, mode, frozen), len(mode))


@dataclass(frozen=True)
class Observed:
    """No effects."""

    likelihood: Likelihood

    def __call__(self, coefficients: Array, noise: Array, data: Any) -> tuple[Array, Array]:
        return self.likelihood(coefficients, data)[0], coefficients


@dataclass(frozen=True)
class AroundMode:
    """The noise is the effects' departure from their Laplace approximation at these coefficients.

    That removes the funnel between a variance and its effects, whether the data say much of them or little.
    """

    joint: Any

    def __call__(self, coefficients: Array, noise: Array, data: Any) -> tuple[Array, Array]:
        arrays, structure, mode, factor = data
        gradient, times_hessian = jax.linearize(
            jax.grad(lambda at: -self.joint(coefficients, at, arrays)[0]), mode
        )
        if factor is None:
            factor, _ = structure.factorise(jax.vmap(times_hessian)(structure.probes()))
        spreads = jnp.sqrt(factor.band[:, :1])
        corner = jnp.linalg.cholesky(factor.corner) if len(structure.shared) else factor.corner
        root = Factor(jnp.concatenate([spreads, factor.band[:, 1:]], 1), factor.coupling, corner)
        log_determinant = jnp.log(spreads).sum() + jnp.log(jnp.diag(corner)).sum()
        effects = mode - structure.solve(factor, gradient) + structure.unwhiten(root, noise)
        return self.joint(coefficients, effects, arrays)[0] + log_determinant, jnp.append(
            coefficients, effects
        )

"""A chain's log-likelihood, whose gradient is its backward recursion."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero
from jaxtyping import Array, Float

from movejax.kernels.algebra import IMPOSSIBLE, add_all


class Smoothed(NamedTuple):
    """What a whole series says about its states."""

    loglik: Float[Array, ""]  # log p(y[1:T])
    probabilities: Float[Array, "states rows"]  # p(state at t | y[1:T]); columns sum to 1


class Posterior(NamedTuple):
    """All that the forward and backward recursions give."""

    loglik: Float[Array, ""]
    probabilities: Float[Array, "states rows"]  # also d loglik / d log_weight
    forecasts: Float[Array, "states rows"]  # p(state at t | y[1:t-1]), except where a segment starts
    slopes: Any  # d loglik / d parameters

    def plus(self, log_factor: Array) -> "Posterior":
        """With a factor that was taken out of the likelihood put back."""
        loglik = self.loglik + log_factor
        return self._replace(loglik=jnp.where(loglik < IMPOSSIBLE / 2, -jnp.inf, loglik))


# (parameters, log_weight, rows) -> posterior, in plain differentiable JAX. The rows have no derivative.
Recursions = Callable[[Any, Float[Array, "states rows"], Any], Posterior]


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def likelihood(recursions: Recursions, parameters: Any, log_weight: Array, rows: Any) -> Smoothed:
    """Differentiable to any order. The probabilities carry no derivative."""
    return Smoothed(*recursions(parameters, log_weight, rows)[:2])


@likelihood.defjvp
def _slope(recursions: Recursions, primals: tuple, tangents: tuple) -> tuple[Smoothed, Smoothed]:
    loglik, probabilities, slopes = _sealed(recursions, *primals)
    pairs = zip(jax.tree.leaves((slopes, probabilities)), jax.tree.leaves(tangents[:2]), strict=True)
    slope = add_all((each * change).sum() for each, change in pairs)
    return Smoothed(loglik, probabilities), Smoothed(slope, jnp.zeros_like(probabilities))


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _sealed(recursions: Recursions, *arguments: Any) -> tuple:
    """`jax.grad` retraces each loop in a rule to look for tangents, unless it has a rule of its own."""
    loglik, probabilities, _, slopes = recursions(*arguments)
    return loglik, probabilities, slopes


@partial(_sealed.defjvp, symbolic_zeros=True)
def _unsealed(recursions: Recursions, primals: tuple, tangents: tuple) -> tuple:
    """The ordinary derivative, in only those arguments that change."""
    leaves, tree = jax.tree.flatten(primals)
    changes = {i: own for i, own in enumerate(jax.tree.leaves(tangents)) if not isinstance(own, SymbolicZero)}

    def run(changing: dict[int, Array]) -> tuple:
        return _sealed.fun(recursions, *tree.unflatten(changing.get(i, own) for i, own in enumerate(leaves)))

    return jax.jvp(run, ({i: leaves[i] for i in changes},), (changes,))

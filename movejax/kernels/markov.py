"""Likelihood, smoothing, forecasts, Viterbi and path sampling for a Markov chain of states."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from movejax.kernels.algebra import IMPOSSIBLE, LOGARITHMS, PROBABILITIES, add_all, largest, safe_log
from movejax.kernels.likelihood import Posterior, Recursions, Smoothed, likelihood
from movejax.kernels.paths import likeliest_path, random_path
from movejax.kernels.sweep import sweep

# If no transition is rarer than this, whatever underflows in a row is too small to matter later.
RAREST_SCALED = 1e-50
MOST_UNROLLED = 3  # states, in an elimination


@dataclass(frozen=True)
class Chain:
    """A Markov chain over woven rows (see `lanes`). A missing row has log density 0 in every state."""

    initial: Float[Array, " states #rows"]  # p(state) where a segment starts
    transition: Float[Array, "states states #rows"]  # [i, j, t] = p(state j at t | state i at t-1)
    starts: Bool[Array, " rows"]  # true on the first row of each segment
    lanes: int = 1
    mixing: bool = False  # compiles less, but gives NaN if a transition is rarer than RAREST_SCALED

    def loglik(self, log_density: Float[Array, "states rows"]) -> Smoothed:
        """The likelihood, differentiable to any order. The probabilities carry no derivative."""
        return likelihood(self._recursions, self.transition, self.log_weight(log_density), self.starts)

    def smooth(self, log_density: Float[Array, "states rows"]) -> Smoothed:
        return Smoothed(*self._posterior(log_density)[:2])

    def forecast(self, log_density: Float[Array, "states rows"]) -> Float[Array, "states rows"]:
        """p(state at t | the earlier rows of its segment)."""
        return jnp.where(self.starts, self.initial, self._posterior(log_density).forecasts)

    def viterbi(self, log_density: Float[Array, "states rows"]) -> Int[Array, " rows"]:
        """The likeliest path, with states counted from 0."""
        return likeliest_path(*self._logarithms(log_density), self.starts, self.lanes)

    def sample(self, log_density: Float[Array, "states rows"], key: Array) -> Int[Array, " rows"]:
        """A path drawn given the data; with log densities of zero, from the chain alone."""
        return random_path(*self._logarithms(log_density), self.starts, self.lanes, key)

    def _logarithms(self, log_density: Array) -> tuple[Array, Array]:
        return safe_log(self.transition), jnp.maximum(self.log_weight(log_density), IMPOSSIBLE)

    def log_weight(self, log_density: Array) -> Array:
        """With the initial distribution folded into the rows that start a segment."""
        return log_density + jnp.where(self.starts, safe_log(self.initial), 0)

    def _posterior(self, log_density: Array) -> Posterior:
        return self._recursions(self.transition, self.log_weight(log_density), self.starts)

    @property
    def _recursions(self) -> Recursions:
        return partial(_recursions, self.lanes, self.mixing)


@partial(jax.jit, static_argnums=(0, 1))
def _recursions(lanes: int, mixing: bool, transition: Array, log_weight: Array, starts: Array) -> Posterior:
    log_weight = jnp.maximum(log_weight, IMPOSSIBLE)
    top = lax.stop_gradient(largest(log_weight))

    def scaled() -> Posterior:
        return sweep(PROBABILITIES, transition, jnp.exp(log_weight - top), starts, lanes)

    def in_logs() -> Posterior:
        """Slower, but exact where a state with a vanishing weight is the only way forward."""
        return sweep(LOGARITHMS, safe_log(transition), log_weight - top, starts, lanes)

    def undefined() -> Posterior:
        like = Posterior(top[0], log_weight, log_weight, transition)
        return Posterior(*(jnp.full_like(own, jnp.nan) for own in like))

    posterior = lax.cond(transition.min() >= RAREST_SCALED, scaled, undefined if mixing else in_logs)
    return posterior.plus(top.sum())


def stationary(transition: Float[Array, "states states *rows"]) -> Float[Array, " states *rows"]:
    """The long-run distribution of a chain with a single closed class of states.

    By Grassmann, Taksar and Heyman's elimination, which never subtracts and needs no LAPACK call.
    """
    states, by_row = len(transition), (..., *[None] * (transition.ndim - 2))

    def eliminate(table: Array, last: Array | int) -> tuple[Array, None]:
        kept = (jnp.arange(states) < last)[by_row]
        inflow = table[0, :, last] / add_all(jnp.where(kept, table[0, last], 0))
        return table + jnp.where(kept, inflow, 0)[:, None] * table[:, last, None], None

    # Beside the transitions, the time spent in each state per visit to one that is still kept.
    # A trace of every move keeps the divisions finite where some states are transient.
    table = jnp.stack(jnp.broadcast_arrays(transition + 1e-100, jnp.eye(states)[by_row]))
    if states <= MOST_UNROLLED:
        for last in reversed(range(1, states)):
            table, _ = eliminate(table, last)
    else:
        table, _ = lax.scan(eliminate, table, jnp.arange(1, states), reverse=True)
    return table[1, 0] / add_all(table[1, 0])

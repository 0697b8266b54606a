"""Likelihood, smoothing, forecasts, Viterbi and path sampling for a Markov chain of states."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from movejax.kernels.algebra import (
    IMPOSSIBLE,
    LOGARITHMS,
    PROBABILITIES,
    add_all,
    largest,
    log_add_all,
    safe_log,
)
from movejax.kernels.lanes import stored
from movejax.kernels.paths import likeliest_path, random_path
from movejax.kernels.sweep import move, sweep

# If no transition is rarer than this, whatever underflows in a row is too small to matter later.
RAREST_SCALED = 1e-50
MOST_UNROLLED = 3  # states, in an elimination


class Smoothed(NamedTuple):
    """What a whole series says about its states."""

    loglik: Float[Array, ""]  # log p(y[1:T])
    probabilities: Float[Array, "states rows"]  # p(state at t | y[1:T]); columns sum to 1


class _Posterior(NamedTuple):
    loglik: Float[Array, ""]
    probabilities: Float[Array, "states rows"]
    forecasts: Float[Array, "states rows"]  # p(state at t | y[1:t-1]), except where a segment starts
    transition_slope: Float[Array, "states states #rows"]  # d loglik / d transition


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
        log_weight = self.log_weight(log_density)
        return _likelihood(self.transition, log_weight, self.starts, self.lanes, self.mixing)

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

    def _posterior(self, log_density: Array) -> _Posterior:
        return _posterior(self.transition, self.log_weight(log_density), self.starts, self.lanes, self.mixing)


@partial(jax.custom_jvp, nondiff_argnums=(3, 4))
def _likelihood(transition: Array, log_weight: Array, starts: Array, lanes: int, mixing: bool) -> Smoothed:
    return Smoothed(*_posterior(transition, log_weight, starts, lanes, mixing)[:2])


@_likelihood.defjvp
def _likelihood_slope(lanes: int, mixing: bool, primals: tuple, tangents: tuple) -> tuple[Smoothed, Smoothed]:
    """The backward recursion is the gradient, and is itself plain differentiable JAX."""
    loglik, probabilities, _, transition_slope = _posterior(*primals, lanes, mixing)
    slope = (transition_slope * tangents[0]).sum() + (probabilities * tangents[1]).sum()
    return Smoothed(loglik, probabilities), Smoothed(slope, jnp.zeros_like(probabilities))


def _posterior(transition: Array, log_weight: Array, starts: Array, lanes: int, mixing: bool) -> _Posterior:
    posterior = lax.cond(
        transition.min() >= RAREST_SCALED,
        partial(_scaled, lanes=lanes),
        _undefined if mixing else partial(_in_logs, lanes=lanes),
        transition,
        jnp.maximum(log_weight, IMPOSSIBLE),
        starts,
    )
    return posterior._replace(loglik=jnp.where(posterior.loglik < IMPOSSIBLE / 2, -jnp.inf, posterior.loglik))


def _scaled(transition: Array, log_weight: Array, starts: Array, lanes: int) -> _Posterior:
    top = lax.stop_gradient(largest(log_weight))
    weight = jnp.exp(log_weight - top)
    before, after = sweep(PROBABILITIES, transition, weight, starts, lanes)
    forecasts = stored(starts[0], lambda: move(PROBABILITIES, before, transition, starts))
    ahead = stored(starts[0], lambda: weight * after / add_all(forecasts * weight * after))
    slope = sum_like(transition, (before * jnp.where(starts, 0, 1 / add_all(before)))[:, None] * ahead)
    loglik = _log_product(add_all(forecasts * weight)) + top.sum()
    return _Posterior(loglik, forecasts * ahead, forecasts, slope)


def _in_logs(transition: Array, log_weight: Array, starts: Array, lanes: int) -> _Posterior:
    """Slower, but exact where a state with a vanishing weight is the only way forward."""
    log_transition = safe_log(transition)
    before, after = sweep(LOGARITHMS, log_transition, log_weight, starts, lanes)
    forecasts = move(LOGARITHMS, before, log_transition, starts)
    ahead = log_weight + after
    ahead = ahead - log_add_all(forecasts + ahead)
    behind = jnp.where(starts, IMPOSSIBLE, before - log_add_all(before))
    # The slope of a forbidden transition can overflow, and is then multiplied by a tangent of zero.
    slope = sum_like(transition, jnp.exp(jnp.minimum(behind[:, None] + ahead, 600)))
    loglik = log_add_all(forecasts + log_weight).sum()
    return _Posterior(loglik, jnp.exp(forecasts + ahead), jnp.exp(forecasts), slope)


def _undefined(transition: Array, log_weight: Array, starts: Array) -> _Posterior:
    return _Posterior(
        *(jnp.full(like.shape, jnp.nan) for like in (starts[0], log_weight, log_weight, transition))
    )


def sum_like(transition: Array, by_row: Array) -> Array:
    return by_row if by_row.shape == transition.shape else by_row.sum(-1, keepdims=True)


def _log_product(factors: Array) -> Array:
    """Logarithms are slow, and four factors of at least RAREST_SCALED cannot underflow."""
    quarters = jnp.pad(factors, (0, -len(factors) % 4), constant_values=1).reshape(4, -1)
    return jnp.log(quarters[0] * quarters[1] * quarters[2] * quarters[3]).sum()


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

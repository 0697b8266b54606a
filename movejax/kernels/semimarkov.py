"""Likelihood, smoothing, forecasts, Viterbi and path sampling for a chain of bouts of any length.

Time is O(rows · states · horizon). Memory is O(rows · states), for the gradient and Hessian too.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from movejax.kernels.algebra import (
    IMPOSSIBLE,
    LOGARITHMS,
    PROBABILITIES,
    Algebra,
    add_all,
    largest,
    safe_log,
)
from movejax.kernels.bouts import Bouts, BoutsByRow, Dwell, Row, SameBouts, locate
from movejax.kernels.countdown import backward, forward
from movejax.kernels.likelihood import Posterior, Smoothed, likelihood
from movejax.kernels.segmenting import drawn_path, likeliest_path

# A path that underflows going forward matters only if later data raise it by a factor near 1e300.
# Weights of later data start this high, so that they overflow well before that and give it away.
HEADROOM = 1e120
# Densities are raised to this share of a row's largest, so that no path is lost in both directions.
LOG_FAINTEST = -550.0
# That changes nothing so long as the data are at least this likely, relative to their best state.
LEAST_EVIDENCE = 1e-35
# Smoothed probabilities are running sums of bouts begun and ended. Below this they are rounding error.
NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class SemiChain:
    """A semi-Markov chain over rows in ordinary order, with the methods of `markov.Chain`.

    A bout's length follows the parameters of the row on which it begins. The last bout of a segment
    is right-censored.
    """

    initial: Float[Array, " states #rows"]  # p(state) where a segment starts
    transition: Float[Array, "states states #rows"]  # [i, j, t] = p(j begins at t | i ended at t-1)
    starts: Bool[Array, " rows"]  # true on the first row of each segment
    dwell: Dwell  # must close over no array that is differentiated
    parameters: Any  # of `dwell`: arrays whose last axis is the rows, or 1
    horizon: int
    equilibrium: bool = False  # a segment starts at an arbitrary moment of a bout, not at its beginning
    intervals: Float[Array, " rows"] | None = None  # the time each uneven row takes, typically about 1

    def loglik(self, log_density: Float[Array, "states rows"]) -> Smoothed:
        """The likelihood, differentiable to any order. The probabilities carry no derivative."""
        return likelihood(_recursions, *self._arguments(log_density))

    def smooth(self, log_density: Float[Array, "states rows"]) -> Smoothed:
        return Smoothed(*_recursions(*self._arguments(log_density))[:2])

    def forecast(self, log_density: Float[Array, "states rows"]) -> Float[Array, "states rows"]:
        """p(state at t | the earlier rows of its segment)."""
        return jnp.where(self.starts, self.initial, _recursions(*self._arguments(log_density), 1).forecasts)

    def viterbi(self, log_density: Float[Array, "states rows"]) -> Int[Array, " rows"]:
        """The likeliest path, with states counted from 0."""
        parameters, log_weight, rows = self._arguments(log_density)
        return likeliest_path(*parameters, log_weight, rows)

    def sample(self, log_density: Float[Array, "states rows"], key: Array) -> Int[Array, " rows"]:
        """A path drawn given the data; with log densities of zero, from the chain alone."""
        parameters, log_weight, rows = self._arguments(log_density)
        return drawn_path(*parameters, log_weight, rows, key)

    def _arguments(self, log_density: Array) -> tuple[tuple[Bouts, Array], Array, Row]:
        log_weight = log_density + jnp.where(self.starts, safe_log(self.initial), 0)
        return (self._bouts(), self.transition), log_weight, locate(self.starts)

    def _bouts(self) -> Bouts:
        by_row = BoutsByRow(
            self.parameters, None, self.dwell, len(self.initial), self.horizon, self.equilibrium
        )
        if self.intervals is not None:
            return by_row.timed(self.intervals)
        if any(series.shape[-1] > 1 for series in jax.tree.leaves(self.parameters)):
            return by_row
        return SameBouts.build(self.dwell, self.parameters, self.horizon, self.equilibrium)


def _recursions(parameters: tuple[Bouts, Array], log_weight: Array, rows: Row, stride: int = 8) -> Posterior:
    """Forecasts are right only with a stride of 1."""
    bouts, transition = parameters
    log_weight = jnp.maximum(log_weight, IMPOSSIBLE)
    top = lax.stop_gradient(largest(log_weight))
    relative = log_weight - top

    def in_logs() -> Posterior:
        """Slower, but exact where a path with a vanishing weight turns out to be the likeliest."""
        return _sweep(LOGARITHMS, bouts, safe_log(transition), relative, rows, 1, 0.0)

    weight = jnp.exp(jnp.maximum(relative, LOG_FAINTEST))
    scaled = _sweep(PROBABILITIES, bouts, transition, weight, rows, stride, HEADROOM)
    posterior = lax.cond(jnp.isfinite(scaled.loglik), lambda: scaled, in_logs)

    probabilities = jnp.where(posterior.probabilities < NEGLIGIBLE, 0, posterior.probabilities)
    return posterior._replace(probabilities=probabilities / add_all(probabilities)).plus(top.sum())


def _sweep(
    algebra: Algebra, bouts: Bouts, transition: Array, density: Array, rows: Row, stride: int, unit: float
) -> Posterior:
    """The log-likelihood is NaN if it cannot be trusted."""
    past = forward(algebra, bouts, transition, density, rows, stride)
    occupied, ahead, dwell_slope = backward(
        algebra, bouts, transition, density, rows, past, jnp.float64(unit)
    )
    moves = algebra.to_slope(algebra.times(past.ended.T[:, None], ahead.T))
    sound = algebra is LOGARITHMS or jnp.isfinite(ahead.sum()) & (past.evidence.min() > LEAST_EVIDENCE)
    return Posterior(
        jnp.where(sound, algebra.to_log(past.evidence).sum(), jnp.nan),
        occupied.T,
        algebra.to_probability(past.forecasts.T),
        (dwell_slope, moves.sum(-1, keepdims=True) if transition.shape[-1] == 1 else moves),
    )

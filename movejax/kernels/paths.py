"""Paths of a Markov chain, the likeliest or a random one, on woven series. All weights are logarithms."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from movejax.kernels.algebra import BEST_PATH, LOGARITHMS, Algebra, best_state
from movejax.kernels.lanes import relay_lanes, scan_lanes
from movejax.kernels.sweep import filter_lanes


def likeliest_path(
    transition: Float[Array, "states states #rows"],
    weight: Float[Array, "states rows"],
    starts: Bool[Array, " rows"],
    lanes: int,
) -> Int[Array, " rows"]:
    last, before = _filter(BEST_PATH, transition, weight, starts, lanes)
    return _trace_back(last, before, transition, starts, lanes)


def random_path(
    transition: Float[Array, "states states #rows"],
    weight: Float[Array, "states rows"],
    starts: Bool[Array, " rows"],
    lanes: int,
    key: Array,
) -> Int[Array, " rows"]:
    last, before = _filter(LOGARITHMS, transition, weight, starts, lanes)
    # The largest of log weights plus Gumbel noise is a draw. Nothing comes before the first row,
    # so its noise serves the last.
    noise = jax.random.gumbel(key, before.shape)
    return _trace_back(last + noise[:, 0], before + noise, transition, starts, lanes)


def _filter(
    algebra: Algebra, transition: Array, weight: Array, starts: Array, lanes: int
) -> tuple[Array, Array]:
    """The weights of the states at the last row, and before each row."""
    series = lax.stop_gradient((transition, weight, starts))
    leaving, before = relay_lanes(
        partial(filter_lanes, algebra, series=series, lanes=lanes), jnp.zeros((len(weight), lanes))
    )
    return leaving[:, -1], before


def _trace_back(last: Array, before: Array, transition: Array, starts: Array, lanes: int) -> Array:
    def step_back(state: Array, before: Array, transition: Array, starts: Array) -> tuple[Array, Array]:
        into = transition[:, 0]
        for target in range(1, len(before)):
            into = jnp.where(state == target, transition[:, target], into)
        return best_state(before + jnp.where(starts, 0, into)), state

    series = (before, lax.stop_gradient(transition), starts)
    run = partial(scan_lanes, step_back, woven=series, lanes=lanes, reverse=True)
    return relay_lanes(run, jnp.full(lanes, best_state(last)), reverse=True)[1]

"""The forward and backward recursions of a Markov chain, in any algebra, on woven series.

Each lane first multiplies its rows into one matrix. A short pass over those matrices gives every
lane its entering and leaving message, and then all lanes run the ordinary recursions at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from movejax.kernels.algebra import Algebra
from movejax.kernels.lanes import scan_lanes


class Messages(NamedTuple):
    """Weights of the states around each row, in proportion."""

    before: Float[Array, "states rows"]  # of the previous row's state, with all earlier data
    after: Float[Array, "states rows"]  # of all later data, given this row's state


def move(
    algebra: Algebra,
    weights: Float[Array, "*batch states lanes"],
    transition: Float[Array, "states states #lanes"],
    starts: Bool[Array, " lanes"],
) -> Float[Array, "*batch states lanes"]:
    """Scale weights to a total of one, and carry them through a transition.

    Where a segment starts, each state gets the whole weight of its batch entry.
    """
    sources = [weights[..., state : state + 1, :] for state in range(len(transition))]
    moved, own = algebra.plus(map(algebra.times, sources, transition)), algebra.plus(sources)
    if weights.ndim == 2:
        return jnp.where(starts, algebra.one, algebra.over(moved, own))
    total = lax.stop_gradient(algebra.plus(own))
    return jnp.where(starts, algebra.over(own, total), algebra.over(moved, total))


def filter_step(algebra: Algebra) -> Callable[..., Array]:
    """From the weights of one row's states to those of the next."""

    def advance(before: Array, transition: Array, density: Array, starts: Array) -> Array:
        return algebra.times(move(algebra, before, transition, starts), density)

    return advance


def sweep(
    algebra: Algebra,
    transition: Float[Array, "states states #rows"],
    density: Float[Array, "states rows"],
    starts: Bool[Array, " rows"],
    lanes: int,
) -> Messages:
    """The initial distribution is part of `density`. The first row must be a start."""
    series = (transition, density, starts)
    if lanes > 1:
        entering, leaving = link_lanes(algebra, multiply_lanes(algebra, series, lanes))
    else:
        entering = leaving = jnp.full((len(density), 1), algebra.one)

    def backward(after: Array, transition: Array, density: Array, starts: Array) -> Array:
        return move(algebra, algebra.times(after, density), transition.swapaxes(0, 1), starts)

    _, before = scan_lanes(filter_step(algebra), entering, series, lanes)
    _, after = scan_lanes(backward, leaving, series, lanes, reverse=True)
    return Messages(before, after)


def multiply_lanes(algebra: Algebra, series: tuple[Array, ...], lanes: int) -> Array:
    """Per lane, the weight of going from each state before it to each state at its end."""
    states = len(series[1])
    identity = jnp.where(jnp.eye(states, dtype=bool), algebra.one, algebra.zero)
    return scan_lanes(filter_step(algebra), jnp.repeat(identity[..., None], lanes, -1), series, lanes)[0]


def link_lanes(algebra: Algebra, products: Float[Array, "states states lanes"]) -> tuple[Array, Array]:
    """The messages that enter and leave each lane."""

    def advance(messages: Array, matrices: Array) -> tuple[Array, Array]:
        moved = algebra.plus(algebra.times(messages[:, None], matrices))
        return algebra.over(moved, algebra.plus(moved)), messages

    # The backward direction is the forward one on transposed matrices in reverse order.
    both = jnp.stack([products, products.swapaxes(0, 1)[..., ::-1]], axis=-1)
    even = jnp.full((len(products), 2), algebra.one)
    _, messages = lax.scan(advance, even, jnp.moveaxis(both, 2, 0))
    return messages[..., 0].T, messages[::-1, :, 1].T

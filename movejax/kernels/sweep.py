"""The forward and backward recursions of a Markov chain, in any algebra, on woven series.

Each lane first multiplies its rows into one matrix. A short pass over those matrices gives every
lane its entering and leaving message, and then all lanes run the ordinary recursions at once.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from movejax.kernels.algebra import Algebra
from movejax.kernels.lanes import scan_lanes


class Messages(NamedTuple):
    """Weights of the states around each row, in proportion."""

    before: Float[Array, "states rows"]  # of the previous row's state, with all earlier data; they sum to one
    after: Float[Array, "states rows"]  # of all later data, given this row's state


def move(
    algebra: Algebra,
    weights: Float[Array, "*batch states lanes"],
    transition: Float[Array, "states states #lanes"],
    starts: Bool[Array, " lanes"],
) -> Float[Array, "*batch states lanes"]:
    """Carry weights through one transition. Where a segment starts, every state gets their total."""
    sources = [weights[..., state : state + 1, :] for state in range(len(transition))]
    moved = algebra.plus(map(algebra.times, sources, transition))
    return jnp.where(starts, algebra.plus(sources), moved)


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
        entering, leaving = _link_lanes(algebra, _multiply_lanes(algebra, series, lanes))
    else:
        entering = leaving = _even(algebra, len(density))[:, None]

    def forward(before: Array, transition: Array, density: Array, starts: Array) -> Array:
        joint = algebra.times(move(algebra, before, transition, starts), density)
        return algebra.over(joint, algebra.plus(joint))

    def backward(after: Array, transition: Array, density: Array, starts: Array) -> Array:
        joint = algebra.times(after, density)
        return algebra.over(move(algebra, joint, transition.swapaxes(0, 1), starts), algebra.plus(joint))

    _, before = scan_lanes(forward, entering, series, lanes)
    _, after = scan_lanes(backward, leaving, series, lanes, reverse=True)
    return Messages(before, after)


def _even(algebra: Algebra, states: int) -> Array:
    ones = jnp.full(states, algebra.one)
    return algebra.over(ones, algebra.plus(ones))


def _multiply_lanes(algebra: Algebra, series: tuple[Array, ...], lanes: int) -> Array:
    """Per lane, the weight of going from each state before it to each state at its end."""

    def advance(product: Array, transition: Array, density: Array, starts: Array) -> Array:
        total = lax.stop_gradient(algebra.plus(algebra.plus(product)))
        return algebra.times(move(algebra, product, transition, starts), algebra.over(density, total))

    states = len(series[1])
    identity = jnp.where(jnp.eye(states, dtype=bool), algebra.one, algebra.zero)
    return scan_lanes(advance, jnp.repeat(identity[..., None], lanes, -1), series, lanes)[0]


def _link_lanes(algebra: Algebra, products: Float[Array, "states states lanes"]) -> tuple[Array, Array]:
    def advance(messages: Array, matrices: Array) -> tuple[Array, Array]:
        moved = algebra.plus(algebra.times(messages[:, None], matrices))
        return algebra.over(moved, algebra.plus(moved)), messages

    # The backward direction is the forward one on transposed matrices in reverse order.
    both = jnp.stack([products, products.swapaxes(0, 1)[..., ::-1]], axis=-1)
    even = jnp.repeat(_even(algebra, len(products))[:, None], 2, -1)
    _, messages = lax.scan(advance, even, jnp.moveaxis(both, 2, 0))
    return messages[..., 0].T, messages[::-1, :, 1].T

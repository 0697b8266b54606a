"""The forward and backward recursions of a Markov chain, in any algebra, on woven series.

Each lane first multiplies its rows into one matrix. A short pass over those matrices gives every
lane its entering and leaving message, and then all lanes run the ordinary recursions at once.
"""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from movejax.kernels.algebra import Algebra
from movejax.kernels.lanes import scan_lanes
from movejax.kernels.likelihood import Posterior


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


def sweep(
    algebra: Algebra,
    transition: Float[Array, "states states #rows"],
    density: Float[Array, "states rows"],
    starts: Bool[Array, " rows"],
    lanes: int,
) -> Posterior:
    """The initial distribution is part of `density`. The first row must be a start."""
    plus, series, states = algebra.plus, (transition, density, starts), len(density)
    if lanes > 1:
        entering, leaving = link_lanes(algebra, multiply_lanes(algebra, series, lanes))
    else:
        entering = leaving = jnp.full((states, 1), algebra.one)
    last, before = filter_lanes(algebra, entering, series, lanes)
    probabilities, slopes = _smooth_lanes(algebra, last, leaving, (before, *series), lanes)
    # The total weight after a row is its evidence. `before` lacks each lane's last, and has one extra.
    loglik = algebra.log_product(plus(before)) + algebra.log_product(algebra.over(plus(last), plus(entering)))
    return Posterior(
        loglik, probabilities, algebra.to_probability(move(algebra, before, transition, starts)), slopes
    )


def filter_lanes(
    algebra: Algebra, first: Array, series: tuple[Array, ...], lanes: int
) -> tuple[Array, Array]:
    """The weights of the states at each lane's last row, and before each row."""

    def advance(before: Array, transition: Array, density: Array, starts: Array) -> tuple[Array, Array]:
        return algebra.times(move(algebra, before, transition, starts), density), before

    return scan_lanes(advance, first, series, lanes)


def _smooth_lanes(
    algebra: Algebra, last: Array, leaving: Array, series: tuple[Array, ...], lanes: int
) -> tuple[Float[Array, "states rows"], Float[Array, "states states #rows"]]:
    """The probabilities of the states, and the slopes in the transitions."""
    times, plus, over = algebra.times, algebra.plus, algebra.over
    constant = series[1].shape[-1] == 1

    def retreat(carry: tuple, before: Array, transition: Array, density: Array, starts: Array) -> tuple:
        filtered, after, total = carry  # of the data up to this row and after it; the slopes so far
        both, ahead = times(filtered, after), times(density, after)
        probabilities = algebra.to_probability(over(both, plus(both)))

        earlier = plus(map(times, ahead, transition.swapaxes(0, 1)))
        scale = jnp.where(starts, algebra.zero, algebra.inverse(plus(times(before, earlier))))
        slope = algebra.to_slope(times(times(before, scale)[:, None], ahead))
        after = jnp.where(starts, algebra.one, over(earlier, plus(earlier)))
        return (before, after, total + slope), (probabilities, None if constant else slope)

    first = last, leaving, jnp.zeros((len(last), *last.shape))
    (*_, total), (probabilities, slopes) = scan_lanes(retreat, first, series, lanes, reverse=True)
    return probabilities, total.sum(-1, keepdims=True) if constant else slopes


def multiply_lanes(algebra: Algebra, series: tuple[Array, ...], lanes: int) -> Array:
    """Per lane, the weight of going from each state before it to each state at its end."""
    states = len(series[1])
    identity = jnp.where(jnp.eye(states, dtype=bool), algebra.one, algebra.zero)
    return filter_lanes(algebra, jnp.repeat(identity[..., None], lanes, -1), series, lanes)[0]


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

"""The forward and backward recursions of a semi-Markov chain, in any algebra.

The hidden state of a row is the bout's state and the row on which it will end, which is drawn when
it begins. Only the current row's weights of those are ever held; what is kept is [states, rows].
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from movejax.kernels.algebra import Algebra
from movejax.kernels.bouts import Bout, Bouts, Row, at_row, slot


class Countdown(NamedTuple):
    """Weights by the row on which a bout ends."""

    ring: Float[Array, "states horizon"]
    tail: Float[Array, " states"]
    # The slot that the next row reuses. Kept apart, it lets XLA update the ring in place.
    expiring: Float[Array, " states"]

    @classmethod
    def filled(cls, weights: Float[Array, " states"], horizon: int) -> "Countdown":
        return cls(jnp.repeat(weights[:, None], horizon, 1), weights, weights)


class Filtered(NamedTuple):
    """What is known of each row from the rows before it."""

    forecasts: Float[Array, "rows states"]  # its state; 1 for each where a segment starts
    ended: Float[Array, "rows states"]  # that a bout ended on the row before
    begun: Float[Array, "rows states"]  # that a bout begins
    waiting: Float[Array, "rows states"]  # that a bout from the tail reaches this row
    evidence: Float[Array, " rows"]  # its data


class Ahead(NamedTuple):
    """The weight of the data from a row to the end of its segment."""

    begun: Float[Array, " states"]  # if a bout begins on the row
    waiting: Float[Array, " states"]  # if a bout from the tail reaches it


def forward(
    algebra: Algebra, bouts: Bouts, transition: Array, density: Array, rows: Row, stride: int
) -> Filtered:
    """The initial distribution is part of `density`.

    Weights are summed, for forecasts and evidence, only every `stride` rows and where a segment ends.
    """
    times, plus = algebra.times, algebra.plus
    read = bouts.reader(algebra)

    def advance(carry: tuple[Countdown, Array], row: Row) -> tuple[tuple, Filtered]:
        # The previous row's density is applied only now, which saves a pass over the ring.
        (ring, tail, ending), factor = carry
        factor = jnp.where(row.start, algebra.zero, factor)
        ended, waiting = times(ending, factor), times(tail, factor)
        begun = plus(map(times, ended, at_row(transition, row.number)))
        begun = jnp.where(row.start, algebra.one, begun)

        bout, _ = read(row)
        ring = _put(ring, row.number + bouts.horizon - 1, times(tail, bout.release))
        ring = plus([times(ring, factor[:, None]), times(begun[:, None], bout.exactly)])
        tail = plus([times(waiting, bout.hold), times(begun, bout.longer)])
        seen = at_row(density, row.number)

        def measure() -> tuple[Array, Array, Array]:
            forecasts = plus([algebra.total(ring), tail])
            evidence = plus(times(forecasts, seen))
            return forecasts, evidence, algebra.over(seen, evidence)

        due = (slot(row.number, stride) == 0) | (row.left == 1)
        forecasts, evidence, factor = lax.cond(due, measure, lambda: (seen, jnp.float64(algebra.one), seen))
        carry = Countdown(ring, tail, _get(ring, row.number)), factor
        return carry, Filtered(forecasts, ended, begun, waiting, evidence)

    empty = Countdown.filled(jnp.full(len(density), algebra.zero), bouts.horizon)
    return lax.scan(advance, (empty, empty.tail), rows)[1]


def after_bout(algebra: Algebra, ahead: Ahead, transition: Array, row: Row) -> Float[Array, " states"]:
    """The weight of the data from a row on, if a bout ended on the row before."""
    return algebra.plus(map(algebra.times, ahead.begun, at_row(transition, row.number).T))


def step_back(algebra: Algebra, later: Countdown, row: Row, density: Array, unit: Array) -> Countdown:
    """A row's countdown, from that of the data after it, in which `expiring` is for ending on this row.

    XLA updates the ring in place only if a loop takes this step before reading it, and behind a `cond`.
    """
    ring = lax.cond(
        row.left == 1,
        lambda ring: jnp.broadcast_to(algebra.times(unit, density)[:, None], ring.shape),
        lambda ring: algebra.times(_put(ring, row.number, later.expiring), density[:, None]),
        later.ring,
    )
    tail = algebra.times(jnp.where(row.left == 1, unit, later.tail), density)
    return Countdown(ring, tail, _get(ring, row.number + ring.shape[1] - 1))


def weigh(algebra: Algebra, bout: Bout, countdown: Countdown) -> Bout:
    """The weight of each length, with the data that it implies."""
    ring, tail, farthest = countdown
    return Bout(*map(algebra.times, bout, (ring, tail, farthest, tail)))


def combine(algebra: Algebra, options: Bout) -> Ahead:
    begun = algebra.plus([algebra.total(options.exactly), options.longer])
    return Ahead(begun, algebra.plus([options.release, options.hold]))


def backward(
    algebra: Algebra, bouts: Bouts, transition: Array, density: Array, rows: Row, past: Filtered, unit: Array
) -> tuple[Float[Array, "rows states"], Float[Array, "rows states"], Any]:
    """Smooth. Weights of later data are in proportion to `unit`.

    Returns the probabilities of the states, the weights of the data after a bout begins, and the
    slopes of the log-likelihood in the bouts' parameters.
    """
    times = algebra.times
    read = bouts.reader(algebra)

    def probability(before: Array, after: Array) -> Array:
        return algebra.to_probability(times(before, times(after, algebra.inverse(unit))))

    def retreat(carry: tuple, current: tuple[Row, Filtered]) -> tuple[tuple, tuple]:
        later, occupied, totals = carry
        row, known = current
        factor = algebra.over(at_row(density, row.number), known.evidence)
        countdown = step_back(algebra, later, row, factor, unit)
        bout, tally = read(row)
        options = weigh(algebra, bout, countdown)
        ahead = combine(algebra, options)
        sources = known.begun[:, None], known.begun, known.waiting, known.waiting
        totals, slopes = tally(totals, Bout(*map(probability, sources, options)))

        following = after_bout(algebra, ahead, transition, row)
        filtered = algebra.to_probability(times(known.forecasts, factor))
        occupied = jnp.where(row.left == 1, filtered, occupied)
        earlier = occupied - probability(known.begun, ahead.begun) + probability(known.ended, following)
        carry = Countdown(countdown.ring, ahead.waiting, following), earlier, totals
        return carry, (occupied, ahead.begun, slopes)

    zeros = jnp.zeros(len(density))
    first = Countdown.filled(zeros, bouts.horizon), zeros, bouts.no_slopes()
    (*_, totals), (occupied, begun, by_row) = lax.scan(retreat, first, (rows, past), reverse=True)
    return occupied, algebra.over(begun, unit), bouts.slopes(totals, by_row)


def _get(ring: Array, number: Array) -> Float[Array, " states"]:
    return at_row(ring, slot(number, ring.shape[1]))


def _put(ring: Array, number: Array, weights: Float[Array, " states"]) -> Array:
    """As a selection, which XLA merges with the arithmetic around it."""
    horizon = ring.shape[1]
    return jnp.where(jnp.arange(horizon) == slot(number, horizon).astype(int), weights[:, None], ring)

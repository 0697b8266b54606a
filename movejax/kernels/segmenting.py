"""Cut a series into bouts: the likeliest way, or one drawn given the data.

Both weigh the options of every row from the last one back, and follow the choices from the first on.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from movejax.kernels.algebra import BEST_PATH, IMPOSSIBLE, LOGARITHMS, Algebra, best_state, largest, safe_log
from movejax.kernels.bouts import Bout, Bouts, Row, at_row, slot
from movejax.kernels.countdown import Ahead, Countdown, after_bout, combine, step_back, weigh

# Where a bout ends, if on no slot of the ring.
BEYOND_HORIZON, BEYOND_SEGMENT = -1, -2


class _Choice(NamedTuple):
    """The way on from a row, for a bout of each state."""

    ahead: Ahead
    end: Int[Array, "*rows states"]  # its slot, if the bout begins on the row
    released: Bool[Array, "*rows states"]  # whether just the horizon is left, if it is in the tail


# From a row's options, and the weight of staying in a state to the segment's end.
_Chooser = Callable[[Bout, Float[Array, " states"], Row], _Choice]


def likeliest_path(bouts: Bouts, transition: Array, log_weight: Array, rows: Row) -> Int[Array, " rows"]:
    log_at_least = bouts.survival_reader()

    def choose(options: Bout, staying: Array, row: Row) -> _Choice:
        (begun, waiting), end, released = _best_option(options)
        # All lengths that reach the segment's end are one path, so they are summed before the maximum.
        near = row.left <= bouts.horizon
        censored = jnp.where(near, log_at_least(row) + staying, -jnp.inf)
        ahead = Ahead(jnp.maximum(begun, censored), jnp.where(near, staying, waiting))
        return _Choice(ahead, jnp.where(censored > begun, BEYOND_SEGMENT, end), released)

    return _path(BEST_PATH, choose, 0.0, bouts, transition, log_weight, rows)


def drawn_path(bouts: Bouts, transition: Array, log_weight: Array, rows: Row, key: Array) -> Array:
    """The largest of log weights plus Gumbel noise is a draw."""
    length_key, state_key = jax.random.split(key)

    def choose(options: Bout, _: Array, row: Row) -> _Choice:
        shape = len(log_weight), bouts.horizon + 3
        noise = jax.random.gumbel(jax.random.fold_in(length_key, row.number), shape)
        noisy = Bout(*map(jnp.add, options, (noise[:, 3:], *noise[:, :3].T)))
        return _best_option(noisy)._replace(ahead=combine(LOGARITHMS, options))

    state_noise = jax.random.gumbel(state_key, log_weight.shape)
    return _path(LOGARITHMS, choose, state_noise, bouts, transition, log_weight, rows)


def _path(
    algebra: Algebra,
    choose: _Chooser,
    state_noise: Array | float,
    bouts: Bouts,
    transition: Array,
    log_weight: Array,
    rows: Row,
) -> Int[Array, " rows"]:
    log_transition, log_weight = safe_log(transition), jnp.maximum(log_weight, IMPOSSIBLE)
    relative = log_weight - largest(log_weight)
    read = bouts.reader(algebra)

    def retreat(carry: tuple, row: Row) -> tuple[tuple, _Choice]:
        later, ahead, staying = carry
        level = jnp.where(row.left == 1, 0, largest([*ahead.begun, *ahead.waiting]))
        density = at_row(relative, row.number) - level
        staying = jnp.where(row.left == 1, 0, staying) + density
        countdown = step_back(algebra, later, row, density, jnp.zeros(()))
        choice = choose(weigh(algebra, read(row)[0], countdown), staying, row)
        following = after_bout(algebra, choice.ahead, log_transition, row)
        return (Countdown(countdown.ring, choice.ahead.waiting, following), choice.ahead, staying), choice

    zeros = jnp.zeros(len(relative))
    last = Countdown.filled(zeros, bouts.horizon), Ahead(zeros, zeros), zeros
    _, choices = lax.scan(retreat, last, rows, reverse=True)
    moves = jnp.where(rows.start, 0, log_transition.swapaxes(0, 1))
    successors = best_state((choices.ahead.begun.T + state_noise)[:, None] + moves)
    return _follow(successors.T, choices, rows, bouts.horizon)


def _best_option(options: Bout) -> _Choice:
    # XLA vectorises `max` but not `argmax`, so each slot is written over the last bits of its weight.
    horizon = options.exactly.shape[1]
    mask = 2 ** (horizon - 1).bit_length() - 1
    never_zero = options.exactly - 1e-300
    marked = lax.bitcast_convert_type(never_zero, jnp.int64) & ~mask | jnp.arange(horizon)
    listed = lax.bitcast_convert_type(marked, jnp.float64).max(-1)
    end = (lax.bitcast_convert_type(listed, jnp.int64) & mask).astype(jnp.int32)
    return _Choice(
        Ahead(jnp.maximum(listed, options.longer), jnp.maximum(options.release, options.hold)),
        jnp.where(options.longer > listed, BEYOND_HORIZON, end),
        options.release >= options.hold,
    )


def _follow(successors: Int[Array, "rows states"], choices: _Choice, rows: Row, horizon: int) -> Array:
    def advance(carry: tuple[Array, Array], current: tuple) -> tuple[tuple[Array, Array], Array]:
        state, end = carry
        successor, choice, row = current
        expiring = slot(row.number + horizon - 1, horizon)
        begins = row.start | (end == expiring)
        state = jnp.where(begins, at_row(successor, state), state)
        end = jnp.where((end == BEYOND_HORIZON) & at_row(choice.released, state), expiring, end)
        return (state, jnp.where(begins, at_row(choice.end, state), end)), state

    return lax.scan(advance, (jnp.int32(0), jnp.int32(0)), (successors, choices, rows))[1]

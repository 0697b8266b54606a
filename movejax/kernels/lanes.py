"""Cut a series into consecutive chunks that run side by side, to fill the vector unit.

A series of `steps * lanes` rows is *woven* when position `step * lanes + lane` holds row
`lane * steps + step`. One lane is the ordinary order. Rows are on the last axis.
"""

import math
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

Series = Any  # a NumPy or a JAX array

# Linking chunks costs states³ a row, which outweighs the vector unit beyond this.
MOST_STATES_IN_LANES = 10

# Set by a batch, so that series of unlike lengths share compiled code.
shortest_padding = ContextVar("shortest_padding", default=0)

NEVER_NEGATIVE = {"allow_negative_indices": False}


def lane_count(rows: int, states: int) -> int:
    if states > MOST_STATES_IN_LANES:
        return 1
    return 32 if rows < 2048 else 64


def padded_length(rows: int, fine: bool = False) -> int:
    """The next of a few lengths, so that similar series share compiled code.

    They are a third apart, and closer where running costs more than compiling. Each is a multiple of
    every lane count. The base keeps them off round numbers such as 1,000.
    """
    if rows <= shortest_padding.get():
        return shortest_padding.get()
    per_decade = 24 if fine or rows > 116_000 else 8
    rung = max(per_decade // 2, math.ceil(per_decade * math.log10(rows / 116)))
    return 64 * math.ceil(max(rows, 116 * 10 ** (rung / per_decade)) / 64)


def weave(series: Series, lanes: int) -> Series:
    *leading, rows = series.shape
    return series.reshape(*leading, lanes, rows // lanes).swapaxes(-1, -2).reshape(series.shape)


def unweave(series: Series, lanes: int) -> Series:
    return weave(series, series.shape[-1] // lanes)


def stored(valid: Array, compute: Callable[[], Array]) -> Array:
    """`compute()`, or NaN unless `valid`. XLA keeps a branch's result, but redoes other cheap work."""
    return lax.cond(valid, compute, lambda: jnp.full_like(jax.eval_shape(compute), jnp.nan))


def scan_lanes(
    advance: Callable[..., Array], first: Array, woven: tuple[Array, ...], lanes: int, reverse: bool = False
) -> tuple[Array, Array]:
    """Run `carry = advance(carry, *rows)` over the steps of woven series; one of length 1 is constant.

    Returns the last carry, and the woven series of the carries that went into each step.
    """
    rows = max(series.shape[-1] for series in woven)

    def step(state: tuple[Array, Array, Array], _: None) -> tuple[tuple[Array, Array, Array], None]:
        carry, history, offset = state
        window = partial(lax.dynamic_slice_in_dim, start_index=offset, slice_size=lanes, axis=-1)
        current = (
            window(series, **NEVER_NEGATIVE) if series.shape[-1] == rows else series for series in woven
        )
        # Not scan's stacked output: sums over rows vectorise only if rows are the last axis in memory.
        history = lax.dynamic_update_slice_in_dim(history, carry, offset, -1, **NEVER_NEGATIVE)
        return (advance(carry, *current), history, offset + (-lanes if reverse else lanes)), None

    state = (first, jnp.zeros((*first.shape[:-1], rows), first.dtype), jnp.int64(reverse * (rows - lanes)))
    return lax.scan(step, state, length=rows // lanes)[0][:2]


def relay_lanes(
    advance: Callable[..., Array], first: Array, woven: tuple[Array, ...], lanes: int, reverse: bool = False
) -> tuple[Array, Array]:
    """As `scan_lanes`, with each lane carrying on from its neighbour. Not differentiable.

    Every lane starts from `first`, and is run again from its neighbour's end until no start changes.
    That is exact after `lanes` rounds at most, and usually after two, because a chain forgets its past.
    """
    outermost = jnp.arange(lanes) == (lanes - 1 if reverse else 0)

    def rerun(state: tuple) -> tuple:
        entering, _, _, rounds, _ = state
        leaving, history = scan_lanes(advance, entering, woven, lanes, reverse)
        handed = jnp.where(outermost, first, jnp.roll(leaving, -1 if reverse else 1, -1))
        changed = (jnp.abs(handed - entering) > 1e-12 * (1 + jnp.abs(handed))).any()
        return handed, leaving, history, rounds + 1, changed

    history = jnp.zeros((*first.shape[:-1], max(series.shape[-1] for series in woven)), first.dtype)
    state = (first, first, history, 0, True)
    return lax.while_loop(lambda state: state[4] & (state[3] < lanes), rerun, state)[1:3]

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


def window(series: Array, first: Array, size: int) -> Array:
    """Consecutive rows of a series; one of length 1 is constant."""
    if series.shape[-1] == 1:
        return series
    return lax.dynamic_slice_in_dim(series, first, size, -1, **NEVER_NEGATIVE)


def scan_lanes(
    step: Callable[..., tuple], first: Any, woven: tuple[Array, ...], lanes: int, reverse: bool = False
) -> tuple[Any, Any]:
    """Run `carry, results = step(carry, *rows)` along woven series. Gives the last carry and the results."""
    rows, step = max(series.shape[-1] for series in woven), jax.jit(step, inline=True)

    def on_rows(carry: Any, offset: Array) -> tuple:
        return step(carry, *(window(series, offset, lanes) for series in woven))

    def advance(state: tuple, _: None) -> tuple[tuple, None]:
        carry, kept, offset = state
        carry, results = on_rows(carry, offset)
        # Not scan's stacked output: sums over rows vectorise only if rows are the last axis in memory.
        keep = partial(lax.dynamic_update_slice_in_dim, start_index=offset, axis=-1, **NEVER_NEGATIVE)
        return (carry, jax.tree.map(keep, kept, results), offset + (-lanes if reverse else lanes)), None

    offset = jnp.int64(reverse * (rows - lanes))
    shapes = jax.eval_shape(on_rows, first, offset)[1]
    kept = jax.tree.map(lambda own: jnp.zeros((*own.shape[:-1], rows), own.dtype), shapes)
    return lax.scan(advance, (first, kept, offset), length=rows // lanes)[0][:2]


def relay_lanes(
    run: Callable[[Array], tuple[Array, Array]], first: Array, reverse: bool = False
) -> tuple[Array, Array]:
    """A `scan_lanes` from `first`, with each lane carrying on from its neighbour. Not differentiable.

    Every lane starts from `first`, and is run again from its neighbour's end until no start changes.
    That is exact after as many rounds as lanes, and usually after two, because a chain forgets its past.
    """
    lanes, run = first.shape[-1], jax.jit(run, inline=True)
    outermost = jnp.arange(lanes) == (lanes - 1 if reverse else 0)

    def rerun(state: tuple) -> tuple:
        entering, _, rounds, _ = state
        leaving, results = run(entering)
        handed = jnp.where(outermost, first, jnp.roll(leaving, -1 if reverse else 1, -1))
        changed = (jnp.abs(handed - entering) > 1e-12 * (1 + jnp.abs(handed))).any()
        return handed, (leaving, results), rounds + 1, changed

    state = (first, jax.tree.map(jnp.zeros_like, run.eval_shape(first)), 0, True)
    return lax.while_loop(lambda state: state[3] & (state[2] < lanes), rerun, state)[1]

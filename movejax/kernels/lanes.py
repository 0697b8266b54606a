"""Cut a series into consecutive chunks that run side by side, to fill the vector unit.

A series of `steps * lanes` rows is *woven* when position `step * lanes + lane` holds row
`lane * steps + step`. One lane is the ordinary order. Rows are on the last axis.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import jax.numpy as jnp
from jax import Array, lax
from numpy import ndarray

Series = TypeVar("Series", Array, ndarray)

# Linking chunks costs states³ a row, which outweighs the vector unit beyond this.
MOST_STATES_IN_LANES = 10

_NEVER_NEGATIVE = {"allow_negative_indices": False}


def lane_count(rows: int, states: int) -> int:
    if states > MOST_STATES_IN_LANES:
        return 1
    return 32 if rows < 2048 else 64


def padded_length(rows: int) -> int:
    """The next of a few lengths, a third apart, so that similar series share compiled code.

    Each is a multiple of every lane count. The base keeps them off round numbers such as 1,000.
    """
    rung = max(4, math.ceil(8 * math.log10(rows / 116)))
    return 64 * math.ceil(116 * 10 ** (rung / 8) / 64)


def weave(series: Series, lanes: int) -> Series:
    *leading, rows = series.shape
    return series.reshape(*leading, lanes, rows // lanes).swapaxes(-1, -2).reshape(series.shape)


def unweave(series: Series, lanes: int) -> Series:
    return weave(series, series.shape[-1] // lanes)


def scan_lanes(
    advance: Callable[..., Array], first: Array, woven: tuple[Array, ...], lanes: int, reverse: bool = False
) -> tuple[Array, Array]:
    """Run `carry = advance(carry, *rows)` over the steps of woven series; one of length 1 is constant.

    Returns the last carry, and the woven series of the carries that went into each step.
    """
    rows = max(series.shape[-1] for series in woven)

    def step(state: tuple[Array, Array], offset: Array) -> tuple[tuple[Array, Array], None]:
        carry, history = state
        window = partial(lax.dynamic_slice_in_dim, start_index=offset, slice_size=lanes, axis=-1)
        current = (
            window(series, **_NEVER_NEGATIVE) if series.shape[-1] == rows else series for series in woven
        )
        # Not scan's stacked output: sums over rows vectorise only if rows are the last axis in memory.
        history = lax.dynamic_update_slice_in_dim(history, carry, offset, -1, **_NEVER_NEGATIVE)
        return (advance(carry, *current), history), None

    history = jnp.zeros((*first.shape[:-1], rows))
    return lax.scan(step, (first, history), jnp.arange(0, rows, lanes), reverse=reverse)[0]

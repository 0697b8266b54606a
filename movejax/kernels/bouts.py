"""How many rows a bout lasts, given the row on which it begins.

Lengths up to the horizon are listed. Longer bouts wait in a tail, from which they end at the rate
that holds at the horizon, so no probability is cut off.

The recursions list lengths on a ring, by the row on which the bout would end: slot `row % horizon`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from movejax.kernels.algebra import IMPOSSIBLE, Algebra, log_add_all, log_total
from movejax.kernels.lanes import NEVER_NEGATIVE, window

# (parameters, limits) -> log probabilities of lasting 1 … horizon rows, and of lasting longer.
# A duration is rounded to the nearest whole rows: up to `limits[n - 1]`, it makes at most n rows.
Dwell = Callable[[Any, Float[Array, " horizon"]], tuple[Float[Array, "states horizon"], Array]]


class Bout(NamedTuple):
    """Probabilities of the length of a bout, or what corresponds to each of them."""

    exactly: Float[Array, "states horizon"]  # 1 … horizon rows
    longer: Float[Array, " states"]
    release: Float[Array, " states"]  # the horizon exactly, given at least that
    hold: Float[Array, " states"]  # longer, given at least the horizon


class Row(NamedTuple):
    """Where a row lies in its segment."""

    number: Int[Array, "*rows"]
    start: Bool[Array, "*rows"]
    left: Int[Array, "*rows"]  # rows to the segment's end, this one included

    @property
    def opens(self) -> Array:
        """A segment of one row, such as padding, says nothing of lengths and needs no special bout."""
        return self.start & (self.left > 1)


def locate(starts: Bool[Array, " rows"]) -> Row:
    def count(following: Array, start: Array) -> tuple[Array, Array]:
        return jnp.where(start, 0, following + 1), following + 1

    _, left = lax.scan(count, jnp.int32(0), starts, reverse=True)
    return Row(jnp.arange(len(starts), dtype=jnp.int32), starts, left)


def at_row(series: Array, number: Array) -> Array:
    """One row of a series whose last axis is the rows, or has length 1 for a constant."""
    return window(series, number, 1)[..., 0]


def slot(number: Array, horizon: int) -> Array:
    return lax.rem(number, jnp.int32(horizon))


def _log_at_least(bout: Bout) -> Float[Array, "states horizon"]:
    def gather(longer: Array, exactly: Array) -> tuple[Array, Array]:
        at_least = log_add_all([longer, exactly])
        return at_least, at_least

    return lax.scan(gather, bout.longer, bout.exactly.T, reverse=True)[1].T


def _bout(exactly: Array, longer: Array) -> Bout:
    exactly, longer = jnp.maximum(exactly, IMPOSSIBLE), jnp.maximum(longer, IMPOSSIBLE)
    odds = longer - exactly[:, -1]
    return Bout(exactly, longer, jax.nn.log_sigmoid(-odds), jax.nn.log_sigmoid(odds))


def _remainder(bout: Bout, widths: Float[Array, " horizon"]) -> Bout:
    """What is left of a bout that is under way at an arbitrary time."""
    exactly = _log_at_least(bout) + jnp.log(widths)
    longer = bout.longer - bout.release + jnp.log(widths[-1])
    total = log_add_all([log_total(exactly), longer])
    return bout._replace(exactly=exactly - total[:, None], longer=longer - total)


# Adds one row's expected numbers of bouts to the slopes so far. Returns them, and that row's own slopes.
Tally = Callable[[Any, Bout], tuple[Any, Any]]
Reader = Callable[[Row], tuple[Bout, Tally]]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SameBouts:
    """One table for every row, and a second for the first row of a segment."""

    parameters: Bout  # of log probabilities, with a leading axis for the two tables

    @classmethod
    def build(cls, dwell: Dwell, parameters: Any, horizon: int, equilibrium: bool) -> "SameBouts":
        constants = jax.tree.map(lambda series: series[..., 0], parameters)
        bout = _bout(*dwell(constants, jnp.arange(horizon) + 1.5))
        first = _remainder(bout, jnp.ones(horizon)) if equilibrium else bout
        return cls(jax.tree.map(lambda *both: jnp.stack(both), bout, first))

    @property
    def horizon(self) -> int:
        return self.parameters.exactly.shape[-1]

    def reader(self, algebra: Algebra) -> Reader:
        exactly, *tails = jax.tree.map(algebra.from_log, self._laid_out())

        def read(row: Row) -> tuple[Bout, Tally]:
            offset = jnp.where(row.opens, 3, 1) * self.horizon - slot(row.number, self.horizon)
            chosen = jnp.stack([~row.opens, row.opens])[:, None]

            def tally(totals: Bout, counts: Bout) -> tuple[Bout, None]:
                added = window(totals.exactly, offset, self.horizon) + counts.exactly
                listed = lax.dynamic_update_slice_in_dim(totals.exactly, added, offset, 1, **NEVER_NEGATIVE)
                unlisted = (
                    old + jnp.where(chosen, new, 0) for old, new in zip(totals[1:], counts[1:], strict=True)
                )
                return Bout(listed, *unlisted), None

            own_tails = (jnp.where(row.opens, both[1], both[0]) for both in tails)
            return Bout(window(exactly, offset, self.horizon), *own_tails), tally

        return read

    def survival_reader(self) -> Callable[[Row], Float[Array, " states"]]:
        """The log probability of lasting to the segment's end, if that is within the horizon."""
        tables = jax.vmap(_log_at_least)(self.parameters)
        return lambda row: at_row(at_row(tables, row.left - 1).T, row.opens.astype(jnp.int32))

    def no_slopes(self) -> Bout:
        return jax.tree.map(jnp.zeros_like, self._laid_out())

    def slopes(self, totals: Any, _: None) -> Bout:
        copies = totals.exactly.reshape(-1, 2, 2, self.horizon)
        return totals._replace(exactly=(copies[:, :, 0] + copies[:, :, 1]).swapaxes(0, 1))

    def _laid_out(self) -> Bout:
        """Both tables side by side and twice over, so that every turn of the ring is a plain slice."""
        ordinary, first = self.parameters.exactly
        return self.parameters._replace(exactly=jnp.hstack([ordinary, ordinary, first, first]))


def _turn(bout: Bout, places: Array) -> Bout:
    twice, horizon = jnp.tile(bout.exactly, 2), bout.exactly.shape[1]
    return bout._replace(exactly=window(twice, places, horizon))


def _from_ring(bout: Bout, row: Row) -> Bout:
    return _turn(bout, slot(row.number, bout.exactly.shape[1]))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class BoutsByRow:
    """Each row's table is computed when it is needed, from that row's parameters and the times ahead."""

    parameters: Any  # arrays with rows, or 1, on the last axis
    clock: Float[Array, " rows+horizon+2"] | None  # when each row begins; None if they are evenly spaced
    dwell: Dwell = field(metadata={"static": True})
    states: int = field(metadata={"static": True})
    horizon: int = field(metadata={"static": True})
    equilibrium: bool = field(metadata={"static": True})

    def timed(self, intervals: Float[Array, " rows"]) -> "BoutsByRow":
        padded = jnp.pad(lax.stop_gradient(intervals), (0, self.horizon + 2))
        return replace(self, clock=lax.scan(lambda now, interval: (now + interval, now), 0.0, padded)[1])

    def reader(self, algebra: Algebra) -> Reader:
        def read(row: Row) -> tuple[Bout, Tally]:
            bout, pull_back = jax.vjp(lambda parameters: self._table(parameters, row), self._at(row))

            def tally(totals: Any, counts: Bout) -> tuple[Any, Any]:
                (slopes,) = pull_back(_from_ring(counts, row))
                constant, varying = self._split(slopes)
                return list(map(jnp.add, totals, constant)), varying

            weights = jax.tree.map(algebra.from_log, bout)
            return _turn(weights, self.horizon - slot(row.number, self.horizon)), tally

        return read

    def survival_reader(self) -> Callable[[Row], Float[Array, " states"]]:
        def read(row: Row) -> Array:
            bout = self._table(self._at(row), row)
            reaching = jnp.where(jnp.arange(self.horizon) >= row.left - 1, bout.exactly, IMPOSSIBLE)
            return log_add_all([log_total(reaching), bout.longer])

        nothing = jnp.zeros(self.states)
        return lambda row: lax.cond((row.left > 1) & (row.left <= self.horizon), read, lambda _: nothing, row)

    def no_slopes(self) -> list[Array]:
        return [jnp.zeros(series.shape[:-1]) for series in self._split(self.parameters)[0]]

    def slopes(self, totals: Any, by_row: list[Array]) -> "BoutsByRow":
        constant, varying = iter(totals), iter(by_row)
        slopes = jax.tree.map(
            lambda series: (
                next(constant)[..., None] if series.shape[-1] == 1 else jnp.moveaxis(next(varying), 0, -1)
            ),
            self.parameters,
        )
        return replace(self, parameters=slopes, clock=jax.tree.map(jnp.zeros_like, self.clock))

    def _at(self, row: Row) -> Any:
        return jax.tree.map(lambda series: at_row(series, row.number), self.parameters)

    def _split(self, like_parameters: Any) -> tuple[list[Array], list[Array]]:
        constant, varying = [], []
        for series, leaf in zip(*map(jax.tree.leaves, (self.parameters, like_parameters)), strict=True):
            (constant if series.shape[-1] == 1 else varying).append(leaf)
        return constant, varying

    def _table(self, parameters: Any, row: Row) -> Bout:
        elapsed = self._elapsed(row)
        bout = _bout(*self.dwell(parameters, (elapsed[1:-1] + elapsed[2:]) / 2))
        if not self.equilibrium:
            return bout
        return lax.cond(row.opens, _remainder, lambda bout, _: bout, bout, jnp.diff(elapsed[:-1]))

    def _elapsed(self, row: Row) -> Float[Array, " horizon+2"]:
        """The time that 0, 1, 2 … rows take. Past the segment's end they take 1 each."""
        rows = jnp.arange(self.horizon + 2.0)
        if self.clock is None:
            return rows
        ahead = window(self.clock, row.number, len(rows))
        beyond = at_row(self.clock, row.number + row.left) + (rows - row.left)
        return jnp.where(rows <= row.left, ahead, beyond) - ahead[0]


Bouts = SameBouts | BoutsByRow

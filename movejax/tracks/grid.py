"""Which times a regular grid holds, and which of them have a position. Times are in microseconds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from movejax.errors import InputError
from movejax.tracks import limits
from movejax.tracks.durations import about
from movejax.tracks.timeline import Timeline, first_of_each

BRIDGED_STEPS = 1.5  # fixes further apart than this are not interpolated between, by default
NEAR = 0.1  # a fix within this share of a step lies "almost on" a grid time
MAX_MISSING_RUN = 5  # more missing rows than this in succession are left out, which ends the segment


@dataclass
class Grid:
    """The rows of a grid, long gaps left out."""

    fixes: Timeline
    step: int
    slot: np.ndarray  # steps along an axis on which the tracks lie end to end, well apart
    fix_slot: np.ndarray  # the first slot not before each fix
    located: np.ndarray  # false on the rows of a short gap

    @cached_property
    def before(self) -> np.ndarray:
        """The last fix not after each row."""
        return np.searchsorted(self.fix_slot, self.slot, side="right") - 1

    @cached_property
    def track(self) -> np.ndarray:
        return self.fixes.track[self.before]

    @cached_property
    def time(self) -> np.ndarray:
        first = np.flatnonzero(self.fixes.starts)[self.track]
        return self.fixes.time[first] + (self.slot - self.fix_slot[first]) * self.step

    @cached_property
    def usable(self) -> np.ndarray:
        """Rows among three or more successive positions, the fewest that make a turn."""
        slot = self.slot[self.located]
        run = np.cumsum(first_of_each(slot - np.arange(len(slot))))
        usable = self.located.copy()
        usable[self.located] = np.bincount(run)[run] >= 3
        return usable

    @property
    def usable_by_track(self) -> np.ndarray:
        """The share of each track's rows that are usable."""
        return np.bincount(self.track, self.usable) / np.bincount(self.track)


def lay_grid(fixes: Timeline, step: int, max_gap: float | np.ndarray) -> Grid:
    """Each track's grid, from its first fix. No array is as long as the gaps that are left out."""
    fix_slot = _origins(fixes, step)[fixes.track] - (-fixes.elapsed // step)
    wait = -fixes.elapsed % step

    # Each fix owns the slots from its own time until the next fix.
    owned = np.where(fixes.ends, wait == 0, np.roll(fix_slot, -1) - fix_slot)
    bridged = fixes.to_next <= max_gap
    if step < fixes.median_interval / 2:
        _check_size(owned.sum(), step, fixes)
    _check_size(owned[bridged].sum(), step, fixes)

    beside_gap = ~bridged & (owned > 0)
    near_this = beside_gap & (wait <= NEAR * step)
    near_next = beside_gap & (fixes.to_next - wait - (owned - 1) * step <= NEAR * step)
    located = np.concatenate(
        [_ranges(fix_slot[bridged], owned[bridged]), fix_slot[near_this], (fix_slot + owned - 1)[near_next]]
    )
    located.sort(kind="stable")
    located = located[first_of_each(located)]

    until_next = np.diff(located, append=located[-1] + 1)
    lengths = np.where(until_next <= MAX_MISSING_RUN + 1, until_next, 1)
    _check_size(lengths.sum(), step, fixes)
    slot = _ranges(located, lengths)
    return Grid(fixes, step, slot, fix_slot, located=slot == np.repeat(located, lengths))


def lay_latent_grid(fixes: Timeline, step: int, bridged: np.ndarray, also: np.ndarray) -> Grid:
    """A row for each step that holds a fix, or lies in the interval after a `bridged` fix.

    `also` holds further rows, as tracks and numbers of steps from their first fixes.
    """
    origins = _origins(fixes, step)
    own = origins[fixes.track] + fixes.elapsed // step
    lengths = np.where(bridged & ~fixes.ends, np.roll(own, -1) - own, 1)
    _check_size(lengths.sum(), step, fixes)
    slot = np.union1d(_ranges(own, lengths), origins[also[0]] + also[1])
    return Grid(fixes, step, slot, own + (fixes.elapsed % step > 0), np.ones(len(slot), bool))


def _origins(fixes: Timeline, step: int) -> np.ndarray:
    """The slot of each track's first fix."""
    room = fixes.elapsed[fixes.ends] // step + MAX_MISSING_RUN + 2
    return np.cumsum(room) - room


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def _check_size(rows: int, step: int, fixes: Timeline) -> None:
    if rows > limits.MAX_GRID_ROWS:
        raise InputError(
            f"A step of {about(step / 1e6)} makes a grid of {rows:,} rows, and the limit is "
            f"{limits.MAX_GRID_ROWS:,}. The fixes are typically {about(fixes.median_interval / 1e6)} apart: "
            "choose a longer step, or fewer tracks at a time."
        )

"""What the track says of each step: its own motion, that of its neighbours, and its place in the trip.

No feature holds a position, a date or an id. One that is undefined is NaN.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import pandas as pd

from movejax.tracks.steps import Steps
from movejax.tracks.timeline import first_of_each

CRUISING_SHARE = 0.75
SLOW = 0.5  # of the cruising speed
# Another part of the trip counts as a separate pass if it is this many steps away.
PASS_LAGS = range(11, 501)
_BLOCK = 16_384  # steps whose passes are sought together, so that they stay in cache
_RUNS = ("run_length", "run_so_far", "run_to_come", "previous_run", "next_run")
_PASSES = ("earlier_pass", "later_pass", "earlier_slow_pass", "later_slow_pass")
_PASS_RANGE = (0.03, 300)  # the upper end also stands for no pass at all


class Motion:
    """The arrays that several features share."""

    def __init__(self, steps: Steps) -> None:
        self.steps, self.number = steps, np.arange(len(steps))
        self.length = steps.moves.steps
        self.speed = self.length / steps.hours
        self.first, self.last = _bounds(steps.starts)

    def lagged(self, values: np.ndarray, lag: int) -> np.ndarray:
        """Of the step `lag` later in the stretch."""
        other = self.number + lag
        return np.where((other >= self.first) & (other <= self.last), values.take(other, mode="clip"), np.nan)

    def span(self, back: int, ahead: int) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last step of a window, which stops at the stretch's ends."""
        return np.maximum(self.number - back, self.first), np.minimum(self.number + ahead, self.last)

    def total(self, values: np.ndarray, back: int, ahead: int) -> np.ndarray:
        low, high = self.span(back, ahead)
        running = np.concatenate([[0], np.cumsum(values)])
        return running[high + 1] - running[low]

    def mean(self, values: np.ndarray, back: int, ahead: int) -> np.ndarray:
        """Of the values that are not missing."""
        seen = ~np.isnan(values)
        return _ratio(self.total(np.where(seen, values, 0), back, ahead), self.total(seen, back, ahead))

    @cached_property
    def turn(self) -> np.ndarray:
        return self.steps.moves.turns

    @cached_property
    def cosine(self) -> np.ndarray:
        return np.cos(self.turn)

    @cached_property
    def cruising(self) -> np.ndarray:
        """The trip's speed below which it covers most of its distance. Time in port does not move it."""
        trip = self.steps.trip
        order = np.lexsort([self.speed, trip])
        covered = pd.Series(self.length[order]).groupby(trip).cumsum().to_numpy()
        reached = np.flatnonzero(covered >= CRUISING_SHARE * np.bincount(trip, self.length)[trip])
        return self.speed[order][reached[first_of_each(trip[reached])]][trip]

    @cached_property
    def slow(self) -> np.ndarray:
        return self.speed < SLOW * self.cruising

    @cached_property
    def runs(self) -> dict[str, np.ndarray]:
        """Lengths of runs of slow or of fast steps, on a log scale, and negative on a slow step."""
        first, last = _bounds(self.steps.starts | first_of_each(self.slow))
        length = last - first + 1
        lengths = (
            length,
            self.number - first + 1,
            last - self.number + 1,
            np.where(first > self.first, length[first - 1], 0),
            np.where(last < self.last, length.take(last + 1, mode="clip"), 0),
        )
        return dict(zip(_RUNS, np.where(self.slow, -1, 1) * np.log1p(lengths), strict=True))

    @cached_property
    def passes(self) -> dict[str, np.ndarray]:
        """Distances in steps at cruising speed, on a log scale."""
        steps = self.steps
        stride = self.cruising * pd.Series(steps.hours).groupby(steps.trip).transform("median").to_numpy()
        places = np.nan_to_num(np.mean(steps.ends, axis=0) * _ratio(1, stride))
        distances = np.clip(_passes(places, steps.trip, self.slow), *_PASS_RANGE)
        return dict(zip(_PASSES, np.log(distances), strict=True))


def _bounds(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    edges, run = np.flatnonzero(np.append(starts, True)), np.cumsum(starts) - 1
    return edges[run], edges[run + 1] - 1


def _ratio(above: np.ndarray | float, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def _passes(places: np.ndarray, trip: np.ndarray, slow: np.ndarray) -> np.ndarray:
    """The distance to the nearest earlier and later pass, and to the nearest slow ones."""
    reach, count = PASS_LAGS[-1], len(places)
    x, y = (np.pad(part.astype(np.float32), reach) for part in (places.real, places.imag))
    trips = np.pad(trip.astype(np.int32), reach, constant_values=-1)
    fast = np.pad(np.where(slow, 0, np.inf).astype(np.float32), reach)
    nearest = np.full((4, len(x)), np.inf, np.float32)
    longest = int(np.bincount(trip).max())
    for begin in range(reach, reach + count, _BLOCK):
        here = slice(begin, min(begin + _BLOCK, reach + count))
        for lag in range(PASS_LAGS[0], min(reach + 1, longest)):
            later = slice(here.start + lag, here.stop + lag)
            squared = np.square(x[later] - x[here]) + np.square(y[later] - y[here])
            squared[trips[later] != trips[here]] = np.inf
            found = squared, squared, squared + fast[here], squared + fast[later]
            for best, which, distance in zip(nearest, (later, here, later, here), found, strict=True):
                np.minimum(best[which], distance, out=best[which])
    return np.sqrt(nearest[:, reach:-reach])


def _speed_at(motion: Motion, lag: int) -> np.ndarray:
    return motion.lagged(motion.speed, lag)


def _speed_sd(motion: Motion, half: int) -> np.ndarray:
    variance = motion.mean(motion.speed**2, half, half) - motion.mean(motion.speed, half, half) ** 2
    return np.sqrt(np.maximum(variance, 0))


def _straightness(motion: Motion, half: int) -> np.ndarray:
    (low, high), (begins, ends) = motion.span(half, half), motion.steps.ends
    return _ratio(np.abs(ends[high] - begins[low]), motion.total(motion.length, half, half))


Feature = Callable[[Motion], np.ndarray]

# The six of Joo et al. (2013).
BASIC: dict[str, Feature] = {
    "speed": lambda m: m.speed,
    "heading": lambda m: np.where(m.length > 0, np.angle(m.steps.moves.leaving), np.nan),
    "speed_change_before": lambda m: m.speed - m.lagged(m.speed, -1),
    "speed_change_after": lambda m: m.lagged(m.speed, 1) - m.speed,
    "turn_before": lambda m: m.turn,
    "turn_after": lambda m: m.lagged(m.turn, 1),
}
NEARBY: dict[str, Feature] = {
    **{f"speed_{lag}_before": partial(_speed_at, lag=-lag) for lag in (1, 2)},
    **{f"speed_{lag}_after": partial(_speed_at, lag=lag) for lag in (1, 2)},
    "turn_size_before": lambda m: np.abs(m.turn),
    "turn_size_after": lambda m: np.abs(m.lagged(m.turn, 1)),
    "relative_speed": lambda m: _ratio(m.speed, m.cruising),
}
WINDOWS: dict[str, Feature] = {
    f"{name}_{half}": partial(summary, half=half)
    for half in (2, 5, 15)
    for name, summary in {
        "mean_speed": lambda m, half: m.mean(m.speed, half, half),
        "past_speed": lambda m, half: m.mean(m.speed, half, 0),
        "coming_speed": lambda m, half: m.mean(m.speed, 0, half),
        "speed_sd": _speed_sd,
        "mean_cosine": lambda m, half: m.mean(m.cosine, half, half),
        "straightness": _straightness,
    }.items()
}
TRIP: dict[str, Feature] = {
    **{name: lambda m, name=name: m.runs[name] for name in _RUNS},
    **{name: lambda m, name=name: m.passes[name] for name in _PASSES},
}
FEATURES = BASIC | NEARBY | WINDOWS | TRIP
ANGLES = ("heading", "turn_before", "turn_after")
# These stay the same if a track is moved, rotated or mirrored, so they cannot learn one fishing ground.
CONTEXT = tuple(name for name in FEATURES if name not in ANGLES)

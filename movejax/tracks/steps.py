"""The steps between real fixes, with no interpolation. None crosses a gap or the end of a trip."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from movejax.tracks.crs import metres_per_unit
from movejax.tracks.geometry import Displacements, displacements, offsets
from movejax.tracks.timeline import Timeline, first_of_each, microseconds
from movejax.tracks.tracks import Tracks
from movejax.tracks.trips import trip_starts

HOUR = 3_600_000_000
GAP_INTERVALS = 3  # by default, a longer time between fixes is a gap
THINNED_BELOW = 0.8  # a trip whose fixes are closer than this share of the interval is thinned


def located_fixes(frame: pd.DataFrame) -> tuple[np.ndarray, Timeline]:
    """The rows that have a position, and their timeline with each trip as a track."""
    rows = np.flatnonzero(frame["x"].notna() & frame["y"].notna())
    trip = np.cumsum(trip_starts(frame))
    return rows, Timeline(microseconds(frame["time"])[rows], first_of_each(trip[rows]))


@dataclass
class Steps:
    """A *stretch* is a run of steps between gaps or the ends of a trip.

    Arrays have one element a step, unless they say otherwise. Distances are in km if the unit is known.
    """

    tracks: Tracks
    fixes: np.ndarray  # the frame's rows that steps join
    breaks: np.ndarray  # for each of those, whether no step arrives at it

    @classmethod
    def of(cls, tracks: Tracks, interval: int, max_gap: int) -> "Steps":
        """Steps of about `interval` microseconds or, where the fixes are no closer, from fix to fix."""
        rows, trips = located_fixes(tracks.frame)
        breaks = trips.starts | np.roll(trips.to_next > max_gap, 1)
        finer = (trips.median_interval_by_track < THINNED_BELOW * interval)[trips.track]
        kept = ~finer | _thinned(Timeline(trips.time, breaks), interval) if finer.any() else slice(None)
        return cls(tracks, rows[kept], breaks[kept])

    def __len__(self) -> int:
        return len(self._leaving)

    @cached_property
    def _leaving(self) -> np.ndarray:
        """Where in `fixes` each step begins."""
        return np.flatnonzero(~self.breaks[1:])

    @cached_property
    def rows(self) -> np.ndarray:
        """The frame's row of the fix that a step leaves."""
        return self.fixes[self._leaving]

    @cached_property
    def starts(self) -> np.ndarray:
        """True at the first step of each stretch."""
        return self.breaks[self._leaving]

    @cached_property
    def timeline(self) -> Timeline:
        """Of all the frame's rows, with each trip as a track."""
        return Timeline(microseconds(self.tracks.frame["time"]), trip_starts(self.tracks.frame))

    @cached_property
    def trip(self) -> np.ndarray:
        """Counted from 0 among the trips that have steps."""
        return np.cumsum(first_of_each(self.timeline.track[self.rows])) - 1

    @cached_property
    def after_gap(self) -> np.ndarray:
        """True where a stretch begins in the course of a trip."""
        return self.starts & ~self.timeline.starts[self.rows]

    @cached_property
    def hours(self) -> np.ndarray:
        return np.diff(self.timeline.time[self.fixes])[self._leaving] / HOUR

    @cached_property
    def covering(self) -> np.ndarray:
        """For each row of the frame, the step under way as it is left; -1 in a gap and at a trip's end."""
        marks = np.full(len(self.fixes) + 1, -1)
        marks[self._leaving + 1] = np.arange(len(self))
        return marks[np.searchsorted(self.fixes, np.arange(len(self.tracks)), side="right")]

    @cached_property
    def moves(self) -> Displacements:
        """Each step, and the one before it."""
        x, y = self._coordinates
        both = displacements(x, y, self.breaks, self.tracks.geographic)
        return Displacements(*(self._kilometres * part[self._leaving] for part in both))

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each step begins and ends, as east + i·north of its trip's first position."""
        (x, y), trips = self._coordinates, first_of_each(self.timeline.track[self.fixes])
        places = x + 1j * y
        origins = places[trips][np.cumsum(trips) - 1]
        places = (
            offsets(origins, places)[0] if self.tracks.geographic else self._kilometres * (places - origins)
        )
        return places[self._leaving], places[self._leaving + 1]

    @cached_property
    def _coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        frame = self.tracks.frame
        return frame["x"].to_numpy(float)[self.fixes], frame["y"].to_numpy(float)[self.fixes]

    @property
    def _kilometres(self) -> float:
        crs = self.tracks.crs
        return 1 if self.tracks.geographic or crs is None else metres_per_unit(crs) / 1000


def _thinned(stretches: Timeline, interval: int) -> np.ndarray:
    """True at the fix nearest to each multiple of the interval, and at the ends of each stretch."""
    slot = (stretches.elapsed + interval // 2) // interval
    miss = np.where(stretches.starts | stretches.ends, -1, np.abs(stretches.elapsed - slot * interval))
    firsts = stretches.starts | first_of_each(slot)
    group = np.cumsum(firsts) - 1
    nearest = np.flatnonzero(miss == np.minimum.reduceat(miss, np.flatnonzero(firsts))[group])
    kept = miss < 0
    kept[nearest[first_of_each(group[nearest])]] = True
    return kept

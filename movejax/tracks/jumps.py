"""Fixes that the animal cannot have reached, judged by their neighbours."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.crs import metres_per_unit
from movejax.tracks.timeline import first_of_each, id_codes, microseconds

_EARTH_RADIUS = 6_371_008.8  # metres; a sphere is exact enough for thresholds, and needs no pyproj

_STANDS_OUT = 10  # times further than the track otherwise goes
_SHORTEST_JUMP = 1_000  # metres; below this, position error explains any speed
_SPEED_THERE_AND_BACK = 25  # metres a second
_SPEED_ONE_WAY = 300
_NEIGHBOURS = 5  # on each side
_MAX_PASSES = 200


@dataclass
class Path:
    """The fixes that have a position, in order of track, then of time."""

    rows: np.ndarray  # their positions in the frame
    track: np.ndarray
    x: np.ndarray
    y: np.ndarray
    seconds: np.ndarray  # NaN where the data have no times
    geographic: bool
    scale: float  # metres in a unit of `distance`; NaN where unknown

    @classmethod
    def of(cls, frame: pd.DataFrame, geographic: bool, crs: str | None) -> Self:
        x, y = frame["x"].to_numpy(), frame["y"].to_numpy()
        rows = np.flatnonzero(~np.isnan(x + y))
        timed = frame["time"].dtype.kind == "M"
        seconds = microseconds(frame["time"])[rows] / 1e6 if timed else np.full(len(rows), np.nan)
        scale = 1.0 if geographic else metres_per_unit(crs) if crs else np.nan
        return cls(rows, id_codes(frame)[rows], x[rows], y[rows], seconds, geographic, scale)

    def without(self, which: np.ndarray) -> Self:
        keep = ~which
        return replace(
            self,
            rows=self.rows[keep],
            track=self.track[keep],
            x=self.x[keep],
            y=self.y[keep],
            seconds=self.seconds[keep],
        )

    def distance(self, lag: int) -> np.ndarray:
        """To the fix `lag` rows on, in metres for lon/lat; NaN beyond the track's end."""
        dx, y_next = _ahead(self.x, lag) - self.x, _ahead(self.y, lag)
        if self.geographic:
            dx, y, y_next = np.radians(dx), np.radians(self.y), np.radians(y_next)
            haversine = np.sin((y_next - y) / 2) ** 2 + np.cos(y) * np.cos(y_next) * np.sin(dx / 2) ** 2
            length = 2 * _EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
        else:
            length = np.hypot(dx, y_next - self.y)
        return np.where(_ahead(self.track, lag) == self.track, length, np.nan)

    def speed(self, lag: int) -> np.ndarray:
        """Metres a second to the fix `lag` rows on."""
        length = self.steps if lag == 1 else self.distance(lag)
        return length * self.scale / (_ahead(self.seconds, lag) - self.seconds)

    @cached_property
    def steps(self) -> np.ndarray:
        return self.distance(1)

    @cached_property
    def excursion(self) -> np.ndarray:
        """How far each fix lies from the nearer of its neighbours."""
        return np.fmin(self.steps, _ahead(self.steps, -1))

    @cached_property
    def bypass(self) -> np.ndarray:
        """How far apart each fix's neighbours are; 0 at the ends of a track."""
        return np.nan_to_num(_ahead(self.distance(2), -1))

    def long_step(self, share: float, besides: np.ndarray) -> np.ndarray:
        """For each fix, this quantile of its track's steps, leaving out those to and from `besides`."""
        steps = pd.Series(self.steps).mask(besides | np.roll(besides, -1)).groupby(self.track)
        return steps.quantile(share).where(steps.count() >= 3).reindex(self.track).to_numpy()


def _ahead(values: np.ndarray, lag: int) -> np.ndarray:
    return pd.Series(values).shift(-lag).to_numpy()


def impossible_jumps(path: Path) -> np.ndarray:
    """Rows that lie far off the track for one fix, at a speed that nothing in the data supports."""
    speed = path.speed(1)
    starts = first_of_each(path.track)
    limit = np.where(starts | np.roll(starts, -1), _SPEED_ONE_WAY, _SPEED_THERE_AND_BACK)
    jumps = (np.fmin(speed, _ahead(speed, -1)) > limit) & (path.excursion * path.scale > _SHORTEST_JUMP)
    if jumps.any():
        jumps &= path.excursion > _STANDS_OUT * path.bypass
        # A track's first fix is not to blame if it is the second that jumps.
        inner = jumps & (limit == _SPEED_THERE_AND_BACK)
        jumps &= inner | ~((starts & np.roll(inner, -1)) | (~starts & np.roll(inner, 1)))
        jumps &= path.excursion > _STANDS_OUT * path.long_step(0.99, besides=jumps)
    return path.rows[jumps]


def suspect_jumps(path: Path) -> np.ndarray:
    """Rows far off the track for one fix, whatever the speed. They may be real, so they are only reported."""
    spikes = (path.bypass > 0) | (path.steps == _ahead(path.steps, -1))
    spikes &= path.excursion > 4 * path.bypass
    usual = path.long_step(0.9, besides=spikes)
    return path.rows[spikes & (usual > 0) & (path.excursion > _STANDS_OUT * usual)]


def too_fast(path: Path, max_speed: float) -> np.ndarray:
    """The rows to drop so that no step is faster than `max_speed`, in metres a second."""
    if np.isnan(path.scale) or np.isnan(path.seconds).any():
        raise InputError(
            "max_speed needs times and a known unit of length. Name the time column with time= (--time), "
            "and the system of projected coordinates with crs= (--crs)."
        )
    kept = path
    for _ in range(_MAX_PASSES):
        fast = kept.speed(1) > max_speed
        if not fast.any():
            return np.setdiff1d(path.rows, kept.rows)
        # Of a fast step's two ends, blame the one that its neighbours reach less easily.
        onward = {lag: kept.speed(lag) for lag in range(1, _NEIGHBOURS + 1)}
        around = pd.DataFrame(onward | {-lag: _ahead(speed, -lag) for lag, speed in onward.items()})
        blame = np.where(fast | np.roll(fast, 1), around.mean(axis=1), 0)
        before, after = np.roll(blame * fast, 1), np.roll(blame, -1) * fast
        kept = kept.without((blame > before) & (blame >= after))
    raise InputError(
        f"max_speed={max_speed:g} metres a second removes fix after fix. Raise it, or check whether one id "
        "covers two animals or a tag that was carried elsewhere."
    )

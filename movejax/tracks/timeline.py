"""When each track's fixes were taken, as plain integer arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from movejax.errors import InputError


def first_of_each(codes: np.ndarray) -> np.ndarray:
    """True where a value differs from the one before, and at the start."""
    first = np.ones(len(codes), dtype=bool)
    np.not_equal(codes[1:], codes[:-1], out=first[1:])
    return first


def id_codes(frame: pd.DataFrame) -> np.ndarray:
    """An integer for each row's id, also where the user has replaced the categorical column."""
    ids = frame["id"].array
    return ids.codes if isinstance(ids, pd.Categorical) else pd.factorize(ids)[0]


def microseconds(times: pd.Series) -> np.ndarray:
    """Microseconds since 1970."""
    return times.to_numpy(dtype="datetime64[us]").view(np.int64)


def check_order(frame: pd.DataFrame) -> None:
    """Users may edit a frame, but its tracks must stay whole and in order of time."""
    codes, time = id_codes(frame), frame["time"]
    starts, ticks = first_of_each(codes), microseconds(time) if time.dtype.kind == "M" else time.to_numpy()
    if not (starts[1:] | (ticks[1:] > ticks[:-1])).all() or starts.sum() != len(np.unique(codes[starts])):
        raise InputError(
            "The rows are no longer in order of id, then of time, or some times repeat. "
            "Sort and clean them with read_tracks(tracks.frame, crs=tracks.crs)."
        )


def utc_times(ticks: np.ndarray) -> pd.DatetimeIndex:
    """The inverse of `microseconds`."""
    return pd.DatetimeIndex(ticks.view("datetime64[us]")).tz_localize("UTC")


@dataclass
class Timeline:
    """Fixes in order of track, then of time."""

    time: np.ndarray  # microseconds
    starts: np.ndarray  # true at each track's first fix

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        return cls(microseconds(frame["time"]), first_of_each(id_codes(frame)))

    @cached_property
    def track(self) -> np.ndarray:
        """The track of each fix, counted from 0."""
        return np.cumsum(self.starts) - 1

    @cached_property
    def ends(self) -> np.ndarray:
        """True at each track's last fix."""
        return np.roll(self.starts, -1)

    @cached_property
    def elapsed(self) -> np.ndarray:
        """Time since the track's first fix."""
        return self.time - self.time[self.starts][self.track]

    @cached_property
    def to_next(self) -> np.ndarray:
        """Time until the track's next fix; 0 at its last."""
        return np.where(self.ends, 0, np.roll(self.time, -1) - self.time)

    @cached_property
    def intervals(self) -> np.ndarray:
        """The times between successive fixes of a track, for all tracks."""
        return self.to_next[~self.ends]

    @cached_property
    def median_interval_by_track(self) -> np.ndarray:
        """NaN for a track of one fix."""
        return pd.Series(self.to_next).mask(self.ends).groupby(self.track).median().to_numpy()

    @cached_property
    def median_interval(self) -> float:
        return float(np.median(self.intervals)) if len(self.intervals) else np.nan

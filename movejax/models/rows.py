"""The data as a model sees them: rows in order, grouped into tracks and segments."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks import Tracks
from movejax.tracks.durations import as_timedelta, format_duration, in_microseconds
from movejax.tracks.geometry import Displacements, displacements
from movejax.tracks.timeline import check_order, first_of_each
from movejax.tracks.wording import counted, listed, suggestion

GEOMETRY = ("step", "turn")
CLOCK = ("hour", "solar_hour", "day_of_year")
# Among uneven rows, an interval of this many typical ones is a gap: whole bouts could hide in it.
LONGEST_INTERVAL = 20


def lacks_geometry(wanted: Collection[str], columns: Collection[str]) -> bool:
    """Whether steps or turns are wanted that a table with these columns does not hold."""
    return bool(({*GEOMETRY} & {*wanted}) - {*columns, *["turn"] * ("angle" in columns)})


def in_hours(step: pd.Timedelta) -> float:
    return in_microseconds(step) / 3.6e9


def _unused(name: str, taken: Collection[str]) -> str:
    return _unused(f"{name}_original", taken) if name in taken else name


@dataclass
class Rows:
    """Tracks, or a plain table of series."""

    frame: pd.DataFrame
    starts: np.ndarray  # true at the first row of each segment
    tracks: Tracks | None = None
    step: pd.Timedelta | None = None
    notes: tuple[str, ...] = ()
    order: np.ndarray | None = None  # each row's position in the user's table, if that was regrouped

    @classmethod
    def of_tracks(cls, tracks: Tracks) -> Self:
        if not len(tracks):
            raise InputError("The tracks have no rows. Check any filter that you applied to them.")
        # A shallow copy, so that a fit keeps its data when the user edits the tracks afterwards.
        tracks = replace(tracks, frame=tracks.frame.copy(deep=False))
        starts = tracks.segment_starts()
        if tracks.step is None or np.count_nonzero(starts) > 1:
            check_order(tracks.frame)
        return cls(tracks.frame, starts, tracks, tracks.step, tracks.notes)

    def part(self, rows: slice | np.ndarray) -> Self:
        """Some whole tracks. Their ids keep all the categories."""
        frame = self.frame.iloc[rows]
        tracks = self.tracks and replace(self.tracks, frame=frame, notes=(), files=(), fixes=None)
        return type(self)(frame, self.starts[rows], tracks, self.step)

    def with_own_ids(self) -> Self:
        """Without the ids of any other parts."""
        if self.tracks is None or len(self.ids.categories) == 1:
            return self
        frame = self.frame.assign(id=self.ids.remove_unused_categories())
        return replace(self, frame=frame, tracks=replace(self.tracks, frame=frame))

    def in_real_time(self) -> Self:
        """Rows with times of any spacing, split only at long gaps."""
        if (backward := np.roll(~(self.hours > 0), 1) & ~self.starts).any():
            raise InputError(
                f"The times do not rise, first at {self.locate(backward)}. "
                "Sort the rows, and drop repeated and missing times."
            )
        typical = self.typical_step
        if typical is None:
            return self
        gaps = np.roll(self.hours > LONGEST_INTERVAL * in_hours(typical), 1)
        notes = (f"{counted(gaps.sum(), 'long gap')} in time split the series",) if gaps.any() else ()
        split = replace(self, starts=self.starts | gaps, notes=self.notes + notes)
        return replace(split, step=typical) if np.nanmin(split.hours) == np.nanmax(split.hours) else split

    @cached_property
    def hours(self) -> np.ndarray:
        """From each row to the next; NaN at a segment's end."""
        if self.step is not None:
            hours = np.full(len(self), in_hours(self.step))
        else:
            times = self.frame["time"].to_numpy("datetime64[us]")
            hours = np.diff(times, append=times[-1:]) / np.timedelta64(1, "h")
        return np.where(np.roll(self.starts, -1), np.nan, hours)

    @property
    def typical_step(self) -> pd.Timedelta | None:
        """The step, or the median time between uneven rows."""
        if self.step is not None or not self.has_times or self.starts.all():
            return self.step
        return as_timedelta(round(np.nanmedian(self.hours) * 3.6e9))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def geographic(self) -> bool:
        return self.tracks is not None and self.tracks.geographic

    @property
    def unit(self) -> str | None:
        return None if self.tracks is None else self.tracks.unit

    @property
    def step_text(self) -> str | None:
        return None if self.step is None else format_duration(in_microseconds(self.step))

    @property
    def has_times(self) -> bool:
        return "time" in self.frame and self.frame["time"].dtype.kind == "M"

    @cached_property
    def ids(self) -> pd.Categorical:
        return pd.Categorical(self.frame["id"] if "id" in self.frame else np.ones(len(self), int))

    @cached_property
    def track_starts(self) -> np.ndarray:
        return first_of_each(self.ids.codes)

    @property
    def track_spans(self) -> list[tuple[int, int]]:
        """Each track's first row, and the row after its last."""
        return list(pairwise([*np.flatnonzero(self.track_starts).tolist(), len(self)]))

    @cached_property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(self.frame["x"].array, float), np.asarray(self.frame["y"].array, float)

    @cached_property
    def displacements(self) -> Displacements:
        return displacements(*self.positions, self.starts, self.geographic)

    @cached_property
    def _geometry(self) -> dict[str, np.ndarray]:
        return {"step": self.displacements.steps, "turn": self.displacements.turns}

    def measured(self, name: str) -> np.ndarray:
        """A column as observations: NaN where missing, and in a gap, where its values were made up."""
        if self.tracks is not None and name in GEOMETRY:
            return self._geometry[name]
        column = self.column(name)
        if self.tracks is not None and self.has_times:
            column = column.mask(np.isnan(self.positions[0]))
        return column.to_numpy(float if column.dtype.kind in "fiub" else object, na_value=np.nan)

    def column(self, name: str, tz: str = "UTC") -> pd.Series:
        """A column of the data. Tracks also have `step` and `turn`; data with times, those of CLOCK."""
        if self.tracks is not None and name in GEOMETRY:
            return pd.Series(self._geometry[name])
        if name in self.frame:
            return self.frame[name]
        if name == "turn" and "angle" in self.frame:  # as moveHMM calls it
            return self.frame["angle"]
        if name in CLOCK:
            return self._clock(name, tz)
        hint = suggestion(name, [*self.frame.columns, *CLOCK])
        raise InputError(
            f"The data have no column {name!r}. {hint}The columns are {listed(self.frame.columns)}."
        )

    def _clock(self, name: str, tz: str) -> pd.Series:
        if not self.has_times or (name == "solar_hour" and not self.geographic):
            needs = "times and longitudes" if name == "solar_hour" else "times"
            raise InputError(f"{name} is computed from {needs}, which these data lack. Add it as a column.")
        times = self.frame["time"]
        times = times if times.dt.tz else times.dt.tz_localize("UTC")
        wall = times.dt.tz_convert("UTC" if name == "solar_hour" else tz).dt.tz_localize(None)
        hour = (wall - wall.dt.normalize()) / pd.Timedelta(hours=1)
        if name == "solar_hour":
            return (hour + self.frame["x"].groupby(self.ids.codes).ffill() / 15) % 24
        return hour if name == "hour" else wall.dt.day_of_year + hour / 24

    def locate(self, wrong: np.ndarray) -> str:
        """Where the first of some rows is, in words."""
        row = int(wrong.argmax())
        track = f" of track {str(self.ids[row])!r}" if "id" in self.frame else ""
        time = f" ({self.frame['time'].iloc[row]})" if self.has_times else ""
        return f"row {self.frame.index[row]}{track}{time}"

    def table(self, columns: dict[str, np.ndarray | pd.Categorical], keep: bool = False) -> pd.DataFrame:
        """Results by row, after the columns that identify the rows, in the order that the user gave.

        With `keep` the user's other columns follow; one named like a result gets the suffix `_original`.
        """
        keys = [name for name in ("id", "time", "x", "y") if name in self.frame and name not in columns]
        parts = [self.frame[keys], pd.DataFrame(columns, index=self.frame.index)]
        if keep:
            taken = {*columns, *self.frame}
            renamed = {name: _unused(name, taken) for name in columns}
            parts.append(self.frame.drop(columns=keys).rename(columns=renamed))
        table = pd.concat(parts, axis=1)
        if self.tracks is not None:
            table.attrs["crs"] = self.tracks.frame.attrs.get("crs") if self.geographic else self.tracks.crs
        return table if self.order is None else table.iloc[np.argsort(self.order)]

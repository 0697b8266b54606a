"""The table of fixes that every model takes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.crs import LON_LAT, unit_of
from movejax.tracks.durations import Duration, format_duration, in_microseconds
from movejax.tracks.marks import mark
from movejax.tracks.reading_record import FileRecord
from movejax.tracks.regularizing import regularize
from movejax.tracks.timeline import first_of_each, id_codes
from movejax.tracks.trips import trip_starts
from movejax.tracks.wording import counted, listed


@dataclass(eq=False, repr=False)
class Tracks:
    """Fixes of one or more animals or vessels. `read_tracks` makes one; the constructor checks nothing.

    Attributes:
        frame: Columns `id`, `time`, `x`, `y`, then any others. The rows of an id are together and in
            order of time. `time` is UTC, or the row's number in its track where the data have no times.
            You may add columns and filter rows.
        geographic: Whether x and y are longitude and latitude in degrees.
        step: The time between rows, where that is constant within each segment.
        crs: The coordinate reference system, where known.
        notes: What reading and regularising did to the data, in short sentences.
        files: How each input was read, and the rows that were dropped from it.
        fixes: The frame that `regularize` began with, from which errors can still be corrected.
        errors: A row for each fix, with its error. Only the error model's own grids have it; their x and y
            are then no more than a rough guide.
        corrected: Whether the errors of the fixes have been taken out.
    """

    frame: pd.DataFrame
    geographic: bool
    step: pd.Timedelta | None = None
    crs: str | None = None
    notes: tuple[str, ...] = ()
    files: tuple[FileRecord, ...] = ()
    fixes: pd.DataFrame | None = None
    errors: pd.DataFrame | None = None
    corrected: bool = False

    def __post_init__(self) -> None:
        if self.geographic:  # so that the frame alone, or a part of it, is not read again as planar
            mark(self.frame, self.crs or LON_LAT)

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        parts = [counted(len(self.ids), "track"), counted(len(self), "row")]
        parts.append("lon/lat" if self.geographic else f"planar ({self.unit or 'unit unknown'})")
        if not self.has_times:
            parts.append("no times")
        elif len(self):
            parts.append(f"{self.frame['time'].min():%Y-%m-%d} to {self.frame['time'].max():%Y-%m-%d}")
            parts.append(
                "uneven times"
                if self.step is None
                else f"every {format_duration(in_microseconds(self.step))}"
            )
        return "\n  ".join([f"Tracks: {', '.join(parts)}", *self.notes])

    @property
    def ids(self) -> list[str]:
        """The ids that have rows, in the frame's order."""
        return list(self.frame["id"].unique())

    @property
    def unit(self) -> str | None:
        """The unit of distances: kilometres for lon/lat, else that of the CRS, if there is one."""
        if self.geographic:
            return "km"
        return None if self.crs is None else unit_of(self.crs)

    @property
    def has_times(self) -> bool:
        """Whether `time` holds dates and times, and not just the numbers of the rows."""
        return self.frame["time"].dtype.kind == "M"

    @property
    def is_even(self) -> bool:
        """Whether a model can use the rows as they are."""
        return self.step is not None or not self.has_times

    def track_starts(self) -> np.ndarray:
        """True at the first row of each id."""
        return first_of_each(id_codes(self.frame))

    def segment_starts(self) -> np.ndarray:
        """True at the first row of each id and trip and, if the tracks are even, after each jump in time."""
        # On the error model's grid, a trip's first fix may lie in a row of the trip before.
        starts = trip_starts(self.frame) if self.errors is None else self.track_starts()
        time = self.frame["time"].array
        if not isinstance(time, pd.arrays.DatetimeArray):
            numbers = np.asarray(time)
            starts[1:] |= numbers[1:] - numbers[:-1] != 1
        elif self.step is not None:
            ticks = time.view(np.int64)
            step = self.step.to_timedelta64() / np.timedelta64(1, time.unit)
            starts[1:] |= ticks[1:] - ticks[:-1] != round(step)
        return starts

    def select(self, ids: str | Iterable[str]) -> Self:
        """The tracks with these ids, in the frame's order."""
        wanted = (
            [str(name) for name in ids]
            if isinstance(ids, Iterable) and not isinstance(ids, str)
            else [str(ids)]
        )
        frame = self.frame[self.frame["id"].isin(wanted)].reset_index(drop=True)
        frame["id"] = frame["id"].astype("category").cat.remove_unused_categories()
        if unknown := sorted(set(wanted) - set(frame["id"].cat.categories)):
            raise InputError(f"There is no track {listed(unknown)}. The ids are {listed(self.ids)}.")
        fixes, errors = (
            None if own is None else own[own["id"].isin(wanted)] for own in (self.fixes, self.errors)
        )
        return replace(self, frame=frame, fixes=fixes, errors=errors)

    def regularize(
        self,
        step: Duration | None = None,
        *,
        max_gap: Duration | None = "auto",
        angles: str | Collection[str] = (),
        interpolate: str | Collection[str] = (),
        carry: str | Collection[str] = (),
    ) -> Self:
        """The tracks at even times, each from its first fix, interpolated linearly in x and y.

        A grid time has a position if the fixes around it are at most `max_gap` apart, or one of them is
        within a tenth of a step. Up to five successive times without one stay as rows with NaN for x and y.
        Longer runs are left out, so that a new segment starts.

        Args:
            step: Such as "6h". By default, the shortest round step that leaves most rows usable.
            max_gap: Such as "12h"; "auto" is 1.5 steps. None interpolates across every gap.
            angles: Columns to interpolate round the circle, besides those named heading, course and the like.
            interpolate: Columns of whole numbers to interpolate. Unless named like a measurement (depth,
                temp), these are carried forward, as text is, since they may be counts or labels.
            carry: Columns of numbers to carry forward.
        """
        if not self.has_times:
            raise InputError(
                "These tracks have no times, so their fixes already count as evenly spaced. "
                "Leave out the step, or name the time column with time= (--time)."
            )
        names = ([name] if isinstance(name, str) else name for name in (angles, interpolate, carry))
        frame, used, notes = regularize(self.frame, self.geographic, step, max_gap, *names)
        fixes = self.frame.copy(deep=False) if self.fixes is None else self.fixes
        return replace(self, frame=frame, step=used, notes=(*self.notes, *notes), fixes=fixes)

"""From fixes at any times to rows at even times."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.cells import is_number
from movejax.tracks.durations import Duration, about, as_timedelta, format_duration, parse_duration
from movejax.tracks.grid import BRIDGED_STEPS, Grid, lay_grid
from movejax.tracks.interpolation import Blend, is_discrete, lowest_longitude, onto_grid
from movejax.tracks.step_choice import SHORT_TRACK, choose_step
from movejax.tracks.timeline import Timeline, check_order, utc_times
from movejax.tracks.trips import trip_starts
from movejax.tracks.wording import counted, listed


def regularize(
    frame: pd.DataFrame,
    geographic: bool,
    step: Duration | None,
    max_gap: Duration | None,
    angles: Collection[str],
    interpolate: Collection[str],
    carry: Collection[str],
) -> tuple[pd.DataFrame, pd.Timedelta, list[str]]:
    """The frame on a grid, the grid's step, and notes. `Tracks.regularize` describes the arguments."""
    _check_columns(frame, numeric=[*angles, *interpolate], other=carry)
    frame = frame.dropna(subset=["x", "y"])
    fixes = timeline_of(frame)
    length = choose_step(fixes) if step is None else parse_duration(step, "step")
    ends_trip = np.roll(trip_starts(frame), -1)
    grid = lay_grid(fixes, length, np.where(ends_trip, 0, _longest_bridged(max_gap, length)))
    notes = _describe(grid, frame, chosen=step is None)
    if step is not None and max_gap == "auto":
        notes += _advice(grid)
    rows, carried = on_grid(frame, grid, geographic, angles, interpolate, carry)
    if carried:
        notes.append(f"whole numbers carried forward, not interpolated: {listed(carried, most=4)}")
    return rows, as_timedelta(length), notes


def on_grid(
    frame: pd.DataFrame,
    grid: Grid,
    geographic: bool,
    angles: Collection[str] = (),
    interpolate: Collection[str] = (),
    carry: Collection[str] = (),
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of a grid, and the columns of whole numbers that were carried forward unasked."""
    blend = Blend.of(grid)
    x, y = frame["x"].to_numpy(dtype=float), frame["y"].to_numpy(dtype=float)
    x = blend.circular(x, 360, lowest_longitude(x)) if geographic else blend.linear(x)
    columns = {
        "id": frame["id"].array.take(grid.before),
        "time": utc_times(grid.time),
        "x": np.where(grid.located, x, np.nan),
        "y": np.where(grid.located, blend.linear(y), np.nan),
    }
    whole_numbers = []
    for name, column in frame.drop(columns=list(columns)).items():
        if name in angles or name in interpolate or not (name in carry or is_discrete(column)):
            columns[name] = onto_grid(column, blend, angles)
            continue
        columns[name] = column.array.take(blend.source)
        if name not in carry and is_number(column) and column.max() > column.min():
            whole_numbers.append(str(name))
    return pd.DataFrame(columns, copy=False), [] if blend.on_fix.all() else whole_numbers


def _check_columns(frame: pd.DataFrame, numeric: Collection[str], other: Collection[str]) -> None:
    for name in [*numeric, *other]:
        if name not in frame:
            raise InputError(f"There is no column {name!r}. The columns are {listed(frame.columns, 40)}.")
        if name in numeric and not is_number(frame[name]):
            raise InputError(f"Column {name!r} does not hold numbers, so it can only be carried forward.")


def timeline_of(frame: pd.DataFrame) -> Timeline:
    if frame.empty:
        raise InputError("There are no fixes to regularise. Check any filter applied to the tracks.")
    check_order(frame)
    return Timeline.of(frame)


def _longest_bridged(max_gap: Duration | None, step: int) -> float:
    if max_gap is None:
        return np.inf
    if max_gap == "auto":
        return BRIDGED_STEPS * step
    return parse_duration(max_gap, "max_gap")


def _describe(grid: Grid, frame: pd.DataFrame, chosen: bool) -> list[str]:
    fixes, share = grid.fixes, grid.usable.mean()
    summary = f"regularised to {format_duration(grid.step)}{' (chosen from the data)' if chosen else ''}"
    summary += f": {np.floor(100 * share):.0f}% of rows usable"
    segments = 1 + np.count_nonzero(np.diff(grid.slot) > 1)
    if segments > fixes.starts.sum():
        summary += f", in {segments:,} segments"

    unusable = frame["id"][fixes.starts][grid.usable_by_track == 0]
    if len(unusable):
        return [
            summary,
            f"no usable row at this step in {counted(len(unusable), 'track')}: {listed(unusable, 4)}",
        ]
    return [summary]


def _advice(grid: Grid) -> list[str]:
    """A better step, where the user's is too short for the fixes."""
    fixes = grid.fixes
    if len(fixes.time) < SHORT_TRACK or grid.step >= fixes.median_interval or grid.usable.mean() >= 0.5:
        return []
    advice = (
        f"fixes are typically {about(fixes.median_interval / 1e6)} apart, "
        f"so try a step of {format_duration(choose_step(fixes))}"
    )
    if not grid.usable.any():
        raise InputError(f"A step of {format_duration(grid.step)} leaves no usable row: {advice}.")
    return [advice]

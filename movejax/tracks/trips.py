"""The trips of a track: named by a column, or told apart by long silences."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.columns import filled, in_doubt, is_declined, require
from movejax.tracks.durations import parse_duration
from movejax.tracks.ids import as_ids, same_groups
from movejax.tracks.meanings import find_name
from movejax.tracks.table import Table
from movejax.tracks.timeline import Timeline, first_of_each, id_codes


def trip_column(table: Table, wanted: str | None, id_column: str | None) -> str | None:
    """The column that names the trips, unless it serves as the id."""
    if wanted is None:
        names = [name for name in filled(table, "trip") if name != id_column]
        if not all(same_groups(*(as_ids(table.cells[own]) for own in pair)) for pair in pairwise(names)):
            raise in_doubt(table, names, "the trip", "trip")
        return "trip" if "trip" in names else next(iter(names), None)
    if is_declined(table, wanted) or (is_silence(wanted) and find_name(wanted, table.cells) is None):
        return None
    return require(table, wanted, "trip")


def is_silence(wanted: str | None) -> bool:
    """Whether `trip=` is a length of time."""
    return wanted is not None and re.match(r"\s*[\d.]", wanted) is not None


def with_trips(fixes: pd.DataFrame, wanted: str | None) -> pd.DataFrame:
    """With `trip` as categorical text, if the fixes have trips."""
    if "trip" in fixes:
        return fixes.assign(trip=fixes["trip"].astype("category"))
    if not is_silence(wanted):
        return fixes
    if fixes["time"].dtype.kind != "M":
        raise InputError(f"trip={wanted!r} needs times. Name the time column with time= (--time).")
    timeline = Timeline.of(fixes)
    begun = np.cumsum(timeline.starts | np.roll(timeline.to_next > parse_duration(str(wanted), "trip"), 1))
    number = begun - begun[timeline.starts][timeline.track]
    return fixes.assign(
        trip=pd.Categorical.from_codes(number, pd.RangeIndex(1, number.max() + 2).astype(str))
    )


def trip_keys(frame: pd.DataFrame) -> list[str]:
    """The columns that together name a trip."""
    return ["id", "trip"] if "trip" in frame else ["id"]


def trip_starts(frame: pd.DataFrame) -> np.ndarray:
    """True at each trip's first row. Without trips a track is one, and so is a run of rows that name none."""
    starts = first_of_each(id_codes(frame))
    return starts | first_of_each(pd.factorize(frame["trip"])[0]) if "trip" in frame else starts

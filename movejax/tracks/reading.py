"""From files or a DataFrame to clean `Tracks`."""

from typing import Literal

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks import limits
from movejax.tracks.crs import crs_name
from movejax.tracks.duplicates import merge_duplicates
from movejax.tracks.durations import as_timedelta
from movejax.tracks.extraction import Extract, extract_fixes
from movejax.tracks.files import Source, open_tables
from movejax.tracks.ids import in_natural_order
from movejax.tracks.jumps import Path, impossible_jumps, too_fast
from movejax.tracks.reading_record import Ledger
from movejax.tracks.table import Request
from movejax.tracks.timeline import Timeline, microseconds
from movejax.tracks.times import time_zone
from movejax.tracks.tracks import Tracks
from movejax.tracks.trips import with_trips
from movejax.tracks.wording import counted, listed


def read_tracks(
    source: Source,
    *,
    id: str | None = None,
    trip: str | None = None,
    time: str | None = None,
    x: str | None = None,
    y: str | None = None,
    crs: object = None,
    tz: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    duplicates: Literal["best", "mean"] = "best",
    max_speed: float | None = None,
    keep_jumps: bool = False,
) -> Tracks:
    """Read and clean tracks. What was dropped, and why, is in the result's `notes` and `files`.

    Args:
        source: A path, several paths, a DataFrame or a GeoDataFrame.
        id: The column that tells tracks apart, or "none". Like the next four, found by name if left out.
        trip: The column that names a track's trips, "none", or a silence that ends a trip, such as "6h".
        time: The time column, two as "Date+Time", or "none" to take the rows as evenly spaced.
        x: The longitude or easting column.
        y: The latitude or northing column.
        crs: The coordinate system, such as "EPSG:32630". Without it, columns named like longitude and
            latitude are WGS84 degrees, as are x and y in a DataFrame or CSV file made from lon/lat tracks.
            Any others are planar.
        tz: The zone of times that state none, such as "Europe/Oslo". By default UTC.
        dayfirst: Whether 03/04/2020 is in April. Needed only where the data do not settle it.
        encoding: The encoding of text files, where the detected one is wrong.
        duplicates: Of fixes that share a time, "best" keeps the best and averages equals; "mean"
            averages all.
        max_speed: Drop fixes until no step is faster than this, in metres a second.
        keep_jumps: Keep the position of a lone fix that is impossibly far from its neighbours.

    Raises:
        InputError: If the input is unreadable or ambiguous. The message names the cause and the remedy.
    """
    _check_options(duplicates, max_speed, tz)
    id, trip, time, x, y = (None if name is None else str(name) for name in (id, trip, time, x, y))
    request = Request(id, time, x, y, None if crs is None else crs_name(crs), tz, dayfirst, encoding, trip)
    ledger = Ledger()
    whole = _joined([extract_fixes(table, request, ledger) for table in open_tables(source, request)], ledger)
    fixes, axes = _in_order(whole), whole.axes

    if whole.has_times:
        fixes = merge_duplicates(fixes, axes.geographic, duplicates == "mean", ledger)
    if max_speed is not None:
        rows = too_fast(Path.of(fixes, axes.geographic, axes.crs), max_speed)
        fixes = ledger.drop(fixes, _mask(rows, len(fixes)), f"faster than {max_speed:g} m/s")
    if not keep_jumps:
        rows = impossible_jumps(Path.of(fixes, axes.geographic, axes.crs))
        fixes = ledger.blank(fixes, _mask(rows, len(fixes)), "a lone impossible jump")

    fixes = with_trips(fixes, trip)
    step = _exact_step(fixes) if whole.has_times else None
    notes = (*whole.notes, *ledger.notes())
    if "trip" in fixes:
        notes += (counted(len(fixes[["id", "trip"]].dropna().drop_duplicates()), "trip"),)
    return Tracks(fixes.reset_index(drop=True), axes.geographic, step, axes.crs, notes, tuple(ledger.files))


def _check_options(duplicates: str, max_speed: float | None, tz: str | None) -> None:
    if duplicates not in ("best", "mean"):
        raise InputError(f"duplicates={duplicates!r} is not a choice. Give 'best' or 'mean'.")
    if max_speed is not None and not (isinstance(max_speed, int | float | np.number) and max_speed > 0):
        raise InputError(
            f"max_speed={max_speed!r} is not a speed. Give a positive number of metres a second."
        )
    if tz is not None:
        time_zone(tz)


def _joined(extracts: list[Extract], ledger: Ledger) -> Extract:
    first = extracts[0]
    for extract, record in zip(extracts, ledger.files, strict=True):
        if (extract.axes.crs, extract.has_times) != (first.axes.crs, first.has_times):
            raise InputError(
                f"{ledger.files[0].name} and {record.name} differ in "
                f"{'their coordinate system' if extract.has_times == first.has_times else 'having times'}. "
                "Read them separately."
            )
    limits.check_rows(sum(len(extract.fixes) for extract in extracts), "these files")
    ids = pd.Index([name for extract in extracts for name in extract.fixes["id"].unique()])
    if not first.has_times and ids.has_duplicates:
        raise InputError(
            f"Track {listed(ids[ids.duplicated()], 3)} is in several files, and without times "
            "the rows cannot be merged. Give each track its own id, or id='none' (--id none) "
            "for one track a file."
        )
    fixes = pd.concat([extract.fixes for extract in extracts])
    if fixes["x"].isna().all():
        raise InputError(
            f"No fix is left in {listed((record.name for record in ledger.files), 3)}: "
            f"{'; '.join(ledger.notes())}. Check which columns hold the id, time and position."
        )
    # With times, the order of the rows must not matter. Without, it is all there is.
    order = in_natural_order(ids.unique()) if first.has_times else ids
    fixes["id"] = fixes["id"].astype("category").cat.set_categories(order)
    return Extract(
        fixes, first.axes, list(dict.fromkeys(note for extract in extracts for note in extract.notes))
    )


def _in_order(extract: Extract) -> pd.DataFrame:
    fixes = extract.fixes
    time = microseconds(fixes["time"]) if extract.has_times else fixes["time"]
    order = np.lexsort([time, fixes["id"].cat.codes])
    return fixes if (np.diff(order) > 0).all() else fixes.iloc[order]


def _mask(rows: np.ndarray, length: int) -> np.ndarray:
    return np.bincount(rows, minlength=length) > 0


def _exact_step(fixes: pd.DataFrame) -> pd.Timedelta | None:
    intervals = Timeline.of(fixes).intervals
    return as_timedelta(intervals[0]) if len(intervals) and (intervals == intervals[0]).all() else None

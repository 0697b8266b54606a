"""Series in a plain DataFrame: which rows belong together, and whether they are evenly spaced."""

import functools
import warnings
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.models.rows import Rows
from movejax.tracks.durations import as_timedelta
from movejax.tracks.meanings import ID_MEANINGS, named
from movejax.tracks.timeline import first_of_each
from movejax.tracks.wording import counted, listed


def rows_of_table(table: pd.DataFrame, observed: Collection[str], even: bool = True) -> Rows:
    """Rows in the table's order, one series for each id. The `observed` columns are never ids or times."""
    rows = grouped_rows(table, observed)
    table = rows.frame
    if rows.has_times:
        return _split_at_gaps(rows, _ticks(table["time"])) if even else rows
    counted_in_numbers = "time" in table and "time" not in observed and table["time"].dtype.kind in "iuf"
    return _split_at_gaps(rows, table["time"].to_numpy(float)) if counted_in_numbers else rows


def grouped_rows(table: pd.DataFrame, observed: Collection[str]) -> Rows:
    """As `rows_of_table`, whatever the spacing of the times."""
    if not len(table):
        raise InputError("The table has no rows. Check any filter that you applied to it.")
    if not table.columns.is_unique:
        repeated = listed(table.columns[table.columns.duplicated()])
        raise InputError(f"The table has several columns named {repeated}. Rename or drop one.")
    table = _with_index(table)
    keys = [name for name in table.columns if name not in observed]
    table, notes = _with_id(_with_time(table, keys), keys)
    codes, order = pd.factorize(table["id"])[0] if "id" in table else np.zeros(len(table), int), None
    if (codes < 0).any():
        raise InputError(f"Row {table.index[codes.argmin()]} has no id. Give it one, or drop it.")
    if (codes[1:] < codes[:-1]).any():
        order = np.argsort(codes, kind="stable")
        table, codes = table.iloc[order], codes[order]
    return Rows(table, first_of_each(codes), notes=notes, order=order)


def _with_index(table: pd.DataFrame) -> pd.DataFrame:
    """A copy, with the named levels and the times of its index as columns too."""
    table = table.copy(deep=False)
    for level in map(table.index.get_level_values, range(table.index.nlevels)):
        name = "time" if level.dtype.kind == "M" else level.name
        if name is not None and name not in table:
            table[name] = level
    return table


def _with_time(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    candidates = sorted(named(keys, "time"), key=lambda name: name != "time")
    for name in candidates:
        if table[name].dtype.kind == "M" or (table[name].dtype.kind in "iuf" and name.lower() == "time"):
            return table.assign(time=table[name])
    if texts := [name for name in named(keys, "time") if table[name].dtype.kind == "O"]:
        try:
            spelt = functools.reduce(lambda a, b: a + " " + b, (table[name].astype(str) for name in texts))
            return table.assign(time=pd.to_datetime(spelt, format="ISO8601", utc=True))
        except (ValueError, TypeError):
            warnings.warn(
                f"The times in {listed(texts)} could not be read, so the rows count as evenly spaced and in "
                "order. Convert them with pd.to_datetime to have that checked.",
                stacklevel=2,
            )
    return table


def _with_id(table: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, tuple[str, ...]]:
    if "id" in table:
        return table, ()
    for name in named(keys, *ID_MEANINGS):
        codes, values = pd.factorize(table[name])
        # A column of numbers called "fish" may be a count. An id comes in blocks, or tells equal times apart.
        is_id = table[name].dtype.kind == "O" or name.lower().endswith("id") or (np.diff(codes) >= 0).all()
        if (is_id or ("time" in table and not table["time"].is_unique)) and 2 * len(values) <= len(table):
            return table.assign(id=table[name]), (f"series are told apart by {name!r}",)
    return table, ()


def _ticks(times: pd.Series) -> np.ndarray:
    """Microseconds; by the local clock for daily rows, which a change of clocks leaves at one time of day."""
    local = times.dt.tz_localize(None)
    times = local if (local - local.dt.normalize()).nunique() == 1 else times
    return ((times - times.min()) / pd.Timedelta(1, "us")).to_numpy()


def _split_at_gaps(rows: Rows, ticks: np.ndarray) -> Rows:
    intervals, within = np.diff(ticks, prepend=np.nan), ~rows.starts
    if not within.any():
        return rows
    step = np.sort(intervals[within])[(within.sum() - 1) // 2]
    uneven = within & ~(intervals > 0)
    if not uneven.any():
        uneven = within & ~np.isclose(intervals / step, np.maximum(np.round(intervals / step), 1), 0, 1e-6)
    if uneven.any():
        raise InputError(
            f"The times are not evenly spaced and rising, first at {rows.locate(uneven)}, and the model "
            "needs even steps. Sort and resample the table, give each series an id, "
            "or drop the time column to take the rows as even."
        )
    gaps = within & (intervals > 1.5 * step)
    notes = (f"{counted(gaps.sum(), 'gap')} in time split the series",) if gaps.any() else ()
    duration = as_timedelta(round(step)) if rows.has_times else None
    return replace(rows, starts=rows.starts | gaps, step=duration, notes=rows.notes + notes)

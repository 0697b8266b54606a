"""From one table to its fixes: each column given its meaning, and rows that are no fixes taken out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.cells import tidy
from movejax.tracks.coordinates import Axes, check_range, doubts_about_units, find_axes, read_coordinate
from movejax.tracks.header import is_unnamed
from movejax.tracks.ids import as_ids, read_ids
from movejax.tracks.marks import crs_in_column
from movejax.tracks.meanings import ID_MEANINGS, meaning, named
from movejax.tracks.reading_record import FileRecord, Ledger
from movejax.tracks.screening import bad_positions, totals_row
from movejax.tracks.table import Request, Table
from movejax.tracks.times import read_times
from movejax.tracks.trips import trip_column

RESERVED = ("id", "time", "x", "y")


@dataclass
class Extract:
    """A table's fixes in the order of its rows, indexed as the ledger needs."""

    fixes: pd.DataFrame
    axes: Axes
    notes: list[str]

    @property
    def has_times(self) -> bool:
        return self.fixes["time"].dtype.kind == "M"


def extract_fixes(table: Table, request: Request, ledger: Ledger) -> Extract:
    if table.cells.columns.empty:
        raise InputError(f"{table.name} is empty. Give a table with a header and a row for each fix.")
    axes = find_axes(table, request)
    table = _without_empty_rows(table, axes)
    times = read_times(table, request)
    fixes = pd.DataFrame(
        {axis: read_coordinate(table, name, axes.geographic) for axis, name in (("x", axes.x), ("y", axes.y))}
    )
    if times.values is not None:
        fixes.insert(0, "time", times.values)
    ids = read_ids(table, request.id, fixes)
    fixes.insert(0, "id", ids.values)

    trip = trip_column(table, request.trip, ids.column)

    used = {"id": ids.column, "trip": trip, "time": "+".join(times.columns), "x": axes.x, "y": axes.y}
    ledger.files.append(
        FileRecord(table.name, table.form, len(fixes), {role: name for role, name in used.items() if name})
    )
    # Hours and months stay, since they are common covariates.
    consumed = [name for name in times.columns if meaning(name) in ("time", None) and times.are_dates]
    if (axes.x, axes.y) == ("x", "y") and crs_in_column(table.cells):
        consumed.append("crs")
    totals = totals_row(table.cells)  # its word would turn a column of numbers into text
    body = replace(table, cells=table.cells.iloc[:-1]) if totals.any() else table
    others, remarks = _other_columns(body, [ids.column, axes.x, axes.y, *consumed])
    if trip != "trip":
        others = others.rename(columns={"trip": "trip_original"})
    if trip is not None:
        others["trip"] = as_ids(table.cells[trip])
    fixes = pd.concat([fixes, others.reindex(fixes.index, method="pad") if totals.any() else others], axis=1)
    fixes.index = pd.MultiIndex.from_product([[len(ledger.files) - 1], fixes.index])

    fixes = ledger.drop(fixes, totals, "a row of totals")
    fixes = _screen(fixes, axes.geographic, ledger)
    if axes.geographic:
        check_range(table, axes, fixes.droplevel(0))
    notes = [*ids.notes, *times.notes, *remarks, *doubts_about_units(axes, fixes)]
    if not times.are_dates:
        fixes = _numbered(fixes, table, times.columns)
        notes.append("no dates: fixes are taken as evenly spaced")
    return Extract(fixes, axes, notes)


def _without_empty_rows(table: Table, axes: Axes) -> Table:
    cells = table.cells
    # Only a row without coordinates can be empty, and most have them.
    suspects = cells[cells[axes.y].isna() & cells[axes.x].isna()]
    empty = suspects.index[(suspects.isna() | (suspects == "")).all(axis=1)]
    if len(empty) < len(cells) and not named(cells, "time", *ID_MEANINGS):
        # With no id or time to show for it, a missing fix is an empty row. Only those at the end are padding.
        last = cells.index[-1] if table.is_dataframe else cells.index.difference(empty)[-1]
        empty = empty[empty > last]
    if len(empty) == len(cells):
        raise InputError(f"{table.name} is empty: it has a header but no rows. Give one row for each fix.")
    return replace(table, cells=cells.drop(empty)) if len(empty) else table


def _other_columns(table: Table, used: list[str | None]) -> tuple[pd.DataFrame, list[str]]:
    columns, notes = {}, []
    for name, column in table.cells.drop(columns=[name for name in used if name]).items():
        # Row numbers and stray separators leave columns without a name.
        if is_unnamed(name) and (not column.count() or name == table.cells.columns[0]):
            continue
        if not table.is_dataframe:
            column, spoilers = tidy(
                column, table.decimal, is_label=meaning(name) in (*ID_MEANINGS, "argos class")
            )
            if len(spoilers):
                notes.append(
                    f"column {name!r} is text, because of {spoilers.iloc[0]!r} in row {spoilers.index[0]}"
                )
        columns[f"{name}_original" if name in RESERVED else name] = column
    return pd.DataFrame(columns, index=table.cells.index, copy=False), notes


def _screen(fixes: pd.DataFrame, geographic: bool, ledger: Ledger) -> pd.DataFrame:
    has_times = "time" in fixes and fixes["time"].dtype.kind == "M"
    fixes = ledger.drop(fixes, fixes["id"].isna().to_numpy(), "no id")
    if "time" in fixes:
        fixes = ledger.drop(fixes, fixes["time"].isna().to_numpy(), "missing, unreadable or ambiguous time")
    if not has_times:  # a line of text below the table would otherwise be a track
        unplaced = fixes["x"].isna().groupby(fixes["id"]).transform("all").to_numpy(bool)
        fixes = ledger.drop(fixes, unplaced, "no row of the track has coordinates")
    verdicts = list(bad_positions(fixes, geographic))
    first_reason = np.select([which for _, which in verdicts], range(len(verdicts)), default=-1)
    for number, (reason, _) in enumerate(verdicts):
        which = first_reason == number
        if has_times:
            fixes, first_reason = ledger.drop(fixes, which, reason), first_reason[~which]
        else:
            # Without times, dropping a row would shift all that follow.
            fixes = ledger.blank(fixes, which, reason)
    return fixes


def _numbered(fixes: pd.DataFrame, table: Table, counter: list[str]) -> pd.DataFrame:
    """With `time` as the number of steps since the track's first row."""
    by_track = fixes.groupby("id")
    if not counter:
        fixes.insert(1, "time", by_track.cumcount())
        return fixes
    elapsed = fixes["time"] - by_track["time"].transform("min")
    step = elapsed.sort_values().groupby(fixes["id"]).diff().median()
    steps = elapsed / (step if step > 0 else 1)
    numbered = fixes.assign(time=steps.round().astype(np.int64))
    uneven = ((steps - steps.round()).abs() > 0.01) | numbered.duplicated(["id", "time"])
    if uneven.any():
        row = fixes.index[np.argmax(uneven)]
        raise InputError(
            f"{table.locate(row[1], counter[0])}: {fixes['time'][row]:g} is no date, "
            "and these numbers are not evenly spaced. "
            "Turn them into times, as with pandas.to_datetime(column, unit='s'), "
            "or give time='none' (--time none) to take the rows as evenly spaced."
        )
    return numbered

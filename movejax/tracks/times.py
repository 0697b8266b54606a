"""Reading the time of each fix as UTC."""

import contextlib
import datetime
import re
import zoneinfo
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.cells import is_number, map_distinct, read_numbers, unreadable
from movejax.tracks.dates import LOST_HOUR, DateProblem, Moments, read_clocks, read_moments
from movejax.tracks.meanings import meaning, named
from movejax.tracks.table import Request, Table
from movejax.tracks.time_columns import SPREADSHEET_DATES, find_time_columns, is_local, zone_in_name

_SECONDS_IN = {"hour": 3600, "minute": 60, "second": 1}
_COMPACT_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# From 1973 to 2103, the size of a count since 1970 tells its unit.
_EPOCH_SECONDS = (1e8, 4.2e9)
_EPOCH_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_REMEDY = (
    "Write times like 2020-01-31 14:30:00, or name another column with time= (--time; 'none' for no times)."
)


@dataclass
class Times:
    """UTC times, NaT where unreadable; or numbers that only count the fixes; or None."""

    values: pd.Series | None
    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def are_dates(self) -> bool:
        return self.values is not None and self.values.dtype.kind == "M"


def time_zone(name: str) -> datetime.tzinfo:
    offset = re.fullmatch(r"(?:UTC|GMT)? ?(?:([-+])([01]?\d):?([0-5]\d)?)?", str(name).strip(), re.IGNORECASE)
    if offset:
        hours = int(offset[2] or 0) + int(offset[3] or 0) / 60
        return datetime.timezone(datetime.timedelta(hours=-hours if offset[1] == "-" else hours))
    try:
        return zoneinfo.ZoneInfo(str(name))
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"tz={name!r} is not a time zone. Give one such as 'Europe/Oslo' or '-05:00'."
        ) from None


def read_times(table: Table, request: Request) -> Times:
    names = find_time_columns(table, request.time)
    if not names:
        return Times(None)
    stated = next(filter(None, map(zone_in_name, names)), None) or request.tz
    zone = time_zone(stated or "UTC")
    date_names = (
        named(names, "year", "month", "day") if len(names) >= 3 and meaning(names[0]) == "year" else names[:1]
    )
    try:
        moments = _read_date(table, date_names, request.dayfirst, find_zones=zone != datetime.UTC)
    except DateProblem as problem:
        raise InputError(f"{table.locate(problem.row, names[0])}: {problem}") from None
    if moments is None:
        return Times(read_numbers(table.cells[names[0]], table.decimal), names[:1])

    time, zoned, note = moments
    _check_readable(table, names[0], time)
    clock_names = names[len(date_names) :]
    if clock_names and (time > time.dt.normalize()).any():
        names, clock_names = date_names, []  # the date carries its own clock
    for name in clock_names:
        since_midnight, clock_zoned = _read_clock(table, name)
        _check_readable(table, name, since_midnight)
        time, zoned = time + since_midnight, zoned | clock_zoned

    notes = [note] if note else []
    if not stated and is_local(names[0]):
        notes.append(f"the times of {names[0]!r} are taken as UTC unless they state a zone; see tz= (--tz)")
    return Times(_to_utc(time, zoned, zone), names, notes)


def _read_date(table: Table, names: list[str], dayfirst: bool | None, find_zones: bool) -> Moments | None:
    """None if the column holds numbers that are no dates."""
    if len(names) == 3:
        year, month, day = (read_numbers(table.cells[name], None) for name in names)
        return _from_numbers((year.mask(year < 100, year + 2000) * 100 + month) * 100 + day)
    column = table.cells[names[0]]
    if column.dtype.kind == "M":
        utc = pd.to_datetime(column, utc=True).dt.tz_localize(None).dt.as_unit("us")
        return Moments(utc, pd.Series(column.dt.tz is not None, index=column.index))
    if _holds_numbers(column, table.decimal):
        return _from_numbers(read_numbers(column, table.decimal))
    return read_moments(column.astype(str), dayfirst, find_zones)


def _holds_numbers(column: pd.Series, decimal: str | None) -> bool:
    return is_number(column) or read_numbers(column.dropna().head(50), decimal).notna().mean() > 0.5


def _from_numbers(numbers: pd.Series) -> Moments | None:
    usual = numbers.quantile(0.05, "nearest"), numbers.quantile(0.95, "nearest")

    def lie_within(limits: tuple[float, float], scale: float = 1) -> bool:
        return all(limits[0] <= number / scale <= limits[1] for number in usual)

    def moments(microseconds: pd.Series, zoned: bool, note: str | None) -> Moments:
        time = np.round(microseconds.to_numpy()).astype("datetime64[us]")
        return Moments(pd.Series(time, index=numbers.index), pd.Series(zoned, index=numbers.index), note)

    if lie_within(SPREADSHEET_DATES):
        days = numbers.where(numbers.between(*SPREADSHEET_DATES)) - SPREADSHEET_DATES[0]
        return moments((days * 86_400).round() * 1e6, False, "times read as spreadsheet dates, to the second")
    for digits, form in _COMPACT_FORMATS.items():
        if lie_within((1900, 2100), 10 ** (digits - 4)):
            text = map_distinct(numbers, "{:.0f}".format, str)
            time = pd.to_datetime(text.where(text.str.len() == digits), format=form, errors="coerce")
            return Moments(time.dt.as_unit("us"), pd.Series(False, index=numbers.index))
    for unit, per_second in _EPOCH_UNITS.items():
        if lie_within(_EPOCH_SECONDS, per_second):
            known = numbers.where((numbers / per_second).between(*_EPOCH_SECONDS))
            return moments(known * (1e6 / per_second), True, f"times read as {unit} since 1970")
    return None


def _read_clock(table: Table, name: str) -> tuple[pd.Series, pd.Series | bool]:
    """The time since midnight, and whether it states a zone."""
    column = table.cells[name]
    if column.dtype.kind == "m":
        return column.dt.as_unit("us"), False
    if not _holds_numbers(column, table.decimal):
        return read_clocks(column.astype(str))
    numbers = read_numbers(column, table.decimal)
    if unit := _SECONDS_IN.get(meaning(name) or ""):
        seconds = numbers * unit
    elif numbers.max() < 1:
        seconds = (numbers * 86_400).round()
    elif numbers.max() > 2400 and (numbers % 100 < 60).all() and (numbers // 100 % 100 < 60).all():
        seconds = numbers // 10_000 * 3600 + numbers // 100 % 100 * 60 + numbers % 100
    else:
        raise InputError(
            f"{table.name}, column {name!r}: numbers such as {numbers.max():g} could be hours, "
            f"hours and minutes, or seconds. {_REMEDY}"
        )
    return pd.to_timedelta(seconds.where(seconds.between(0, 86_400)), unit="s").dt.as_unit("us"), False


def _check_readable(table: Table, name: str, values: pd.Series) -> None:
    """A few unreadable times are dropped later. Many, or the marks of a spreadsheet, need the user."""
    failed = unreadable(table.cells[name], values).astype(str)
    cut = failed[failed.str.fullmatch(LOST_HOUR.pattern)]
    if len(cut):
        raise InputError(
            f"{table.locate(cut.index[0], name)}: {cut.iloc[0]!r} has lost its date and hour, "
            "as happens when a spreadsheet saves a file. Use the original export."
        )
    if len(failed) > values.count():
        raise InputError(
            f"{table.locate(failed.index[0], name)}: cannot read {failed.iloc[0][:60]!r} "
            f"as a date and time. {_REMEDY}"
        )


def _to_utc(time: pd.Series, zoned: pd.Series, zone: datetime.tzinfo) -> pd.Series:
    """NaT for a wall-clock time that never occurred, or occurred twice where row order cannot settle it."""
    utc = time.dt.tz_localize("UTC")
    if zone == datetime.UTC:
        return utc
    wall = time[~zoned].dropna()
    local = wall.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    if local.hasnans and wall.diff().median() > pd.Timedelta(0):
        with contextlib.suppress(ValueError):
            local = wall.dt.tz_localize(zone, ambiguous="infer", nonexistent="NaT")
    return utc.where(zoned, local.dt.tz_convert("UTC").reindex(time.index))

"""Dates and clock times written as text."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.cells import map_distinct, plain

CLOCK = re.compile(
    r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?![\d:])"
    r"(?: ?([AP])\.?M\b\.?)? ?(Z\b|UTC|GMT)? ?(?:([-+]\d\d?):?(\d\d)?$)?",
    re.IGNORECASE,
)
LOST_HOUR = re.compile(r"\d\d?:\d\d[.,]\d+")  # how a spreadsheet shows a time with fractional seconds
_ISO_ZONE = r"(?:Z|:\d\d(?:\.\d+)? ?[-+]\d\d:?(?:\d\d)?)\s*$"
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|t)\b|\bat\b|(?<=sep)t\b")

# Formats of a date whose separators have become spaces.
_UNAMBIGUOUS = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d%b%Y")
_NAMED_SHORT_YEAR = ("%d %b %y", "%b %d %y")
_ORDERS = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y"), "year": ("%y %m %d",)}

# Databases write the years 1 and 9999 for "unknown".
_PLAUSIBLE = (np.datetime64("1700-01-01"), np.datetime64("2500-01-01"))
_DAY = pd.Timedelta(days=1)


class Moments(NamedTuple):
    """Times without a zone attached. They are UTC where `zoned`, and as a wall clock shows them elsewhere."""

    time: pd.Series
    zoned: pd.Series
    note: str | None = None


class DateProblem(InputError):
    """A problem at one row, which the caller places in its file and column."""

    def __init__(self, row: object, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def read_moments(text: pd.Series, dayfirst: bool | None, find_zones: bool) -> Moments:
    """Dates with or without a clock time, NaT where unreadable. `zoned` is exact only with `find_zones`."""
    time = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None)
    # ISO 8601 allows a bare year or month, which here is a damaged cell.
    midnight = text[time == time.dt.normalize()]
    time = time.dt.as_unit("us").mask(text.index.isin(midnight.index[midnight.str.len() < 8]))
    time = time.where(time.between(*_PLAUSIBLE))
    zoned = text.str.contains(_ISO_ZONE, na=False) if find_zones else pd.Series(False, index=text.index)

    rest = text[time.isna() & text.notna()]
    if rest.empty:
        return Moments(time, zoned)
    dates, clocks = _split(rest)
    clock, clock_zoned = read_clocks(clocks)
    spelt, note = _read_dates(dates, clock, dayfirst, rest)
    return Moments(
        time.fillna(spelt), zoned.mask(zoned.index.isin(rest.index), clock_zoned).astype(bool), note
    )


def read_clocks(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The time since midnight less any offset from UTC, and whether a zone is stated."""
    codes, distinct = pd.factorize(text)
    read = np.array([*map(_read_clock, distinct.tolist()), (np.nan, False)])[codes]
    since_midnight = np.round(read[:, 0] * 1e6).astype("timedelta64[us]")
    return pd.Series(since_midnight, index=text.index), pd.Series(read[:, 1] == 1, index=text.index)


def _read_clock(text: str) -> tuple[float, bool]:
    match = CLOCK.fullmatch(plain(text))
    if match is None:
        return np.nan, False
    hours, minutes, seconds, half, zone, offset_hours, offset_minutes = match.groups()
    hour, minute, second = int(hours), int(minutes), float((seconds or "0").replace(",", "."))
    elapsed = 3600 * (hour % 12 + 12 * (half in "Pp") if half else hour) + 60 * minute + second
    if minute > 59 or second >= 61 or elapsed > 86_400 or (half and hour > 12):
        return np.nan, False
    if offset_hours:
        sign = -1 if offset_hours[0] == "-" else 1
        elapsed -= 3600 * int(offset_hours) + sign * 60 * int(offset_minutes or 0)
    return elapsed, bool(zone or offset_hours)


def _split(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The date and the clock of each cell. Both repeat, so each is then parsed only once."""
    dates, clocks = [], []
    seen: Callable[[str, str], str] = {}.setdefault  # repeats share one string, which saves memory
    for cell in text.tolist():
        match = CLOCK.search(cell)
        clock = match[0] if match else "0:00"
        date = cell.replace(clock, " ") if match else cell
        dates.append(seen(date, date))
        clocks.append(seen(clock, clock))
    return pd.Series(dates, index=text.index, dtype=object), pd.Series(clocks, index=text.index, dtype=object)


def _read_dates(
    dates: pd.Series, clock: pd.Series, dayfirst: bool | None, cells: pd.Series
) -> tuple[pd.Series, str | None]:
    spaced = map_distinct(dates, _with_spaces, object)
    certain = _parse(spaced, _UNAMBIGUOUS + _NAMED_SHORT_YEAR) + clock
    numeric = spaced[certain.isna()]
    readings = {order: _parse(numeric, formats) + clock[numeric.index] for order, formats in _ORDERS.items()}
    order, note = _settle_order(readings, dayfirst, cells)
    return certain.fillna(readings[order]), note


def _with_spaces(date: str) -> str:
    return " ".join(re.findall(r"[\w:]+", _FILLER.sub(" ", plain(date).lower())))


def _parse(dates: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    codes, distinct = pd.factorize(dates)
    parsed = np.full(len(distinct), np.datetime64("NaT", "us"))
    for form in formats:
        attempt = pd.to_datetime(distinct, format=form, errors="coerce").to_numpy(dtype="datetime64[us]")
        plausible = (attempt >= _PLAUSIBLE[0]) & (attempt <= _PLAUSIBLE[1])
        parsed = np.where(np.isnat(parsed) & plausible, attempt, parsed)
    return pd.Series(parsed[codes], index=dates.index)


def _settle_order(
    readings: dict[str, pd.Series], dayfirst: bool | None, cells: pd.Series
) -> tuple[str, str | None]:
    """Whether 03/04/2020 begins with the day or the month, and a note if that took judgement."""
    day, month, year = readings["day"], readings["month"], readings["year"]
    only_day, only_month = day.index[day.notna() & month.isna()], day.index[month.notna() & day.isna()]
    if len(only_day) and len(only_month):
        raise DateProblem(
            only_month[0],
            f"{cells[only_month[0]]!r} has the month first, but {cells[only_day[0]]!r} in row {only_day[0]} "
            "has the day first. A spreadsheet may have changed some dates: export the file afresh.",
        )
    if dayfirst is not None:
        against = only_month if dayfirst else only_day
        if len(against):
            raise DateProblem(
                against[0],
                f"{cells[against[0]]!r} does not have the {'day' if dayfirst else 'month'} first. "
                "Leave out dayfirst= (--dayfirst, --monthfirst).",
            )
        return "day" if dayfirst else "month", None

    possible = ["day"] if len(only_day) else ["month"] if len(only_month) else ["day", "month"]
    # 19/05/10 may also begin with the year, but that is rare: it takes evidence.
    usual = readings[possible[0]]
    if year.count() >= usual.count() > 0 and (_is_unbroken(year) or (_leaps(usual) and not _leaps(year))):
        possible.append("year")
    if all(readings[order].equals(readings[possible[0]]) for order in possible):
        return possible[0], None
    unbroken = [order for order in possible if _is_unbroken(readings[order])]
    if len(unbroken) == 1 and all(_leaps(readings[order]) for order in possible if order not in unbroken):
        (order,) = unbroken
        return order, f"dates read {order} first, the only order in which the days follow one another"
    row = (readings[possible[0]].dropna() != readings[possible[-1]].dropna()).idxmax()
    meanings = " or ".join(f"{readings[order][row]:%d %B %Y}" for order in possible)
    raise DateProblem(
        row,
        f"{cells[row]!r} could be {meanings}, and no other date settles it. "
        "Give dayfirst=True or False (--dayfirst or --monthfirst).",
    )


def _date_changes(times: pd.Series) -> pd.Series:
    """The intervals between the last fix of one date and the first of the next."""
    ordered = times.dropna().sort_values()
    return ordered.diff()[ordered.dt.normalize().diff() >= _DAY]


def _is_unbroken(times: pd.Series) -> bool:
    """Whether recording mostly goes on from one day into the next. Daily fixes could be monthly ones."""
    changes = _date_changes(times)
    return bool(len(changes)) and changes.median() < 0.9 * _DAY


def _leaps(times: pd.Series) -> bool:
    return _date_changes(times).median() > 20 * _DAY

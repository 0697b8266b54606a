"""Finding the column or columns that give the time of a fix."""

import re
from typing import Literal

import numpy as np

from movejax.tracks.cells import is_blank, is_number, plain, read_number
from movejax.tracks.columns import filled, in_doubt, is_declined, require
from movejax.tracks.dates import CLOCK, LOST_HOUR
from movejax.tracks.meanings import find_name, meaning, words
from movejax.tracks.table import Table

SPREADSHEET_DATES = (25_569, 73_051)  # 1970 to 2100

Content = Literal["moment", "date", "clock", "stamp", "number"]

_DATE = re.compile(
    r"\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{4}|\d{4}[-/]\d\d?[-/]\d|\d/\d\d?/\d\d", re.IGNORECASE
)


def find_time_columns(table: Table, wanted: str | None) -> list[str]:
    """One column; or a date (or year, month and day) followed by a clock (or hour, minute and second)."""
    if is_declined(table, wanted):
        return []
    if wanted is not None:
        parts = [wanted] if find_name(wanted, table.cells) else str(wanted).split("+")
        return [require(table, part, "time") for part in parts]

    content = {name: _content(table, name) for name in table.cells}

    def holding(*kinds: Content) -> list[str]:
        # Dates under a name that we do not know must not pass for a file without times.
        found = [name for name, kind in content.items() if kind in kinds]
        return [name for name in filled(table, "time") if name in found] or found

    clocks, dated = holding("clock"), holding("moment", "date", "stamp")
    hours = filled(table, "hour") and filled(table, "hour", "minute", "second")
    if not dated:
        calendar = filled(table, "year", "month", "day")
        return calendar + (clocks[:1] or hours) if len(calendar) == 3 else filled(table, "time")[:1]

    def preference(name: str) -> tuple[bool, bool, bool, bool]:
        only_date = content[name] == "date" and not clocks
        return only_date, is_local(name), not zone_in_name(name), content[name] != "moment"

    best = min(dated, key=preference)
    rivals = [
        name
        for name in dated
        if preference(name) == preference(best) and not table.cells[name].equals(table.cells[best])
    ]
    if rivals:
        raise in_doubt(table, [best, *rivals], "the time of the fix", "time")
    if content[best] != "date":
        return [best]
    partners = [name for name in clocks if _qualifier(name) == _qualifier(best)] or clocks
    if len(partners) > 1:
        raise in_doubt(table, [f"{best}+{name}" for name in partners], "the time of the fix", "time")
    return [best, *(partners or hours)]


def is_local(name: str) -> bool:
    return re.search("local|lmt", name, re.IGNORECASE) is not None


def zone_in_name(name: str) -> str | None:
    match = re.search(r"(UTC|GMT)( ?[-+]\d\d?:?(\d\d)?)?", plain(name), re.IGNORECASE)
    return match and match[0]


def _qualifier(name: str) -> str:
    """What UTC_Date and UTC_Time share."""
    return re.sub("date|time", "", "".join(words(name)))


def _content(table: Table, name: str) -> Content | None:
    """What a column's first cells hold. A moment is a date with a clock, and a stamp is one as a number."""
    column, is_named = table.cells[name], meaning(name) == "time"
    if is_number(column) and not is_named:
        return None
    cells = column.loc[column.first_valid_index() :].head(50).dropna().tolist()
    sample = [plain(cell) for cell in cells if not is_blank(cell)]
    most = len(sample) / 2
    if sum(bool(CLOCK.fullmatch(cell) or LOST_HOUR.fullmatch(cell)) for cell in sample) > most:
        return "clock"
    numbers = np.array([read_number(cell, table.decimal) for cell in sample])
    if np.isfinite(numbers).sum() > most:
        return _numeric_content(table, name, numbers[np.isfinite(numbers)]) if is_named else None
    if not is_named and sum(_DATE.search(cell) is not None for cell in sample) <= most:
        return None
    clocks = [match[0] for match in map(CLOCK.search, sample) if match]
    return "moment" if any(re.search("[1-9]", clock) for clock in clocks) else "date"


def _numeric_content(table: Table, name: str, numbers: np.ndarray) -> Content:
    typical = np.median(numbers)
    beside_date = "date" not in name.lower() and any(
        re.search("date|day", other.lower()) for other in filled(table, "time", "day")
    )
    if beside_date and typical < 240_000:
        return "clock"
    if typical < 1e7 and not SPREADSHEET_DATES[0] <= typical <= SPREADSHEET_DATES[1]:
        return "number"
    return "date" if typical < 1e8 and (numbers % 1 == 0).all() else "stamp"

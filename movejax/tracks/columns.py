"""Looking up columns, and the messages for those that are missing or in doubt."""

from collections.abc import Sequence

from movejax.errors import InputError
from movejax.tracks.meanings import MISSING_WORDS, find_name, named
from movejax.tracks.table import Table
from movejax.tracks.wording import listed, suggestion


def require(table: Table, wanted: str, option: str) -> str:
    """The column that the user named in `option`."""
    name = find_name(wanted, table.cells)
    if name is None:
        hint = suggestion(wanted, table.cells)
        raise InputError(
            f"{table.name} has no column {wanted!r} for {option}. {hint}"
            f"Its columns are {listed(table.cells, 40)}."
        )
    return name


def is_declined(table: Table, wanted: str | None) -> bool:
    """Whether the user said that there is no such column."""
    return str(wanted).lower() == "none" and wanted is not None and wanted not in table.cells


def filled(table: Table, *senses: str) -> list[str]:
    """The columns with one of these meanings that hold anything."""
    return [name for name in named(table.cells, *senses) if _holds_values(table, name)]


def _holds_values(table: Table, name: str) -> bool:
    column = table.cells[name]
    return any((part.notna() & ~part.isin(MISSING_WORDS)).any() for part in (column.head(100), column))


def in_doubt(table: Table, names: Sequence[str], what: str, option: str) -> InputError:
    return InputError(
        f"{table.name} has several columns that could be {what}, and they differ: {listed(names)}. "
        f"Choose one with {option}= (--{option})."
    )

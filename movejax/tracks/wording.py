"""Small pieces of English for notes and messages."""

from collections.abc import Iterable
from difflib import get_close_matches


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """'1 row', '2,000 rows'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], most: int = 12) -> str:
    """Quoted items, cut short where there are many."""
    names = [repr(str(item)[:60]) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(wanted: object, names: Iterable[object]) -> str:
    """A sentence that offers the closest name, and a space; or nothing."""
    close = get_close_matches(str(wanted), map(str, names), 1)
    return f"Did you mean {close[0]!r}? " if close else ""

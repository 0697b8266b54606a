"""Small pieces of English for notes and messages."""

from collections.abc import Iterable


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """'1 row', '2,000 rows'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], most: int = 12) -> str:
    """Quoted items, cut short where there are many."""
    names = [repr(str(item)[:60]) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest

"""Finding the header among the first rows of a file or sheet, below any title."""

import re
from collections import Counter
from collections.abc import Sequence

from movejax.tracks.meanings import MISSING_WORDS, find_name, meaning, named
from movejax.tracks.table import Request

SEARCHED_ROWS = 60


def has_coordinates(names: Sequence[str], request: Request) -> bool:
    x = find_name(request.x, names) if request.x else named(names, "longitude", "x")
    y = find_name(request.y, names) if request.y else named(names, "latitude", "y")
    return bool(x and y)


def find_header(rows: Sequence[Sequence[str]], request: Request) -> tuple[int, int]:
    """The positions of the header and of the first row of data."""
    header = next((at for at, row in enumerate(rows) if has_coordinates(row, request)), None)
    if header is None:
        # Reading will fail, and its message should list the likeliest header.
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        header = next(at for at, count in enumerate(filled) if 2 * count > max(filled) or not max(filled))
    has_units = header + 1 < len(rows) and _is_units(rows[header + 1], rows[header])
    return header, header + 1 + has_units


def _is_units(row: Sequence[str], names: Sequence[str]) -> bool:
    """Whether the row holds words, such as 'degrees_east', in place of coordinates, and no number."""
    coordinates = [
        cell.strip()
        for cell, name in zip(row, names, strict=False)
        if meaning(name) in ("longitude", "latitude", "x", "y")
    ]
    return any(cell not in MISSING_WORDS for cell in coordinates) and not any(
        re.match(r"\s*[-+.]?\d", cell) for cell in row
    )


def is_unnamed(name: object) -> bool:
    return re.fullmatch(r"unnamed \d+", str(name)) is not None


def tidy_names(names: Sequence[object]) -> list[str]:
    """Stripped and distinct. A column without a name is called by its number."""
    seen: Counter[str] = Counter()
    tidy = []
    for number, cell in enumerate(names, start=1):
        name = str(cell).strip().lstrip("\ufeff#").strip() or f"unnamed {number}"
        seen[name] += 1
        tidy.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tidy

"""Finding and reading the two coordinates, and judging whether they are degrees."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.cells import map_distinct, plain, read_number, read_numbers, unreadable
from movejax.tracks.columns import filled, in_doubt, require
from movejax.tracks.crs import LON_LAT, is_geographic
from movejax.tracks.marks import degrees_of, fit_the_globe
from movejax.tracks.meanings import meaning, named
from movejax.tracks.table import GEOMETRY_X, GEOMETRY_Y, Request, Table
from movejax.tracks.wording import listed

_PART = r"(\d+(?:[.,]\d+)?)"
_SEXAGESIMAL = re.compile(
    rf"([-+NSEW]?) *{_PART}(?:[°O :]+{_PART})?(?:['′’ :]+{_PART})?[°O'′’\"” ]*([NSEW]?)"
)


@dataclass
class Axes:
    """The columns of the coordinates, and what they measure."""

    x: str
    y: str
    geographic: bool
    crs: str | None


def find_axes(table: Table, request: Request) -> Axes:
    if GEOMETRY_X in table.cells and request.x is None and request.y is None:
        crs = request.crs or table.crs
        return Axes(GEOMETRY_X, GEOMETRY_Y, crs is not None and is_geographic(crs), crs)

    given = [name and require(table, name, axis) for name, axis in ((request.x, "x"), (request.y, "y"))]
    pairs = [("longitude", "latitude"), ("x", "y")]
    if (request.crs and not is_geographic(request.crs)) or any(meaning(name) in ("x", "y") for name in given):
        pairs.reverse()
    options = [
        [[name] if name else lookup(sense) for name, sense in zip(given, pair, strict=True)]
        # Empty columns are the last resort, so that the message can say that they are empty.
        for lookup in (lambda sense: filled(table, sense), lambda sense: named(table.cells, sense))
        for pair in pairs
    ]
    xs, ys = max(options, key=lambda option: sum(map(bool, option)))
    x, y = _only(table, xs, "x", "longitude or easting"), _only(table, ys, "y", "latitude or northing")
    if x == y:
        raise InputError(
            f"Column {x!r} cannot be both coordinates. Name two columns with x= and y= (--x, --y)."
        )
    if request.crs:
        return Axes(x, y, is_geographic(request.crs), request.crs)
    if named([x, y], "longitude", "latitude"):
        return Axes(x, y, True, LON_LAT)
    crs = degrees_of(table.cells) if (x, y) == ("x", "y") else None
    return Axes(x, y, crs is not None, crs)


def _only(table: Table, names: list[str], axis: str, what: str) -> str:
    if not names:
        raise InputError(
            f"{table.name} has no column for the {what}. Its columns are {listed(table.cells, 40)}. "
            f"Name the right one with {axis}= (--{axis}), or add a header if there is none."
        )
    if not all(table.cells[name].equals(table.cells[names[0]]) for name in names[1:]):
        raise in_doubt(table, names, f"the {what}", axis)
    return names[0]


def read_coordinate(table: Table, name: str, geographic: bool) -> pd.Series:
    """Numbers, with NaN for cells that are empty or unreadable."""
    column = table.cells[name]
    values = read_numbers(column, table.decimal)
    if geographic:
        values = values.fillna(map_distinct(unreadable(column, values), _read_degrees))
        values = _with_hemisphere(table, name, values)
    failed = unreadable(column, values)
    if len(failed) > values.count():
        raise InputError(
            f"{table.locate(failed.index[0], name)}: cannot read {failed.iloc[0]!r} as a coordinate. "
            "Write plain numbers with a decimal point, or name other columns with x= and y= (--x, --y)."
        )
    return values


def _read_degrees(cell: object) -> float:
    """Such as 45.5N, W 63°21.5' or 45°12'30"S."""
    match = _SEXAGESIMAL.fullmatch(plain(cell).upper())
    if match is None:
        return np.nan
    before, *parts, after = match.groups()
    degrees, minutes, seconds = (read_number((part or "0").replace(",", "."), ".") for part in parts)
    if minutes >= 60 or seconds >= 60:
        return np.nan
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if {before, after} & {"-", "S", "W"} else 1)


def _with_hemisphere(table: Table, name: str, values: pd.Series) -> pd.Series:
    """Some loggers give the sign in a column of its own, and some people in the header."""
    sense, negative = ("north or south", "S") if meaning(name) == "latitude" else ("east or west", "W")
    for letters in filled(table, sense):
        values = values.mask(
            table.cells[letters].astype(str).str.strip().str.upper() == negative, -values.abs()
        )
    in_header = re.search(rf"[\W_]({negative}|west|south)\W*$", name, re.IGNORECASE)
    return -values if in_header and "/" not in name and not (values < 0).any() else values


def check_range(table: Table, axes: Axes, fixes: pd.DataFrame) -> None:
    """Refuse longitudes and latitudes that are none."""
    x, y = fixes["x"], fixes["y"]
    bad_y, bad_x = y.abs() > 90, (x < -180) | (x > 360)
    if not (bad_y.any() or bad_x.any()):
        return
    row = fixes.index[np.argmax(bad_x | bad_y)]
    name, problem = (
        (axes.y, f"latitude {y[row]:.10g} is outside -90 to 90")
        if bad_y[row]
        else (axes.x, f"longitude {x[row]:.10g} is outside -180 to 360")
    )
    raise InputError(
        f"{table.locate(row, name)} (track {fixes['id'][row]!r}): {problem}. Correct or remove the row. "
        f"If the columns are swapped, give x={axes.y!r}, y={axes.x!r} (--x, --y); "
        "if they are projected, give their system, such as crs='EPSG:32630' (--crs)."
    )


def doubts_about_units(axes: Axes, fixes: pd.DataFrame) -> list[str]:
    """A note if coordinates that are taken as planar look like degrees."""
    x, y = fixes["x"].dropna(), fixes["y"].dropna()
    if axes.geographic or x.empty or not fit_the_globe(x, y):
        return []
    doubt = f"{axes.x!r} and {axes.y!r} look like degrees, but are taken as planar"
    remedy = "if they are lon/lat, give crs='EPSG:4326' (--crs)"
    if axes.crs:
        warnings.warn(f"{doubt} ({axes.crs}); {remedy}", stacklevel=4)
    # Planar tracks with small coordinates start near their origin. Lon/lat tracks are far from theirs.
    elif np.hypot(x, y).min() < max(5, np.hypot(np.ptp(x), np.ptp(y))):
        return []
    return [f"{doubt}; {remedy}"]

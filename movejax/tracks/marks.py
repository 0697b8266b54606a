"""How a table that leaves movejax says that its x and y are degrees, so that it is not read back as planar.

A DataFrame says so in `attrs["crs"]`, and a CSV file in a column `crs`.
"""

from contextlib import suppress
from typing import Self

import pandas as pd

from movejax.errors import InputError
from movejax.tracks.crs import crs_name, is_geographic

MARGIN = 0.1  # degrees, by which rounding or smoothing may move a fix


class Mark(str):
    """The name of a system, with the region that the fixes lay in.

    pandas keeps `attrs` when x and y are replaced, which the region shows. It is no entry of its own,
    since `concat` drops `attrs` that differ.
    """

    region: tuple[tuple[float, float], ...]

    def __deepcopy__(self, memo: dict) -> Self:  # as pandas does in every operation
        return self


def mark(frame: pd.DataFrame, crs: str) -> None:
    if frame.attrs.get("crs") != crs or not isinstance(frame.attrs["crs"], Mark):
        frame.attrs["crs"] = own = Mark(crs)
        own.region = tuple((axis.min() - MARGIN, axis.max() + MARGIN) for axis in _positions(frame))


def inherited_crs(frame: pd.DataFrame) -> str | None:
    """That of the tracks that a table came from, unless its degrees have plainly been projected since."""
    crs = frame.attrs.get("crs")
    if not crs or not {"x", "y"} <= {*frame.columns}:
        return None
    crs = crs_name(crs)
    return crs if fit_the_globe(*_positions(frame)) or not is_geographic(crs) else None


def degrees_of(frame: pd.DataFrame) -> str | None:
    """The geographic system that a table's x and y are marked with, if they still seem to be in it.

    A projected system is not taken over, as nothing would show that its unit had been changed since.
    """
    crs = crs_in_column(frame) or (None if _has_moved(frame) else inherited_crs(frame))
    return crs if crs and is_geographic(crs) else None


def crs_in_column(frame: pd.DataFrame) -> str | None:
    """The one geographic system in the column `crs`, if x and y can be in it."""
    names = frame["crs"].dropna().unique() if "crs" in frame else []
    with suppress(InputError):  # the column is about something else
        if len(names) == 1 and is_geographic(crs := crs_name(names[0])) and fit_the_globe(*_positions(frame)):
            return crs
    return None


def with_crs_column(table: pd.DataFrame, crs: str | None) -> pd.DataFrame:
    """For a CSV file, if x and y are degrees. A column `crs` of the user's own stays as it is."""
    if not (crs and {"x", "y"} <= {*table.columns} and is_geographic(crs_name(crs))) or "crs" in table:
        return table
    return table.assign(crs=pd.Series(crs_name(crs), table.index, "category"))


def fit_the_globe(x: pd.Series, y: pd.Series) -> bool:
    return bool(x.dropna().between(-180, 360).all() and y.dropna().between(-90, 90).all())


def _has_moved(frame: pd.DataFrame) -> bool:
    """Whether no track starts in the marked region. One is enough, as others may have been added."""
    if not isinstance(own := frame.attrs.get("crs"), Mark):
        return False
    (x, y), (west_east, south_north) = _positions(frame), own.region
    placed = (x.notna() & y.notna()).to_numpy()
    inside = (x.between(*west_east) & y.between(*south_north))[placed]
    return not inside[~_column(frame, "id")[placed].duplicated().to_numpy()].any()


def _positions(frame: pd.DataFrame) -> list[pd.Series]:
    return [pd.to_numeric(_column(frame, axis), errors="coerce") for axis in "xy"]


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    return frame[name] if name in frame else pd.Series(float("nan"), frame.index)

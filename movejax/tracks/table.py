"""An input as rows and columns, before any column has a meaning."""

from dataclasses import dataclass

import pandas as pd

GEOMETRY_X, GEOMETRY_Y = "geometry x", "geometry y"


@dataclass(frozen=True)
class Request:
    """What the user said about the input. `read_tracks` describes each field."""

    id: str | None = None
    time: str | None = None
    x: str | None = None
    y: str | None = None
    crs: str | None = None
    tz: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    trip: str | None = None


@dataclass
class Table:
    """The cells of one file, sheet or DataFrame."""

    cells: pd.DataFrame  # indexed by the row numbers that messages quote
    name: str
    form: str  # what kind of file it was taken for
    default_id: str
    crs: str | None = None  # of the geometry columns, in a format that states one
    decimal: str | None = None  # the decimal mark, where the file shows it

    @property
    def is_dataframe(self) -> bool:
        """Whether the cells are the user's own, whose types and empty rows are meant."""
        return self.form == "DataFrame"

    def locate(self, row: object, column: str) -> str:
        """The start of a message about one cell."""
        return f"{self.name}, row {row}, column {column!r}"

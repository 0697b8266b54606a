"""Tables as CSV and GeoJSON. Whole columns are spelt at once, which is many times faster than by cell."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

CELLS_AT_ONCE = 500_000
# What a spreadsheet would run as a formula. A signed number is not one.
FORMULA = re.compile(r"(?![-+]?[\d.]+([eE][-+]?\d+)?\Z)(\s*[-+=@＝＋－＠]|[\t\r])")
SEPARATORS = re.compile(r'[",;\t\r\n]')


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """In UTF-8. A leading apostrophe keeps a spreadsheet from running a text such as `=1+1`."""
    names = [_csv_text(name) for name in table.columns]
    file.write(b",".join(names) + b"\n")
    for chunk in _chunks(table):
        columns = [_cells(column, _csv_text, b"", b"") for _, column in chunk.items()]
        # A row that is a single empty cell must not look like a blank line.
        lines = (
            map(b",".join, zip(*columns, strict=True)) if len(names) > 1 else (c or b'""' for c in columns[0])
        )
        file.write(b"\n".join(lines) + b"\n")


def write_geojson(table: pd.DataFrame, longitudes: np.ndarray, latitudes: np.ndarray, file: BinaryIO) -> None:
    """A point for each row, with the columns as its properties. A row without a position has no geometry."""
    properties = b",".join(_json_text(str(name)).replace(b"%", b"%%") + b":%b" for name in table.columns)
    feature = b'{"type":"Feature","geometry":%b,"properties":{' + properties + b"}}"
    file.write(b'{"type":"FeatureCollection","features":[')
    first = 0
    for chunk in _chunks(table):
        x, y = (_numbers(axis[first : first + len(chunk)], b"") for axis in (longitudes, latitudes))
        points = [
            b'{"type":"Point","coordinates":[%b,%b]}' % point if all(point) else b"null"
            for point in zip(x, y, strict=True)
        ]
        columns = [_cells(column, _json_text, b"null", b'"') for _, column in chunk.items()]
        file.write(b",\n" if first else b"\n")
        file.write(b",\n".join(map(feature.__mod__, zip(points, *columns, strict=True))))
        first += len(chunk)
    file.write(b"\n]}\n")


def _chunks(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """With each column of times as ISO 8601 in UTC, in the coarsest unit that all of it fits."""
    table, size = table.copy(deep=False), CELLS_AT_ONCE // (table.shape[1] + 1) + 1
    for position, (_, column) in enumerate(table.items()):
        if isinstance(column.array, pd.arrays.DatetimeArray):
            units = (column.dt.as_unit(unit) for unit in ("s", "ms", "us", "ns"))
            table.isetitem(position, next(own for own in units if ((own == column) | column.isna()).all()))
    return (table.iloc[first : first + size] for first in range(0, len(table), size))


def _cells(column: pd.Series, text: Callable[[Any], bytes], missing: bytes, quote: bytes) -> list[bytes]:
    if column.dtype.kind == "f":
        values = column.to_numpy(np.float32 if column.dtype == np.float32 else float, na_value=np.nan)
        cells = _numbers(values, missing)
        for row in np.flatnonzero(np.isinf(values)):
            cells[row] = text(values[row])
        return cells
    if column.dtype.kind in "iu" and isinstance(column.dtype, np.dtype):
        return _numbers(column.to_numpy(), missing)
    if isinstance(column.array, pd.arrays.DatetimeArray):
        times = np.asarray(column.array.view(np.int64)).view(f"datetime64[{column.dt.unit}]")
        end = (b"" if column.dt.tz is None else b"Z") + quote
        return np.where(np.isnat(times), missing, quote + times.astype("S30") + end).tolist()
    codes, levels = pd.factorize(as_text(column) if column.dtype == object else column)
    return np.array([*map(text, levels.tolist()), missing], object)[codes].tolist()


def as_text(column: pd.Series) -> pd.Series:
    return column.map(str, na_action="ignore").astype("str")


def _numbers(values: np.ndarray, missing: bytes) -> list[bytes]:
    """The fewest digits that read back exactly."""
    import orjson

    spelt = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    return spelt[1:-1].replace(b"null", missing).split(b",")


def _csv_text(value: Any) -> bytes:
    text = str(value)
    if not isinstance(value, float) and FORMULA.match(text):
        text = "'" + text
    if SEPARATORS.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="replace")


def _json_text(value: Any) -> bytes:
    if isinstance(value, float) and not np.isfinite(value):
        return b"null"
    return json.dumps(value, default=str).encode()

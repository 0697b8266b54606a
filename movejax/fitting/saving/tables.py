"""Tables and tracks as arrays and plain values, with their columns' types."""

import datetime
import zoneinfo
from dataclasses import asdict, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import BooleanArray, FloatingArray, IntegerArray

from movejax.models.rows import Rows
from movejax.tracks import Tracks
from movejax.tracks.limits import check_rows
from movejax.tracks.reading_record import FileRecord

_MASKED = {"i": IntegerArray, "u": IntegerArray, "f": FloatingArray, "b": BooleanArray}


def write_table(table: pd.DataFrame) -> dict[str, Any]:
    columns = [{"name": name, **_write_column(column)} for name, column in table.items()]
    index = table.index
    if isinstance(index, pd.RangeIndex) and index.name is None and index.equals(pd.RangeIndex(len(table))):
        return {"rows": len(table), "columns": columns}
    levels = map(index.get_level_values, range(index.nlevels))
    labels = [{"name": level.name, **_write_column(pd.Series(level))} for level in levels]
    return {"rows": len(table), "index": labels, "columns": columns}


def read_table(rows: int, columns: list[dict], index: list[dict] | None = None) -> pd.DataFrame:
    check_rows(rows, "the saved table")
    read = [_read_column(**column) for column in columns]
    if any(len(column) != rows for column in read):
        raise ValueError("a table's columns differ in length")
    table = pd.concat(read, axis=1) if read else pd.DataFrame(index=range(rows))
    table = table.set_axis([column.name for column in read], axis=1)
    if index is None:
        return table
    levels = [pd.Index(_read_column(**level)) for level in index]
    return table.set_axis(pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0])


def _write_column(column: pd.Series) -> dict[str, Any]:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = _write_column(pd.Series(dtype.categories))
        kind = "ordered factor" if dtype.ordered else "factor"
        return {"type": kind, "values": column.cat.codes.to_numpy(), "levels": levels}
    if isinstance(column.array, pd.arrays.DatetimeArray):
        ticks = np.asarray(column.array.view(np.int64))
        return {"type": "time", "values": ticks, "unit": column.dt.unit, "zone": zone_name(column.dt.tz)}
    if isinstance(column.array, pd.arrays.TimedeltaArray):
        return {"type": "duration", "values": np.asarray(column.array.view(np.int64)), "unit": column.dt.unit}
    if dtype.kind in "biufc" and isinstance(dtype, np.dtype):
        return {"type": "number", "values": column.to_numpy()}
    if dtype.kind in "biuf":
        numbers = column.to_numpy(getattr(dtype, "numpy_dtype", float), na_value=0)
        return {"type": "number", "values": numbers, "missing": column.isna().to_numpy()}
    if isinstance(column.array, pd.arrays.ArrowExtensionArray) and dtype.kind == "M":
        return _write_column(pd.Series(column.tolist()))
    is_text = isinstance(dtype, pd.StringDtype)
    codes, levels = pd.factorize(column if is_text else _plain_cells(column))
    codes = codes.astype(np.min_scalar_type(-1 - len(levels)))
    if is_text:
        # One long text and the lengths are far quicker and smaller than a million JSON strings.
        texts = levels.tolist()
        joined = np.frombuffer("".join(texts).encode(errors="surrogatepass"), np.uint8)
        if len(texts) > 100:
            lengths = np.fromiter(map(len, texts), np.uint32, len(texts))
            return {"type": "text", "values": codes, "levels": joined, "lengths": lengths}
    return {"type": "text" if is_text else "mixed", "values": codes, "levels": levels.tolist()}


def _plain_cells(column: pd.Series) -> pd.Series:
    """Objects that JSON has no place for, such as shapes, are kept as their text."""
    plain = str | Real | np.bool_ | pd.Timestamp | pd.Timedelta
    cells = [cell if isinstance(cell, plain) else str(cell) for cell in column.tolist()]
    return pd.Series(cells, dtype=object).mask(column.isna().to_numpy())


def _read_column(type: str, values: np.ndarray, name: Any = None, **about: Any) -> pd.Series:
    match type:
        case "factor" | "ordered factor":
            levels = pd.Index(_read_column(**about["levels"]))
            cells = pd.Categorical.from_codes(values, levels, ordered=type != "factor")
        case "time":
            cells = pd.DatetimeIndex(values.view(f"datetime64[{about['unit']}]"))
            if about["zone"] is not None:
                cells = cells.tz_localize("UTC").tz_convert(zone_named(about["zone"]))
        case "duration":
            cells = values.view(f"timedelta64[{about['unit']}]")
        case "number":
            cells = _MASKED[values.dtype.kind](values, about["missing"]) if "missing" in about else values
        case "text" | "mixed":
            levels = _split(about["levels"], about["lengths"]) if "lengths" in about else about["levels"]
            known = pd.Series(levels, dtype="str" if type == "text" else object)
            taken = known.array.take(values, allow_fill=True)
            return pd.Series(taken, dtype=known.dtype, name=name)
        case _:
            raise ValueError(f"there is no type of column {type!r}")
    return pd.Series(cells, name=name, copy=False)


def _split(joined: np.ndarray, lengths: np.ndarray) -> list[str]:
    text, ends = joined.tobytes().decode(errors="surrogatepass"), lengths.cumsum().tolist()
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def zone_name(zone: datetime.tzinfo | None) -> str | int | None:
    """Its name, or the seconds by which it is ahead of UTC."""
    if zone is None or str(zone) == "UTC" or isinstance(zone, zoneinfo.ZoneInfo):
        return None if zone is None else str(zone)
    offset = zone.utcoffset(None)
    return getattr(zone, "zone", "UTC") if offset is None else int(offset.total_seconds())


def zone_named(name: str | int) -> datetime.tzinfo:
    """Not left to pandas, which would open any file that a name such as `dateutil//path` points to."""
    if isinstance(name, int):
        return datetime.timezone(datetime.timedelta(seconds=name))
    return datetime.UTC if name == "UTC" else zoneinfo.ZoneInfo(name)


def write_tracks(tracks: Tracks) -> dict[str, Any]:
    return {
        "geographic": tracks.geographic,
        "crs": tracks.crs,
        "step": tracks.step,
        "notes": list(tracks.notes),
        "files": [asdict(record) for record in tracks.files],
        "corrected": tracks.corrected,
        "table": tracks.frame,
        "fixes": tracks.fixes,
        "errors": tracks.errors,
    }


def read_tracks(table: pd.DataFrame, notes: list[str], files: list[dict], **about: Any) -> Tracks:
    return Tracks(table, notes=tuple(notes), files=tuple(FileRecord(**record) for record in files), **about)


def write_rows(rows: Rows) -> dict[str, Any]:
    """Less the fixes behind a grid, for which a fit has no further use."""
    return {
        "step": rows.step,
        "notes": list(rows.notes),
        "segment_starts": np.flatnonzero(rows.starts),
        "order": rows.order,
        "source": rows.frame if rows.tracks is None else replace(rows.tracks, fixes=None),
    }


def read_rows(
    source: Tracks | pd.DataFrame,
    segment_starts: np.ndarray,
    step: pd.Timedelta | None,
    notes: list[str],
    order: np.ndarray | None,
) -> Rows:
    frame, tracks = (source.frame, source) if isinstance(source, Tracks) else (source, None)
    starts = np.zeros(len(frame), bool)
    starts[segment_starts] = True
    return Rows(frame, starts, tracks, step, tuple(notes), order)

"""From whatever the user passes to tables, by the kind of file."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pandas as pd

from movejax.errors import InputError
from movejax.tracks import extras, limits
from movejax.tracks.delimited import read_delimited
from movejax.tracks.header import has_coordinates, tidy_names
from movejax.tracks.table import Request, Table
from movejax.tracks.wording import listed

Source = str | os.PathLike[str] | pd.DataFrame | Iterable[str | os.PathLike[str]]

_UNPACKERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), extras.read_workbook),
    **dict.fromkeys((".parquet", ".pq"), extras.read_parquet),
    **dict.fromkeys((".gpx", ".gpkg", ".geojson"), extras.read_gis),
}
_ARCHIVED = {".csv", ".tsv", ".txt", *_READERS}


def open_tables(source: Source, request: Request) -> list[Table]:
    if isinstance(source, pd.DataFrame):
        return [_from_dataframe(source)]
    items = (
        list(source) if isinstance(source, Iterable) and not isinstance(source, str | io.IOBase) else [source]
    )
    paths = [Path(item).expanduser() for item in items if isinstance(item, str | os.PathLike)]
    if not paths or len(paths) < len(items):
        raise InputError("There is nothing to read. Give a path, a list of paths or one DataFrame.")
    paths = list(dict.fromkeys(paths))
    # seal-1/Locations.csv and seal-2/Locations.csv are two animals.
    repeats = Counter(path.name for path in paths)
    return [
        table
        for path in paths
        for table in _from_path(path, path.name if repeats[path.name] == 1 else path.as_posix(), request)
    ]


def _from_dataframe(frame: pd.DataFrame) -> Table:
    limits.check_rows(len(frame), "the DataFrame")
    cells, crs = extras.split_geometry(frame)
    is_data = isinstance(cells.index, pd.DatetimeIndex) or any(cells.index.names)
    cells = cells.reset_index(drop=not is_data or any(name in cells for name in cells.index.names))
    return Table(cells.set_axis(tidy_names(list(cells.columns)), axis=1), "DataFrame", "DataFrame", "1", crs)


def _from_path(path: Path, name: str, request: Request) -> list[Table]:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the files in it, such as {path / '*.csv'}.")
    if not path.exists():
        raise InputError(f"There is no file {path}. Check its name and the current folder.")
    suffix = path.suffix.lower()
    try:
        if suffix == ".zip":
            return _from_zip(path, name, request)
        if suffix in _UNPACKERS:
            with _UNPACKERS[suffix](path) as stream:
                # Seeking unpacks without keeping anything, so an oversized file costs no memory.
                limits.check_bytes(stream.seek(limits.MAX_BYTES + 1), name)
                stream.seek(0)
                return _from_bytes(stream.read(), name, PurePosixPath(name).with_suffix(""), request)
        limits.check_bytes(path.stat().st_size, name)
        return _from_bytes(path.read_bytes(), name, PurePosixPath(name), request)
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, NotImplementedError) as error:
        raise InputError(
            f"Cannot read {path}: {error}. Check that it is whole and that you may read it."
        ) from None


def _from_zip(path: Path, name: str, request: Request) -> list[Table]:
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if (inner := PurePosixPath(member.filename)).suffix.lower() in _ARCHIVED
            and not inner.name.startswith(".")
            and not inner.name.lower().startswith(("readme", "license", "licence", "citation"))
            and member.file_size
        ]
        limits.check_bytes(sum(member.file_size for member in members), name)
        if any(member.flag_bits & 1 for member in members):
            raise InputError(f"{name} is protected by a password. Unpack it first.")
        tables = [
            table
            for member in members
            for table in _from_bytes(
                archive.read(member), f"{name}/{member.filename}", PurePosixPath(member.filename), request
            )
        ]
    if not tables:
        raise InputError(f"{name} holds no table. Give an archive of {', '.join(sorted(_ARCHIVED))} files.")
    return _with_fixes(tables, name, request)


def _from_bytes(data: bytes, name: str, inner: PurePosixPath, request: Request) -> list[Table]:
    """`inner` is the file's name without any suffix for compression."""
    stem = str(inner.with_suffix(""))
    reader = _READERS.get(inner.suffix.lower())
    if reader is None or not data:
        return [read_delimited(data, name, stem, request)]
    tables = _with_fixes(reader(data, name, request), name, request)
    return [replace(tables[0], name=name, default_id=stem)] if len(tables) == 1 else tables


def _with_fixes(tables: list[Table], name: str, request: Request) -> list[Table]:
    """The members, sheets or layers that hold fixes. Unless alike, they may hold one track twice."""
    chosen = [table for table in tables if table.crs or has_coordinates(list(table.cells), request)]
    if len({frozenset(table.cells) for table in chosen}) > 1:
        raise InputError(
            f"{name} holds different tables with positions: {listed(table.name for table in chosen)}. "
            "Save the one that you want as a file of its own."
        )
    return chosen or tables[:1]

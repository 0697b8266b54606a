"""Workbooks, Parquet and GIS data, whose libraries are optional."""

import importlib
import io
import struct
import warnings
import zipfile
from collections.abc import Generator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks import limits
from movejax.tracks.crs import crs_name
from movejax.tracks.header import SEARCHED_ROWS, find_header, tidy_names
from movejax.tracks.table import GEOMETRY_X, GEOMETRY_Y, Request, Table

_NOT_POINTS = "holds lines or polygons, not fixes. Export one point for each fix."


def read_workbook(data: bytes, name: str, request: Request) -> list[Table]:
    """A table for each sheet."""
    with _library("python_calamine", "excel", name), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*load_merged_cells")  # meant for pandas
        if zipfile.is_zipfile(io.BytesIO(data)):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                limits.check_bytes(sum(member.file_size for member in archive.infolist()), name)
        sheets = pd.read_excel(
            io.BytesIO(data), None, header=None, dtype=object, keep_default_na=False, engine="calamine"
        )
    tables = []
    for title, sheet in sheets.items():
        if sheet.empty:
            continue
        rows = [[str(cell) for cell in row] for row in sheet.head(SEARCHED_ROWS).to_numpy()]
        header, first = find_header(rows, request)
        cells = sheet.set_axis(sheet.index + 1).iloc[first:].set_axis(tidy_names(rows[header]), axis=1)
        tables.append(
            Table(cells.mask(cells == ""), f"{name}/{title}", f"workbook, sheet {title!r}", str(title))
        )
    if not tables:
        raise InputError(f"{name} is empty. Give a workbook with a header and a row for each fix.")
    return tables


def read_parquet(data: bytes, name: str, request: Request) -> list[Table]:
    with _library("pyarrow.parquet", "parquet", name) as parquet:
        file = parquet.ParquetFile(io.BytesIO(data))
        limits.check_rows(file.metadata.num_rows, name)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.check_bytes(sum(group.total_byte_size for group in groups), name)
        cells = file.read().to_pandas()
    cells = cells.reset_index(drop=not any(cells.index.names))
    return [Table(cells.set_axis(cells.index + 1), name, "Parquet", name)]


def read_gis(data: bytes, name: str, request: Request) -> list[Table]:
    """A table for each layer of points."""
    tables = []
    with _library("pyogrio", "gis", name) as pyogrio, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*non conformant file extension")  # GDAL sees bytes, not the name
        # By number, since a layer that has no name of its own gets another each time that it is opened.
        found = enumerate(pyogrio.list_layers(data))
        layers = {layer: number for number, (layer, kind) in found if kind and kind.startswith("Point")}
        # A GPX file's waypoints and routes are plans, not fixes.
        for layer in ["track_points"] if "track_points" in layers else layers:
            about, _, shapes, fields = pyogrio.raw.read(
                data, layer=layers[layer], force_2d=True, datetime_as_string=True
            )
            limits.check_rows(len(shapes), name)
            cells = pd.DataFrame(dict(zip(about["fields"], fields, strict=True)), index=range(len(shapes)))
            cells = cells.dropna(axis=1, how="all").set_axis(cells.index + 1)
            cells[[GEOMETRY_X, GEOMETRY_Y]] = np.array([_point(shape) for shape in shapes]).reshape(-1, 2)
            if "track_fid" in cells and cells["track_fid"].nunique() == 1:
                cells = cells.drop(columns="track_fid")
            crs = about["crs"] and crs_name(about["crs"])
            form = "GIS" if layer.startswith("pyogrio_") else f"GIS, layer {layer!r}"
            tables.append(Table(cells, f"{name}/{layer}", form, layer, crs))
    if not tables:
        raise InputError(f"{name} {_NOT_POINTS}")
    return tables


def split_geometry(frame: Any) -> tuple[pd.DataFrame, str | None]:
    """A GeoDataFrame as a plain one with two columns of coordinates, and its CRS. Others pass through."""
    if getattr(frame, "active_geometry_name", None) is None:
        return frame, None
    points = frame.geometry
    if (points.geom_type.dropna() != "Point").any():
        raise InputError(f"The GeoDataFrame {_NOT_POINTS}")
    cells = pd.DataFrame(frame.drop(columns=points.name))
    cells[GEOMETRY_X], cells[GEOMETRY_Y] = points.x.to_numpy(), points.y.to_numpy()
    return cells, None if frame.crs is None else crs_name(frame.crs)


def _point(wkb: bytes | None) -> tuple[float, ...]:
    """Well-known binary: a byte for the byte order, four for the type, then x and y."""
    return struct.unpack_from("<dd" if wkb[0] else ">dd", wkb, 5) if wkb else (np.nan, np.nan)


@contextmanager
def _library(module: str, extra: str, name: str) -> Generator[ModuleType, None, None]:
    """Import an optional library, and turn its complaints about the file into ours."""
    try:
        library = importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"Reading {name} needs an optional library. Install movejax with the extra {extra!r}."
        ) from None
    try:
        yield library
    except InputError:
        raise
    except Exception as error:  # these libraries share no narrower base class
        raise InputError(
            f"Cannot read {name}: {error}. Check that it is whole, or export it as CSV."
        ) from error

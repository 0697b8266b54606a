"""Tracks and decoded tables as files for spreadsheets and GIS."""

import os
import shutil
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.crs import LON_LAT, system
from movejax.tracks.marks import degrees_of, inherited_crs, with_crs_column
from movejax.tracks.text_export import as_text, write_csv, write_geojson
from movejax.tracks.tracks import Tracks
from movejax.tracks.wording import listed
from movejax.tracks.writing import drafting

SUFFIXES = (".csv", ".geojson", ".gpkg")
GDAL_UTC = 100


def write_tracks(data: Tracks | pd.DataFrame, path: str | os.PathLike, *, crs: str | None = None) -> None:
    """Write tracks, or a table such as `fit.decode()`, as `.csv`, `.geojson` or `.gpkg`.

    CSV of lon/lat gets a last column `crs`. GeoJSON is in longitude and latitude. A GeoPackage keeps the
    coordinates, in a layer named as the file is; any other layers in it stay. The file appears whole or
    not at all.

    Args:
        crs: The system of x and y, for a table that does not come from tracks that have one.
    """
    path = Path(path).expanduser()
    if isinstance(data, Tracks):
        table, crs = data.frame, crs or data.crs or (LON_LAT if data.geographic else None)
    elif isinstance(data, pd.DataFrame):
        table = data
    else:
        raise InputError(f"Give tracks or a table, such as fit.decode(); not {type(data).__name__}.")
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"The name {path.name} must end in one of {listed(SUFFIXES)}, to say what to write.")
    if suffix != ".csv" and not {"x", "y"} <= {*table.columns}:
        raise InputError(f"A {suffix} file needs positions, and the table has no x and y. Write a .csv file.")
    with drafting(path.parent) as drafts:
        draft = drafts / path.name
        if suffix == ".csv":
            with draft.open("wb") as file:
                write_table(table, file, crs)
            return
        fields, crs = _distinct(with_index(table)), crs or inherited_crs(table)
        if suffix == ".gpkg":
            if path.is_file():
                shutil.copyfile(path, draft)
            _write_geopackage(fields, draft, crs)
        else:
            with draft.open("wb") as file:
                write_geojson(fields, *_degrees(table, crs), file)


def write_table(table: pd.DataFrame, file: BinaryIO, crs: str | None = None) -> None:
    """As CSV, with its named index and, for lon/lat, its system."""
    write_csv(with_crs_column(with_index(table), crs or degrees_of(table)), file)


def with_index(table: pd.DataFrame) -> pd.DataFrame:
    """With the named levels of its index as its first columns, unless it has them already."""
    return table.reset_index([name for name in table.index.names if name and name not in table.columns])


def _distinct(table: pd.DataFrame) -> pd.DataFrame:
    """A GIS ignores letter case in names, and keeps two of them for itself."""
    names, taken = [], {"fid", "geom"}
    for name in map(str, table.columns):
        while name.lower() in taken:
            name += "_original"
        names.append(name)
        taken.add(name.lower())
    return table.set_axis(names, axis=1)


def _positions(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return table["x"].to_numpy(float, na_value=np.nan), table["y"].to_numpy(float, na_value=np.nan)


def _degrees(table: pd.DataFrame, crs: str | None) -> tuple[np.ndarray, np.ndarray]:
    import pyproj

    if crs is None:
        raise InputError(
            "GeoJSON holds longitude and latitude, and the system of these x and y is unknown. "
            "Give crs= (--crs), such as EPSG:32630, or write a .gpkg file."
        )
    x, y = pyproj.Transformer.from_crs(system(crs), LON_LAT, always_xy=True).transform(*_positions(table))
    return np.where(x > 180, x - 360, x), y


def _write_geopackage(table: pd.DataFrame, path: Path, crs: str | None) -> None:
    try:
        from pyogrio import errors, raw
    except ImportError:
        raise InputError(
            "A GeoPackage needs an optional library. Install movejax with the extra 'gis'."
        ) from None

    x, y = _positions(table)
    points = np.ones(len(table), [("byte order", "u1"), ("type", "<u4"), ("x", "<f8"), ("y", "<f8")])
    points["x"], points["y"] = x, y
    shapes = points.view(f"V{points.itemsize}").astype(object)  # well-known binary
    shapes[~np.isfinite(x + y)] = None
    zoned = [name for name, column in table.items() if isinstance(column.dtype, pd.DatetimeTZDtype)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        try:
            raw.write(
                str(path),
                shapes,
                [_field(column) for _, column in table.items()],
                list(table.columns),
                [column.isna().to_numpy() for _, column in table.items()],
                layer=path.stem,
                driver="GPKG",
                geometry_type="Point",
                crs=crs and system(crs).to_wkt(),
                gdal_tz_offsets=dict.fromkeys(zoned, np.full(len(table), GDAL_UTC)),
            )
        except (errors.DataSourceError, errors.DataLayerError) as error:
            raise InputError(f"Cannot write {path.name}: {error}. Choose another name.") from None


def _field(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind in "iuf":
        column = column.astype("Int64" if column.cat.categories.dtype.kind != "f" else float)
    if column.dtype.kind == "M":
        return column.to_numpy("datetime64[ms]")
    if column.dtype.kind in "biuf":
        return column.to_numpy({"b": bool, "f": float}.get(column.dtype.kind, np.int64), na_value=0)
    return as_text(column).to_numpy(object, na_value="")

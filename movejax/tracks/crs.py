"""Coordinate reference systems. pyproj is imported only when a system other than lon/lat is named."""

from functools import cache
from typing import TYPE_CHECKING

from movejax.errors import InputError

if TYPE_CHECKING:
    import pyproj

LON_LAT = "EPSG:4326"
_UNIT_SYMBOLS = {"metre": "m", "kilometre": "km", "foot": "ft", "US survey foot": "US ft"}


def crs_name(crs: object) -> str:
    """Text that names the system, from an EPSG code, a PROJ string, WKT or a `pyproj.CRS`."""
    name = str(crs).strip()
    name = f"EPSG:{name}" if name.isdigit() else name
    return LON_LAT if name.upper() in (LON_LAT, "WGS84", "WGS 84") else system(name).to_string()


def is_geographic(crs: str) -> bool:
    return crs == LON_LAT or system(crs).is_geographic


def unit_of(crs: str) -> str:
    unit = system(crs).axis_info[0].unit_name
    return _UNIT_SYMBOLS.get(unit, unit)


def metres_per_unit(crs: str) -> float:
    return system(crs).axis_info[0].unit_conversion_factor


@cache
def system(name: str) -> "pyproj.CRS":
    import pyproj

    try:
        return pyproj.CRS.from_user_input(name)
    except pyproj.exceptions.CRSError:
        raise InputError(
            f"crs={name!r} is not a known coordinate system. "
            "Give an EPSG code, such as 'EPSG:4326' for lon/lat or 'EPSG:32630' for UTM zone 30N."
        ) from None

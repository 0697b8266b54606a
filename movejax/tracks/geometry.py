"""Displacements, step lengths and turns, as complex numbers: east + i·north.

For lon/lat they are geodesics on WGS84, in kilometres. A geodesic arrives on another bearing than
it left on, so a step is compared with its predecessor at the fix that they share.
"""

import cmath
import math
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from pyproj import Geod


class Displacements(NamedTuple):
    """At each fix; NaN where a fix is missing or belongs to another segment."""

    leaving: np.ndarray  # to the next fix
    arriving: np.ndarray  # from the previous fix

    @property
    def steps(self) -> np.ndarray:
        return np.abs(self.leaving)

    @property
    def turns(self) -> np.ndarray:
        """Radians in (−π, π], positive to the left. NaN beside a step of length zero."""
        rotation = self.leaving * self.arriving.conj()
        turns = np.arctan2(rotation.imag, rotation.real)
        turns[turns == -np.pi] = np.pi
        turns[rotation == 0] = np.nan
        return turns


def displacements(x: np.ndarray, y: np.ndarray, starts: np.ndarray, geodesic: bool) -> Displacements:
    leaving, arriving = np.empty((2, len(x)), complex)
    if geodesic:
        departure, back, metres = _wgs84().inv(x[:-1], y[:-1], x[1:], y[1:])
        leaving[:-1], arriving[1:] = metres / 1000 * _direction(np.array([departure, back + 180]))
    else:
        leaving.real[:-1], leaving.imag[:-1] = x[1:] - x[:-1], y[1:] - y[:-1]
        arriving[1:] = leaving[:-1]
    first = np.flatnonzero(starts)
    leaving[first - 1] = arriving[first] = complex(np.nan, np.nan)
    return Displacements(leaving, arriving)


def degree_displacements(x: np.ndarray, y: np.ndarray, starts: np.ndarray) -> Displacements:
    """Differences of longitude and latitude as if planar, the short way round the globe."""
    moves = displacements(x, y, starts, geodesic=False)
    for part in moves:
        part.real -= 360 * np.round(part.real / 360)
    return moves


def walk(
    origin: complex, starts: np.ndarray, next_move: Callable[[int, complex], complex], geodesic: bool
) -> np.ndarray:
    """Positions x + iy, each segment from `origin`.

    `next_move(row, arriving)` gives the displacement that leaves a row; at a start, `arriving` is 0.
    """
    positions, position, arriving = [], origin, 0j
    for row, start in enumerate(starts.tolist()):
        if start:
            position, arriving = origin, 0j
        positions.append(position)
        leaving = next_move(row, arriving)
        position, arriving = _travel(position, leaving) if geodesic else (position + leaving, leaving)
    return np.array(positions)


def offsets(origins: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places (lon + i·lat) as displacements from origins, and the turn that takes a direction along too."""
    departure, back, metres = _wgs84().inv(origins.real, origins.imag, places.real, places.imag)
    return metres / 1000 * _direction(departure), _direction(departure - back - 90)


def displaced(origins: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The inverse of `offsets`."""
    x, y, _ = _wgs84().fwd(origins.real, origins.imag, 90 - np.angle(moves, deg=True), 1000 * np.abs(moves))
    return x + 1j * y


def plane_axes(x: np.ndarray, y: np.ndarray, crs: str) -> tuple[np.ndarray, np.ndarray]:
    """At projected positions, the length of a kilometre and the bearing of true north in degrees."""
    from pyproj import Proj

    projection = Proj(crs)
    lon, lat = projection(x, y, inverse=True)
    further = displaced(lon + 1j * lat, np.full(len(x), 0.01j))
    east, north = np.subtract(projection(further.real, further.imag), (x, y))
    return 100 * np.hypot(east, north), np.degrees(np.arctan2(east, north))


def _travel(position: complex, move: complex) -> tuple[complex, complex]:
    bearing = 90 - math.degrees(cmath.phase(move))
    x, y, back = _wgs84().fwd(position.real, position.imag, bearing, 1000 * abs(move))
    return complex(x, y), cmath.rect(abs(move), math.radians(-90 - back))


def _direction(bearing: np.ndarray) -> np.ndarray:
    return np.exp(1j * np.radians(90 - bearing))


@cache
def _wgs84() -> "Geod":
    from pyproj import Geod

    return Geod(ellps="WGS84")

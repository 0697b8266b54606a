"""Carrying each kind of column from the fixes onto a grid."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype

from movejax.tracks.cells import as_floats, is_number
from movejax.tracks.grid import NEAR, Grid
from movejax.tracks.meanings import ANGLE_WORDS, HOUR_NAMES, MEASUREMENT_WORDS, words


@dataclass
class Blend:
    """Where each row of a grid lies between two fixes of its track."""

    before: np.ndarray
    after: np.ndarray
    weight: np.ndarray  # 0 at the fix before, 1 at the fix after
    source: np.ndarray  # the fix whose labels the row takes
    on_fix: np.ndarray  # true where the row lies almost on that fix

    @classmethod
    def of(cls, grid: Grid) -> Self:
        since = grid.time - grid.fixes.time[grid.before]
        interval = grid.fixes.to_next[grid.before]
        near = NEAR * np.minimum(interval, grid.step)
        # A fix that came a few seconds late is still this row's fix.
        late = (since > 0) & (interval - since <= near)
        after = grid.before + (since > 0)
        return cls(
            grid.before, after, since / np.maximum(interval, 1), grid.before + late, late | (since <= near)
        )

    def linear(self, values: np.ndarray) -> np.ndarray:
        start = values[self.before]
        return self._or_own_value(start + self.weight * (values[self.after] - start), values)

    def circular(self, values: np.ndarray, period: float, lowest: float) -> np.ndarray:
        """The short way round, ending in `lowest` to `lowest + period`."""
        start = values[self.before]
        change = values[self.after] - start
        blended = start + self.weight * (change - period * np.round(change / period))
        return self._or_own_value(
            np.where(change * self.weight == 0, start, wrap(blended, period, lowest)), values
        )

    def _or_own_value(self, blended: np.ndarray, values: np.ndarray) -> np.ndarray:
        """A missing neighbour must not erase the value of a fix that lies almost on the row."""
        return np.where(np.isnan(blended) & self.on_fix, values[self.source], blended)


def wrap(values: np.ndarray, period: float, lowest: float) -> np.ndarray:
    """Into `lowest` to `lowest + period`, leaving the values inside it exactly as they are."""
    outside = (values < lowest) | (values > lowest + period)
    return np.where(outside, (values - lowest) % period + lowest, values)


def lowest_longitude(longitudes: np.ndarray) -> float:
    """Whether the data count from 0 or from -180."""
    return 0.0 if np.nanmax(longitudes) > 180 else -180.0


def is_angle(column: pd.Series) -> bool:
    name = words(column.name)
    return (
        is_number(column)
        and bool(ANGLE_WORDS & set(name))
        and not re.search("acc|err|sd|std", " ".join(name))
    )


def is_discrete(column: pd.Series) -> bool:
    """Text, factors, and whole numbers that may be counts or labels."""
    if not is_number(column):
        return True
    name = words(column.name)
    if (MEASUREMENT_WORDS | ANGLE_WORDS) & set(name) or "".join(name) in HOUR_NAMES:
        return False
    # Blanks turn a column of integers into floats.
    return is_integer_dtype(column) or (column.hasnans and bool((column.dropna() % 1 == 0).all()))


def angle_range(values: np.ndarray) -> tuple[float, float]:
    """The period and lowest value of a column of angles: degrees or radians, signed or not."""
    known = values[~np.isnan(values)]
    period = 2 * np.pi if (np.abs(known) <= 6.2832).all() and (known % 1 != 0).any() else 360.0
    return period, -period / 2 if (known < 0).any() and (known <= period / 2).all() else 0.0


def onto_grid(column: pd.Series, blend: Blend, angles: Collection[str]) -> np.ndarray:
    """A column of measurements at the grid's times."""
    values = as_floats(column)
    if column.name in angles or is_angle(column):
        values[np.abs(values) > 360] = np.nan  # AIS writes 511 for an unknown heading
        return blend.circular(values, *angle_range(values))
    if "".join(words(column.name)) in HOUR_NAMES and ((values >= 0) & (values < 24)).all():
        hours = blend.circular(values, 24, 0)
        return np.floor(hours + 1e-9).astype(np.int64) % 24 if is_integer_dtype(column) else hours
    return blend.linear(values)

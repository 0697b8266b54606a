"""Fixes as the switching filter reads them: along the axes of their errors, in the frames of their rows.

A row's frame is the plane that touches the globe at its point of the guide path. Nothing is projected
further than from a row to its own fixes, so the date line and the poles are places like any other.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from movejax.distributions.special import scipy_special
from movejax.kernels.lanes import padded_length
from movejax.models.rows import Rows
from movejax.tracks.fix_errors import KINDS
from movejax.tracks.geometry import displaced, offsets
from movejax.tracks.interpolation import lowest_longitude, wrap
from movejax.tracks.latent import rows_at

FACTORS = tuple(dict.fromkeys(name for _, *names in KINDS.values() for name in names))
KM_PER_DEGREE = 111.195

# Student's t is a mixture of normals. These multiples of its variance are closest where most errors are.
_RUNGS = np.arange(16)  # XLA vectorises no fewer
_LOG_INFLATIONS = -2.3 + 0.55 * _RUNGS + 0.02 * _RUNGS**2 + 0.0042 * _RUNGS**3
INFLATIONS = np.exp(_LOG_INFLATIONS)

_OF_ROW = ("turn_x", "turn_y", "shift_x", "shift_y", "position_prior", "move_prior")
_OF_FIX = ("fix", "factor", "axis_x", "axis_y", "share", "value", "scale", "df")
_BLANK = (-1, -1, 0, 0, 0, 0, 1, 1)


@dataclass
class Frames:
    """The frames of rows with latent positions, and where the fixes lie in them."""

    rows: Rows
    in_degrees: bool

    @cached_property
    def errors(self) -> pd.DataFrame:
        """The fixes of these tracks."""
        assert self.rows.tracks is not None and self.rows.tracks.errors is not None
        errors = self.rows.tracks.errors
        return errors[errors["id"].isin(self.rows.frame["id"].unique())].reset_index(drop=True)

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each fix's row, and the share of its step that has passed; NaN if no row holds it."""
        row = rows_at(self.rows.frame, self.errors)
        elapsed = self.errors["time"].array - self.rows.frame["time"].array[row]
        share = (elapsed / self.rows.step).astype(float)
        return row, np.where((row >= 0) & (share < 1), share, np.nan)

    @cached_property
    def used(self) -> np.ndarray:
        """The numbers of the fixes that have a position and a row."""
        return np.flatnonzero(np.isfinite(self.places[1] + self.errors["x"].to_numpy()))

    @cached_property
    def _guide(self) -> np.ndarray:
        x, y = self.rows.positions
        return x + 1j * y

    def seen_from(self, row: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Places in the frames of some rows, and how a direction at each place turns on the way there."""
        if self.rows.geographic and not self.in_degrees:
            return offsets(self._guide[row], places)
        apart = places - self._guide[row]
        return apart - 360 * np.round(apart.real / 360) * self.rows.geographic, np.ones(len(row), complex)

    def located(self, row: np.ndarray, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `seen_from`, as x and y."""
        on_globe = self.rows.geographic and not self.in_degrees
        places = displaced(self._guide[row], offset) if on_globe else self._guide[row] + offset
        if not self.rows.geographic:
            return places.real, places.imag
        return wrap(places.real, 360, lowest_longitude(self.errors["x"].to_numpy())), places.imag

    def readings(self) -> np.ndarray:
        """For each row a matrix of its readings, so that the result can be sliced as any array by row."""
        row, of_fix = self._fix_fields()
        empty = np.setdiff1d(np.arange(len(self.rows)), row)
        row, of_fix = np.concatenate([row, empty]), np.concatenate([of_fix, np.tile(_BLANK, (len(empty), 1))])
        # Moments are matched after each reading, which loses least if the sharpest come first.
        order = np.lexsort([of_fix[:, _OF_FIX.index("scale")], row])
        table = np.column_stack([self._row_fields()[row], of_fix])[order]
        return np.fromiter(np.split(table, np.bincount(row).cumsum()[:-1]), object, len(self.rows))

    @cached_property
    def _fixes_in_frames(self) -> tuple[np.ndarray, np.ndarray]:
        fixes = self.errors.iloc[self.used]
        return self.seen_from(self.places[0][self.used], fixes["x"].to_numpy() + 1j * fixes["y"].to_numpy())

    def _km(self, row: np.ndarray) -> np.ndarray:
        """The lengths of a unit east and a unit north, in the unit of the errors."""
        if not (self.in_degrees and self.rows.geographic):
            return np.ones((2, len(row)))
        return KM_PER_DEGREE * np.array([np.cos(np.radians(self._guide[row].imag)), np.ones(len(row))])

    def along_axes(self) -> dict[str, np.ndarray]:
        """What the filter reads of the `used` fixes, each field shaped [first or second axis, fix]."""
        return dict(zip(_OF_FIX, self._fix_fields()[1].T.reshape(len(_OF_FIX), 2, -1), strict=True))

    def _fix_fields(self) -> tuple[np.ndarray, np.ndarray]:
        fixes, (offset, turn) = self.errors.iloc[self.used], self._fixes_in_frames
        row, share = (part[self.used] for part in self.places)
        first = turn * np.exp(1j * np.radians(90 - fixes["bearing"].to_numpy()))
        kind, tables = fixes["kind"].astype(str), []
        for number, direction in ((1, first), (2, 1j * first)):
            east, north = np.array([direction.real, direction.imag]) * self._km(row)
            factor = kind.map({name: FACTORS.index(names[number]) for name, names in KINDS.items()})
            value = east * offset.real + north * offset.imag
            own = (fixes[f"scale_{number}"], fixes[f"df_{number}"])
            tables.append(np.column_stack([self.used, factor, east, north, share, value, *own]))
        return np.tile(row, 2), np.concatenate(tables)

    @cached_property
    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        """The guide's previous point in each row's frame, and the turn from its frame; none at a start."""
        shift, turn = self.seen_from(np.arange(len(self.rows)), np.roll(self._guide, 1))
        return np.where(self.rows.starts, 0, shift), np.where(self.rows.starts, 1, turn)

    @cached_property
    def misses(self) -> pd.Series:
        """Indexed by row, how far each fix lies from the guide's point."""
        return pd.Series(np.abs(self._fixes_in_frames[0]), self.places[0][self.used])

    def _row_fields(self) -> np.ndarray:
        """A segment starts within a few of its track's steps and misses of the guide."""
        (shift, turn), track = self._links, self.rows.track_starts.cumsum() - 1
        move = pd.Series(np.abs(shift) ** 2).groupby(track).transform("mean").to_numpy()
        miss = self.misses.groupby(track[self.misses.index]).quantile(0.9).reindex(track).to_numpy()
        position = 9 * (move + miss**2)
        position[position == 0] = position.max() or 1  # a track of one fix says nothing of either
        return np.column_stack([turn.real, turn.imag, shift.real, shift.imag, position, 4 * move])


def packed_readings(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """With readings on the last axis, padded to one of a few lengths by blank segments."""
    counts = np.fromiter(map(len, arrays["readings"]), int)
    table, rows = np.concatenate(list(arrays["readings"])), len(counts)
    spare = padded_length(len(table) + 1) - len(table)
    table = np.concatenate([table, np.tile([*table[-1, : len(_OF_ROW)], *_BLANK], (spare, 1))])
    fields = dict(zip((*_OF_ROW, *_OF_FIX), np.ascontiguousarray(table.T), strict=True))
    row = np.arange(rows + 1).repeat([*counts, spare])
    opens, own = np.diff(row, prepend=-1) > 0, np.minimum(row, rows - 1)
    by_row = {name: array[..., own] for name, array in arrays.items() if name not in ("readings", "moves")}
    return (
        fields
        | by_row
        | {
            "row": row,
            "opens": opens,
            "starts": arrays["starts"][own] | (row == rows) | (row == 0),
            "counted": np.roll(opens, -1) & arrays["seen"][own] & (row < rows),
            "weights": t_weights(fields["df"]),
        }
    )


def t_weights(df: np.ndarray) -> np.ndarray:
    """Shaped [INFLATIONS, readings]: the trapezoid rule for the logarithm of an inverse gamma variable."""
    distinct, which = np.unique(df, return_inverse=True)
    logs = _LOG_INFLATIONS[:, None]
    log_weights = np.log(np.gradient(logs, axis=0)) - distinct / 2 * (logs + np.exp(-logs))
    return scipy_special().softmax(log_weights, 0)[:, which]

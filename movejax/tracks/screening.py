"""Rows that are not fixes, judged one at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from movejax.tracks.cells import flags, map_distinct, plain
from movejax.tracks.meanings import named

# How close to the origin another fix of the track must come for 0,0 to be a real place.
_NEAR_ORIGIN_DEGREES = 2
_NEAR_ORIGIN_PLANAR = 100_000


def totals_row(cells: pd.DataFrame) -> np.ndarray:
    is_total = np.zeros(len(cells), dtype=bool)
    is_total[-1] = plain(cells.iloc[-1, 0]).lower().rstrip(":") in ("total", "totals", "sum")
    return is_total


def bad_positions(fixes: pd.DataFrame, geographic: bool) -> Iterator[tuple[str, np.ndarray]]:
    """Each reason to distrust a position, and the rows that it applies to."""
    x, y = fixes["x"].to_numpy(), fixes["y"].to_numpy()
    yield "marked as an outlier in the file", _marked_outliers(fixes)
    for name in named(fixes, "argos class"):
        yield (
            "Argos class Z",
            map_distinct(fixes[name], lambda cell: plain(cell).upper() == "Z").to_numpy() == 1,
        )
    yield "missing or unreadable coordinates", np.isnan(x) | np.isnan(y)
    if geographic:
        # In data that run from 0 to 360, longitude 181 is a place like any other.
        passes_181 = ((x > 175) & (x <= 360) & (x != 181)).any()
        yield "AIS code for 'not available' (91, 181)", (y == 91) | ((x == 181) & ~passes_181)
    yield "position 0,0", _false_origin(fixes, geographic)


def _marked_outliers(fixes: pd.DataFrame) -> np.ndarray:
    # Movebank's `visible` sums up its outlier columns, including a person's overruling them.
    for name in named(fixes, "visible"):
        return flags(fixes[name]).to_numpy() == 0
    marked = np.zeros(len(fixes), dtype=bool)
    for name in named(fixes, "outlier"):
        marked |= flags(fixes[name]).to_numpy() == 1
    return marked


def _false_origin(fixes: pd.DataFrame, geographic: bool) -> np.ndarray:
    """Receivers write 0,0 when they have no fix, but simulated tracks really start there."""
    at_origin = ((fixes["x"] == 0) & (fixes["y"] == 0)).to_numpy()
    if not at_origin.any():
        return at_origin
    x = (fixes["x"] + 180) % 360 - 180 if geographic else fixes["x"]
    away = np.maximum(x.abs(), fixes["y"].abs()).mask(at_origin)
    nearest = away.groupby(fixes["id"]).transform("min")
    if geographic:
        return at_origin & ~(nearest <= _NEAR_ORIGIN_DEGREES).to_numpy()
    # In small units a single step may be that long.
    spread = away.groupby(fixes["id"]).diff().abs().median()
    return at_origin & (nearest > max(_NEAR_ORIGIN_PLANAR, 100 * spread)).to_numpy()

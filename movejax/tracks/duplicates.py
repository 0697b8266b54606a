"""Fixes of one track that share a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.cells import label, map_distinct, plain, read_numbers
from movejax.tracks.interpolation import is_angle, is_discrete, lowest_longitude, wrap
from movejax.tracks.meanings import meaning, named
from movejax.tracks.reading_record import Ledger
from movejax.tracks.timeline import Timeline, first_of_each

_QUALITY = ("fix type", "argos class", "error radius", "error ellipse", "dilution", "satellites")
_ARGOS_CLASSES = {name: rank for rank, name in enumerate("G3210AB")}


def merge_duplicates(
    fixes: pd.DataFrame, geographic: bool, always_average: bool, ledger: Ledger
) -> pd.DataFrame:
    """One row for each track and time: the best fix, or the mean of those that are equally good."""
    timeline = Timeline.of(fixes)
    moment = np.cumsum(timeline.starts | first_of_each(timeline.time))
    shared = np.flatnonzero(np.bincount(moment)[moment] > 1)
    if not len(shared):
        return fixes
    if not always_average and len(shared) > len(fixes) / 2:
        _check_for_lost_clock(fixes, timeline)

    rivals = fixes.iloc[shared]
    faults = list(_faults(rivals))
    # Position breaks ties, so that the order of the file's rows changes nothing.
    order = np.lexsort([rivals["y"], rivals["x"], *reversed(faults), moment[shared]])
    shared = shared[order]
    leads = first_of_each(moment[shared])
    group = np.cumsum(leads) - 1
    equal = np.ones(len(shared), dtype=bool)
    for fault in [] if always_average else faults:
        equal &= fault[order] == fault[order][leads][group]

    merged = _with_means(fixes, shared[equal], group[equal], shared[leads], geographic)
    worse, averaged = (np.isin(np.arange(len(fixes)), shared[which]) for which in (~equal, equal & ~leads))
    merged = ledger.drop(merged, worse, "a better fix has the same time")
    return ledger.drop(merged, averaged[~worse], "averaged into another fix with the same time")


def _faults(fixes: pd.DataFrame) -> Iterator[np.ndarray]:
    """Measures of how poor each fix is, the weightiest first. Unknown is the poorest."""
    for name in named(sorted(fixes, key=str.lower), *_QUALITY):
        if meaning(name) == "fix type":
            fault = map_distinct(fixes[name], _rank_of_type)
        elif meaning(name) == "argos class":
            fault = map_distinct(fixes[name], lambda cell: _ARGOS_CLASSES.get(str(label(cell)).upper()))
        else:
            size = read_numbers(fixes[name], None)
            fault = size.where(size > 0) * (-1 if meaning(name) == "satellites" else 1)
        yield fault.fillna(np.inf).to_numpy()


def _rank_of_type(cell: object) -> int:
    text = plain(cell).upper()
    return 1 if "2D" in text else 0 if "3D" in text or "GPS" in text else 2


def _with_means(
    fixes: pd.DataFrame, rows: np.ndarray, group: np.ndarray, leaders: np.ndarray, geographic: bool
) -> pd.DataFrame:
    """With the measurements of each group's leader replaced by the group's mean."""
    means = {}
    for name, column in fixes.items():
        if column.dtype != np.float64 or (
            name not in ("x", "y") and (is_discrete(column) or is_angle(column))
        ):
            continue
        values = column.to_numpy(copy=True)
        if name == "x" and geographic:
            offsets = wrap(values[rows] - values[leaders][group], 360, -180)
            mean = values[leaders] + np.bincount(group, offsets) / np.bincount(group)
            values[leaders] = wrap(mean, 360, lowest_longitude(values))
        else:
            values[leaders] = pd.Series(values[rows]).groupby(group).mean()
        means[str(name)] = values
    return fixes.assign(**means)


def _check_for_lost_clock(fixes: pd.DataFrame, timeline: Timeline) -> None:
    moves = (timeline.to_next == 0) & ~timeline.ends & (fixes["x"].diff(-1) != 0).to_numpy()
    if moves.sum() >= max(10, len(fixes) / 2) and not (timeline.time % 86_400_000_000).any():
        raise InputError(
            "The times are dates without a clock, and most dates have several fixes. Name the clock column "
            "too, with time='DATE+TIME' (--time), or give duplicates='mean' (--duplicates) for daily means."
        )

"""Bouts, and hours of each behaviour by trip. Time in a gap is unobserved, never effort."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from movejax.supervised.labels import UNOBSERVED
from movejax.tracks.steps import HOUR, Steps
from movejax.tracks.timeline import first_of_each
from movejax.tracks.trips import trip_keys


def bouts(steps: Steps, state: np.ndarray, states: Sequence[Any]) -> pd.DataFrame:
    """`state` is by row, and -1 in a gap."""
    frame, timeline = steps.tracks.frame, steps.timeline
    begins = timeline.starts | first_of_each(state)
    first = np.flatnonzero(begins & ~timeline.ends)
    edges = np.flatnonzero(begins | timeline.ends)
    last = edges[np.searchsorted(edges, first, side="right")]
    table = frame[trip_keys(frame)].iloc[first].reset_index(drop=True)
    table["state"] = pd.Series([*states, UNOBSERVED]).array.take(state[first])
    table["start"], table["end"] = frame["time"].array[first], frame["time"].array[last]
    table["duration"] = table["end"] - table["start"]
    return table.assign(hours=(timeline.time[last] - timeline.time[first]) / HOUR, steps=last - first)


def hours_by_trip(steps: Steps, state: np.ndarray, states: Sequence[Any]) -> pd.DataFrame:
    frame, timeline, size = steps.tracks.frame, steps.timeline, len(states) + 1
    cell, trips = timeline.track * size + state % size, frame[trip_keys(frame)][timeline.starts]
    hours = np.bincount(cell, timeline.to_next / HOUR, len(trips) * size).reshape(-1, size)
    table = pd.DataFrame(hours, trips.index, pd.Index([*states, UNOBSERVED]))
    return table.groupby([trips[key] for key in trips], sort=False, dropna=False).sum()

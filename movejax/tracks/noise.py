"""Fixes with error, drawn from true tracks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.durations import Duration, in_microseconds, parse_duration
from movejax.tracks.fix_errors import KINDS, error_table, has_argos_errors
from movejax.tracks.geometry import displaced, offsets
from movejax.tracks.limits import check_rows
from movejax.tracks.timeline import microseconds, utc_times
from movejax.tracks.tracks import Tracks

# Each class's share and median semi-axes in metres, roughly as on seals' tags.
_SEAL_TAG = pd.DataFrame(
    {
        "share": [0.06, 0.06, 0.09, 0.04, 0.18, 0.57],
        "smaj": [500, 1200, 3000, 15000, 2500, 3500],
        "smin": [60, 100, 200, 450, 120, 400],
    },
    pd.Index([*"3210AB"], name="lc"),
)


def _typical_quality(option: str, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """The columns in which so many Argos fixes would state their errors."""
    drawn = _SEAL_TAG.sample(count, replace=True, weights="share", random_state=rng).reset_index()
    if option != "ellipse":
        return drawn[["lc"]]
    axes = np.sort(drawn[["smin", "smaj"]] * rng.lognormal(0, 0.7, (count, 2))).round()
    return drawn[["lc"]].assign(smaj=axes[:, 1], smin=axes[:, 0], eor=rng.normal(90, 25, count).round() % 180)


def at_random_times(tracks: Tracks, every: Duration, rng: np.random.Generator) -> Tracks:
    """Points on the straight lines between rows: each segment's first, then a Poisson process."""
    if tracks.step is None:
        raise InputError("Fixes at random times are drawn from even tracks. Use regularize first.")
    step, frame, starts = in_microseconds(tracks.step), tracks.frame, tracks.segment_starts()
    rate = step / parse_duration(every, "every")
    check_rows(round(rate * len(frame)), "the simulation")
    row = np.arange(len(frame)).repeat(rng.poisson(rate * ~np.roll(starts, -1)))
    firsts = np.column_stack([np.flatnonzero(starts), np.zeros(starts.sum(), int)])
    row, wait = np.unique(
        np.vstack([firsts, np.column_stack([row, rng.integers(step, size=len(row))])]), axis=0
    ).T
    places = frame["x"].to_numpy() + 1j * frame["y"].to_numpy()
    here, there = places[row], places[row + (wait > 0)]
    move = offsets(here, there)[0] if tracks.geographic else there - here
    time = utc_times(microseconds(frame["time"])[row] + wait)
    points = frame.iloc[row].reset_index(drop=True).assign(time=time)
    return _moved(replace(tracks, frame=points, step=None), move * wait / step)


def with_noise(tracks: Tracks, option: str, factors: Mapping[str, Any], rng: np.random.Generator) -> Tracks:
    """With the errors that their columns state, times `factors`. Adds `true_x` and `true_y`."""
    if option == "estimate" and "error.sigma" not in factors:
        raise InputError(
            "Simulation needs a value for 'error.sigma'. Or give mj.add_error a standard deviation."
        )
    if option in ("argos", "class", "ellipse") and not has_argos_errors(tracks.frame):
        quality = _typical_quality(option, len(tracks), rng).set_axis(tracks.frame.index)
        tracks = replace(tracks, frame=tracks.frame.assign(**quality))
    errors, along = error_table(tracks, option)[0], []
    for axis in (1, 2):
        factor = np.select(
            [errors["kind"] == kind for kind in KINDS],
            [factors.get(own[axis], 1.0) for own in KINDS.values()],
        )
        along.append(
            factor * errors[f"scale_{axis}"].to_numpy() * rng.standard_t(errors[f"df_{axis}"].clip(0.1))
        )
    noise = (along[0] + 1j * along[1]) * np.exp(1j * np.radians(90 - errors["bearing"].to_numpy()))
    frame = tracks.frame.assign(true_x=tracks.frame["x"], true_y=tracks.frame["y"])
    return _moved(replace(tracks, frame=frame, fixes=None, errors=None, corrected=False), noise)


def _moved(tracks: Tracks, moves: np.ndarray) -> Tracks:
    places = tracks.frame["x"].to_numpy() + 1j * tracks.frame["y"].to_numpy()
    places = displaced(places, moves) if tracks.geographic else places + moves
    return replace(tracks, frame=tracks.frame.assign(x=places.real, y=places.imag))

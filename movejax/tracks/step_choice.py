"""Choosing the step of a grid. Times are in microseconds."""

import numpy as np

from movejax.errors import InputError
from movejax.tracks.grid import BRIDGED_STEPS, Grid, lay_grid
from movejax.tracks.timeline import Timeline

WANTED_SHARE = 0.8
WITH_A_FIX = 2 / 3
SHORT_TRACK = 10  # tracks with fewer fixes have no say of their own
_SHORTEST = 0.9  # of the median interval; a shorter step would invent positions

_SECONDS = [
    *(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 15, 20, 30),
    *(60 * minutes for minutes in (1, 2, 3, 4, 5, 6, 10, 15, 20, 30)),
    *(3_600 * hours for hours in (1, 2, 3, 4, 6, 8, 12)),
    *(86_400 * days for days in (1, 2, 3, 4, 5, 7, 10, 14, 30)),
]
_ROUND_STEPS = [round(seconds * 1e6) for seconds in _SECONDS]


def choose_step(fixes: Timeline) -> int:
    """The data's own step, or else the shortest round one that leaves most rows usable."""
    _check_intervals(fixes)
    if _is_even_with_holes(fixes):
        return int(fixes.intervals.min())
    shares = {}
    for step in _candidates(fixes):
        shares[step] = _usable_share(lay_grid(fixes, step, BRIDGED_STEPS * step))
        if shares[step] >= WANTED_SHARE:
            return step
    # A longer step costs rows, so it has to be clearly better.
    return next(step for step, share in shares.items() if share >= 0.9 * max(shares.values()))


def choose_latent_step(fixes: Timeline, bridged: int) -> int:
    """The shortest round step that leaves most rows with a fix, if gaps of `bridged` steps are spanned."""
    _check_intervals(fixes)
    if _is_even_with_holes(fixes):
        return int(fixes.intervals.min())
    shares = {}
    for step in _candidates(fixes):
        apart = np.diff(fixes.elapsed // step)[~fixes.starts[1:]]
        spanned = apart[(apart > 0) & (apart <= bridged)]
        shares[step] = len(spanned) / max(spanned.sum(), 1)
        if shares[step] >= WITH_A_FIX:
            return step
    return max(shares, key=shares.__getitem__)


def _check_intervals(fixes: Timeline) -> None:
    if not len(fixes.intervals):
        raise InputError(
            "No track has two fixes, so there is no step to choose. "
            "If the id column differs on every row, name the right one with id= (--id)."
        )


def _is_even_with_holes(fixes: Timeline) -> bool:
    step = fixes.intervals.min()
    if step != fixes.median_interval or (fixes.intervals % step).any():
        return False
    single_steps = np.bincount(fixes.track, fixes.to_next == step)
    return bool(single_steps[np.bincount(fixes.track) >= SHORT_TRACK].all())


def _candidates(fixes: Timeline) -> list[int]:
    """Steps from about the median interval upward."""
    typical = fixes.median_interval
    longest = max(2 * typical, fixes.elapsed.max() / SHORT_TRACK)
    steps = {step for step in _ROUND_STEPS if _SHORTEST * typical <= step <= longest}
    # A tag's schedule need not be round: 13 h is common, since it drifts through the day.
    for unit in (3_600_000_000, 60_000_000, 1_000_000):
        schedule = round(typical / unit) * unit
        if np.mean(np.abs(fixes.intervals - schedule) <= 0.02 * schedule) > 0.5:
            return [schedule, *sorted(step for step in steps if step > schedule)]
    return sorted(steps) or [round(typical)]


def _usable_share(grid: Grid) -> float:
    """Of all rows, or of the average track if that is less: a densely sampled animal must not decide."""
    is_supported = _SHORTEST * grid.fixes.median_interval_by_track <= grid.step
    by_track = (grid.usable_by_track * is_supported)[np.bincount(grid.fixes.track) >= SHORT_TRACK]
    return float(min(grid.usable.mean(), by_track.mean() if len(by_track) else 1))

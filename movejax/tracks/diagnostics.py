"""What a person should know about tracks before fitting them."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.durations import format_duration
from movejax.tracks.grid import BRIDGED_STEPS, MAX_MISSING_RUN, lay_grid
from movejax.tracks.jumps import Path, suspect_jumps
from movejax.tracks.step_choice import choose_step
from movejax.tracks.timeline import Timeline
from movejax.tracks.tracks import Tracks

_QUANTILES = {"min": 0, "q10": 0.1, "median": 0.5, "q90": 0.9, "max": 1}


def diagnose(tracks: Tracks) -> dict[str, Any]:
    """Counts, sampling, gaps, zero steps and suspect jumps, as plain values that JSON can hold."""
    frame = tracks.frame
    if frame["x"].isna().all():
        raise InputError("There are no fixes to check. Check any filter applied to the tracks.")
    path = Path.of(frame, tracks.geographic, tracks.crs)
    sampling = _sampling(tracks) if tracks.has_times else {}
    return {
        "tracks": len(tracks.ids),
        "fixes": len(frame),
        "without_position": len(frame) - len(path.rows),
        "first": _stamp(frame["time"].min()),
        "last": _stamp(frame["time"].max()),
        "geographic": tracks.geographic,
        "crs": tracks.crs,
        "unit": tracks.unit,
        **{key: sampling.get(key) for key in ("interval_s", "suggested_step", "usable_share", "gaps")},
        "zero_steps": int((path.steps == 0).sum()),
        "suspect_jumps": _jumps(frame, path),
        "notes": list(tracks.notes),
        "files": [asdict(record) for record in tracks.files],
        "by_track": _by_track(frame),
    }


def _sampling(tracks: Tracks) -> dict[str, Any]:
    intervals = Timeline.of(tracks.frame).intervals
    located = Timeline.of(tracks.frame.dropna(subset=["x", "y"]))
    if not len(located.intervals):
        return {}
    step = choose_step(located)
    return {
        "interval_s": {
            name: float(np.quantile(intervals, share) / 1e6) for name, share in _QUANTILES.items()
        },
        "suggested_step": format_duration(step),
        "usable_share": float(lay_grid(located, step, BRIDGED_STEPS * step).usable.mean()),
        "gaps": {
            "count": int((located.intervals > BRIDGED_STEPS * step).sum()),
            "long": int((located.intervals > (MAX_MISSING_RUN + 1) * step).sum()),
        },
    }


def _jumps(frame: pd.DataFrame, path: Path) -> list[dict[str, Any]]:
    """The furthest first. Distances are in the tracks' unit."""
    rows = suspect_jumps(path)
    distances = path.excursion[np.searchsorted(path.rows, rows)] / (1000 if path.geographic else 1)
    jumps = frame.iloc[rows][["id", "time", "x", "y"]].assign(distance=distances)
    jumps["time"] = [_stamp(time) or time for time in jumps["time"]]
    return [
        {str(key): value for key, value in jump.items()}
        for jump in jumps.nlargest(len(jumps), "distance").to_dict("records")
    ]


def _by_track(frame: pd.DataFrame) -> list[dict[str, Any]]:
    spans = frame.groupby("id", sort=False)["time"].agg(["size", "min", "max"])
    return [
        {"id": name, "fixes": fixes, "first": _stamp(first), "last": _stamp(last)}
        for name, fixes, first, last in spans.itertuples()
    ]


def _stamp(time: object) -> str | None:
    return time.isoformat().replace("+00:00", "Z") if isinstance(time, pd.Timestamp) else None

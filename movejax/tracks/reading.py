"""From files or a DataFrame to `Tracks`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.crs import crs_name, is_geographic
from movejax.tracks.timeline import Timeline
from movejax.tracks.tracks import Tracks

NAMES = {
    "id": ["id"],
    "time": ["time", "date", "timestamp"],
    "x": ["lon", "longitude", "x", "easting"],
    "y": ["lat", "latitude", "y", "northing"],
}


def read_tracks(
    source: Any,
    *,
    id: str | None = None,
    time: str | None = None,
    x: str | None = None,
    y: str | None = None,
    crs: object = None,
    duplicates: str = "best",
    tz: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    max_speed: float | None = None,
    keep_jumps: bool = False,
) -> Tracks:
    """Read plain CSV files or a DataFrame."""
    if isinstance(source, pd.DataFrame):
        table, stem = source.reset_index(drop=True), "1"
    else:
        paths = [Path(source)] if isinstance(source, str | Path) else [Path(path) for path in source]
        table = pd.concat(
            [pd.read_csv(path, dtype={"id": str, "ID": str}) for path in paths], ignore_index=True
        )
        stem = paths[0].stem
    lower = {str(name).lower(): name for name in table}
    found = {
        role: given or next((lower[name] for name in NAMES[role] if name in lower), None)
        for role, given in {"id": id, "time": time, "x": x, "y": y}.items()
    }
    for role in "xy":
        if found[role] not in table:
            raise InputError(f"No column for {role}. Name it with {role}= (--{role}).")
    crs = None if crs is None else crs_name(crs)
    geographic = is_geographic(crs) if crs else str(found["x"]).lower().startswith("lon")
    ids = table[found["id"]].astype(str) if found["id"] else pd.Series(stem, index=table.index)
    frame = pd.DataFrame({"id": pd.Categorical(ids)})
    if found["time"]:
        frame["time"] = pd.to_datetime(table[found["time"]], utc=True, format="ISO8601").dt.as_unit("us")
    else:
        frame["time"] = frame.groupby("id").cumcount()
    frame[["x", "y"]] = table[[found["x"], found["y"]]].to_numpy(dtype=float)
    frame = frame.join(table.drop(columns=[name for name in found.values() if name]))
    frame[["x", "y"]] = frame.groupby(["id", "time"])[["x", "y"]].transform("mean")
    frame = frame.drop_duplicates(["id", "time"]).sort_values(["id", "time"], ignore_index=True)
    intervals = np.unique(Timeline.of(frame).intervals) if found["time"] else []
    return Tracks(frame, geographic, pd.Timedelta(intervals[0], "us") if len(intervals) == 1 else None, crs)

"""A grid for true positions that are not known, with a rough guide path near which to look for them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.tracks.durations import Duration, as_timedelta, format_duration, in_microseconds, parse_duration
from movejax.tracks.fix_errors import KINDS, error_table, without_errors
from movejax.tracks.grid import lay_latent_grid
from movejax.tracks.interpolation import lowest_longitude, wrap
from movejax.tracks.regularizing import on_grid, timeline_of
from movejax.tracks.step_choice import choose_latent_step
from movejax.tracks.timeline import Timeline, microseconds
from movejax.tracks.tracks import Tracks
from movejax.tracks.wording import counted

BRIDGED = 20  # steps, or median intervals if those are longer; a longer gap starts a new segment
GUIDE_FIXES = 5  # the running median of so many is not moved by two outliers in succession
MOST_FIXES_AND_ROWS = 500_000


def latent_tracks(raw: Tracks, option: str, step: Duration | None, cover: Tracks | None = None) -> Tracks:
    """Even tracks with `errors`. They have a row for each step that holds a fix, and span short gaps.

    Args:
        cover: The fixes regularised to a multiple of this step. Each of its positions gets a row too.
    """
    if not raw.has_times:
        raise InputError(
            "Errors can be corrected only in tracks with times. Name the time column with time= (--time), "
            "or give error=None (--error none) to take the fixes as exact."
        )
    errors, notes = error_table(raw, option)
    frame = raw.frame.dropna(subset=["x", "y"])
    fixes = timeline_of(frame)
    length = choose_latent_step(fixes, BRIDGED) if step is None else parse_duration(step, "step")
    longest = BRIDGED * np.fmax(length, fixes.median_interval_by_track)[fixes.track]
    grid = lay_latent_grid(fixes, length, fixes.to_next <= longest, _places(cover, frame, fixes, length))
    if len(frame) + len(grid.slot) > MOST_FIXES_AND_ROWS:
        raise InputError(
            f"The error model takes up to {MOST_FIXES_AND_ROWS:,} fixes and rows in all, and a step of "
            f"{format_duration(length)} gives {len(frame):,} and {len(grid.slot):,}. Take fewer tracks "
            "at a time or a longer step, or give error=None (--error none) to take the fixes as exact."
        )
    segment = np.cumsum(fixes.starts | np.roll(fixes.to_next > longest, 1))
    guide = without_errors(frame, errors).assign(**_guide(frame, segment, raw.geographic))
    rows, _ = on_grid(guide, grid, raw.geographic)
    counts = errors["kind"][errors["x"].notna()].value_counts(sort=False)
    sources = ", ".join(f"{KINDS[str(kind)][0]} ({count:,})" for kind, count in counts.items() if count)
    summary = (
        f"error model: true positions every {format_duration(length)}"
        f"{' (chosen from the data)' if step is None else ''} are estimated from "
        f"{counted(len(frame), 'fix', 'fixes')} with heavy-tailed errors from {sources}"
    )
    notes = (*raw.notes, *notes, summary)
    return replace(raw, frame=rows, step=as_timedelta(length), notes=notes, fixes=None, errors=errors)


def finer_step(raw: Tracks, step: pd.Timedelta) -> pd.Timedelta:
    """The shortest whole fraction of a step that the fixes are dense enough for."""
    length = in_microseconds(step)
    most = max(length // choose_latent_step(timeline_of(raw.frame.dropna(subset=["x", "y"])), BRIDGED), 1)
    return step / next(parts for parts in (12, 8, 6, 4, 3, 2, 1) if parts <= most and not length % parts)


def _guide(frame: pd.DataFrame, segment: np.ndarray, geographic: bool) -> dict[str, np.ndarray]:
    x, y = frame["x"].to_numpy(float), frame["y"].to_numpy(float)
    positions = pd.DataFrame({"x": np.unwrap(x, period=360) if geographic else x, "y": y})
    median = positions.groupby(segment).rolling(GUIDE_FIXES, min_periods=1, center=True).median()
    middle = median["x"].to_numpy()
    return {
        "x": wrap(middle, 360, lowest_longitude(x)) if geographic else middle,
        "y": median["y"].to_numpy(),
    }


def _places(cover: Tracks | None, frame: pd.DataFrame, fixes: Timeline, step: int) -> np.ndarray:
    """The track of each position of `cover`, and its number of steps from that track's first fix."""
    if cover is None:
        return np.empty((2, 0), int)
    rows = cover.frame.dropna(subset=["x", "y"])
    track = pd.Index(frame["id"][fixes.starts].astype(str)).get_indexer(rows["id"].astype(str))
    steps, late = np.divmod(microseconds(rows["time"]) - fixes.time[fixes.starts][track], step)
    in_time = (steps >= 0) & (steps * step <= fixes.elapsed[fixes.ends][track]) & (late == 0)
    slack = 1e-9 * frame["y"].abs().max()
    in_place = rows["y"].between(frame["y"].min() - slack, frame["y"].max() + slack)
    if not (in_time & (track >= 0) & in_place).all():
        raise InputError(
            "The ids, times or positions were changed after regularize, so the rows no longer match the "
            "fixes that are to be corrected. Make the change before regularize, or give error=None."
        )
    return np.array([track, steps])


def rows_at(grid: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """For each of some fixes or rows, the last row of its track that is not after it; -1 if there is none."""
    ids = pd.Index(grid["id"].unique().astype(str))

    def keys(frame: pd.DataFrame) -> pd.DataFrame:
        track = ids.get_indexer(frame["id"].astype(str))
        table = pd.DataFrame({"track": track, "time": microseconds(frame["time"]), "row": range(len(frame))})
        return table.sort_values("time")

    found = pd.merge_asof(keys(others), keys(grid), on="time", by="track").sort_values("row_x")
    return found["row_y"].fillna(-1).to_numpy(int)

"""State probabilities over time, one band for each track."""

from functools import partial

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from movejax.fitting.description.decoded import Decoded
from movejax.report.panels import Panel
from movejax.report.style import as_percent, pixel_colours, plain, state_key, time_unit

MOST_TRACKS = 24
COLUMNS = 1400
LEVELS = 60  # pixels from probability 0 to 1
SPARSE = 0.3  # the share of the width below which tracks are moved together


def timeline_panels(decoded: Decoded, chosen: np.ndarray) -> list[Panel]:
    own = np.flatnonzero(chosen)
    tracks = np.split(own, np.flatnonzero(np.diff(decoded.rows.ids.codes[own])) + 1)
    title = "State probabilities over time"
    if len(tracks) > MOST_TRACKS:
        title = f"State probabilities: {MOST_TRACKS} of {len(tracks):,} tracks"
        tracks = sorted(sorted(tracks, key=len, reverse=True)[:MOST_TRACKS], key=min)
    height = max(2.0, 1.3 + 0.21 * len(tracks))
    return [Panel(title, partial(_draw, decoded, tracks), state_key(decoded.labels), True, height)]


def _draw(decoded: Decoded, tracks: list[np.ndarray], axes: Axes) -> None:
    spans, label = _spans(decoded, tracks)
    edges = np.linspace(min(begin[0] for begin, _ in spans), max(end[-1] for _, end in spans), COLUMNS + 1)
    colours, margin = pixel_colours(len(decoded.labels)), (len(tracks) > 1) * LEVELS // 10
    bands = [
        _band(decoded.probabilities[:, own], *span, edges) for own, span in zip(tracks, spans, strict=True)
    ]
    image = colours[
        np.vstack([np.pad(band, ((margin, margin), (0, 0)), constant_values=-1) for band in bands])
    ]
    left, right = edges[[0, -1]]
    if label is None:
        left, right = dates.date2num((edges[[0, -1]] * 1e6).astype("datetime64[us]"))
        most = 9 if axes.bbox.width / axes.figure.dpi > 5 else 6
        locator = dates.AutoDateLocator("UTC", minticks=most // 3, maxticks=most)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator, "UTC"))
    elif decoded.step_seconds:
        name, size = time_unit(right)
        left, right, label = left / size, right / size, f"{name.capitalize()} {label}"
    axes.imshow(image, aspect="auto", extent=(left, right, 0, len(tracks)), interpolation="none")
    axes.set_xlabel(label or "Time (UTC)")
    axes.grid(visible=False)
    if len(tracks) == 1:
        as_percent(axes)
        axes.set_yticks([0, 0.5, 1])
    else:
        names = [plain(decoded.rows.ids[own[0]], 16) for own in tracks]
        axes.set_yticks(np.arange(len(tracks))[::-1] + 0.5, names)
        axes.tick_params("y", length=0)
        axes.spines["left"].set_visible(False)


def _spans(
    decoded: Decoded, tracks: list[np.ndarray]
) -> tuple[list[tuple[np.ndarray, np.ndarray]], str | None]:
    """When each row of each track begins and ends, and what that counts from; None for dates."""
    rows = decoded.rows
    if not rows.has_times or decoded.step_seconds is None:
        return [
            (np.arange(len(own)), np.arange(len(own)) + 1) for own in tracks
        ], "Row" if decoded.step_seconds is None else "tracked"
    times = rows.frame["time"].to_numpy("datetime64[us]").astype(np.int64) / 1e6
    lengths = np.where(decoded.path >= 0, np.nan_to_num(rows.hours * 3600, nan=decoded.step_seconds), 0)
    lengths = np.minimum(
        lengths, np.where(np.roll(rows.track_starts, -1), np.inf, np.roll(times, -1) - times)
    )
    tracked = np.mean([lengths[own].sum() for own in tracks])
    for label, begins in (
        (None, [times[own] for own in tracks]),
        ("since each track began", [times[own] - times[own[0]] for own in tracks]),
    ):
        if tracked > SPARSE * np.ptp([own[end] for own in begins for end in (0, -1)]):
            return [(begin, begin + lengths[own]) for begin, own in zip(begins, tracks, strict=True)], label
    ends = [lengths[own].cumsum() for own in tracks]
    return [(np.append(0, end[:-1]), end) for end in ends], "tracked, with gaps closed up"


def _band(probabilities: np.ndarray, begins: np.ndarray, ends: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The state at each pixel of the stacked mean probabilities; −1 in a gap."""
    knots = np.column_stack([begins, ends]).ravel()
    totals = np.array(
        [
            np.diff(np.interp(edges, knots, np.append(0, (own * (ends - begins)).cumsum()).repeat(2)[1:-1]))
            for own in probabilities
        ]
    ).cumsum(0)
    levels = (np.arange(LEVELS)[::-1, None, None] + 0.5) / LEVELS
    states = (totals[:-1] < levels * totals[-1]).sum(1)
    return np.where(totals[-1] > 0.01 * (edges[1] - edges[0]), states, -1)

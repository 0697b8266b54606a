"""Tracks, coloured by state."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredOffsetbox, AuxTransformBox, TextArea, VPacker
from matplotlib.ticker import FuncFormatter, MaxNLocator

from movejax.fitting.description.decoded import Decoded
from movejax.fitting.description.measures import number
from movejax.report.panels import Panel
from movejax.report.style import GREY, colour, pixel_colours, plain, state_key

MOST_MARKERS = 20_000  # more fixes are drawn as an image
PIXELS = 500
MOST_CLOSE_UPS = 3
METRES_IN_A_DEGREE = 111_200
ROUND = [1, 2, 5, 10]  # the distances between ticks


def map_panels(decoded: Decoded, chosen: np.ndarray) -> list[Panel]:
    """The chosen rows together; then the longest tracks alone, if they would be specks in that map."""
    rows, key = decoded.rows, state_key(decoded.labels)
    x, y = rows.positions
    placed = np.flatnonzero(chosen & ~np.isnan(x))
    x = unwrapped(x, x[placed]) if rows.geographic else x
    tracks = np.split(placed, np.flatnonzero(np.diff(rows.ids.codes[placed])) + 1)
    longest = sorted(tracks, key=len, reverse=True)[:MOST_CLOSE_UPS]

    def extent(own: np.ndarray) -> float:
        return max(np.ptp(x[own]), np.ptp(y[own]))

    def panel(own: np.ndarray, alone: bool) -> Panel:
        title = f"Track {plain(rows.ids[own[0]])}" if alone else "Map by state"
        return Panel(title, partial(_draw, decoded, x, own), key, height=3.9)

    specks = longest if all(0 < extent(own) < extent(placed) / 6 for own in longest) else []
    is_one_of_several = len(tracks) == 1 and rows.track_starts.sum() > 1
    return [panel(placed, is_one_of_several), *(panel(own, True) for own in specks)]


def unwrapped(longitudes: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """With the globe cut open in the widest band of longitudes that holds nothing drawn."""
    used = np.flatnonzero(np.bincount(np.floor(drawn).astype(int) % 360))
    west = used[np.diff(used, prepend=used[-1] - 360).argmax()]
    west = (west + 180) % 360 - 180
    return longitudes - 360 * np.floor((longitudes - west) / 360)


def _draw(decoded: Decoded, all_x: np.ndarray, own: np.ndarray, axes: Axes) -> None:
    rows = decoded.rows
    x, y, path = all_x[own], rows.positions[1][own], decoded.path[own]
    squeeze = max(math.cos(math.radians((y.min() + y.max()) / 2)), 0.02) if rows.geographic else 1
    if len(own) > MOST_MARKERS:
        _paint(axes, x, y, path, len(decoded.labels), squeeze)
    else:
        joined = (np.diff(own) == 1) & ~rows.starts[own[1:]]
        joined &= (np.abs(np.diff(x)) < 180) | (not rows.geographic)
        _trace(axes, x, y, path, joined, len(decoded.labels))
    if decoded.fixes is not None:
        _underlay(axes, decoded.fixes[decoded.fixes["id"].isin(rows.ids[own].unique())], rows.geographic, x)
    axes.set_aspect(1 / squeeze, "datalim")
    axes.xaxis.set_major_locator(MaxNLocator(4 if np.ptp(x) > 0.05 else 3, steps=ROUND))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=ROUND))
    if rows.geographic:
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda value, _: _degrees((value + 180) % 360 - 180, "EW"))
        )
        axes.yaxis.set_major_formatter(
            FuncFormatter(lambda value, _: _degrees(value, "NS") * bool(abs(value) <= 90))
        )
        _scale_bar(
            axes, max(np.ptp(x) * squeeze, np.ptp(y)) * METRES_IN_A_DEGREE, METRES_IN_A_DEGREE * squeeze
        )
    else:
        unit = f" ({plain(rows.unit)})" if rows.unit else ""
        axes.set(xlabel=f"x{unit}", ylabel=f"y{unit}")
        axes.ticklabel_format(useOffset=False, style="plain")


def _trace(
    axes: Axes, x: np.ndarray, y: np.ndarray, path: np.ndarray, joined: np.ndarray, states: int
) -> None:
    """A step has the colour of the fix that it leaves."""
    weight = float(np.clip(30 / np.sqrt(len(x)), 0.4, 1.3))
    for state in np.argsort(-np.bincount(path[path >= 0], minlength=states)):  # rare states on top
        leaves = np.flatnonzero(joined & (path[:-1] == state))
        ends = (
            np.column_stack([v[leaves], v[leaves + 1], np.full(len(leaves), np.nan)]).ravel() for v in (x, y)
        )
        axes.plot(*ends, color=colour(state), linewidth=0.8 * weight, alpha=0.8, rasterized=True)
    fills = pixel_colours(states)[path] / 255
    axes.scatter(x, y, 6 * weight**2, fills, linewidths=0, zorder=3, rasterized=True)


def _paint(axes: Axes, x: np.ndarray, y: np.ndarray, path: np.ndarray, states: int, squeeze: float) -> None:
    """Each pixel has the colour of the commonest state in it."""
    pixel = (max(np.ptp(x) * squeeze, np.ptp(y)) or 1) / PIXELS
    column, row = ((x - x.min()) * squeeze / pixel).astype(int), ((y - y.min()) / pixel).astype(int)
    shape = (row.max() + 1, column.max() + 1, states)
    places = np.ravel_multi_index((row, column, np.maximum(path, 0)), shape)
    counts = np.bincount(places[path >= 0], minlength=math.prod(shape)).reshape(shape)
    image = pixel_colours(states)[np.where(counts.any(2), counts.argmax(2), -1)]
    extent = (x.min(), x.min() + shape[1] * pixel / squeeze, y.min(), y.min() + shape[0] * pixel)
    axes.use_sticky_edges = False
    axes.imshow(image, origin="lower", extent=extent, interpolation="antialiased")
    axes.autoscale()


def _underlay(axes: Axes, fixes: pd.DataFrame, geographic: bool, track_x: np.ndarray) -> None:
    """Raw fixes. They do not widen the map, as one can be an ocean away."""
    fixes = fixes[:: 1 + len(fixes) // MOST_MARKERS]
    x, y, wrong = (fixes[name].to_numpy() for name in ("x", "y", "implausible"))
    if geographic:
        x = x - 360 * np.round((x - (track_x.min() + track_x.max()) / 2) / 360)
    for among, marker, size, name in ((~wrong, ".", 2.5, "Raw fix"), (wrong, "x", 4, "Implausible")):
        dots = Line2D(x[among], y[among], linestyle="", marker=marker, markersize=size, color=GREY, alpha=0.5)
        axes.add_artist(dots).set(zorder=-1, rasterized=True, in_layout=False, label=name)
    axes.legend(loc="upper right", fontsize="small", handletextpad=0.1, edgecolor="none")


def _degrees(value: float, sides: str) -> str:
    size = round(abs(value), 6)
    return f"{size:.6f}".rstrip("0").rstrip(".") + "°" + ("" if size in (0, 180) else sides[int(value < 0)])


def _scale_bar(axes: Axes, extent: float, metres_in_x: float) -> None:
    if not 0 < extent < 3e6:  # over more of the globe the scale varies too much
        return
    power = 10 ** math.floor(math.log10(extent / 4))
    metres = max(power * size for size in (1, 2, 5) if power * size <= extent / 4)
    label = TextArea(
        f"{number(metres)} m" if metres < 1000 else f"{number(metres / 1000)} km", textprops={"size": "small"}
    )
    bar = AuxTransformBox(axes.transData)
    bar.add_artist(
        Line2D([0, metres / metres_in_x], [0, 0], color=axes.title.get_color(), solid_capstyle="butt")
    )
    box = AnchoredOffsetbox(
        "lower right", child=VPacker(0, 3, align="center", children=[label, bar]), frameon=False
    )
    axes.add_artist(box).set_in_layout(False)

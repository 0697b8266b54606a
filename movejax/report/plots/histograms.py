"""Histograms with each state's fitted density, and the lengths of bouts."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from movejax.fitting.description.decoded import Decoded
from movejax.fitting.description.histograms import Histogram
from movejax.report.panels import Panel
from movejax.report.style import GREY, PALE, as_percent, colour, make_logarithmic, plain, state_key, time_unit
from movejax.tracks.wording import counted

TITLES = {"step": "Step lengths", "turn": "Turning angles"}


def histogram_panel(decoded: Decoded, histogram: Histogram) -> Panel:
    name = histogram.variable.name
    title = TITLES[name] if decoded.moves and name in TITLES else plain(name, 40)
    return Panel(title, partial(_draw_histogram, decoded, histogram), state_key(decoded.labels))


def _draw_histogram(decoded: Decoded, histogram: Histogram, axes: Axes) -> None:
    variable, edges, grid = histogram.variable, histogram.edges, histogram.grid
    label, scale = _axis(decoded, histogram)
    tops = histogram.counts.cumsum(0)
    if grid is None or histogram.expected is None:
        for state, (top, own) in enumerate(zip(tops, histogram.counts, strict=True)):
            axes.stairs(top, edges * scale, baseline=top - own, fill=True, color=colour(state))
    else:
        axes.stairs(tops[-1], edges * scale, fill=True, color=PALE)
        dots: dict[str, Any] = (
            {"marker": "o", "markersize": 4}
            if len(grid) <= 30 and variable.kind in ("count", "category")
            else {}
        )
        line = "" if variable.kind == "category" else "-"
        for state, expected in enumerate(histogram.expected):
            axes.plot(grid * scale, expected, color=colour(state), linewidth=1.8, linestyle=line, **dots)
        total = histogram.expected.sum(0)
        style: dict[str, Any] = (
            {"linestyle": "--", "linewidth": 1}
            if line
            else {"linestyle": "", "marker": "_", "markersize": 16}
        )
        axes.plot(grid * scale, total, color=axes.title.get_color(), **style)
        inner = (grid > edges[1]) & (grid < edges[-2])  # at the end of its range a density may be infinite
        axes.set_ylim(
            0, 1.06 * max(tops.max(), total[inner].max(initial=0), min(np.nanmax(total), 1.5 * tops.max()))
        )
    if histogram.logarithmic:
        make_logarithmic(axes.xaxis, edges[0], edges[-1])
    elif variable.kind == "angle":
        axes.set_xticks(range(-180, 181, 90), ["−180°", "−90°", "0°", "90°", "180°"])
    elif variable.kind == "category":
        names = [plain(own, 12) for own in variable.categories]
        axes.set_xticks(range(len(names)), names, rotation=90 * (sum(map(len, names)) > 36))
    elif variable.kind == "count":
        axes.locator_params("x", integer=True)
    label += f"; {counted(histogram.zeros, 'zero')} not shown" if histogram.zeros else ""
    axes.set(xlabel=label, ylabel="Rows", xlim=edges[[0, -1]] * scale)


def _axis(decoded: Decoded, histogram: Histogram) -> tuple[str, float]:
    """Its label, and the factor from the data's units to its own."""
    name, is_angle = histogram.variable.name, histogram.variable.kind == "angle"
    if not decoded.moves or name not in TITLES:
        return plain(name), np.degrees(1) if is_angle else 1
    if is_angle:
        return "Turn (left is positive)", np.degrees(1)
    if decoded.metres is None:
        return "Step", 1
    in_metres = np.median(histogram.edges) * decoded.metres < 1000
    return ("Step (m)", decoded.metres) if in_metres else ("Step (km)", decoded.metres / 1000)


def dwell_panel(decoded: Decoded, observed: np.ndarray, fitted: np.ndarray | None) -> Panel:
    return Panel("Dwell times", partial(_draw_dwell, decoded, observed, fitted), state_key(decoded.labels))


def _draw_dwell(decoded: Decoded, observed: np.ndarray, fitted: np.ndarray | None, axes: Axes) -> None:
    longest, seconds = observed.shape[1], decoded.step_seconds
    logarithmic = longest > 15 * np.quantile(decoded.bouts.length, 0.5)
    name, size = (
        time_unit(seconds * (np.sqrt(longest) if logarithmic else longest)) if seconds else ("rows", 1)
    )
    lengths = np.arange(longest) * (seconds or 1) / size
    for state, curve in enumerate(observed):
        axes.step(lengths, curve, where="post", color=colour(state), linewidth=1.8)
    if fitted is not None:
        for state, curve in enumerate(fitted):
            # Through the middle of each stair.
            axes.plot(lengths + lengths[1] / 2, curve, color=colour(state), linewidth=1.2, linestyle="--")
        lines = [Line2D([], [], color=GREY, linestyle=style) for style in ("-", "--")]
        # Beside the title, since the curves can pass through any corner.
        tight: dict[str, Any] = {
            "borderpad": 0,
            "columnspacing": 0.8,
            "handlelength": 1.5,
            "handletextpad": 0.4,
        }
        above: dict[str, Any] = {
            "loc": "lower right",
            "bbox_to_anchor": (1.03, 1),
            "ncols": 2,
            "fontsize": "small",
        }
        axes.legend(lines, ["Decoded", "Fitted"], frameon=False, **above, **tight)
    if logarithmic:
        make_logarithmic(axes.xaxis, lengths[1], lengths[-1])
    as_percent(axes)
    axes.set(xlim=(logarithmic * lengths[1] * 0.7, lengths[-1] * 1.03), ylim=(0, 1.03))
    axes.set(xlabel=f"Duration ({name})", ylabel="Bouts that last longer")

"""Colours and text that all plots share."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from movejax.fitting.description.measures import number, state_name
from movejax.report.colours import COLOURS

INK, GREY, PALE = "#22272e", "#77808a", "#d5d9de"
LONGEST_LABEL = 24


def colour(state: int | None) -> str:
    return INK if state is None else COLOURS[state % len(COLOURS)]


def pixel_colours(states: int) -> np.ndarray:
    """RGBA bytes by state, and last a clear one."""
    return (255 * to_rgba_array([*map(colour, range(states)), "none"])).round().astype(np.uint8)


def plain(text: object, longest: int = LONGEST_LABEL) -> str:
    """A user's text as Matplotlib will show it: not as mathematics, nor wider than the plot."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", str(text))
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest - 1) // 2 :]}"
    return text.replace("$", r"\$")


def state_key(labels: Sequence[Hashable]) -> tuple[tuple[str, str], ...]:
    """Each state's name and colour, for a legend."""
    return tuple((plain(state_name(label)), colour(state)) for state, label in enumerate(labels))


def make_logarithmic(axis: Axis, low: float, high: float) -> None:
    """With plain numbers, which are easier to read than powers and quicker to draw."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # ty: ignore[missing-attribute]
    axis.set_major_locator(
        LogLocator(subs=(1,) if high > 300 * low else (1, 3), numticks=5 if low < 1e-3 or high > 1e5 else 7)
    )
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))


def as_percent(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))


def time_unit(seconds: float) -> tuple[str, float]:
    """The name and the length of a unit in which this time is a handy number."""
    units = {"days": 86_400, "hours": 3600, "minutes": 60}
    return next(((name, size) for name, size in units.items() if seconds >= 3 * size), ("seconds", 1))

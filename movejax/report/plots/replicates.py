"""A parameter's bootstrap replicates, above its intervals."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from movejax.report.panels import Panel
from movejax.report.plots.estimates import family_and_state, interval_ends
from movejax.report.style import GREY, colour, plain, state_key

SHOWN = (0.005, 0.995)  # quantiles, since one wild replicate would flatten the rest
SPACING = 0.16  # of the intervals, relative to the tallest bar


def replicate_panel(
    name: str, values: np.ndarray, intervals: pd.DataFrame, labels: Sequence[Hashable]
) -> Panel:
    """`intervals` has a row for each method."""
    draw = partial(_draw, values, intervals, family_and_state(name, labels)[1])
    return Panel(plain(name, 40), draw, state_key(labels), height=2.2)


def _draw(values: np.ndarray, intervals: pd.DataFrame, state: int | None, axes: Axes) -> None:
    low, high = np.quantile(values, SHOWN, method="nearest")
    counts, edges = np.histogram(values, int(np.clip(np.sqrt(len(values)), 5, 30)), (low, high))
    axes.stairs(counts / counts.max(), edges, fill=True, color=GREY if state is None else colour(state))
    estimate, lower, upper = interval_ends(intervals)
    places, ink = -SPACING * (1 + np.arange(len(intervals))), axes.title.get_color()
    axes.hlines(places, lower, upper, ink)
    axes.plot(estimate, places, "o", color=ink, markersize=4)
    axes.set_yticks(places, list(intervals.index))
    axes.set_ylim(places[-1] - SPACING, 1.03)
    axes.tick_params("y", length=0)
    axes.spines["left"].set_visible(False)

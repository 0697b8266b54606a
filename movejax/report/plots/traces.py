"""A posterior's draws in order, chain by chain, beside their distribution."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from movejax.report.panels import Panel
from movejax.report.plots.estimates import family_and_state
from movejax.report.style import GREY, colour, plain, state_key

MOST_DRAWS = 1000  # of a chain; longer ones are thinned
MARGIN = 0.18  # the width of the histogram, relative to the trace


def trace_panels(draws: Mapping[str, np.ndarray], labels: Sequence[Hashable]) -> list[Panel]:
    """Each parameter's draws are shaped [chains, draws]."""
    return [
        Panel(
            plain(name, 40),
            partial(_draw, own, family_and_state(name, labels)[1]),
            state_key(labels),
            height=2.0,
        )
        for name, own in draws.items()
    ]


def _draw(draws: np.ndarray, state: int | None, axes: Axes) -> None:
    """Chains are shades of the state's colour."""
    base, count = np.array(to_rgb(GREY if state is None else colour(state))), draws.shape[1]
    kept = np.arange(0, count, -(-count // MOST_DRAWS))
    edges = np.histogram_bin_edges(draws, 24)
    densities = np.array([np.histogram(chain, edges)[0] for chain in draws])
    widths = count * (1.02 + MARGIN * densities / densities.max())
    for chain, width, darkness in zip(draws, widths, np.linspace(0, 0.65, len(draws)), strict=True):
        shade = tuple(base * (1 - darkness))
        axes.plot(kept + 1, chain[kept], color=shade, linewidth=0.4, alpha=0.7, rasterized=True)
        axes.plot(width.repeat(2), edges.repeat(2)[1:-1], color=shade, linewidth=0.9)
    axes.set_xticks([1, count // 2, count])
    axes.set(xlabel="Draw", xlim=(0, count * (1.04 + MARGIN)))

"""Plots and the HTML report of any result. Results offer these as `plot`, `plot_kinds` and `report`."""

from movejax.report.colours import COLOURS
from movejax.report.rendering import page, plot, plot_kinds, snippet, write

__all__ = ["COLOURS", "page", "plot", "plot_kinds", "snippet", "write"]

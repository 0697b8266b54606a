"""Pseudo-residuals against the normal distribution, and against their own past."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from movejax.fitting.description.residual_checks import ResidualCheck
from movejax.report.panels import Panel
from movejax.report.style import GREY, PALE, plain

# Variables differ in shape, since colours belong to states.
MARKS: tuple[dict[str, Any], ...] = (
    {"marker": "o", "markersize": 3.5, "markeredgewidth": 0},
    {"marker": "x", "markersize": 4, "color": GREY},
)


def residual_panels(checks: Sequence[ResidualCheck]) -> list[Panel]:
    pairs = [checks[at : at + len(MARKS)] for at in range(0, len(checks), len(MARKS))]
    drawings = {"Residual quantiles": _draw_quantiles, "Residual autocorrelation": _draw_autocorrelation}
    return [Panel(title, partial(draw, pair)) for pair in pairs for title, draw in drawings.items()]


def _draw_quantiles(checks: Sequence[ResidualCheck], axes: Axes) -> None:
    reach = max(check.theoretical[-1] for check in checks)
    axes.plot([-reach, reach], [-reach, reach], color=PALE, linewidth=3)
    _mark(axes, checks, [(check.theoretical, check.observed) for check in checks], "upper left")
    axes.set(xlabel="Standard normal quantile", ylabel="Pseudo-residual")


def _draw_autocorrelation(checks: Sequence[ResidualCheck], axes: Axes) -> None:
    chance = 1.96 / np.sqrt(min(check.count for check in checks))
    axes.axhspan(-chance, chance, color=PALE, alpha=0.6, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.6)
    points = [(np.arange(len(check.autocorrelation)) + 1, check.autocorrelation) for check in checks]
    _mark(axes, checks, points, "upper right")
    low, high = axes.get_ylim()
    axes.locator_params("x", integer=True)
    axes.set(
        xlabel="Lag (rows)",
        ylabel="Correlation",
        ylim=(min(low, -0.15), max(high + 0.12 * (high - low), 0.3)),
    )


def _mark(axes: Axes, checks: Sequence[ResidualCheck], points: Sequence[tuple], corner: Any) -> None:
    ink: dict[str, Any] = {"color": axes.title.get_color()}
    marks = [
        axes.plot(*own, linestyle="", **(ink | mark))[0] for own, mark in zip(points, MARKS, strict=False)
    ]
    axes.legend(
        marks, [plain(check.name) for check in checks], loc=corner, frameon=False, ncols=2, handletextpad=0.1
    )

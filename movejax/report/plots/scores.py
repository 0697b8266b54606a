"""How well labels are recovered: confusion, calibration, and models side by side."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from movejax.report.panels import Panel
from movejax.report.style import GREY, INK, PALE, as_percent, colour, plain

MOST_WRITTEN = 8  # states, beyond which the cells are too small for numbers


def confusion_panel(title: str, counts: pd.DataFrame) -> Panel:
    return Panel(plain(title, 40), partial(_draw_confusion, counts), height=3.4)


def _draw_confusion(table: pd.DataFrame, axes: Axes) -> None:
    """Each true state's row is shared out among the decoded ones, in their colours."""
    counts = table.to_numpy(float)
    shares, size = counts / np.maximum(counts.sum(1, keepdims=True), 1), len(counts)
    tints = 1 - shares[..., None] * (1 - np.array([to_rgb(colour(state)) for state in range(size)]))
    axes.pcolormesh(
        np.arange(size + 1) - 0.5, np.arange(size + 1) - 0.5, tints, edgecolors=PALE, linewidth=0.5
    )
    for true, decoded in np.ndindex(counts.shape if size <= MOST_WRITTEN else (0, 0)):
        text = f"{shares[true, decoded]:.0%}" + f"\n{counts[true, decoded]:,.0f}" * (size <= 5)
        ink = "white" if tints[true, decoded] @ [0.3, 0.6, 0.1] < 0.5 else INK
        axes.text(decoded, true, text, color=ink, ha="center", va="center")
    names = [plain(name, 14) for name in table.index]
    axes.set_xticks(range(size), names, rotation=90 * (max(map(len, names)) * size > 36))
    axes.set_yticks(range(size), names)
    axes.set(xlabel="Decoded as", ylabel="Labelled as", ylim=(size - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(visible=False)


def calibration_panel(title: str, reliability: pd.DataFrame) -> Panel:
    return Panel(plain(title, 40), partial(_draw_calibration, reliability), height=3.4)


def _draw_calibration(reliability: pd.DataFrame, axes: Axes) -> None:
    used = reliability[reliability["steps"] > 0]
    axes.plot([0, 1], [0, 1], color=PALE, linewidth=3)
    areas = 8 + 160 * np.sqrt(used["steps"] / used["steps"].max())
    axes.scatter(
        used["confidence"], used["accuracy"], areas, axes.title.get_color(), linewidths=0, alpha=0.8, zorder=3
    )
    as_percent(axes)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:.0%}")
    axes.set(xlabel="Probability given to the decoded state", ylabel="Steps decoded rightly")
    axes.set(xlim=(max(used["confidence"].min() - 0.1, 0), 1.04), ylim=(0, 1.06))


def score_panel(title: str, by_model: Mapping[str, np.ndarray]) -> Panel:
    """Each model's score in every split, and their mean."""
    return Panel(title, partial(_draw_scores, by_model), height=max(2.2, 1.1 + 0.3 * len(by_model)))


def _draw_scores(by_model: Mapping[str, np.ndarray], axes: Axes) -> None:
    for place, scores in enumerate(by_model.values()):
        axes.plot(scores, np.full(len(scores), place), "|", color=GREY, alpha=0.6)
        axes.plot(np.nanmean(scores), place, "o", color=axes.title.get_color())
    axes.set_yticks(range(len(by_model)), [plain(name) for name in by_model])
    axes.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    axes.set(xlabel="Each split, and the mean", ylim=(len(by_model) - 0.5, -0.5))

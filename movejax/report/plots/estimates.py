"""Estimates with their intervals: of one result, or across a batch."""

import re
from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from movejax.models.formulas.design import INTERCEPT
from movejax.report.panels import Panel
from movejax.report.style import GREY, colour, make_logarithmic, plain, state_key

MOST_NAMED = 30  # rows of a plot that get a label each
MOST_DRAWN = 400


def family_and_state(parameter: str, labels: Sequence[Hashable]) -> tuple[str, int | None]:
    """`step.mean[2]` is `step.mean` of the second state; a move from a state to itself is that state's."""
    for state, label in enumerate(labels):
        if f"[{label},{label}]" in parameter:
            return parameter.replace(f"[{label},{label}]", " (staying)", 1), state
        if found := re.search(rf"\[{re.escape(str(label))}(?:\]|(,.*?)\])", parameter):
            rest = f"[·{found[1]}]" if found[1] else ""
            return parameter[: found.start()] + rest + parameter[found.end() :], state
    return parameter, None


def interval_panel(title: str, table: pd.DataFrame) -> Panel:
    """One line for each row of a table of estimates."""
    height = float(np.clip(1.1 + 0.22 * len(table), 1.8, 3.1 if len(table) > MOST_NAMED else 7))
    return Panel(plain(title, 40), partial(_draw_intervals, table), height=height)


def interval_ends(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The estimates and the ends, with an angle's interval carried on past ±π."""
    estimate, lower, upper = (table[name].to_numpy(float) for name in ("estimate", "lower", "upper"))
    turn = 2 * np.pi * (lower > upper)
    return estimate, lower - turn * (estimate < lower), upper + turn * (estimate > upper)


def _draw_intervals(table: pd.DataFrame, axes: Axes) -> None:
    places = np.arange(len(table))
    estimate, lower, upper = interval_ends(table)
    ink = axes.title.get_color()
    if len(table) > MOST_NAMED:
        firsts = places[:: 1 + len(places) // MOST_DRAWN]
        band = np.fmin.reduceat(lower, firsts), np.fmax.reduceat(upper, firsts)
        axes.fill_between(firsts + 1, *band, color=GREY, alpha=0.3, linewidth=0)
        axes.plot(places + 1, estimate, color=ink, linewidth=0.8, rasterized=True)
        axes.set(xlabel="Position", ylabel="Estimate")
    else:
        axes.hlines(places, lower, upper, GREY)
        axes.plot(estimate, places, "o", color=ink, markersize=4)
        axes.set_yticks(places, [plain(name) for name in table.index])
        axes.set(xlabel="Estimate", ylim=(len(table) - 0.5, -0.5))


def batch_panels(estimates: pd.DataFrame, labels: Sequence[Hashable]) -> list[Panel]:
    """From a table indexed by id and parameter: a panel for each family, with the states in their colours."""
    families: dict[str, dict[int | None, pd.DataFrame]] = {}
    ids, titles = estimates.index.unique(0), {}
    for parameter, table in estimates.groupby(level=1, sort=False):
        family, state = family_and_state(str(parameter), labels)
        if not (len(labels) == 2 and family.startswith("transition[")):  # what staying leaves over
            titles[family] = family if family in families else parameter
            families.setdefault(family, {})[state] = table.droplevel(1).reindex(ids)
    height = max(2.2, 1.1 + 0.22 * len(ids)) if len(ids) <= MOST_NAMED else 3.1
    return [
        Panel(plain(titles[family], 40), partial(_draw_batch, members), state_key(labels), height=height)
        for family, members in families.items()
    ]


def individual_panels(effects: pd.DataFrame, labels: Sequence[Hashable]) -> list[Panel]:
    """From the `effects` of a fit."""
    panels = []
    for _, table in effects.groupby(["term", "factor"], sort=False):
        term, factor = table[["term", "factor"]].iloc[0]
        names = table["parameter"] + ("" if term == INTERCEPT else f".{term}") + f" by {factor}"
        panels += batch_panels(table.set_index([table["level"], names]), labels)
    return panels


def _draw_batch(members: dict[int | None, pd.DataFrame], axes: Axes) -> None:
    """Few tracks are named. Many are ranked, each state by itself."""
    everything = pd.concat(members.values())
    count = len(everything) // len(members)
    named = count <= MOST_NAMED
    for position, (state, table) in enumerate(members.items()):
        if named:
            places = np.arange(count) + 0.5 * ((position + 0.5) / len(members) - 0.5)
        else:
            table = table.dropna(subset="estimate").sort_values("estimate")
            picks = np.unique(np.linspace(0, len(table) - 1, min(len(table), MOST_DRAWN)).round().astype(int))
            table, places = table.iloc[picks], 100 * (picks + 0.5) / max(len(table), 1)
        own = GREY if state is None else colour(state)
        estimate, lower, upper = interval_ends(table)
        axes.hlines(places, lower, upper, own, alpha=0.7 if named else 0.2, rasterized=not named)
        axes.plot(estimate, places, "o", color=own, markersize=4 if named else 2, rasterized=not named)
    if named:
        axes.set_yticks(range(count), [plain(name, 16) for name in everything.index[:count]])
        axes.set_ylim(count - 0.5, -0.5)
    else:
        axes.set(ylabel="Rank (%)", ylim=(0, 100))
    _frame(axes, everything)


def _frame(axes: Axes, table: pd.DataFrame) -> None:
    """Around all estimates and most intervals, since one vast interval would flatten the rest."""
    estimates = table["estimate"].dropna()
    low = np.fmin(estimates.min(), table["lower"].quantile(0.25))
    high = np.fmax(estimates.max(), table["upper"].quantile(0.75))
    if low > 0 and estimates.max() > 100 * estimates.quantile(0.25):
        make_logarithmic(axes.xaxis, low, high)
        axes.set_xlim(low / 2, high * 2)
    elif 0 < high - low < np.inf:
        left, right = axes.get_xlim()
        axes.set_xlim(max(left, low - 0.3 * (high - low)), min(right, high + 0.3 * (high - low)))
    axes.set_xlabel("Estimate and 95% interval")

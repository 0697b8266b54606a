"""Covariate effects, with 95% bands."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from movejax.fitting.description.effects import Effect
from movejax.fitting.description.measures import state_name
from movejax.report.panels import Panel
from movejax.report.style import as_percent, colour, plain, state_key


def effect_panel(effect: Effect, labels: Sequence[Hashable], unit: str | None) -> Panel:
    detail = f" ({plain(effect.detail, 12)})" if effect.detail else ""
    title, measure = plain(effect.quantity) + detail, plain(effect.quantity)
    if effect.quantity == "stationary":
        title, measure = "Time in each state", "Long-run share"
    elif effect.quantity == "transition":
        title = f"Leaving {plain(state_name(effect.detail))}" if effect.detail else "Leaving each state"
        measure = "Probability, by next state" if effect.detail else "Probability at each row"
    elif unit and effect.quantity in ("step.mean", "step.sd", "step.scale", "sigma_x", "sigma_y"):
        measure += f" ({plain(unit)})"
    return Panel(title, partial(_draw, effect, measure), state_key(labels))


def _draw(effect: Effect, measure: str, axes: Axes) -> None:
    places = np.arange(len(effect.values)) if effect.is_factor else effect.values
    for position, curve in enumerate(effect.curves):
        own = colour(curve.target if effect.quantity == "transition" and effect.detail else curve.state)
        estimate, lower, upper = (curve.table[name].to_numpy() for name in ("estimate", "lower", "upper"))
        if effect.is_angle:
            # Round the circle, an interval may run from near π to near −π.
            below, above = (estimate - lower) % (2 * np.pi), (upper - estimate) % (2 * np.pi)
            estimate = estimate if effect.is_factor else np.unwrap(estimate)
            lower, upper = estimate - below, estimate + above
        if effect.is_factor:
            shifted = places + 0.4 * ((position + 0.5) / len(effect.curves) - 0.5)
            axes.vlines(shifted, lower, upper, own)
            axes.plot(shifted, estimate, "o", color=own, markersize=4)
        else:
            axes.fill_between(places, lower, upper, color=own, alpha=0.2, linewidth=0)
            if not effect.is_angle:
                axes.plot(places, curve.individuals.T, color=own, linewidth=0.5, alpha=0.6)
            axes.plot(places, estimate, color=own, linewidth=1.8)
    if effect.is_factor:
        names = [plain(value, 12) for value in effect.values]
        axes.set_xticks(places, names, rotation=90 * (sum(map(len, names)) > 32))
    axes.margins(x=0.15 * effect.is_factor)
    if effect.quantity in ("stationary", "transition"):
        as_percent(axes)
        axes.set_ylim(0, 1 if effect.quantity == "stationary" else min(axes.get_ylim()[1], 1))
    axes.set(xlabel=plain(effect.covariate, 40), ylabel=measure)

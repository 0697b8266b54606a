"""Starting values from a quick fit with a simpler state process.

A Markov chain is ten times cheaper than explicit dwell times, and has fewer false optima.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from jax import Array

from movejax.fitting import horizon
from movejax.inference.batching import together
from movejax.inference.compiling import compiled
from movejax.inference.surface import ROUGHLY, Climb
from movejax.models.model import Model
from movejax.models.parameters.layout import Layout
from movejax.models.problem import Problem
from movejax.models.processes.base import Process


def pilot_values(problem: Problem, sound: Callable[[Problem, list[Climb]], list[Climb]]) -> dict[str, Any]:
    """By name, as a user would give them, from the best of the climbs that `sound` keeps.

    Empty for a process that is already the simplest. Any other also gets a horizon to suit its bouts.
    """
    model, process = problem.specification.model, problem.specification.likelihood.process
    simpler = process.simpler()
    if simpler is None or not problem.surface.coordinates.size:
        return {}
    pilot = Problem(_with_process(model, simpler), copy.copy(problem.series.rows))
    surface, rng = pilot.preview() or pilot.surface, np.random.default_rng(0)
    points = [pilot.first_start({}), *pilot.random_starts(rng, 2 * len(model.states.labels))]
    climbs = sound(pilot, together([partial(surface.climb, point, tolerance=ROUGHLY) for point in points]))
    if not climbs:
        return {}
    climb = max(climbs, key=lambda own: own.loglik)
    coefficients, layout = pilot.inspector.in_order(climb).coefficients, pilot.specification.layout
    values = {}
    for name, (position, constraint) in layout.coefficients.items():
        if not name.startswith(("beta[", "initial[")):
            value = constraint.constrain(coefficients[position : position + 1])
            with np.errstate(divide="ignore"):
                if np.isfinite(constraint.unconstrain(value)):  # not rounded onto the end of its range
                    values[name] = value[0]
    transition = np.asarray(compiled(_transition, layout)(coefficients))
    problem.adopt(horizon.guessed(problem.specification, transition))
    return values | process.start_like(transition)


def _transition(layout: Layout, coefficients: Array) -> Array:
    return layout.values(coefficients, None)["transition"][..., 0]


def _with_process(model: Model, process: Process) -> Model:
    """Of the restrictions on the state process, only forbidden moves carry over."""
    own = ("beta", *(block.name for block in model.process.blocks(model.states, model.fixed)))
    prefixes = tuple(name + mark for name in own for mark in "[.")

    def observed(name: str) -> bool:
        return not (name + ".").startswith(prefixes)

    labels = model.states.labels
    moves = {f"transition[{source},{target}]" for source in labels for target in labels if source != target}
    twin = copy.copy(model)
    twin.process = process
    twin.fixed = {n: value for n, value in model.fixed.items() if observed(n) or (n in moves and value == 0)}
    twin.shared = [group for group in model.shared if all(map(observed, group))]
    return twin

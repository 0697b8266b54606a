"""States and observations drawn on given rows, before any error of measurement."""

import cmath
from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting import horizon
from movejax.inference.compiling import compiled
from movejax.models.formulas.design import covariates
from movejax.models.likelihood import Likelihood
from movejax.models.observations.base import HostValues
from movejax.models.rows import CLOCK, GEOMETRY, Rows
from movejax.models.specification import Specification
from movejax.tracks.geometry import walk

POSITIONAL = {"x", "y", *GEOMETRY}


class Drawn(NamedTuple):
    columns: dict[str, np.ndarray]  # with x and y in place of the steps and turns of tracks
    states: np.ndarray
    values: HostValues  # the observation model's parameters, in each row's state


def inputs(specification: Specification) -> list[str]:
    """The columns that drawing reads."""
    return list(dict.fromkeys([*specification.variables, *specification.likelihood.observation.conditions]))


def recorded(specification: Specification) -> pd.DataFrame:
    """The training data's `inputs`, but for those that follow from the times."""
    training = specification.training
    names = [name for name in inputs(specification) if name not in CLOCK or name in training.frame]
    return covariates(training, names, specification.model.tz)[0]


def draw(
    specification: Specification, coefficients: np.ndarray, rows: Rows, rng: np.random.Generator
) -> Drawn:
    """The frame of `rows` holds the `inputs`. The coefficients include any random effects."""
    _check(specification, rows)
    # Steps and turns that are only covariates are those of the frame, not of positions yet to be drawn.
    given = replace(rows, tracks=None) if {*GEOMETRY} & {*specification.variables} else rows
    arrays = specification.likelihood.pack(specification.schedule(rows, specification.designs(given)))
    likelihood = horizon.simulating(specification, coefficients, arrays).likelihood
    key = jax.random.key(rng.integers(2**63))
    path, values = compiled(Likelihood.draw_states, likelihood)(coefficients, arrays, key)
    path, in_state = likelihood.unpack(path, len(rows)), {}
    for block in likelihood.observation.blocks(specification.model.states):
        value = np.broadcast_to(likelihood.unpack(values[block.name], len(rows)), (*block.shape, len(rows)))
        in_state[block.name] = value[path, ..., np.arange(len(rows))].T if block.axes else value
    columns = likelihood.observation.sample(rng, in_state, rows)
    if rows.tracks is not None and columns.keys() >= {*GEOMETRY}:
        columns = _positions(rng, columns.pop("step"), columns.pop("turn"), rows) | columns
    return Drawn(columns, np.array(specification.model.states.labels)[path], in_state)


def _check(specification: Specification, rows: Rows) -> None:
    observation, variables = specification.likelihood.observation, {*specification.variables}
    outcomes = {*observation.outcomes}
    moves = rows.tracks is not None and bool(outcomes & {"x", "y"} or outcomes >= {*GEOMETRY})
    implied = POSITIONAL - outcomes if moves else set()
    if circular := (variables & outcomes) | (implied & {*inputs(specification)}):
        raise InputError(
            f"Cannot simulate: the model takes {min(circular)} as given, but that depends on the "
            "track being drawn. Copy it to a column of another name, and fit with that."
        )
    is_factor = "id" in variables - {*specification.groups}
    if is_factor and not {*rows.ids.categories} <= {*specification.training.ids.categories}:
        raise InputError("A formula uses id, so there can be no more simulated tracks than fitted ones.")


def _positions(
    rng: np.random.Generator, steps: np.ndarray, turns: np.ndarray, rows: Rows
) -> dict[str, np.ndarray]:
    """A walk that sets off in a random direction at each start and after each step of zero."""
    moves, fresh = (steps * np.exp(1j * turns)).tolist(), rng.uniform(-np.pi, np.pi, len(steps)).tolist()

    def next_move(row: int, arriving: complex) -> complex:
        return moves[row] * (arriving / abs(arriving) if arriving else cmath.rect(1, fresh[row]))

    path = walk(complex(*np.array(rows.positions)[:, 0]), rows.starts, next_move, rows.geographic)
    return {"x": path.real, "y": path.imag}

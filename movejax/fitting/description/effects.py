"""How each covariate changes the parameters, with the others held at typical values."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from movejax.inference.constraints import angle
from movejax.models.formulas.design import covariates
from movejax.models.specification import Specification

POINTS = 60
MOST_LEVELS = 30
MOST_INDIVIDUALS = 15


class Curve(NamedTuple):
    state: int | None  # that gives it its colour
    target: int | None  # of a transition
    table: pd.DataFrame  # estimate, lower and upper at each value
    individuals: np.ndarray  # [level of a random effect, value]: the estimates


class Effect(NamedTuple):
    covariate: str
    values: np.ndarray
    is_factor: bool
    is_angle: bool  # the quantity
    quantity: str  # a block, "stationary", or "transition"
    detail: str  # what sets it apart from others of that quantity
    curves: list[Curve]


def covariates_of(specification: Specification) -> list[str]:
    return [name for name in specification.variables if name not in specification.groups]


def effects(specification: Specification, predict: Callable[[pd.DataFrame], pd.DataFrame]) -> list[Effect]:
    training = covariates(specification.training, specification.variables, specification.model.tz)[0]
    factors = {name for coding in specification.codings.values() for name in coding.levels}
    angles = {block.name for block in specification.layout.blocks.values() if block.constraint == angle}
    group = next(iter(specification.groups), None)
    levels = [None, *training[group].drop_duplicates()[:MOST_INDIVIDUALS]] if group else [None]
    found = []
    for name in covariates_of(specification):
        column = training[name]
        is_factor = name in factors or column.dtype.kind not in "fiu"
        if is_factor:
            values = np.array(sorted(column.value_counts().loc[lambda n: n > 0].index[:MOST_LEVELS]), object)
        else:
            values = np.linspace(*column.quantile([0.005, 0.995]), POINTS)
        # Padded to one length, so that all covariates share compiled code.
        grid = pd.DataFrame({name: np.tile(np.resize(values, POINTS), len(levels))}).infer_objects()
        table = predict(
            grid.assign(**{group: np.repeat(np.array(levels, object), POINTS)}) if group else grid
        )
        tables = {str(parameter): own for parameter, own in table.groupby("parameter", sort=False)}
        for quantity, detail, members in _groups(specification):
            curves = [_curve(state, target, tables[entry], len(values)) for entry, state, target in members]
            if any(_changes(curve.table["estimate"].to_numpy()) for curve in curves):
                found.append(Effect(name, values, is_factor, quantity in angles, quantity, detail, curves))
    return found


def _curve(state: int | None, target: int | None, table: pd.DataFrame, count: int) -> Curve:
    """The population's rows come first, then each individual's."""
    estimates = table["estimate"].to_numpy().reshape(-1, POINTS)[:, :count]
    return Curve(state, target, table[:count], estimates[1:][(estimates[1:] != estimates[0]).any(1)])


def _changes(estimates: np.ndarray) -> bool:
    return bool(np.ptp(estimates) > 1e-9 * np.abs(estimates).max())


def _groups(
    specification: Specification,
) -> Iterator[tuple[str, str, list[tuple[str, int | None, int | None]]]]:
    """The parameters that share a panel, each with its state and the state that it leads to."""
    labels = specification.model.states.labels
    yield "stationary", "", [(f"stationary[{label}]", state, None) for state, label in enumerate(labels)]
    for block in specification.layout.blocks.values():
        if block.name == "initial" or not block.varies:
            continue
        names = np.array(block.entry_names).reshape(block.shape)
        if block.name == "transition":
            moves = [(str(names[a, b]), a, b) for a, b in np.ndindex(names.shape) if a != b]
            yield from (
                [("transition", "", list(moves))]
                if len(labels) == 2
                else (
                    ("transition", str(label), [move for move in moves if move[1] == state])
                    for state, label in enumerate(labels)
                )
            )
        elif not block.axes:
            yield block.name, "", [(block.name, None, None)]
        else:
            details = block.axes[1].labels if len(block.axes) > 1 else [""]
            for detail, column in zip(details, names.reshape(len(names), -1).T, strict=True):
                owners = zip(column, block.axes[0].states or (), strict=True)
                yield block.name, str(detail), [(str(entry), state, None) for entry, state in owners]

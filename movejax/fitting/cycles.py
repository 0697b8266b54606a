"""Covariates that tick round like a clock, and the stretch of history that makes whole cycles of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from movejax.models.formulas.syntax import parse
from movejax.models.specification import Specification

LONG_HISTORY = 2000  # rows, where cycles are not a whole number of them
LONGEST_HISTORY = 10_000


class Clock(NamedTuple):
    tick: float  # its advance from one row to the next
    lowest: float
    span: float | None  # after which it starts again from `lowest`; None if it only rises

    def earlier(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        back = values - self.tick * rows
        if self.span is None:
            return back
        return np.where(rows > 0, self.lowest + np.round(back - self.lowest, 9) % self.span, values)


def clocks(specification: Specification, training: pd.DataFrame) -> tuple[dict[str, Clock], int]:
    """Those in cyclic terms of the state process, and the number of rows after which all repeat."""
    model = specification.model
    formulas = {f for block in model.process.blocks(model.states, model.fixed) for f in block.formulas if f}
    cycles = {cycle for formula in formulas for cycle in parse(formula).cycles}
    found, history = {}, 1
    for name in sorted({name for name, _ in cycles}):
        if clock := _clock(training[name].to_numpy(float), specification.training.starts):
            periods = [clock.span] if clock.span else [period for own, period in cycles if own == name]
            found[name], history = clock, math.lcm(history, _rows_in(periods, clock.tick))
    return found, min(history, LONGEST_HISTORY)


def _clock(values: np.ndarray, starts: np.ndarray) -> Clock | None:
    """None for a direction or a season's label, which is cyclic but does not tick."""
    changes = np.diff(values)[~starts[1:]]
    rises, falls = changes[changes > 0], changes[changes < 0]
    if not len(rises):
        return None
    tick = float(np.median(rises))
    span = float(np.median(tick - falls)) if len(falls) else None
    if np.mean(np.abs(np.where(changes < 0, changes + (span or 0), changes) - tick) <= 0.25 * tick) < 0.8:
        return None
    return Clock(tick, 0 if span and 0 <= values.min() <= values.max() < span else values.min(), span)


def _rows_in(periods: Sequence[float], tick: float) -> int:
    rows = [period / tick for period in periods]
    if all(abs(count - round(count)) < 1e-3 * count for count in rows):
        return math.lcm(*map(round, rows))
    return LONG_HISTORY

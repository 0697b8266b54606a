"""A model at its estimates on some data: the states, and the parameters row by row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from movejax.distributions import Categorical, Distribution
from movejax.distributions.base import ANGLES
from movejax.fitting.description.decoded import Decoded, Variable
from movejax.fitting.measurement import positions
from movejax.fitting.results import decoding
from movejax.inference.compiling import compiled
from movejax.inference.constraints import wrap
from movejax.models.observations.correlated_walk import CorrelatedWalk
from movejax.models.observations.function import FunctionObservation
from movejax.models.observations.streams import Stream, Streams
from movejax.models.parameters.layout import Layout
from movejax.models.rows import Rows
from movejax.models.specification import Series, Specification


@dataclass
class Fitted:
    specification: Specification
    coefficients: np.ndarray
    series: Series
    table: pd.DataFrame | None = None  # the decoded states, if not those at the coefficients

    @cached_property
    def decoded(self) -> Decoded:
        table = self.table
        if table is None:
            table = decoding.decode(self.specification, self.coefficients, self.series, "viterbi")
        rows, labels = self.series.rows, self.specification.model.states.labels
        scored = self.series.arrays["seen"] > 0
        if not self.is_latent:
            return Decoded.of(table, rows, labels, self._variables(), scored)
        fixes = positions.fixes(self.specification, self.coefficients, self.series)
        return Decoded.of(table, _corrected(rows, table), labels, {}, scored, fixes)

    @property
    def is_latent(self) -> bool:
        """Whether the true positions are, so that the series holds only a guide to them."""
        return positions.has_latent_positions(self.series)

    @property
    def walk(self) -> CorrelatedWalk | None:
        """The observation model, if this is an HMMM."""
        observation = self.specification.likelihood.observation
        return observation if isinstance(observation, CorrelatedWalk) else None

    @property
    def streams(self) -> dict[str, Stream]:
        observation = self.specification.likelihood.observation
        return {own.column: own for own in observation.streams} if isinstance(observation, Streams) else {}

    @property
    def has_densities(self) -> bool:
        """Whether the model says how each of its variables is distributed."""
        return bool(self.walk or self.streams) and not self.is_latent

    @property
    def has_cdfs(self) -> bool:
        if isinstance(observation := self.specification.likelihood.observation, FunctionObservation):
            return bool(observation.cdfs)
        families = (getattr(own.distribution, "base", own.distribution) for own in self.streams.values())
        return bool(self.walk or self.streams) and all(
            type(own).cdf is not Distribution.cdf for own in families
        )

    @cached_property
    def values(self) -> dict[str, Any]:
        """NumPy arrays by block, shaped [*block.shape, rows or 1]."""
        values = compiled(Layout.values, self.specification.layout)(
            self.coefficients, self.series.arrays.get("design")
        )
        return {name: np.asarray(value) for name, value in values.items()}

    def residuals(self) -> dict[str, np.ndarray]:
        return decoding.residuals(self.specification, self.coefficients, self.series, seed=0)

    def _variables(self) -> dict[str, Variable]:
        """None for the HMMM, which is described by steps and turns."""
        if self.walk:
            return {}
        streams = self.streams
        return {name: _variable(name, y, streams.get(name)) for name, y in self.series.observed.items()}


def _corrected(rows: Rows, table: pd.DataFrame) -> Rows:
    """With no position where the steps on both sides have no fix: there the mean track is invented."""
    assert rows.tracks is not None
    has_fixes = table["fixes"].to_numpy() > 0
    anchored = has_fixes | (np.roll(has_fixes, 1) & ~rows.starts)
    frame = rows.frame.assign(x=table["x"].where(anchored), y=table["y"].where(anchored))
    return Rows(frame, rows.starts, replace(rows.tracks, frame=frame), rows.step, rows.notes)


def _variable(name: str, values: np.ndarray, stream: Stream | None) -> Variable:
    distribution = stream.distribution if stream else None
    if isinstance(distribution, Categorical):
        return Variable(name, values, "category", distribution.categories)
    if distribution.support is ANGLES if distribution else name == "turn":
        return Variable(name, wrap(values), "angle")
    return Variable(name, values, "count" if distribution and distribution.support.discrete else "number")


def typical_rows(weights: np.ndarray, count: int) -> np.ndarray:
    """`count` row numbers, spread evenly through the total weight."""
    running = (weights + 1e-300).cumsum()
    return np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])

"""Decoded rows with what was measured in them: all that a description needs of any model."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from movejax.models.rows import Rows
from movejax.tracks.crs import metres_per_unit


class Variable(NamedTuple):
    name: str
    values: np.ndarray  # one a row; NaN where missing
    kind: Literal["number", "angle", "count", "category"] = "number"
    categories: Sequence[Hashable] = ()


class Bouts(NamedTuple):
    first: np.ndarray  # row
    length: np.ndarray  # in rows; of uneven ones, in typical steps
    state: np.ndarray
    began_earlier: np.ndarray  # a segment starts with it
    cut_short: np.ndarray  # a segment ends with it


@dataclass
class Decoded:
    rows: Rows
    labels: tuple[Hashable, ...]
    probabilities: np.ndarray  # [states, rows]; zero where a row has no state
    path: np.ndarray  # positions in `labels`; −1 where a row has no state
    modelled: Mapping[str, Variable] = field(default_factory=dict)
    fixes: pd.DataFrame | None = None  # the raw ones, if the rows hold corrected positions
    scored: np.ndarray | None = None  # the rows that a likelihood counted

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        rows: Rows,
        labels: Sequence[Hashable],
        modelled: Mapping[str, Variable],
        scored: np.ndarray,
        fixes: pd.DataFrame | None = None,
    ) -> Self:
        """From the result of a `decode()` of these rows."""
        table = table if rows.order is None else table.iloc[rows.order]
        probabilities = np.nan_to_num(table[[f"p_{label}" for label in labels]].to_numpy(float).T)
        path = pd.Index(labels).get_indexer(table["state"])
        return cls(rows, tuple(labels), probabilities, path, modelled, fixes, scored)

    @property
    def moves(self) -> bool:
        """Whether the states are about movement, and not only about other columns of the tracks."""
        return self.rows.tracks is not None and (not self.modelled or "step" in self.modelled)

    @cached_property
    def variables(self) -> dict[str, Variable]:
        if not self.moves or self.modelled:
            return dict(self.modelled)
        steps, turns = self.rows.displacements.steps, self.rows.displacements.turns
        if self.rows.step is None and self.step_seconds:  # as if each had taken the typical time
            steps = steps * self.step_seconds / (3600 * self.rows.hours)
        return {"step": Variable("step", steps), "turn": Variable("turn", turns, "angle")}

    @cached_property
    def seen(self) -> np.ndarray:
        """The rows in which something was observed."""
        if self.scored is not None:
            return self.scored
        return np.any([~np.isnan(own.values) for own in self.variables.values()], 0) & (self.path >= 0)

    @cached_property
    def shares(self) -> np.ndarray:
        totals = self.probabilities @ self.seen
        return totals / totals.sum()

    @cached_property
    def bouts(self) -> Bouts:
        starts = self.rows.starts | np.roll(self.path < 0, 1)
        first = np.flatnonzero(starts | (self.path != np.roll(self.path, 1)))
        ends = np.append(first[1:], len(starts))
        cut_short = np.append(starts | (self.path < 0), True)[ends]
        lengths = ends - first
        if self.rows.step is None and self.step_seconds:
            steps = np.nan_to_num(self.rows.hours * 3600 / self.step_seconds, nan=1)
            lengths = np.add.reduceat(steps, first).round().clip(1).astype(int)
        kept = self.path[first] >= 0
        return Bouts(*(a[kept] for a in (first, lengths, self.path[first], starts[first], cut_short)))

    @property
    def metres(self) -> float | None:
        """In the unit of distance, if that is known."""
        tracks = self.rows.tracks
        if tracks is None or tracks.unit is None:
            return None
        return 1000 if tracks.geographic else metres_per_unit(str(tracks.crs))

    @cached_property
    def step_seconds(self) -> float | None:
        step = self.rows.typical_step
        return None if step is None else step.total_seconds()

    def quantiles(self, values: np.ndarray, levels: Sequence[float]) -> np.ndarray:
        """[states, levels], with each row counted by its probability of the state. NaN for an empty one."""
        known = np.flatnonzero(~np.isnan(values))  # a single NaN makes NumPy's sort several times slower
        order = known[np.argsort(values[known])]
        result = np.full((len(self.labels), len(levels)), np.nan)
        for state, weights in enumerate(self.probabilities):
            running = weights[order].cumsum()
            if len(order) and running[-1] >= 0.5:
                result[state] = values[order[np.searchsorted(running, np.multiply(levels, running[-1]))]]
        return result

    def means(self, values: np.ndarray) -> np.ndarray:
        """By state, weighted likewise."""
        known = ~np.isnan(values)
        totals = self.probabilities @ known
        return self.probabilities @ np.where(known, values, 0) / np.where(totals >= 0.5, totals, np.nan)

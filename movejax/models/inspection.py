"""What the states are like where a climb ended: in order, collapsed, or fitted to noise."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from movejax.inference.constraints import angle
from movejax.inference.coordinates import Coordinates
from movejax.inference.surface import Climb
from movejax.models.likelihood import Likelihood, Occupancy

# A state has collapsed if it has a density on fewer rows than this, and that is well above the others'.
FEW_ROWS = 6
SHARP = 2
EMPTY = 0.5


@dataclass
class Inspector:
    likelihood: Likelihood
    coordinates: Coordinates
    fixed: Mapping[int, float]
    designs: Mapping[str, np.ndarray]
    barred: np.ndarray | None  # the states that each row is known not to be in

    def occupancy(self, climb: Climb) -> Occupancy:
        fields = climb.extra.reshape(len(Occupancy._fields), -1)
        return Occupancy(fields[0], fields[1], fields[2], fields[3])  # unpacking an array is slow

    def has_empty_state(self, climb: Climb) -> bool:
        return bool(self.occupancy(climb).rows.min() < EMPTY)

    def sharpness(self, climb: Climb) -> float:
        """How far the highest mean log density of a state lies above the lowest."""
        occupancy = self.occupancy(climb)
        densities = occupancy.log_density[occupancy.dense_rows > EMPTY]
        return float(np.ptp(densities)) if len(densities) else 0.0

    def is_collapsed(self, climb: Climb) -> bool:
        if any(climb.coefficients[position] > limit for position, limit in self._tie_limits.items()):
            return True
        _, _, rows, log_density = self.occupancy(climb)
        if min(rows.tolist()) >= FEW_ROWS:
            return False
        few = (rows < FEW_ROWS) & (rows > EMPTY)
        return bool(few.any() and (log_density[few] > rows @ log_density / rows.sum() + SHARP).any())

    def is_ordinary(self, climb: Climb) -> bool:
        """Whether every state has plenty of rows, and they are in order as they stand."""
        rows, level = (field.tolist() for field in self.occupancy(climb)[:2])
        rising = all(high >= low for low, high in pairwise(level))
        return (
            rising and min(rows) >= FEW_ROWS and math.isfinite(climb.loglik) and not self.is_collapsed(climb)
        )

    def winds_round(self, climb: Climb) -> bool:
        """Whether a formula swings an angle round the circle, as it can to fit any noise."""
        return any(
            (climb.coefficients[entry.positions] @ self.designs[entry.formula][:, :2000]).std() > np.pi / 3
            for entry in self.likelihood.layout.entries
            if entry.formula and entry.block.constraint == angle
        )

    def is_ordered(self, climb: Climb) -> bool:
        """Whether the states that are in use, and not named by known rows, rise in level."""
        rows, level, _, _ = self.occupancy(climb)
        levels = [level.item(state) for state in self._unnamed if rows.item(state) > EMPTY]
        return all(high >= low - 1e-6 * abs(low) for low, high in pairwise(levels))

    def in_order(self, climb: Climb) -> Climb:
        """With the states in rising order of level, as far as the model leaves them free to swap."""
        levels, same = self.occupancy(climb).level[self._unnamed], np.arange(self.likelihood.states)
        if all(high >= low for low, high in pairwise(levels.tolist())):
            return climb
        order = same.copy()
        order[self._unnamed] = self._unnamed[np.argsort(levels, kind="stable")]
        if whole := self._relabelled(climb, order):
            return whole
        for low, high in combinations(self._unnamed, 2):
            level, order = self.occupancy(climb).level, same.copy()
            order[[low, high]] = high, low
            climb = (level[low] > level[high] and self._relabelled(climb, order)) or climb
        return climb

    def can_swap(self, climb: Climb, first: int, second: int) -> bool:
        """Whether nothing but their order tells these two states apart."""
        order = np.arange(self.likelihood.states)
        order[[first, second]] = second, first
        return {first, second} <= {*self._unnamed} and self._relabelled(climb, order) is not None

    def _relabelled(self, climb: Climb, order: np.ndarray) -> Climb | None:
        """None if restrictions, formulas or families tell these states apart."""
        coefficients = self.likelihood.layout.permuted(climb.coefficients, order)
        if coefficients is None or not (
            self.likelihood.process.relabels(order) and self.coordinates.admits(coefficients)
        ):
            return None
        extra = np.array(self.occupancy(climb))[:, order].ravel()
        return climb._replace(
            point=self.coordinates.point(coefficients), coefficients=coefficients, extra=extra
        )

    @cached_property
    def _unnamed(self) -> np.ndarray:
        if self.barred is None:
            return np.arange(self.likelihood.states)
        return np.flatnonzero(~(~self.barred & self.barred.any(0)).any(1))

    @cached_property
    def _tie_limits(self) -> dict[int, float]:
        """By position, the value past which a free coefficient shows a state collapsed onto ties."""
        limits = self.likelihood.observation.tied_above()
        return {
            positions[0]: float(block.constraint.unconstrain(np.array(limits[block.name])))
            for block, _, formula, positions in self.likelihood.layout.entries
            if block.name in limits and formula is None and positions[0] not in self.fixed
        }

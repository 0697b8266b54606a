"""One likelihood on many data sets of one shape, climbed and examined a stack at a time."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from movejax.inference import batching, devices
from movejax.inference.compiling import compiled
from movejax.inference.coordinates import Chart
from movejax.inference.optimisers import MOST_EVALUATIONS, Descent
from movejax.inference.surface import ROUND, TOLERANCE, Climb, Likelihood, climb_further, derivatives


@dataclass
class Surfaces:
    """As `Surface`, with a first axis of data sets on `data`, `information` and all arguments and results."""

    likelihood: Likelihood
    data: Any
    chart: Chart
    information: np.ndarray
    memory: int

    def climb(self, points: np.ndarray) -> Climb:
        """By BFGS. An accelerator runs climbs side by side, so there the finished ones are dropped often."""
        count, size = points.shape
        run = compiled(climb_further, self.likelihood, MOST_EVALUATIONS if devices.on_cpu() else ROUND)
        descents = Descent.begin(points, np.eye(size) / self.information[:, None])
        descents, coefficients = self._each(run, descents, np.full(count, TOLERANCE))
        while len(going := descents.unfinished.nonzero()[0]):
            before = jax.tree.map(lambda stack: stack[going], descents)
            after, coefficients[going] = self._each(
                run, before.keeping(None), np.full(len(going), TOLERANCE), which=going
            )
            no_better = after.best.value == before.best.value
            after.best.extra[no_better] = before.best.extra[no_better]
            for stack, further in zip(*map(jax.tree.leaves, (descents, after)), strict=True):
                stack[going] = further
        point, value, extra, evaluations = descents.best
        return Climb(point, coefficients, -value, extra.reshape(count, -1), evaluations)

    def derivatives(self, points: np.ndarray) -> np.ndarray:
        return self._each(compiled(derivatives, self.likelihood), points)

    def _each(self, run: Any, *stacks: Any, which: np.ndarray | slice = slice(None)) -> Any:
        charts = Chart(*(np.broadcast_to(part, (len(self.information), *part.shape)) for part in self.chart))
        own = jax.tree.map(lambda stack: stack[which], (charts, self.data))
        return batching.stacked(run, (*stacks, *own), self.memory)

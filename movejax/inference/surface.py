"""Climb any log-likelihood, and judge the top by its exact Hessian."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.inference import devices
from movejax.inference.compiling import compiled
from movejax.inference.coordinates import Chart, Coordinates
from movejax.inference.curvature import Curvature, Spread
from movejax.inference.optimisers import OPTIMISERS, Descent, Objective, descend

TOLERANCE = 1e-8
POLISHING_TOLERANCE = 1e-14
ROUGHLY = 0.01  # the tolerance of a climb that only prepares for another fit
ROUND = 12  # evaluations, after which an accelerator's batch drops its finished climbs
CACHED_BYTES = 500_000


class Likelihood(Hashable, Protocol):
    """Pure JAX functions of the coefficients. Likelihoods that compare equal share compiled code."""

    def __call__(self, coefficients: Array, data: Any, /) -> tuple[Array, Array]:
        """The log-likelihood, and an array of anything else to keep from the optimum."""

    def reported(self, coefficients: Array) -> Array:
        """The quantities to give standard errors for, on their link scales."""


class Climb(NamedTuple):
    """The end of one run of an optimiser."""

    point: np.ndarray
    coefficients: np.ndarray
    loglik: float
    extra: np.ndarray
    evaluations: int


class Summit(NamedTuple):
    """The end of a climb, examined."""

    climb: Climb
    curvature: Curvature
    reported: np.ndarray
    reported_spread: Spread
    coefficient_spread: Spread
    effects: Any = None  # the random effects, if the surface integrates any out

    @classmethod
    def of(cls, climb: Climb, derivatives: np.ndarray) -> Self:
        """Of one climb, or of a stack of them."""
        size = climb.point.shape[-1]
        reported = size + climb.coefficients.shape[-1]
        values, slopes = derivatives[..., 0], derivatives[..., 1:]
        curvature = Curvature(values[..., :size], slopes[..., :size, :])
        spreads = curvature.spread(slopes[..., reported:, :]), curvature.spread(slopes[..., size:reported, :])
        return cls(climb, curvature, values[..., reported:], *spreads)


@dataclass
class Surface:
    """A log-likelihood with its data."""

    likelihood: Likelihood
    data: Any
    coordinates: Coordinates
    information: np.ndarray  # a rough guess at the curvature along each axis of the point

    def climb(
        self,
        point: np.ndarray,
        optimizer: str = "bfgs",
        inverse: np.ndarray | None = None,
        tolerance: float = TOLERANCE,
    ) -> Climb:
        inverse = np.diag(1 / self.information) if inverse is None else inverse
        if optimizer == "bfgs" and self._climbs_in_rounds():
            return self._in_rounds(Descent.begin(point, inverse), tolerance)
        run = compiled(_climb, self.likelihood, optimizer)
        result = np.asarray(run(point, inverse, tolerance, self.coordinates.chart, self.data))
        size, extra = len(point), len(point) + len(self.coordinates.members)
        return Climb(result[:size], result[size:extra], float(result[-2]), result[extra:-2], int(result[-1]))

    def _climbs_in_rounds(self) -> bool:
        return not devices.on_cpu()

    def _in_rounds(self, descent: Descent, tolerance: float) -> Climb:
        extra = None
        while True:
            further, coefficients = jax.device_get(self._round(descent, tolerance))
            point, value, found, evaluations = further.best
            extra = found if extra is None or value != descent.best.value else extra
            if not further.unfinished:
                return Climb(point, coefficients, -float(value), np.ravel(extra), int(evaluations))
            descent = further.keeping(None)

    def _round(self, descent: Descent, tolerance: float) -> tuple[Descent, Array]:
        return compiled(climb_further, self.likelihood, ROUND)(
            descent, tolerance, self.coordinates.chart, self.data
        )

    def examine(self, climb: Climb) -> Summit:
        return Summit.of(climb, self.derivatives(climb.point))

    def derivatives(self, point: np.ndarray) -> np.ndarray:
        return np.asarray(compiled(derivatives, self.likelihood)(point, self.coordinates.chart, self.data))

    def prepare(self) -> None:
        """The Hessian takes longest to compile, and can do so while the climb does."""
        point = np.zeros(self.coordinates.size)
        compiled(derivatives, self.likelihood).prepare(point, self.coordinates.chart, self.data)

    def settle(self, climb: Climb) -> Summit:
        """Examine a climb. If it is not clearly a maximum, go on with the exact Hessian, then with L-BFGS."""
        summit = self.examine(climb)
        if summit.curvature.is_maximum and summit.curvature.is_clear:
            return summit
        for optimizer in ("bfgs", "bfgs", "lbfgs"):
            curvature, point = summit.curvature, summit.climb.point
            if curvature.concave:
                point = point + 0.1 * curvature.directions[:, 0]
            inverse = curvature.inverse if optimizer == "bfgs" else None
            further = self.climb(point, optimizer, inverse, POLISHING_TOLERANCE)
            if further.loglik > summit.climb.loglik - TOLERANCE:
                summit = self.examine(further)
            if summit.curvature.is_maximum:
                break
        return summit


def _climb(
    likelihood: Likelihood,
    optimizer: str,
    start: Array,
    inverse: Array,
    tolerance: Array,
    chart: Chart,
    data: Any,
) -> Array:
    """The fields of a `Climb` in one array, since each array costs microseconds to fetch."""

    objective = objective_of(likelihood, chart, data)
    point, value, extra, evaluations = OPTIMISERS[optimizer](objective, start, inverse, tolerance)
    return jnp.concatenate(
        [point, chart.coefficients(point), extra.ravel(), jnp.array([-value, evaluations])]
    )


def climb_further(
    likelihood: Callable[..., tuple[Array, Array]],
    evaluations: int,
    descent: Descent,
    tolerance: Array,
    chart: Chart,
    data: Any,
) -> tuple[Descent, Array]:
    """One round of BFGS, and the coefficients of its best point."""
    descent = descend(objective_of(likelihood, chart, data), descent, tolerance, evaluations)
    return descent, chart.coefficients(descent.best.point)


def objective_of(likelihood: Callable[..., tuple[Array, Array]], chart: Chart, data: Any) -> Objective:
    def objective(point: Array) -> tuple[Array, Array]:
        loglik, extra = likelihood(chart.coefficients(point), data)
        return -loglik, extra

    return objective


def derivatives(
    likelihood: Likelihood, point: Array, chart: Chart, data: Any, directions: Array | None = None
) -> Array:
    """Gradient, coefficients and reported quantities in the first column; their slopes in the rest.

    The slopes are along each of `directions`, by default the axes.
    """

    def quantities(point: Array) -> Array:
        gradient = jax.grad(lambda point: -likelihood(chart.coefficients(point), data)[0])(point)
        coefficients = chart.coefficients(point)
        return jnp.concatenate([gradient, coefficients, likelihood.reported(coefficients)])

    def along(direction: Array) -> tuple[Array, Array]:
        return jax.jvp(quantities, (point,), (direction,))

    if not len(point):
        return quantities(point)[:, None]
    directions = jnp.eye(len(point)) if directions is None else directions
    # All directions at once share work, but multiply the memory of a gradient.
    size = len(point) * sum(leaf.nbytes for leaf in jax.tree.leaves(data))
    values, slopes = jax.vmap(along)(directions) if size <= CACHED_BYTES else lax.map(along, directions)
    return jnp.concatenate([values[:1], slopes]).T

"""Climb any log-likelihood, and judge the top by its exact Hessian."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.inference.compiling import compiled
from movejax.inference.coordinates import Chart, Coordinates
from movejax.inference.curvature import Curvature, Spread
from movejax.inference.optimisers import OPTIMISERS

TOLERANCE = 1e-8
POLISHING_TOLERANCE = 1e-14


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
        run = compiled(_climb, self.likelihood, optimizer)
        result = np.asarray(run(point, inverse, tolerance, self.coordinates.chart, self.data))
        size, extra = len(point), len(point) + len(self.coordinates.members)
        return Climb(result[:size], result[size:extra], float(result[-2]), result[extra:-2], int(result[-1]))

    def examine(self, climb: Climb) -> Summit:
        run = compiled(_derivatives, self.likelihood)
        table = np.asarray(run(climb.point, self.coordinates.chart, self.data))
        size, reported = len(climb.point), len(climb.point) + len(climb.coefficients)
        values, slopes = table[:, 0], table[:, 1:]
        curvature = Curvature(values[:size], slopes[:size])
        spreads = curvature.spread(slopes[reported:]), curvature.spread(slopes[size:reported])
        return Summit(climb, curvature, values[reported:], *spreads)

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

    def objective(point: Array) -> tuple[Array, Array]:
        loglik, extra = likelihood(chart.coefficients(point), data)
        return -loglik, extra

    point, value, extra, evaluations = OPTIMISERS[optimizer](objective, start, inverse, tolerance)
    return jnp.concatenate(
        [point, chart.coefficients(point), extra.ravel(), jnp.array([-value, evaluations])]
    )


def _derivatives(likelihood: Likelihood, point: Array, chart: Chart, data: Any) -> Array:
    """Gradient, coefficients and reported quantities in the first column; their Jacobian in the rest."""

    def quantities(point: Array) -> Array:
        gradient = jax.grad(lambda point: -likelihood(chart.coefficients(point), data)[0])(point)
        coefficients = chart.coefficients(point)
        return jnp.concatenate([gradient, coefficients, likelihood.reported(coefficients)])

    if not len(point):
        return quantities(point)[:, None]
    # One direction at a time: memory then stays that of a gradient, and the lanes are already full.
    values, slopes = lax.map(
        lambda direction: jax.jvp(quantities, (point,), (direction,)), jnp.eye(len(point))
    )
    return jnp.concatenate([values[:1], slopes]).T

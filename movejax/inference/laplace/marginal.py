"""A surface with its random effects integrated out, and their uncertainty."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.inference.compiling import compiled
from movejax.inference.coordinates import Chart
from movejax.inference.curvature import FLAT, Curvature, Spread
from movejax.inference.differences import with_slopes
from movejax.inference.laplace.approximation import Approximation, approximate
from movejax.inference.laplace.structure import Factor, Structure
from movejax.inference.optimisers import OPTIMISERS
from movejax.inference.pieces import in_pieces
from movejax.inference.surface import TOLERANCE, Climb, Summit, Surface

DIFFERENCE = 1e-5  # the step for the Hessian, in natural units
EXACT_MODE = 1e-20


class Joint(Hashable, Protocol):
    """As `Likelihood`, with random effects."""

    def __call__(self, coefficients: Array, effects: Array, data: Any, /) -> tuple[Array, Array]:
        """The log density of the data and the effects, and an array of anything else to keep."""

    def reported(self, coefficients: Array) -> Array: ...


class Effects(NamedTuple):
    """The random effects at a summit."""

    mode: np.ndarray
    variances: np.ndarray  # were the coefficients known
    spread: Spread  # of the mode, through the uncertainty of the coefficients
    structure: Structure
    factor: Factor

    @property
    def standard_errors(self) -> np.ndarray:
        """From both sources, as TMB's `sdreport` gives them. What the data do not determine is held fixed."""
        moves, curvatures = self.spread
        return np.sqrt(self.variances + moves**2 @ (1 / np.where(curvatures > FLAT, curvatures, np.inf)))

    @property
    def root(self) -> Factor:
        """For `structure.unwhiten`."""
        return self.factor.root()

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """Each row times the covariance that the effects would have, were the coefficients known."""
        return np.asarray(compiled(_solve)(self.structure, self.factor, vectors))

    def conditional_variances(self, jacobian: np.ndarray) -> np.ndarray:
        """Of quantities with these derivatives by the effects, were the coefficients known."""
        return (jacobian * self.solve(jacobian)).sum(1)


@dataclass
class MarginalSurface(Surface):
    """Its `likelihood` is a `Joint`. One compiled program serves for climbing and for examining."""

    structure: Structure
    effects: np.ndarray  # where the search for the mode starts, at a point that no climb has ended on
    in_pieces: bool = False  # suits a joint with many loops of its own
    # An effect's variance past which a climb is near a pole of the approximation, where a mode splits.
    widest: float = np.inf
    _modes: dict[bytes, np.ndarray] = field(default_factory=dict, repr=False)

    def climb(
        self,
        point: np.ndarray,
        optimizer: str = "bfgs",
        inverse: np.ndarray | None = None,
        tolerance: float = TOLERANCE,
    ) -> Climb:
        inverse = np.diag(1 / self.information) if inverse is None else inverse
        numbers, found = self._run(
            point, optimizer, inverse, tolerance, 1e-4 * min(tolerance, TOLERANCE), *self._cold(point)
        )
        point, coefficients = numbers[: len(point)], numbers[len(point) : -2]
        if np.isfinite(numbers[-2]) and numbers[-1] > 1:
            self._modes[point.tobytes()] = np.asarray(found.mode)
        return Climb(point, coefficients, float(numbers[-2]), np.ravel(found.extra), int(numbers[-1]))

    def at(self, point: np.ndarray) -> Approximation:
        """The mode of the effects at a point, with their variances and the gradient."""
        return self._at(point, *self._cold(point))

    def examine(self, climb: Climb) -> Summit:
        """The Hessian is a difference of exact gradients: central along any axis that is not firm."""
        point, size = climb.point, len(climb.point)
        centre = self.at(point)
        middle = np.concatenate([centre.gradient, centre.mode])

        def differences(step: float, axes: np.ndarray) -> np.ndarray:
            slopes = np.empty((axes.sum(), len(middle)))
            for axis, shift in enumerate(step * np.eye(size)[axes]):
                beside = self._at(point + shift, centre.mode, centre.factor)
                slopes[axis] = (np.concatenate([beside.gradient, beside.mode]) - middle) / step
            return slopes.T

        slopes = differences(DIFFERENCE, np.ones(size, bool))
        firm = np.diag(slopes) > 0.1
        firm &= _is_well_conditioned(slopes[np.ix_(firm, firm)])
        slopes[:, ~firm] = (slopes[:, ~firm] + differences(-DIFFERENCE, ~firm)) / 2
        slopes[np.ix_(~firm, firm)] = slopes[np.ix_(firm, ~firm)].T
        curvature = Curvature(middle[:size], (slopes[:size] + slopes[:size].T) / 2)
        table = np.asarray(compiled(with_slopes, self.likelihood)(point, self.coordinates.chart))
        coefficients, reported = np.split(table, [len(climb.coefficients)])
        spreads = curvature.spread(reported[:, 1:]), curvature.spread(coefficients[:, 1:])
        variances, spread = np.asarray(centre.variances), curvature.spread(slopes[size:])
        effects = Effects(middle[size:], variances, spread, self.structure, centre.factor)
        return Summit(climb, curvature, reported[:, 0], *spreads, effects)

    def _cold(self, point: np.ndarray) -> tuple[np.ndarray, Factor]:
        return self._modes.get(point.tobytes(), self.effects), self.structure.unknown()

    def _at(self, point: np.ndarray, effects: Any, factor: Factor) -> Approximation:
        """A climb that is content with its start. Its gradient is NaN where there is no approximation."""
        return self._run(point, "bfgs", np.eye(len(point)), np.inf, EXACT_MODE, effects, factor)[1]

    def _run(self, point: np.ndarray, optimizer: str, *settings: Any) -> tuple[np.ndarray, Approximation]:
        run = (in_pieces if self.in_pieces else compiled)(_climb, self.likelihood, optimizer)
        numbers, found = run(
            point, *settings, np.float64(self.widest), self.structure, self.coordinates.chart, self.data
        )
        return np.asarray(numbers), found


def _is_well_conditioned(hessian: np.ndarray) -> bool:
    diagonal = np.diag(hessian)
    if not (np.isfinite(hessian).all() and (diagonal > 0.1).all()):
        return False
    return bool((np.linalg.eigvalsh(hessian / np.sqrt(np.outer(diagonal, diagonal))) > 0.01).all())


def _climb(
    joint: Joint,
    optimizer: str,
    start: Array,
    inverse: Array,
    tolerance: Array,
    mode_tolerance: Array,
    effects: Array,
    factor: Factor,
    widest: Array,
    structure: Structure,
    chart: Chart,
    data: Any,
) -> tuple[Array, Approximation]:
    """The point, coefficients, log-likelihood and count of evaluations in one array; and the rest."""

    def energy(coefficients: Array, effects: Array) -> tuple[Array, Array]:
        log_density, extra = joint(coefficients, effects, data)
        return -log_density, extra

    def objective(point: Array, warm: Approximation) -> tuple[Array, Approximation]:
        coefficients = chart.coefficients(point)
        held = lax.stop_gradient(coefficients)
        value, found = approximate(energy, structure, held, warm, mode_tolerance)
        by_point = jax.vjp(chart.coefficients, lax.stop_gradient(point))[1](found.gradient)[0]
        slope = jnp.where(found.variances.max() > widest, 0, found.gradient)  # which ends the climb
        # The second term is zero, and hands the optimiser the gradient that is already known.
        return value + (slope * (coefficients - held)).sum(), found._replace(gradient=by_point)

    extra = jax.eval_shape(energy, chart.coefficients(start), effects)[1]
    unknown = [jnp.full_like(like, jnp.nan) for like in (start, effects, extra)]
    cold = Approximation(unknown[0], effects, factor, unknown[1], unknown[2])
    point, value, found, evaluations = OPTIMISERS[optimizer](objective, start, inverse, tolerance, cold)
    return jnp.concatenate([point, chart.coefficients(point), jnp.array([-value, evaluations])]), found


def _solve(structure: Structure, factor: Factor, vectors: Array) -> Array:
    return lax.map(lambda vector: structure.solve(factor, vector), vectors)

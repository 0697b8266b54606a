"""The surface that suits a likelihood. That of very long data shares its work among the cores."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import jax
import numpy as np
from jax import Array, lax

from movejax.inference import devices
from movejax.inference.compiling import compiled
from movejax.inference.coordinates import Chart, Coordinates
from movejax.inference.differences import DifferencedSurface
from movejax.inference.optimisers import Descent
from movejax.inference.surface import Surface, climb_further, derivatives
from movejax.models.likelihood import Likelihood
from movejax.models.panels import Panelled

PANELS_A_CORE = 30  # with fewer, handing out the work costs as much as it saves


def surface_of(
    likelihood: Likelihood | Panelled, data: Any, coordinates: Coordinates, information: np.ndarray
) -> Surface:
    if isinstance(likelihood, Panelled):
        kind = MulticoreSurface if _cores(data) > 1 else Surface
    else:
        # The exact Hessian of dwell times takes longer than all the rest, both to compile and to run.
        differenced = likelihood.process.horizon and not likelihood.observation.kinked
        kind = DifferencedSurface if differenced else Surface
    return kind(likelihood, data, coordinates, information)


class MulticoreSurface(Surface):
    """Compiled code has one thread, so the optimiser is stepped from Python, an evaluation at a time."""

    def _climbs_in_rounds(self) -> bool:
        return isinstance(self.likelihood, Panelled)

    def _round(self, descent: Descent, tolerance: float) -> tuple[Descent, Array]:
        assert isinstance(self.likelihood, Panelled)
        chart = self.coordinates.chart
        coefficients = compiled(Chart.coefficients)(chart, descent.trial)
        evaluation = self.likelihood.evaluate(coefficients, self._panels, _on_cores)
        return compiled(climb_further, _as_evaluated, 1)(descent, tolerance, chart, evaluation)

    def derivatives(self, point: np.ndarray) -> np.ndarray:
        if not len(point):
            return super().derivatives(point)
        run = partial(compiled(derivatives, self.likelihood), point, self.coordinates.chart, self._panels)
        tables = _share(lambda axes: run(np.eye(len(point))[axes]), len(point), devices.cores())
        return np.hstack([tables[0][:, :1], *(table[:, 1:] for table in tables)])[:, : 1 + len(point)]

    def prepare(self) -> None:
        """No core is spare."""

    @cached_property
    def _panels(self) -> Any:
        """Copied once, not at each call."""
        return jax.device_put(self.data)


def _as_evaluated(coefficients: Array, evaluation: tuple[Array, Array, Array]) -> tuple[Array, Array]:
    """A likelihood with the given value and gradient, wherever it is asked."""
    loglik, extra, gradient = evaluation
    return loglik + (gradient * (coefficients - lax.stop_gradient(coefficients))).sum(), extra


def _on_cores(function: Callable[..., Any], likelihood: Likelihood, coefficients: Array, items: Any) -> Any:
    run, count = partial(compiled(_on_some, function, likelihood), coefficients, items), _count(items)
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *_share(run, count, _cores(items)))


def _on_some(
    function: Callable[..., Any], likelihood: Likelihood, coefficients: Array, items: Any, some: Array
) -> Any:
    return lax.map(
        lambda i: function(likelihood, coefficients, jax.tree.map(lambda item: item[i], items)), some
    )


def _share(run: Callable[[np.ndarray], Any], count: int, cores: int) -> list:
    """`run` on equal shares of the numbers below `count`; the last share wraps round."""
    size = -(-count // cores)
    shares = np.resize(np.arange(count), (-(-count // size), size))
    return devices.on_cores([lambda share=share: jax.device_get(run(share)) for share in shares])


def _count(items: Any) -> int:
    return len(jax.tree.leaves(items)[0])


def _cores(items: Any) -> int:
    return max(1, min(devices.cores(), _count(items) // PANELS_A_CORE))

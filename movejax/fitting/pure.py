"""A model's likelihood and a whole fit as pure JAX functions, for users' own transformations."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from movejax.errors import InputError
from movejax.fitting.measurement.correction import rows_for
from movejax.inference.constraints import angle, wrap
from movejax.inference.curvature import FLAT, NEGLIGIBLE_GAIN
from movejax.inference.optimisers import bfgs
from movejax.inference.surface import TOLERANCE, derivatives, objective_of
from movejax.models.likelihood import padded
from movejax.models.model import Model
from movejax.models.problem import Problem
from movejax.models.specification import Data


class PureFit(NamedTuple):
    point: Float[Array, " size"]
    loglik: Float[Array, ""]
    estimates: Float[Array, " names"]
    se: Float[Array, " names"]  # NaN unless converged
    converged: Bool[Array, ""]  # at a maximum that determines every parameter


class Pure:
    """The methods work under `jit`, `vmap` and `grad`. They take a *point*, which has no constraints.

    The tracks together decide the zero masses, the factors' levels and the point's scale.

    Attributes:
        ids: Of the tracks.
        data: A dict of arrays with the tracks on the first axis, padded to one length.
        start: A point to start from.
        names: Of the estimates.
    """

    def __init__(self, model: Model, data: Data) -> None:
        if not isinstance(model, Model):
            raise InputError("Pure takes a model of states. The function of a Custom model is pure already.")
        problem = Problem(model, rows_for(model, data, latent=False))
        self._likelihood, rows = problem.specification.likelihood, problem.series.rows
        if self._likelihood.layout.effects.size:
            raise InputError("Random effects and smooths tie the tracks together. Use mj.fit.")
        longest = max(last - first for first, last in rows.track_spans)
        tracks = ({k: v[..., a:b] for k, v in problem.series.arrays.items()} for a, b in rows.track_spans)
        packed = [self._likelihood.pack(padded(arrays, longest)) for arrays in tracks]
        self.ids, self.names = list(rows.ids[rows.track_starts]), list(self._likelihood.layout.estimates)
        self.data, self.start = jax.tree.map(lambda *own: np.stack(own), *packed), problem.first_start({})
        self._chart = problem.surface.coordinates.chart
        self._inverse = jnp.diag(len(self.ids) / problem.surface.information)

    def loglik(self, point: Array, data: Any) -> Float[Array, ""]:
        """Of one track's data."""
        return self._likelihood(self._chart.coefficients(point), data)[0]

    def estimates(self, point: Array) -> Float[Array, " names"]:
        """The parameters on their natural scale."""
        links = self._likelihood.reported(self._chart.coefficients(point))
        quantities = self._likelihood.layout.estimates.values()
        return jnp.stack([(wrap if kind == angle else kind.constrain)(links[at]) for at, kind in quantities])

    def fit(self, start: Array, data: Any) -> PureFit:
        """BFGS from one start, then the exact Hessian. Unlike `mj.fit`, it leaves the states in any order."""
        found = bfgs(
            objective_of(self._likelihood, self._chart, data), start, self._inverse, jnp.asarray(TOLERANCE)
        )
        table = derivatives(self._likelihood, found.point, self._chart, data)[: len(start)]
        curvatures, directions = jnp.linalg.eigh(table[:, 1:])
        gain = ((table[:, 0] @ directions) ** 2 / curvatures).sum() / 2
        converged = (curvatures > FLAT).all() & (gain < NEGLIGIBLE_GAIN)
        variances = (jax.jacfwd(self.estimates)(found.point) @ directions) ** 2 @ (1 / curvatures)
        se = jnp.where(converged, jnp.sqrt(variances), jnp.nan)
        return PureFit(found.point, -found.value, self.estimates(found.point), se, converged)

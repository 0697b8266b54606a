"""A Hessian from differences is used only where it is as good as the exact one."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pytest

from movejax.inference.coordinates import Coordinates
from movejax.inference.differences import DifferencedSurface
from movejax.inference.surface import Surface


@dataclass(frozen=True)
class Ridge:
    """A location and a log precision, where the data set the unit and how well each is determined."""

    def __call__(self, coefficients, data):
        (location, log_precision), (unit, weight) = coefficients, data
        misfit = jnp.exp(log_precision) * (1 + (location / unit) ** 2)
        return weight * (log_precision - misfit), jnp.zeros(1)

    def reported(self, coefficients):
        return jnp.exp(coefficients)


@pytest.mark.parametrize(
    ("unit", "weight", "differenced"), [(1, 100, True), (1e-7, 100, False), (1, 1e-3, False), (0, 1, False)]
)
def test_sharp_flat_and_undefined_tops_get_the_exact_hessian(unit, weight, differenced):
    parts = Ridge(), np.array([unit, weight], float), Coordinates(np.eye(2), {}), np.ones(2)
    found, exact = (kind(*parts).derivatives(np.zeros(2)) for kind in (DifferencedSurface, Surface))
    assert np.array_equal(found, exact, equal_nan=True) != differenced
    np.testing.assert_allclose(found, exact, atol=1e-6 * weight)

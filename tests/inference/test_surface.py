"""The optimisers and the Hessian on likelihoods whose answers are known in closed form."""

from collections.abc import Callable
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pytest

import movejax as mj
from movejax.inference.coordinates import Coordinates
from movejax.inference.curvature import wald_table
from movejax.inference.surface import Surface


@dataclass(frozen=True)
class Plain:
    function: Callable

    def __call__(self, coefficients, data):
        return self.function(coefficients, data), jnp.zeros(1)

    def reported(self, coefficients):
        return coefficients


def summit_of(function, data, start, optimizer="bfgs", **restrictions):
    coordinates = Coordinates(np.eye(len(start)), restrictions.pop("fixed", {}), **restrictions)
    surface = Surface(Plain(function), data, coordinates, np.ones(coordinates.size))
    return surface.settle(surface.climb(coordinates.point(np.array(start, float)), optimizer))


def regression(coefficients, data):
    return -0.5 * ((data[0] - (coefficients[:, None] * data[1]).sum(0)) ** 2).sum()


RNG = np.random.default_rng(0)
Y, X = RNG.normal(size=50), RNG.normal(size=(3, 50))


@pytest.mark.parametrize("optimizer", ["bfgs", "lbfgs"])
def test_a_curved_valley_is_followed_to_its_end(optimizer):
    summit = summit_of(
        lambda x, _: -100 * (x[1] - x[0] ** 2) ** 2 - (1 - x[0]) ** 2, (), [-1.2, 1], optimizer
    )
    assert summit.curvature.is_maximum
    np.testing.assert_allclose(summit.reported, 1, atol=1e-3)


def test_least_squares_with_its_standard_errors():
    summit = summit_of(regression, (Y, X), [0, 0, 0])
    np.testing.assert_allclose(summit.reported, np.linalg.lstsq(X.T, Y)[0], atol=1e-5)
    np.testing.assert_allclose(summit.reported_spread.standard_errors, np.diag(np.linalg.inv(X @ X.T)) ** 0.5)


def test_fixed_and_shared_coefficients():
    summit = summit_of(regression, (Y, X), [0, 0, 0], fixed={0: 2.0}, shared=[[1, 2]])
    together = X[1] + X[2]
    slope = together @ (Y - 2 * X[0]) / (together @ together)
    np.testing.assert_allclose(summit.reported, [2, slope, slope], atol=1e-5)


def test_only_coefficients_on_a_ridge_lose_their_errors():
    errors = summit_of(regression, (Y, X[[0, 1, 1]]), [0, 0, 0]).reported_spread.standard_errors
    assert errors[0] == pytest.approx(np.linalg.inv(X[:2] @ X[:2].T)[0, 0] ** 0.5)
    assert np.isnan(errors[1:]).all()


def test_a_saddle_is_left_and_an_endless_slope_is_no_maximum():
    summit = summit_of(lambda x, _: x[0] ** 2 - x[0] ** 4 / 2, (), [0])
    assert abs(summit.reported[0]) == pytest.approx(1, abs=1e-4)
    assert not summit_of(lambda x, _: x[0], (), [0]).curvature.is_maximum


def test_steps_into_undefined_ground_are_shortened():
    summit = summit_of(lambda x, _: jnp.log(x[0]) - 20 * x[0], (), [1])
    assert summit.reported[0] == pytest.approx(0.05, abs=1e-5)


def test_intervals_stay_in_range_and_angles_wrap():
    ranges = [(mj.unit, slice(0, 1)), (mj.positive, slice(1, 2)), (mj.angle, slice(2, 5))]
    table = wald_table(np.array([0, 0, 3, 4, 0.0]), np.array([2, 1, 0.5, np.nan, 2]), ranges)
    expected = [
        [0.5, 0.5, 0.01946, 0.98054],
        [1, 1, 0.14086, 7.09907],
        [3, 0.5, 2.02002, 3.97998 - 2 * np.pi],
        [4 - 2 * np.pi, np.nan, np.nan, np.nan],
        [0, 2, -np.pi, np.pi],
    ]
    np.testing.assert_allclose(table, expected, atol=1e-5)


def test_what_cannot_be_fused_is_compiled_the_ordinary_way():
    solve, double = mj.jit(jnp.linalg.solve), mj.jit(lambda x: 2 * x)
    np.testing.assert_allclose(solve(X @ X.T, X @ Y), np.linalg.lstsq(X.T, Y)[0])
    np.testing.assert_allclose(double(Y), 2 * Y)
    assert double.fused


def test_an_argument_that_is_optimised_away_does_not_abort_the_process():
    assert not mj.jit(lambda x: (x > 0).astype(int) * 0)(Y).any()

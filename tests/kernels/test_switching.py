"""The switching filter against dense Gaussian algebra over every path of states."""

import itertools

import jax
import numpy as np
import pytest
from jax.test_util import check_grads
from scipy import integrate, special, stats

import movejax as mj
from movejax.kernels import switching
from movejax.models.observations.readings import INFLATIONS, t_weights

ROW = np.array([0, 0, 0, 1, 1, 2, 3, 3, 3, 3, 4, 4, 5, 5])
LAST = np.searchsorted(ROW, np.arange(6), side="right") - 1
DRAWS = 4000


def system(multiplier, variance, starts):
    rng = np.random.default_rng(0)
    angle, shift = rng.normal(0, 0.3, 6)[ROW], rng.normal(size=(2, 6))[:, ROW]
    walk = switching.Walk(
        np.isin(ROW, starts),
        np.array([np.cos(angle), np.sin(angle)]),
        shift,
        np.array([[9.0], [4.0]]),
        np.array([multiplier.real, multiplier.imag])[..., None],
        np.array(variance, float)[..., None],
        np.array([[0.3], [0.7]]),
        np.array([[0.8, 0.2], [0.35, 0.65]])[..., None],
        np.ones((2, 1)),
    )
    seen, axis = ROW != 2, rng.normal(size=(2, len(ROW)))
    loading = np.concatenate([axis, axis * rng.random(len(ROW))]) * seen
    noise, one = np.tile(rng.uniform(0.1, 0.5, len(ROW)), (2, 1)), np.ones((1, 1))
    opens = np.diff(ROW, prepend=-1) > 0
    return walk, switching.Readings(opens, seen, loading, rng.normal(0, 2, len(ROW)), noise, one, one)


def given_states(walk, readings, path):
    """The log density of a path of states and the readings, and the mean and variance of each row."""
    mean, root, log_prior = np.zeros((6, 4)), np.zeros((6, 4, 24)), 0
    for row, (state, at) in enumerate(zip(path, LAST, strict=True)):
        variance = np.r_[0, 0, walk.variance[:, state, 0]]
        if walk.starts[at]:
            variance += walk.prior[:, 0].repeat(2)
            log_prior += np.log(walk.initial[state, 0])
        else:
            turn, multiplier = (
                np.array([[a, -b], [b, a]]) for a, b in (walk.turn[:, at], walk.multiplier[:, state, 0])
            )
            dynamics = np.block([[turn, turn], [np.zeros((2, 2)), multiplier @ turn]])
            mean[row], root[row] = (
                dynamics @ mean[row - 1] + np.r_[walk.shift[:, at], 0, 0],
                dynamics @ root[row - 1],
            )
            log_prior += np.log(walk.transition[path[row - 1], state, 0])
        root[row, :, 4 * row : 4 * row + 4] = np.diag(np.sqrt(variance))
    seen, loading = readings.seen, readings.loading.T
    image = np.einsum("ri,rij->rj", loading, root[ROW])[seen]
    error = (readings.value - (loading * mean[ROW]).sum(1))[seen]
    covariance = image @ image.T + np.diag(readings.variance[0, seen])
    gain = np.linalg.solve(covariance, image).T
    spread = np.einsum("rij,jk,rik->ri", root, np.eye(24) - gain @ image, root)
    return (
        log_prior + stats.multivariate_normal.logpdf(error, cov=covariance),
        mean + root @ gain @ error,
        spread,
    )


@mj.jit
def filter_and_draw(walk, readings, normal, gumbel):
    loglik, beliefs = switching.filtered(walk, readings)
    return loglik, *switching.backward_draws(walk, beliefs, LAST, normal, gumbel)


ALIKE, UNLIKE = (np.full(2, 0.6 + 0.3j), [[1, 1], [2, 2]]), (np.array([0.8 + 0.1j, -0.3]), [[1, 2], [0.7, 3]])


@pytest.mark.parametrize(
    ("states", "starts", "tolerance"),
    [(ALIKE, [0, 4], 1e-9), (UNLIKE, [0, 2, 4], 1e-9), (UNLIKE, [0, 4], 0.05)],
    ids=["exact where states are alike", "exact for two rows", "close once it merges"],
)
def test_filter_and_draws_match_enumeration(states, starts, tolerance):
    (walk, readings), rng = system(*states, starts), np.random.default_rng(1)
    paths = np.array([*itertools.product(range(2), repeat=6)])
    logs, means, variances = map(
        np.array, zip(*(given_states(walk, readings, p) for p in paths), strict=True)
    )
    weights, noise = special.softmax(logs), (rng.normal(size=(6, 6, DRAWS)), rng.gumbel(size=(6, 2, DRAWS)))
    loglik, states, draws = map(np.asarray, filter_and_draw(walk, readings, *noise))
    mean = np.tensordot(weights, means, 1)
    sd = np.sqrt(np.tensordot(weights, variances + means**2, 1) - mean**2)
    assert loglik == pytest.approx(special.logsumexp(logs), abs=tolerance)
    assert states.mean(1) == pytest.approx(weights @ paths, abs=0.03)
    assert np.abs((draws.mean(-1) - mean) / sd).max() < 0.08
    assert draws.std(-1) == pytest.approx(sd, rel=0.05)


@pytest.mark.parametrize("df", [0.786954, 1.220822, 3, 5, 6.314726])
def test_the_mixture_is_students_t(df):
    errors = np.array([0, 0.5, 1, 2, 4, 10, 30])
    mixture = stats.norm.pdf(errors[:, None], 0, np.sqrt(INFLATIONS)) @ t_weights(np.array([df]))[:, 0]
    assert mixture[:5] == pytest.approx(stats.t.pdf(errors[:5], df), rel=0.015)
    assert np.log(mixture[5:]) == pytest.approx(stats.t.logpdf(errors[5:], df), abs=0.3)  # sparse rungs


def test_a_heavy_tailed_reading_gives_the_moments_of_the_true_posterior():
    belief = switching.Belief(np.ones((1, 1)), np.zeros((4, 1, 1)), 4 * np.eye(4)[..., None, None])
    absorb, grid = jax.jit(switching._absorb), np.linspace(-20, 20, 4001)
    for value in (1.0, 6.0, 300.0):
        weights = t_weights(np.ones(1))[:, 0]
        reading = switching.Readings(
            True, True, np.eye(4)[0], np.array(value), np.array([0.25]), INFLATIONS, weights
        )
        after, density = absorb(belief, reading)
        joint = stats.norm.pdf(grid, 0, 2) * stats.cauchy.pdf(value, grid, 0.5)
        total, first, second = (integrate.trapezoid(joint * grid**power, grid) for power in range(3))
        assert np.log(density) == pytest.approx(np.log(total), abs=0.01 if value < 10 else 0.3)
        assert after.mean[0, 0, 0] == pytest.approx(first / total, abs=0.02)
        assert after.covariance[0, 0, 0, 0] == pytest.approx(second / total - (first / total) ** 2, rel=0.02)


def test_the_mixtures_own_derivative_is_right_twice():
    weights = t_weights(np.array([3.0]))[:, 0]
    mixture = jax.jit(lambda *varying: switching._mixture(*varying, INFLATIONS, weights))
    check_grads(
        mixture, (np.array([[0.3, -4.0]] * 2), np.full((2, 2), 0.7), np.array([0.4, 2.0])), 2, ["fwd"]
    )

"""The Markov kernels against enumeration of paths, a plain loop in logarithms, and finite differences."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import logsumexp

import movejax as mj
from movejax.kernels.markov import stationary


def random_model(seed, states, rows, varying=False):
    rng = np.random.default_rng(seed)
    transition = rng.dirichlet(np.ones(states), (rows, states)).transpose(1, 2, 0)
    return (
        rng.dirichlet(np.ones(states)),
        transition if varying else transition[..., 0],
        rng.normal(size=(states, rows)),
    )


def log_moves(initial, transition, rows, starts=None):
    """[from, to, row], with the initial distribution in place of the transition at each start."""
    states = len(initial)
    moves = np.array(np.broadcast_to(transition.reshape(states, states, -1), (states, states, rows)))
    moves[:, :, 0] = initial
    if starts is not None:
        moves[:, :, starts] = initial[:, None]
    with np.errstate(divide="ignore"):
        return np.log(moves)


def every_path(initial, transition, log_density, starts=None):
    states, rows = log_density.shape
    paths, time = np.array(list(itertools.product(range(states), repeat=rows))), np.arange(rows)
    moves = log_moves(initial, transition, rows, starts)
    return paths, (moves[np.roll(paths, 1, 1), paths, time] + log_density[paths, time]).sum(1)


def plain_loop(initial, transition, log_density, starts=None):
    """The log-likelihood, the state probabilities, and the log weight of the best path."""
    states, rows = log_density.shape
    weights = log_moves(initial, transition, rows, starts) + log_density
    forward, backward, best = np.zeros((rows, states)), np.zeros((rows, states)), weights[0, :, 0]
    forward[0] = best
    for t in range(1, rows):
        forward[t] = np.logaddexp.reduce(forward[t - 1, :, None] + weights[..., t], 0)
        backward[-1 - t] = np.logaddexp.reduce(weights[..., -t] + backward[-t], 1)
        best = (best[:, None] + weights[..., t]).max(0)
    loglik = logsumexp(forward[-1])
    return loglik, np.exp(forward + backward - loglik).T, best.max()


def path_weight(path, initial, transition, log_density, starts=None):
    path, time = np.asarray(path), np.arange(len(path))
    moves = log_moves(initial, transition, len(path), starts)
    return (moves[np.roll(path, 1), path, time] + log_density[path, time]).sum()


@pytest.mark.parametrize(
    ("states", "rows", "varying"), [(1, 4, False), (2, 1, False), (3, 6, False), (3, 6, True)]
)
def test_kernels_agree_with_every_path(states, rows, varying):
    model, starts = random_model(rows, states, rows, varying), np.arange(rows) == 3
    paths, weights = every_path(*model, starts)
    chances = np.exp(weights - logsumexp(weights))
    smoothed = mj.smooth(*model, starts=starts)
    assert mj.forward(*model, starts=starts) == pytest.approx(logsumexp(weights), abs=1e-12)
    np.testing.assert_allclose(
        smoothed.probabilities, [chances @ (paths == k) for k in range(states)], atol=1e-12
    )
    np.testing.assert_array_equal(mj.viterbi(*model, starts=starts), paths[weights.argmax()])


@pytest.mark.parametrize(("states", "rows", "varying"), [(2, 1001, False), (4, 300, True), (11, 150, False)])
@pytest.mark.parametrize("forbidden", [False, True])
def test_long_series_in_lanes_agree_with_a_plain_loop(states, rows, varying, forbidden):
    initial, transition, log_density = random_model(1, states, rows, varying)
    if forbidden:
        transition[0, 0] += transition[0, 1]
        transition[0, 1] = 0
    rng = np.random.default_rng(2)
    starts, missing = rng.random((2, rows)) < [[0.01], [0.1]]
    seen = np.where(missing, 0, 3 * log_density)
    loglik, probabilities, best = plain_loop(initial, transition, seen, starts)
    arguments, masks = (
        (initial, transition, np.where(missing, np.nan, seen)),
        {"starts": starts, "missing": missing},
    )
    smoothed = mj.smooth(*arguments, **masks)
    assert smoothed.loglik == pytest.approx(loglik, abs=1e-9)
    np.testing.assert_allclose(smoothed.probabilities, probabilities, atol=1e-9)
    path = mj.viterbi(*arguments, **masks)
    assert path_weight(path, initial, transition, seen, starts) == pytest.approx(best, abs=1e-9)


def test_viterbi_carries_evidence_across_every_lane():
    """Only the two ends are observed, so no lane can forget where it started."""
    sticky, log_density = np.array([[0.9999, 0.0001], [0.0001, 0.9999]]), np.zeros((2, 1001))
    for row, state in [(0, 1), (-1, 1)]:
        evidence = log_density.copy()
        evidence[state, row] = 2
        assert (mj.viterbi([0.5, 0.5], sticky, evidence) == state).all()


@pytest.mark.parametrize("rows", [6, 1001])
def test_no_underflow_where_the_likeliest_state_is_unreachable(rows):
    initial, one_way = np.array([1.0, 0]), np.array([[0.5, 0.5], [0, 1]])
    log_density = np.zeros((2, rows))
    log_density[0, :3], log_density[1, 4] = -2000, -9000
    loglik, probabilities, best = plain_loop(initial, one_way, log_density)
    value, slopes = jax.value_and_grad(mj.forward, 2)(initial, one_way, log_density)
    assert value == pytest.approx(loglik, abs=1e-8)
    np.testing.assert_allclose(slopes, probabilities, atol=1e-9)
    assert path_weight(
        mj.viterbi(initial, one_way, log_density), initial, one_way, log_density
    ) == pytest.approx(best)


def test_impossible_data_have_zero_likelihood_and_nan_stays_nan():
    initial, transition, log_density = random_model(0, 3, 6)
    log_density[:, 2] = -np.inf
    assert mj.forward(initial, transition, log_density) == -np.inf
    log_density[:, 2] = [0, np.nan, 0]
    assert np.isnan(mj.forward(initial, transition, log_density))


def test_a_very_long_series_with_outliers_does_not_underflow():
    log_density = np.random.default_rng(0).normal(-50, 1, 300_000) * np.ones((2, 1))
    log_density[:, ::1000] = -1e6
    assert mj.forward([0.3, 0.7], [[0.9, 0.1], [0.2, 0.8]], log_density) == pytest.approx(
        log_density[0].sum(), 1e-13
    )


@pytest.mark.parametrize(("rows", "forbidden"), [(7, False), (200, False), (200, True)])
def test_derivatives_agree_with_finite_differences(rows, forbidden):
    y, covariate = np.random.default_rng(0).normal(size=(2, rows))
    allowed = np.array([[1, 1, not forbidden], [1, 1, 1], [1, 1, 1]])[..., None]

    def loglik(x):
        odds = allowed * jnp.exp(x[:9].reshape(3, 3, 1) + x[9] * covariate * jnp.eye(3)[..., None])
        log_density = -((y - x[10:13, None]) ** 2)
        return mj.forward(
            jax.nn.softmax(x[13:]), odds / odds.sum(1, keepdims=True), log_density, starts=y > 1.5
        )

    x, nudges = np.random.default_rng(1).normal(size=16), 1e-5 * np.eye(16)
    both = jax.jit(jax.vmap(jax.value_and_grad(loglik)))
    (above, slopes_above), (below, slopes_below) = both(x + nudges), both(x - nudges)
    np.testing.assert_allclose((slopes_above + slopes_below)[0] / 2, (above - below) / 2e-5, atol=1e-6)
    np.testing.assert_allclose(
        jax.jit(jax.hessian(loglik))(x), (slopes_above - slopes_below) / 2e-5, atol=1e-6
    )


def test_viterbi_works_under_jit_and_vmap():
    models = [random_model(seed, 2, 200) for seed in range(3)]
    paths = jax.jit(jax.vmap(mj.viterbi))(*map(np.array, zip(*models, strict=True)))
    for path, model in zip(paths, models, strict=True):
        assert path_weight(path, *model) == pytest.approx(plain_loop(*model)[2])


def test_sampled_paths_follow_the_posterior():
    model, starts, draws = random_model(3, 2, 4), np.arange(4) == 2, 40_000
    _, weights = every_path(*model, starts)
    keys = jax.random.split(jax.random.key(0), draws)
    paths = jax.vmap(lambda key: mj.sample_path(key, *model, starts=starts))(keys)
    shares = np.bincount(paths @ 2 ** np.arange(4)[::-1], minlength=16) / draws
    np.testing.assert_allclose(shares, np.exp(weights - logsumexp(weights)), atol=0.01)


def test_sampled_paths_in_lanes_have_the_smoothed_margins():
    model, keys = random_model(4, 2, 130), jax.random.split(jax.random.key(0), 4000)
    paths = jax.vmap(lambda key: mj.sample_path(key, *model))(keys)
    np.testing.assert_allclose(paths.mean(0), plain_loop(*model)[1][1], atol=0.035)


@pytest.mark.parametrize("states", [1, 2, 6])
def test_stationary_distribution_is_unchanged_by_the_transition(states):
    transition = random_model(0, states, 1)[1]
    shares = np.asarray(stationary(transition))
    np.testing.assert_allclose(shares @ transition, shares, atol=1e-14)
    assert shares.sum() == pytest.approx(1)


def test_wrong_shapes_are_named():
    initial, transition, log_density = random_model(0, 3, 6)
    with pytest.raises(mj.InputError, match=r"log_density \[states, time\].*\(6, 3\)"):
        mj.forward(initial, transition, log_density.T)

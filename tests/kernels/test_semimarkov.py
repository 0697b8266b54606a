"""The semi-Markov kernels against a sum over every path, which shares no code with them."""

import itertools
import json
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax import lax
from jax.scipy.special import gammaln
from scipy import special, stats

from movejax.inference.compiling import Compiled
from movejax.kernels.markov import Chain
from movejax.kernels.semimarkov import SemiChain


def weibull(scale, limits):
    log_beyond = -((jnp.concatenate([jnp.array([1e-30]), limits]) / scale[:, None]) ** 1.7)
    return log_beyond[:, :-1] + jnp.log(-jnp.expm1(jnp.diff(log_beyond))), log_beyond[:, -1]


def geometric(stay, limits):
    log_stay = jnp.log(stay)
    return jnp.log1p(-stay)[:, None] + jnp.arange(len(limits)) * log_stay[:, None], len(limits) * log_stay


def poisson(rate, limits):
    extra = jnp.arange(len(limits) + 200)
    log_mass = extra * jnp.log(rate[:, None]) - rate[:, None] - gammaln(extra + 1)
    return log_mass[:, : len(limits)], jax.nn.logsumexp(log_mass[:, len(limits) :], axis=1)


def tabulated(table, limits):
    return table[:, :-1], table[:, -1]


def run(function, *arguments):
    compiled = Compiled(function)
    result = compiled(*arguments)
    assert compiled.fused
    return jax.tree.map(np.asarray, result)


@dataclass(frozen=True)
class Case:
    """A short series with Weibull bouts."""

    initial: np.ndarray
    transition: np.ndarray
    scale: np.ndarray
    log_density: np.ndarray
    starts: np.ndarray
    intervals: np.ndarray | None
    horizon: int
    equilibrium: bool

    @classmethod
    def draw(cls, seed, states=3, rows=7, horizon=3, equilibrium=False, varying=False, uneven=False):
        rng = np.random.default_rng(seed)
        width = rows if varying else 1
        transition = rng.uniform(0.1, 1, (states, states, width)) * (1 - np.eye(states))[..., None]
        return cls(
            rng.dirichlet(np.ones(states), width).T,
            transition / transition.sum(1, keepdims=True),
            rng.uniform(1.5, 5, (states, width)),
            rng.normal(size=(states, rows)),
            np.arange(rows) == 0,
            rng.uniform(0.3, 2, rows) if uneven else None,
            horizon,
            equilibrium,
        )

    @property
    def arrays(self):
        return self.initial, self.transition, self.scale, self.log_density

    def chain(self, initial, transition, scale):
        options = self.horizon, self.equilibrium, self.intervals
        return SemiChain(initial, transition, jnp.asarray(self.starts), weibull, scale, *options)

    def loglik(self, *arrays):
        return self.chain(*arrays[:3]).loglik(arrays[3]).loglik

    def log_lengths(self, state, row, stop):
        """Log probabilities of 1 … 3000 rows for a bout that begins on `row`."""
        intervals = np.ones(len(self.starts)) if self.intervals is None else self.intervals
        intervals = np.concatenate([intervals[:stop], np.ones(4000)])
        scale = np.broadcast_to(self.scale, self.log_density.shape)[state]

        def log_beyond(first):
            times = np.cumsum(intervals[first:])[: self.horizon + 1]
            return stats.weibull_min.logsf([0, *(times[:-1] + times[1:]) / 2], 1.7, scale=scale[first])

        own = np.diff(log_beyond(row))
        # Past the horizon, a bout goes on as one does that has just reached it.
        older = [np.diff(log_beyond(first))[-1] for first in range(row + 1, stop)]
        log_stay = np.concatenate([own, older, np.full(3000, own[-1])])[:3000]
        if self.equilibrium and self.starts[row]:
            widths = intervals[row : row + self.horizon]
            listed = np.concatenate([[1], np.exp(own.cumsum())])
            weights = np.append(listed[:-1] * widths, listed[-1] * widths[-1] / -np.expm1(own[-1]))
            log_stay[: self.horizon] = np.diff(np.log(weights[::-1].cumsum()[::-1]))
        return np.concatenate([[0], log_stay[:-1].cumsum()]) + np.log(-np.expm1(log_stay))

    def enumerate(self):
        """Every path, and the log probability of each."""
        states, rows = self.log_density.shape
        initial = np.broadcast_to(self.initial, (states, rows))
        transition = np.broadcast_to(self.transition, (states, states, rows))
        edges = [*np.flatnonzero(self.starts), rows]
        segments = list(itertools.pairwise(edges))
        ends, reaches = {}, {}
        for (first, stop), state in itertools.product(segments, range(states)):
            for row in range(first, stop):
                ends[state, row] = self.log_lengths(state, row, stop)
                reaches[state, row] = special.logsumexp(ends[state, row][stop - row - 1 :])

        def log_prior(path):
            total = 0
            for row, stop in segments:
                total += np.log(initial[path[row], row])
                for state, bout in itertools.groupby(path[row:stop]):
                    after = row + len(list(bout))
                    if after == stop:
                        total += reaches[state, row]
                    else:
                        total += ends[state, row][after - row - 1]
                        total += np.log(transition[state, path[after], after])
                    row = after
            return total

        paths = np.array(list(itertools.product(range(states), repeat=rows)))
        with np.errstate(divide="ignore"):
            return paths, np.array([log_prior(path) for path in paths.tolist()])


def marginals(paths, log_weight):
    weight = special.softmax(log_weight)
    return np.array([weight @ (paths == state) for state in range(paths.max() + 1)])


def assert_equals_enumeration(case, tolerance=1e-10):
    def everything(*arrays):
        chain = case.chain(*arrays[:3])
        return chain.loglik(arrays[3]), chain.forecast(arrays[3]), chain.viterbi(arrays[3])

    (loglik, probabilities), forecasts, best = run(everything, *case.arrays)
    paths, log_prior = case.enumerate()
    seen = case.log_density[paths, np.arange(paths.shape[1])]
    joint = log_prior + seen.sum(1)
    assert special.logsumexp(log_prior) == pytest.approx(0, abs=1e-12)
    assert loglik == pytest.approx(special.logsumexp(joint), abs=tolerance)
    np.testing.assert_allclose(probabilities, marginals(paths, joint), atol=tolerance)
    np.testing.assert_array_equal(best, paths[joint.argmax()])
    for row in range(paths.shape[1]):
        expected = marginals(paths, log_prior + seen[:, :row].sum(1))[:, row]
        np.testing.assert_allclose(forecasts[:, row], expected, atol=tolerance)


CASES = {
    "fresh start": Case.draw(0, horizon=8),
    "tail in equilibrium": Case.draw(1, states=2, rows=11, equilibrium=True),
    "covariates": Case.draw(2, varying=True, equilibrium=True),
    "uneven rows": Case.draw(3, states=2, rows=10, horizon=4, uneven=True, equilibrium=True),
}


@pytest.mark.parametrize("name", CASES)
def test_one_segment_equals_enumeration(name):
    assert_equals_enumeration(CASES[name])


@pytest.mark.parametrize("name", ["tail in equilibrium", "uneven rows"])
def test_segments_with_known_states_equal_enumeration(name):
    case = CASES[name]
    log_density = case.log_density.copy()
    log_density[0, 2] = log_density[1, 7] = -np.inf
    starts = np.isin(np.arange(len(case.starts)), [0, 5, 6])
    assert_equals_enumeration(replace(case, starts=starts, log_density=log_density))


def test_viterbi_finds_the_best_path_of_many_series():
    case = Case.draw(4, states=2, rows=10, horizon=2, equilibrium=True)
    paths, log_prior = case.enumerate()
    series = np.random.default_rng(0).normal(size=(300, 2, 10))
    found = run(lambda series: lax.map(case.chain(*case.arrays[:3]).viterbi, series), series)
    joint = log_prior + series[:, paths, np.arange(10)].sum(-1)
    np.testing.assert_array_equal(found, paths[joint.argmax(1)])


def test_an_outlier_that_only_an_unreachable_state_explains():
    case = Case.draw(5)
    cycle = np.roll(np.eye(3), 1, axis=1)[..., None]
    log_density = case.log_density.copy()
    log_density[:2, 1] -= 5000
    changed = replace(case, initial=np.eye(3)[:, :1], transition=cycle, log_density=log_density)
    assert_equals_enumeration(changed, 1e-9)


@pytest.mark.parametrize("name", ["tail in equilibrium", "covariates"])
def test_paths_are_drawn_with_their_probabilities(name):
    case = CASES[name]
    keys = jax.random.split(jax.random.key(0), 20_000)
    chain = case.chain(*case.arrays[:3])
    draws = run(lambda keys: lax.map(lambda key: chain.sample(case.log_density, key), keys), keys)
    paths, log_prior = case.enumerate()
    expected = len(draws) * special.softmax(log_prior + case.log_density[paths, range(paths.shape[1])].sum(1))
    numbers = np.ravel_multi_index(draws.T, [len(case.log_density)] * paths.shape[1])
    counts, common = np.bincount(numbers, minlength=len(paths)), expected > 5
    pooled = [np.append(each[common], each[~common].sum()) for each in (counts, expected)]
    assert stats.chisquare(*pooled).pvalue > 0.001


@pytest.mark.parametrize(("name", "outlier"), [("tail in equilibrium", 0), ("covariates", 2000)])
def test_derivatives_equal_finite_differences(name, outlier):
    case = CASES[name]
    log_density = case.log_density.copy()
    log_density[1:, 0] -= outlier
    initial = case.initial * (np.arange(len(log_density)) >= bool(outlier))[:, None]
    starts = np.isin(np.arange(len(case.starts)), [0, 5])
    case = replace(case, starts=starts, log_density=log_density, initial=initial / initial.sum(0))
    rng = np.random.default_rng(0)
    directions = [rng.normal(size=array.shape) for array in case.arrays]

    def loglik(point):
        initial, transition, scale = (
            case.arrays[each] * jnp.exp(point[each] * directions[each]) for each in range(3)
        )
        transition = transition / transition.sum(1, keepdims=True)
        return case.loglik(
            initial / initial.sum(0), transition, scale, log_density + point[3] * directions[3]
        )

    def along_axes(point):
        return lax.map(lambda axis: jax.jvp(jax.value_and_grad(loglik), (point,), (axis,)), jnp.eye(4))

    steps = 1e-5 * np.concatenate([np.zeros((1, 4)), np.eye(4), -np.eye(4)])
    (values, gradients), (_, hessians) = run(lambda points: lax.map(along_axes, points), steps)
    values, gradients = values[:, 0], gradients[:, 0]
    np.testing.assert_allclose(gradients[0], (values[1:5] - values[5:]) / 2e-5, atol=1e-6)
    np.testing.assert_allclose(hessians[0], (gradients[1:5] - gradients[5:]) / 2e-5, atol=1e-6)


@pytest.mark.parametrize("horizon", [1, 20])
def test_geometric_bouts_are_the_markov_chain(horizon):
    rng = np.random.default_rng(0)
    starts, log_density = np.isin(np.arange(3000), [0, 700, 701, 2000]), 2 * rng.normal(size=(3, 3000))
    initial, matrix = rng.dirichlet(np.ones(3))[:, None], rng.dirichlet(np.ones(3), 3) / 20 + 0.95 * np.eye(3)

    def markov(matrix):
        return Chain(initial, matrix[..., None], jnp.asarray(starts))

    def semi(matrix):
        stay = (matrix * jnp.eye(3)).sum(1)
        leaving = matrix * (1 - jnp.eye(3)) / (1 - stay[:, None])
        return SemiChain(initial, leaving[..., None], starts, geometric, stay[:, None], horizon, True)

    def results(build):
        def compute(matrix, log_density):
            loglik = jax.value_and_grad(lambda m: build(m).loglik(log_density), has_aux=True)
            chain = build(matrix)
            return loglik(matrix), chain.forecast(log_density), chain.viterbi(log_density)

        return jax.tree.leaves(run(compute, matrix, log_density))

    (*found, slope, forecasts, path), expected = results(semi), results(markov)
    for one, other in zip([*found, forecasts, path], expected[:2] + expected[3:], strict=True):
        np.testing.assert_allclose(one, other, rtol=0, atol=1e-9)
    off_diagonal = ~np.eye(3, dtype=bool)
    np.testing.assert_allclose(slope[off_diagonal], expected[2][off_diagonal], rtol=1e-9)


@pytest.mark.parametrize("separation", [30, np.inf])
def test_a_bout_whose_probability_underflows(separation):
    """Under a mean of 3 rows, 400 have a probability of 1e-744."""
    truth = np.repeat([1, 0, 1], [2, 400, 3])
    log_density = np.where(np.arange(2)[:, None] == truth, 0, -separation)

    def smooth(rate):
        alternate = 1 - jnp.eye(2)[..., None]
        chain = SemiChain(jnp.full((2, 1), 0.5), alternate, np.arange(405) == 0, poisson, rate, 448)
        return chain.smooth(log_density), chain.viterbi(log_density)

    (loglik, probabilities), path = run(smooth, np.full((2, 1), 2.0))
    # Bout by bout, in logarithms.
    gathered = np.where(np.isinf(log_density), -5000, log_density).cumsum(1)
    gathered = np.column_stack([np.zeros(2), gathered])
    begins = np.full((2, 405), np.log(0.5))
    for row in range(1, 405):
        lengths = stats.poisson.logpmf(row - 1 - np.arange(row), 2)
        ways = begins[:, :row] + lengths + gathered[:, row, None] - gathered[:, :row]
        begins[:, row] = special.logsumexp(ways, axis=1)[::-1]
    at_least = np.logaddexp.accumulate(stats.poisson.logpmf(np.arange(900)[::-1], 2))[-405:]
    expected = special.logsumexp(begins + at_least + gathered[:, -1:] - gathered[:, :-1])
    assert loglik == pytest.approx(expected, abs=1e-8)
    np.testing.assert_allclose(probabilities.sum(0), 1)
    assert (path == truth).all() == np.isinf(separation)


def test_impossible_data_have_no_likelihood():
    case = CASES["tail in equilibrium"]
    log_density = case.log_density.copy()
    log_density[1, 0] = -np.inf
    assert run(case.loglik, np.eye(2)[:, 1:], case.transition, case.scale, log_density) == -np.inf


def test_padding_changes_neither_value_nor_gradient():
    case = CASES["uneven rows"]
    padded = replace(
        case,
        log_density=np.pad(case.log_density, [(0, 0), (0, 6)]),
        starts=np.pad(case.starts, (0, 6), constant_values=True),
        intervals=np.pad(case.intervals, (0, 6), constant_values=7),
    )
    plain, extended = (run(jax.value_and_grad(each.loglik, 2), *each.arrays) for each in (case, padded))
    jax.tree.map(lambda *both: np.testing.assert_allclose(*both, atol=1e-12), plain, extended)


def test_the_gradient_stores_nothing_by_row_and_length():
    case = Case.draw(0, rows=5000, horizon=512, varying=True, uneven=True, equilibrium=True)
    compiled = jax.jit(jax.grad(case.loglik, (1, 2, 3))).lower(*case.arrays).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 50 * case.log_density.nbytes


def test_mhsmm_at_the_true_parameters(shared):
    reference = json.loads((shared / "reference/hsmm.json").read_text())
    truth = {name: np.array(value, float) for name, value in reference["truth"].items()}
    values = pd.read_csv(shared / "data/tracks/sim_hsmm.csv")["value"].to_numpy()
    size = truth["dwell_size"][:, None]
    dwell = stats.nbinom(size, size / (size + truth["dwell_mean"][:, None] - 1))
    table = np.column_stack([dwell.logpmf(np.arange(400)), dwell.logsf(399)])

    def decode(log_density):
        starts = jnp.arange(log_density.shape[1]) == 0
        constants = truth["initial"][:, None], truth["transition"][..., None]
        chain = SemiChain(*constants, starts, tabulated, table[..., None], 400)
        return chain.smooth(log_density), chain.viterbi(log_density) + 1

    log_density = stats.norm.logpdf(values, truth["mean"][:, None], truth["sd"][:, None])
    for expected, rows in ((reference["first_nine_rows"], 9), (reference["at_truth"], 3000)):
        (loglik, probabilities), path = run(decode, log_density[:, :rows])
        assert loglik == pytest.approx(expected["loglik"], abs=1e-5)
        assert path.tolist() == expected["viterbi"]
    np.testing.assert_allclose(probabilities.T, reference["at_truth"]["state_probabilities"], atol=1e-4)

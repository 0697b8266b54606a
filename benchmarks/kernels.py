"""Likelihood with gradient, smoothing and Viterbi of a Gaussian HMM, beside dynamax and hmmlearn.

    taskset -c 1 python benchmarks/kernels.py [ROWS ...]

Every side goes from observations to the answer through its public calls, in float64. hmmlearn has no
gradient, so its figure there is `score_samples`, the forward-backward pass that a gradient would need.
The last column is hmmlearn's private C++ recursions alone, given the log densities ready-made.
"""

import importlib.util
import sys

import jax
import numpy as np
from jax.scipy.stats import norm
from scenarios import random_transition
from timing import print_header, print_row, timed

import movejax as mj

TASKS = ("Likelihood and gradient", "Smoothing", "Viterbi")


def jax_calls(jit, loglik, smooth, viterbi, arguments):
    functions = [jax.value_and_grad(loglik, (0, 1, 2, 3)), lambda *a: [smooth(*a)], lambda *a: [viterbi(*a)]]
    arguments = jax.device_put(arguments)
    return [lambda f=f: np.asarray(f(*arguments)[0]) for f in map(jit, functions)]


def ours(*arguments):
    def gaussian(kernel):
        return lambda initial, transition, mean, sd, y: kernel(
            initial, transition, norm.logpdf(y, mean[:, None], sd[:, None])
        )

    kernels = (mj.forward, lambda *arrays: mj.smooth(*arrays).probabilities, mj.viterbi)
    return jax_calls(mj.jit, *map(gaussian, kernels), arguments)


def dynamax(*arguments):
    from dynamax.hidden_markov_model import inference

    def gaussian(kernel):
        return lambda initial, transition, mean, sd, y: kernel(
            initial, transition, norm.logpdf(y[:, None], mean, sd)
        )

    kernels = (
        lambda *arrays: inference.hmm_filter(*arrays).marginal_loglik,
        lambda *arrays: inference.hmm_smoother(*arrays).smoothed_probs,
        inference.hmm_posterior_mode,
    )
    return jax_calls(jax.jit, *map(gaussian, kernels), arguments)


def hmmlearn(initial, transition, mean, sd, y):
    from hmmlearn.hmm import GaussianHMM

    model, y = GaussianHMM(len(mean), implementation="scaling"), y[:, None]
    model.startprob_, model.transmat_ = initial, transition
    model.means_, model.covars_ = mean[:, None], sd[:, None] ** 2
    return [lambda: model.score_samples(y)[0], lambda: model.predict_proba(y), lambda: model.predict(y)]


def hmmlearn_core(initial, transition, mean, sd, y):
    from hmmlearn import _hmmc

    table = np.array(norm.logpdf(y[:, None], mean, sd))

    def passes():
        density = np.exp(table)
        loglik, forward, scales = _hmmc.forward_scaling(initial, transition, density)
        return loglik, forward * _hmmc.backward_scaling(initial, transition, density, scales) / scales[
            :, None
        ]

    return [lambda: passes()[0], lambda: passes()[1], lambda: _hmmc.viterbi(initial, transition, table)[1]]


def compare(peers, rows, states, rng):
    y = rng.integers(states, size=rows // 10 + 1).repeat(10)[:rows] + rng.normal(size=rows)
    mean, sd = np.arange(states, dtype=float), rng.uniform(0.8, 1.2, states)
    inputs = np.full(states, 1 / states), random_transition(rng, states), mean, sd, y
    for task, own, *others in zip(TASKS, ours(*inputs), *(peer(*inputs) for peer in peers), strict=True):
        answer, _, seconds = timed(own, 0.2)
        results = [timed(other, 0.2) for other in others]
        for result in results:
            np.testing.assert_allclose(result[0], answer.T, atol=1e-7)
        times = [result[2] for result in results]
        public = [time for peer, time in zip(peers, times, strict=True) if peer is not hmmlearn_core]
        print_row(f"{rows:,}", states, task, f"{min(public, default=np.nan) / seconds:.1f}×", seconds, *times)


if __name__ == "__main__":
    peers = []
    for package, own in {"dynamax": [dynamax], "hmmlearn": [hmmlearn, hmmlearn_core]}.items():
        if importlib.util.find_spec(package):
            peers += own
        else:
            print(f"Skipping {package}: it is not installed.")
    print_header("Rows", "States", "Task", "Ratio", "movejax", *(peer.__name__ for peer in peers))
    for rows in map(int, sys.argv[1:] or (2000, 100_000)):
        for states in (2, 3, 5, 10):
            compare(peers, rows, states, np.random.default_rng(rows + states))

"""Likelihood with gradient, smoothing and Viterbi, beside dynamax and hmmlearn, in float64.

    taskset -c 1 python benchmarks/kernels.py [ROWS ...]

Every side gets the same table of log densities, in the layout that it prefers. hmmlearn has no gradient:
its figure is the forward-backward pass with expected transition counts, which holds the same information.
Its compiled routines are called directly, so none of its input checking is timed.
"""

import importlib.util
import sys

import jax
import numpy as np
from scenarios import random_transition
from timing import print_header, print_row, timed

import movejax as mj

TASKS = ("Likelihood and gradient", "Smoothing", "Viterbi")


def jax_calls(functions, *arguments):
    arguments = jax.device_put(arguments)
    return [lambda f=f: np.asarray(jax.block_until_ready(f(*arguments))[0]) for f in functions]


def ours(initial, transition, log_density):
    functions = [
        mj.jit(jax.value_and_grad(mj.forward, (0, 1, 2))),
        lambda *arrays: [mj.smooth(*arrays).probabilities],
        lambda *arrays: [mj.viterbi(*arrays)],
    ]
    return jax_calls(functions, initial, transition, log_density)


def dynamax(initial, transition, log_density):
    from dynamax.hidden_markov_model import inference

    functions = [
        jax.value_and_grad(lambda *arrays: inference.hmm_filter(*arrays).marginal_loglik, (0, 1, 2)),
        lambda *arrays: [inference.hmm_smoother(*arrays, compute_trans_probs=False).smoothed_probs],
        lambda *arrays: [inference.hmm_posterior_mode(*arrays)],
    ]
    return jax_calls(map(jax.jit, functions), initial, transition, log_density.T.copy())


def hmmlearn(initial, transition, log_density):
    from hmmlearn import _hmmc

    table = log_density.T.copy()

    def passes(counts):
        density = np.exp(table)
        loglik, forward, scales = _hmmc.forward_scaling(initial, transition, density)
        backward = _hmmc.backward_scaling(initial, transition, density, scales)
        if counts:
            _hmmc.compute_scaling_xi_sum(forward, transition, backward, density)
        probabilities = forward * backward / scales[:, None]
        return loglik if counts else probabilities

    return [lambda: passes(True), lambda: passes(False), lambda: _hmmc.viterbi(initial, transition, table)[1]]


if __name__ == "__main__":
    peers = [peer for peer in (dynamax, hmmlearn) if importlib.util.find_spec(peer.__name__)]
    for absent in {dynamax, hmmlearn} - {*peers}:
        print(f"Skipping {absent.__name__}: it is not installed.")
    print_header(
        "Rows", "States", "Task", "movejax", *(peer.__name__ for peer in peers), "Ratio to the faster"
    )
    rng = np.random.default_rng(0)
    for rows in map(int, sys.argv[1:] or (2000, 100_000)):
        for states in (2, 3, 5, 10):
            y = rng.integers(states, size=rows // 10 + 1).repeat(10)[:rows] + rng.normal(size=rows)
            inputs = (
                np.full(states, 1 / states),
                random_transition(rng, states),
                -((y - np.c_[:states]) ** 2) / 2,
            )
            for task, own, *others in zip(
                TASKS, ours(*inputs), *(peer(*inputs) for peer in peers), strict=True
            ):
                answer, _, seconds = timed(own, 0.2)
                results = [timed(other, 0.2) for other in others]
                for result in results:
                    np.testing.assert_allclose(result[0], answer.T, atol=1e-7)
                times = [result[2] for result in results]
                print_row(
                    f"{rows:,}", states, task, seconds, *times, f"{min(times, default=np.nan) / seconds:.1f}×"
                )

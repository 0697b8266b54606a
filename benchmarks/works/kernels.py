"""Likelihood with gradient, smoothing and Viterbi of a Gaussian HMM, beside dynamax and hmmlearn.

Every side goes from observations to the answer through its public calls. hmmlearn has no gradient, so its
time there is that of `score_samples`, the forward-backward pass that a gradient would need.
"""

from functools import partial

import jax
import numpy as np
from jax.scipy.stats import norm

import movejax as mj
from benchmarks.benchmark import Benchmark, disagreement
from benchmarks.peers import Python
from benchmarks.scenarios import random_transition

TITLES = {"gradient": "Likelihood and gradient", "smoothing": "Smoothing", "viterbi": "Viterbi"}


def simulated(seed, rows, states):
    rng = np.random.default_rng(seed)
    y = rng.integers(states, size=rows // 10 + 1).repeat(10)[:rows] + rng.normal(size=rows)
    mean, sd = np.arange(states, dtype=float), rng.uniform(0.8, 1.2, states)
    return np.full(states, 1 / states), random_transition(rng, states), mean, sd, y


def in_jax(task, jit, function, inputs):
    """The call, which waits for its answer: an array, or the value and the four parts of its gradient."""
    inputs = jax.device_put(inputs)
    if task == "gradient":
        compiled = jit(jax.value_and_grad(function, (0, 1, 2, 3)))
        return lambda: jax.block_until_ready(compiled(*inputs))
    compiled = jit(function)
    return lambda: np.asarray(compiled(*inputs))


def ours(task, inputs, size):
    kernel = {
        "gradient": mj.forward,
        "smoothing": lambda *arrays: mj.smooth(*arrays).probabilities,
        "viterbi": mj.viterbi,
    }[task]

    def gaussian(initial, transition, mean, sd, y):
        return kernel(initial, transition, norm.logpdf(y, mean[:, None], sd[:, None]))

    return in_jax(task, mj.jit, gaussian, inputs)


def dynamax(task, inputs, size):
    from dynamax.hidden_markov_model import inference

    kernel = {
        "gradient": lambda *arrays: inference.hmm_filter(*arrays).marginal_loglik,
        "smoothing": lambda *arrays: inference.hmm_smoother(*arrays).smoothed_probs,
        "viterbi": inference.hmm_posterior_mode,
    }[task]

    def gaussian(initial, transition, mean, sd, y):
        return kernel(initial, transition, norm.logpdf(y[:, None], mean, sd))

    return in_jax(task, jax.jit, gaussian, inputs)


def hmmlearn(task, inputs, size):
    from hmmlearn.hmm import GaussianHMM

    initial, transition, mean, sd, y = inputs
    model, y = GaussianHMM(len(mean), implementation="scaling"), y[:, None]
    model.startprob_, model.transmat_ = initial, transition
    model.means_, model.covars_ = mean[:, None], sd[:, None] ** 2
    return {
        "gradient": lambda: model.score_samples(y)[:1],
        "smoothing": partial(model.predict_proba, y),
        "viterbi": partial(model.predict, y),
    }[task]


def gradients_differ(ours, theirs):
    """As far as the peer's answer goes: hmmlearn's is the value alone."""
    ours, theirs = (np.concatenate([*map(np.ravel, jax.tree.leaves(own))]) for own in (ours, theirs))
    return disagreement(ours[: len(theirs)], theirs)


def arrays_differ(ours, theirs):
    """movejax has time on the last axis, and the peers on the first."""
    return disagreement(ours.T, theirs)


BENCHMARKS = [
    Benchmark(
        name=f"kernel-{task}",
        title=title,
        data=simulated,
        ours=partial(ours, task),
        peers=[Python("dynamax", partial(dynamax, task)), Python("hmmlearn", partial(hmmlearn, task))],
        fault=gradients_differ if task == "gradient" else arrays_differ,
        goal=3,
        size={"rows": 2000, "states": 3},
        others=[
            *({"states": states} for states in (2, 5, 10)),
            *({"rows": 100_000, "states": states} for states in (2, 3, 5, 10)),
        ],
        quick=[{}, {"states": 5}] if task == "smoothing" else [{}],
    )
    for task, title in TITLES.items()
]

"""Three normal states in bouts, beside mhsmm. r/semi_markov.R states the same parameters."""

from functools import partial

import numpy as np

import movejax as mj
from benchmarks.benchmark import Benchmark, disagreement, lower_optimum, maximum
from benchmarks.peers import R

NORMAL = {"value": mj.Normal()}
EVEN_MOVES = {"value.sd": np.ones(3), "transition": (1 - np.eye(3)) / 2}
# mhsmm cuts bouts off at the horizon, where movejax keeps their tail.
PROBABILITY_TOLERANCE = 1e-3


def truth(horizon):
    """Negative binomial bouts, of which the longest come near the horizon."""
    lengths = horizon * np.array([0.1, 0.14, 0.2])
    return EVEN_MOVES | {"value.mean": [0, 2, 4.5], "dwell.mean": lengths, "dwell.size": [3, 5, 8]}


def model(horizon, **options):
    return mj.HSMM(3, NORMAL, initial="uniform", horizon=horizon, **options)


def series(seed, rows, horizon):
    return mj.simulate(model(horizon), truth(horizon), rows, seed=seed)[["value"]]


def at_truth(series, size):
    return mj.fit(model(size["horizon"], fixed=truth(size["horizon"])), series)


def decoding(series, size, method):
    """The public call, from a table to a table. It always smooths, and "viterbi" adds the path."""
    fit, values = at_truth(series, size), series["value"]

    def call():
        table = fit.decode(series, method=method)
        return size | {"table": table, "path": table["state"], "values": values}

    return call


def viterbi(series, size):
    """The kernel with the densities, since no public call finds the path alone."""
    fit, values = at_truth(series, size), series["value"]
    likelihood = fit.specification.likelihood
    arrays = likelihood.pack(fit.series.arrays)

    @mj.jit
    def path(coefficients, arrays):
        kernel, log_density, _ = likelihood.parts(coefficients, arrays)
        return kernel.viterbi(log_density) + 1

    return lambda: (
        size | {"path": np.asarray(path(fit._coefficients, arrays))[: len(values)], "values": values}
    )


def log_probability(path, values, horizon):
    """Of a path and the values together, by SciPy. The last bout is cut short."""
    from scipy.stats import nbinom, norm  # here, so that no timed process finds it already imported

    true, states = truth(horizon), np.asarray(path) - 1
    begins = np.flatnonzero(np.diff(states, prepend=-1))
    extra, of_bout = np.diff(begins, append=len(states)) - 1, states[begins]
    size, mean = np.take(true["dwell.size"], of_bout), true["dwell.mean"][of_bout] - 1
    bouts = nbinom(size, size / (size + mean))
    lengths = bouts.logpmf(extra)[:-1].sum() + bouts.logsf(extra - 1)[-1]
    moves = np.log(1 / 3) + (len(begins) - 1) * np.log(1 / 2)
    return moves + lengths + norm.logpdf(values, np.take(true["value.mean"], states)).sum()


def smoothings_differ(ours, theirs):
    return disagreement(
        ours["table"][["p_1", "p_2", "p_3"]].to_numpy(), theirs["probabilities"], PROBABILITY_TOLERANCE
    )


def less_likely_path(ours, theirs):
    """Ours is held to the maximum that mhsmm reports, since the path that it returns falls short of that."""
    return lower_optimum(log_probability(ours["path"], ours["values"], ours["horizon"]), theirs["score"])


def decodings_differ(ours, theirs):
    return smoothings_differ(ours, theirs) or less_likely_path(ours, theirs)


def fitting(series, size, from_start=False):
    """With gamma bouts, since mhsmm fits no negative binomial. The default call gets no starting values."""
    length = np.full(3, 0.15 * size["horizon"])
    start = EVEN_MOVES | {"value.mean": [0.5, 2.5, 4], "dwell.mean": length, "dwell.sd": length / np.sqrt(2)}
    options = {"starts": 1, "start": start} if from_start else {}
    return lambda: maximum(mj.fit(model(size["horizon"], dwell=mj.Gamma()), series, **options))


def benchmark(name, title, task, **parts):
    peer = R("mhsmm", "semi_markov.R", options={"task": task})
    size = {"rows": 10_000, "horizon": 100}
    return Benchmark(
        name=f"hsmm-{name}",
        title=f"Semi-Markov {title}",
        data=series,
        peers=[peer],
        goal=10,
        size=size,
        **parts,
    )


OTHERS = [{"rows": 1000}, {"horizon": 30}, {"horizon": 500}]
LONGER = [*OTHERS, {"rows": 100_000}]
BENCHMARKS = [
    benchmark(
        "smoothing",
        "smoothing",
        "smoothed",
        ours=partial(decoding, method="local"),
        fault=smoothings_differ,
        others=LONGER,
    ),
    benchmark("viterbi", "Viterbi, kernel", "viterbi", ours=viterbi, fault=less_likely_path, others=LONGER),
    benchmark(
        "decode",
        "`decode`, both",
        ["smoothed", "viterbi"],
        ours=partial(decoding, method="viterbi"),
        fault=decodings_differ,
        quick=(),
    ),
    benchmark("fit", "fit", "fit", ours=partial(fitting, from_start=True), default=fitting, others=OTHERS),
]

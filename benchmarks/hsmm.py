"""Semi-Markov smoothing, Viterbi and whole fits, beside mhsmm.

taskset -c 1 python benchmarks/hsmm.py [--rows N ...] [--horizons N ...]
taskset -c 1 python benchmarks/hsmm.py --million
"""

import argparse
import resource
import time

import numpy as np
from timing import print_header, print_row, r_has, run_r, timed

import movejax as mj
from movejax.models.problem import Problem
from movejax.models.specification import as_rows

NORMAL = {"value": mj.Normal()}
DEFAULT_FIT_ROWS = 10_000


def parameters(means, lengths, sizes):
    return {
        "value.mean": means,
        "value.sd": np.ones(3),
        "dwell.mean": lengths,
        "dwell.size": sizes,
        "transition": (1 - np.eye(3)) / 2,
    }


def scenario(horizon):
    """True values, under which the longest bouts come near the horizon, and a rough start."""
    truth = np.array([[0, 2, 4.5], horizon * np.array([0.1, 0.14, 0.2]), [3, 5, 8]])
    return truth, np.array([[0.5, 2.5, 4], np.full(3, 0.15 * horizon), np.full(3, 2)])


def kernel_call(fit, method):
    """One method of the kernel, with the densities, as `decode` runs both."""
    likelihood = fit.specification.likelihood
    arrays = likelihood.pack(fit.series.arrays)

    @mj.jit
    def run(coefficients, arrays):
        kernel, log_density, _ = likelihood.parts(coefficients, arrays)
        result = getattr(kernel, method)(log_density)
        return result.probabilities if method == "smooth" else result

    return lambda: np.asarray(run(fit._coefficients, arrays))


def fitted(model, series, **options):
    fit = mj.fit(model, series, **options)
    return fit.loglik, fit.estimates


def once(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def climbed(model, series, start):
    """The fit without the Hessian and the check of the horizon, neither of which mhsmm has."""
    problem = Problem(model, as_rows(model, series))
    return problem.surface.climb(problem.first_start(start))


def compare(rows, horizon, has_peer):
    truth, start = scenario(horizon)
    options = {"initial": "uniform", "horizon": horizon}
    model = mj.HSMM(3, NORMAL, **options)
    series = mj.simulate(model, parameters(*truth), rows, seed=rows + horizon)[["value"]]
    at_truth = mj.fit(mj.HSMM(3, NORMAL, fixed=parameters(*truth), **options), series)
    seconds = {method: timed(kernel_call(at_truth, method), 0.3)[2] for method in ("smooth", "viterbi")}
    (maximum, _), first, seconds["fit"] = timed(
        lambda: fitted(model, series, starts=1, start=parameters(*start)), 0.3
    )
    seconds["climb"] = timed(lambda: climbed(model, series, parameters(*start)), 0)[2]
    default = min(once(lambda: fitted(model, series)) for _ in range(2)) if rows == DEFAULT_FIT_ROWS else "-"
    cells, gaps = [], ["-", "-"]
    peer = has_peer and run_r("hsmm.R", series, horizon, 1 + (rows <= 10_000), *truth.flat, *start.flat)
    for task, own in seconds.items():
        cells += [own, f"{peer[task.replace('climb', 'fit')] / own:.1f}×" if peer else "-"]
    if peer:
        gaps = f"{at_truth.loglik - peer['loglik']:+.0e}", f"{maximum - peer['maximum']:+.1f}"
    print_row(f"{rows:,}", horizon, *cells, default, first, *gaps)


def million():
    truth, _ = scenario(200)
    model = mj.HSMM(3, NORMAL, horizon=200)
    series = mj.simulate(model, parameters(*truth), 1_000_000)
    began = time.perf_counter()
    fit = mj.fit(model, series)
    print(fit)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"Horizon {fit.horizon}, {time.perf_counter() - began:.0f} s, peak memory {peak:.2f} GB")


def table(sizes, horizons):
    has_peer = r_has("mhsmm")
    tasks = (
        "Smoothing",
        "Ratio",
        "Viterbi",
        "Ratio",
        "Fit",
        "Ratio",
        "Estimates alone",
        "Ratio",
        "Default fit",
        "First fit",
    )
    print_header("Rows", "Horizon", *tasks, "Δ log L at truth", "Δ log L fitted")
    for rows in sizes:
        for horizon in horizons:
            compare(rows, horizon, has_peer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--horizons", type=int, nargs="+", default=[30, 100, 200, 500])
    parser.add_argument("--million", action="store_true")
    arguments = parser.parse_args()
    if arguments.million:
        million()
    else:
        table(arguments.rows, arguments.horizons)

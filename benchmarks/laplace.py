"""A Poisson mixed model and a stochastic-volatility model, beside the same models in TMB.

taskset -c 1 python benchmarks/laplace.py          answers and times, with all standard errors
taskset -c 1 python benchmarks/laplace.py scaling  time and peak memory as the effects grow tenfold
"""

import resource
import sys

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy.stats import norm, poisson
from scipy.signal import lfilter
from timing import print_header, print_row, r_has, ratio, run_r, timed

import movejax as mj

SEED = 2027


def poisson_loglik(p, data):
    rate = jnp.exp(p["mu"] + p["slope"] * data["x"] + p["u"][data["group"]])
    return poisson.logpmf(data["y"], rate).sum() + norm.logpdf(p["u"], 0, p["sd"]).sum()


def volatility_loglik(p, data):
    u, phi, sd = p["u"], p["phi"], p["sd"]
    chain = norm.logpdf(u[0], 0, sd / jnp.sqrt(1 - phi**2)) + norm.logpdf(u[1:], phi * u[:-1], sd).sum()
    return chain + norm.logpdf(data["y"], 0, jnp.exp((p["mu"] + u) / 2)).sum()


def poisson_case(groups, rows=10):
    rng, group = np.random.default_rng(SEED + groups), np.repeat(np.arange(groups), rows)
    x = rng.normal(size=len(group))
    y = rng.poisson(np.exp(0.5 + 0.3 * x + 0.7 * rng.normal(size=groups)[group]))
    parameters = {
        "mu": mj.real(0),
        "slope": mj.real(0),
        "sd": mj.positive(1),
        "u": mj.random(np.zeros(groups)),
    }
    return mj.Custom(poisson_loglik, parameters), pd.DataFrame({"y": y, "x": x, "group": group})


def volatility_case(steps):
    rng = np.random.default_rng(SEED + steps)
    y = np.exp((lfilter([0.25], [1, -0.95], rng.normal(size=steps)) - 0.5) / 2) * rng.normal(size=steps)
    parameters = {
        "mu": mj.real(0),
        "phi": mj.bounded(0.5, -1, 1),
        "sd": mj.positive(1),
        "u": mj.random(0 * y),
    }
    return mj.Custom(volatility_loglik, parameters), pd.DataFrame({"y": y})


CASES = {"poisson": poisson_case, "volatility": volatility_case}
SIZES = {"poisson": (50, 1000, 10_000), "volatility": (200, 1000, 10_000)}


def measured(name, size):
    model, data = CASES[name](size)

    def fitted():
        fit = mj.fit(model, data)
        assert fit.converged
        return fit.loglik, fit.estimates, fit.effects

    return data, *timed(fitted)


def beside_tmb():
    has_tmb = r_has("TMB")
    print_header("Model", "Effects", "TMB", "movejax", "Ratio", "First call", "Log-likelihood", "Errors")
    for name, size in ((name, size) for name, sizes in SIZES.items() for size in sizes):
        data, (loglik, estimates, effects), first, seconds = measured(name, size)
        if not has_tmb:
            print_row(name, f"{size:,}", "-", seconds, "-", first, "-", "-")
            continue
        peer = run_r("laplace.R", data, name)
        ours = np.append(estimates["se"][list(peer["se"])], effects["se"])
        worst = np.abs(ours / np.append(list(peer["se"].values()), peer["effects_se"]) - 1).max()
        times = peer["seconds"], seconds, ratio(peer["seconds"], peer["loglik"], seconds, loglik), first
        print_row(name, f"{size:,}", *times, f"{loglik - peer['loglik']:+.0e}", f"{worst:.3%}")


def scaling():
    print_header("Model", "Effects", "Time", "Against a tenth", "Peak memory so far")
    for name, sizes in (
        ("poisson", (100, 1000)),
        ("volatility", (10_000, 100_000)),
        ("poisson", (10_000, 100_000)),
    ):
        small, large = (measured(name, size)[-1] for size in sizes)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print_row(name, f"{sizes[1]:,}", large, f"{large / small:.1f}×", f"{peak:.2f} GB")


if __name__ == "__main__":
    scaling() if sys.argv[1:] == ["scaling"] else beside_tmb()

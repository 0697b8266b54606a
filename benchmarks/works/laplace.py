"""Custom models whose effects Laplace's method integrates out, beside the same models in TMB."""

from functools import partial

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy.stats import norm, poisson

import movejax as mj
from benchmarks.benchmark import Benchmark, disagreement, lower_optimum, maximum
from benchmarks.peers import R

ROWS_A_GROUP = 10
ERROR_TOLERANCE = 1e-3


def poisson_loglik(p, data):
    rate = jnp.exp(p["mu"] + p["slope"] * data["x"] + p["u"][data["group"]])
    return poisson.logpmf(data["y"], rate).sum() + norm.logpdf(p["u"], 0, p["sd"]).sum()


def volatility_loglik(p, data):
    u, phi, sd = p["u"], p["phi"], p["sd"]
    chain = norm.logpdf(u[0], 0, sd / jnp.sqrt(1 - phi**2)) + norm.logpdf(u[1:], phi * u[:-1], sd).sum()
    return chain + norm.logpdf(data["y"], 0, jnp.exp((p["mu"] + u) / 2)).sum()


def poisson_model(table):
    effects = mj.random(np.zeros(len(table) // ROWS_A_GROUP))
    return mj.Custom(
        poisson_loglik, {"slope": mj.real(0), "mu": mj.real(0), "sd": mj.positive(1), "u": effects}
    )


def volatility_model(table):
    effects = mj.random(np.zeros(len(table)))
    parameters = {"phi": mj.bounded(0.5, -1, 1), "mu": mj.real(0), "sd": mj.positive(1), "u": effects}
    return mj.Custom(volatility_loglik, parameters)


def poisson_data(seed, effects):
    rng, group = np.random.default_rng(seed), np.repeat(np.arange(effects), ROWS_A_GROUP)
    x = rng.normal(size=len(group))
    y = rng.poisson(np.exp(0.5 + 0.3 * x + 0.7 * rng.normal(size=effects)[group]))
    return pd.DataFrame({"y": y, "x": x, "group": group})


def volatility_data(seed, effects):
    from scipy.signal import lfilter  # here, so that no timed process finds scipy.stats already imported

    rng = np.random.default_rng(seed)
    log_variance = lfilter([0.25], [1, -0.95], rng.normal(size=effects)) - 0.5
    return pd.DataFrame({"y": np.exp(log_variance / 2) * rng.normal(size=effects)})


def fitting(model, table, size):
    def call():
        fit = mj.fit(model(table), table)
        return {"loglik": maximum(fit), "errors": np.append(fit.estimates["se"], fit.effects["se"])}

    return call


def fits_differ(ours, theirs):
    ratios = ours["errors"] / theirs["errors"]
    return lower_optimum(ours["loglik"], theirs["loglik"]) or disagreement(
        ratios, np.ones_like(ratios), ERROR_TOLERANCE
    )


BENCHMARKS = [
    Benchmark(
        name=f"custom-{name}",
        title=title,
        data=data,
        ours=partial(fitting, model),
        peers=[R("TMB", "laplace.R", options={"model": name})],
        fault=fits_differ,
        size={"effects": 1000},
        others=[{"effects": 200}, {"effects": 10_000}],
        alone=[{"effects": 100_000}],
        quick=(),
    )
    for name, title, model, data in [
        ("poisson", "Custom Poisson mixed model", poisson_model, poisson_data),
        ("volatility", "Custom stochastic volatility", volatility_model, volatility_data),
    ]
]

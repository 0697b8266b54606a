"""A two-state normal HMM with random effects on its transitions, beside hmmTMB and a lean TMB template."""

from functools import partial

import numpy as np

import movejax as mj
from benchmarks.benchmark import Benchmark, maximum
from benchmarks.peers import R

STATES = {"value.mean": [0, 3], "value.sd": [1, 1.5], "beta[1,2].intercept": -2, "beta[2,1].intercept": -1.5}
FORMULAS = {"intercepts": "~ (1 | id)", "spline": "~ s(hour, period=24)"}
SPREADS = {
    "intercepts": {"beta[1,2].sd(intercept|id)": 0.7, "beta[2,1].sd(intercept|id)": 0.5},
    "spline": {f"beta[{move}].sd(s(hour, period=24))": 0.7 for move in ("1,2", "2,1")},
}


def model(effects):
    return mj.HMM(2, {"value": mj.Normal()}, transitions=FORMULAS[effects], initial="uniform")


def series(seed, tracks, rows, effects="intercepts"):
    hours = {"hour": np.arange(rows) % 24}
    table = mj.simulate(model(effects), STATES | SPREADS[effects], rows, tracks, seed=seed, covariates=hours)
    return table[["id", "hour", "value"]]


def fitting(series, size, starts=None):
    return lambda: maximum(mj.fit(model(size["effects"]), series, starts=starts))


BENCHMARKS = [
    Benchmark(
        name="random-effects",
        title="Random effects in an HMM",
        data=series,
        ours=partial(fitting, starts=1),
        default=fitting,
        peers=[R("TMB", "mixed.R"), R("hmmTMB", "mixed_hmmtmb.R")],
        goal=20,
        size={"tracks": 20, "rows": 300, "effects": "intercepts"},
        others=[{"tracks": 60}, {"tracks": 6, "rows": 720, "effects": "spline"}],
        alone=[{"tracks": 1000}],
        quick=[{"tracks": 10, "rows": 200}],
    )
]

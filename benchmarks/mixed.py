"""HMMs with random intercepts and with splines, with standard errors, beside the same models in TMB.

taskset -c 1 python benchmarks/mixed.py          the comparison
taskset -c 1 python benchmarks/mixed.py growth   time and memory for 100 and 1,000 individuals
"""

import resource
import sys

import numpy as np
from timing import print_header, print_row, r_has, ratio, run_r, timed

import movejax as mj

STATES = {"value.mean": [0, 3], "value.sd": [1, 1.5], "beta[1,2].intercept": -2, "beta[2,1].intercept": -1.5}
FORMULAS = {"intercepts": "~ (1 | id)", "cyclic": "~ s(hour, period=24)"}
SPREADS = {
    "intercepts": {"beta[1,2].sd(intercept|id)": 0.7, "beta[2,1].sd(intercept|id)": 0.5},
    "cyclic": {f"beta[{move}].sd(s(hour, period=24))": 0.7 for move in ("1,2", "2,1")},
}


def model(kind):
    return mj.HMM(2, {"value": mj.Normal()}, transitions=FORMULAS[kind])


def simulated(kind, individuals, rows):
    hours = {"hour": np.arange(rows) % 24}
    series = mj.simulate(model(kind), STATES | SPREADS[kind], rows, individuals, seed=2027, covariates=hours)
    return series[["id", "hour", "value"]]


def fitted(kind, series, starts):
    fit = mj.fit(model(kind), series, starts=starts)
    return fit.loglik, fit.estimates


def comparison():
    has_tmb = r_has("TMB") and r_has("mgcv")
    print_header("Transitions", "Series", "TMB", "One start", "Ratio", "Default", "Ratio", "First call")
    for kind, individuals, rows in [
        ("intercepts", 20, 300),
        ("intercepts", 100, 300),
        ("cyclic", 6, 720),
        ("cyclic", 20, 720),
    ]:
        series = simulated(kind, individuals, rows)
        (loglik, _), first, one = timed(lambda kind=kind, series=series: fitted(kind, series, 1))
        (best, _), _, default = timed(lambda kind=kind, series=series: fitted(kind, series, None))
        cells = ["-", one, "-", default, "-"]
        if has_tmb:
            peer = run_r("mixed.R", series, kind, 2)
            tmb = peer["seconds"], peer["loglik"]
            cells[::2] = tmb[0], ratio(*tmb, one, loglik), ratio(*tmb, default, best)
        print_row(f"`{FORMULAS[kind]}`".replace("|", r"\|"), f"{individuals} × {rows}", *cells, first)


def growth():
    print_header("Individuals", "Rows", "One start", "Default", "Peak memory of the process")
    for individuals in (100, 1000):
        series = simulated("intercepts", individuals, 300)
        times = [timed(lambda series=series, n=n: fitted("intercepts", series, n))[2] for n in (1, None)]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print_row(f"{individuals:,}", f"{len(series):,}", *times, f"{peak:.2f} GB")


if __name__ == "__main__":
    growth() if "growth" in sys.argv else comparison()

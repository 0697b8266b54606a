"""Recovery, interval coverage and model choice for semi-Markov models, on simulated series.

python -m benchmarks.studies.semi_markov [REPLICATES]
"""

import sys

import numpy as np
import pandas as pd

import movejax as mj

ROWS = 3000
NORMAL = {"value": mj.Normal()}
BY_STATE = {
    "value.mean": [0, 2, 4.5],
    "value.sd": [1, 0.8, 1.3],
    "dwell.mean": [6, 10, 15],
    "dwell.size": [2, 4, 3],
}
TRUTH = {f"{name}[{k + 1}]": value for name, own in BY_STATE.items() for k, value in enumerate(own)}
TRUTH |= {"transition[1,2]": 0.7, "transition[2,1]": 0.4, "transition[3,1]": 0.55}


def replicate(seed):
    model = mj.HSMM(3, NORMAL, mj.NegativeBinomial())
    series = mj.simulate(model, TRUTH, ROWS, seed=seed)
    fit = mj.fit(model, series, starts=1)
    outcome = {
        "converged": fit.converged,
        "reached the optimum found from the truth": fit.loglik
        > mj.fit(model, series, starts=1, start=TRUTH).loglik - 0.01,
        "AIC prefers the HSMM": fit.aic < mj.fit(mj.HMM(3, NORMAL), series).aic,
    }
    return outcome, fit.estimates.loc[list(TRUTH)].assign(truth=pd.Series(TRUTH))


if __name__ == "__main__":
    outcomes, tables = zip(*map(replicate, range(int(sys.argv[1]) if sys.argv[1:] else 1000)), strict=True)
    print(pd.DataFrame(outcomes).sum().to_string(), f"\nof {len(outcomes)} replicates\n")
    table = pd.concat(tables)
    # A parameter with no interval counts as not covered.
    table["coverage"] = 100 * table["truth"].between(table["lower"], table["upper"])
    summary = table.groupby(level=0, sort=False).agg(
        {"truth": "first", "estimate": "median", "coverage": "mean"}
    )
    print(np.round(summary, 3).to_string())

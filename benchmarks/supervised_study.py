"""A stand-in for the simulation of Joo et al. (2013), whose parameters the paper does not give.

Two states alternate, from the first, in gamma bouts (shape 25, mean 2 h) for 24 h. One variable is observed,
N(0, 1) or N(0.3, 1). Each model is trained on 200 such series and scored on 200 others.
"""

import numpy as np
import pandas as pd
from timing import print_header, print_row

import movejax as mj

SERIES = 200


def simulated(minutes, seed):
    rng, times = np.random.default_rng(seed), np.arange(0, 24 * 60 + 1, minutes)
    changes = rng.gamma(25, 120 / 25, (SERIES, 30)).cumsum(1)
    state = np.concatenate([np.searchsorted(own, times) % 2 for own in changes])
    frame = {
        "id": np.repeat(np.arange(SERIES), len(times)),
        "time": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.tile(times, SERIES), "min"),
        "x": 1.0,
        "y": 1.0,
        "value": rng.normal(0.3 * state),
        "truth": state,
    }
    return mj.read_tracks(pd.DataFrame(frame))


def mean_state_accuracy(model, training, testing):
    decoded = mj.train(training, "truth", model=model, features="value").decode(testing)
    return 100 * (decoded["state"] == decoded["truth"]).groupby(decoded["truth"]).mean().mean()


if __name__ == "__main__":
    print_header("Interval", "HSMM", "HMM", "Lead")
    for minutes in (1, 5, 30):
        series = simulated(minutes, 0), simulated(minutes, 1)
        hsmm, hmm = (mean_state_accuracy(model, *series) for model in ("hsmm", "hmm"))
        print_row(f"{minutes} min", f"{hsmm:.1f}", f"{hmm:.1f}", f"{hsmm - hmm:.1f}")

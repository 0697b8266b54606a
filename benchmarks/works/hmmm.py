"""The two-state HMMM with standard errors: one track and many beside TMB; many on two cores and a GPU."""

from functools import partial

import numpy as np
import pandas as pd

import movejax as mj
from benchmarks.benchmark import Benchmark, lower_optimum, maximum
from benchmarks.peers import Python, R
from benchmarks.scenarios import seal_tracks

MOST_FOR_TMB = 100  # tracks. It fits them one after another, so its time for more is scaled by the rows.


def model():
    return mj.HMMM(2, first_step="zero")


def simulated(seed, rows, tracks=1, shortest=None):
    return seal_tracks(seed, np.random.default_rng(seed).integers(shortest or rows, rows + 1, tracks))


def one(track, size, starts=None):
    return lambda: maximum(mj.fit(model(), track, starts=starts))


def each(tracks, size, starts=None):
    rows = tracks.frame["id"].value_counts()

    def call():
        fits = mj.fit_each(model(), tracks, starts=starts)
        return {"loglik": fits.table["loglik"], "rows": rows, "estimates": fits.estimates}

    return call


def some_tracks(tracks):
    return tracks.select(tracks.ids[:MOST_FOR_TMB]).frame[["id", "x", "y"]]


def lower_on_a_track(ours, theirs):
    return lower_optimum(ours["loglik"][theirs["loglik"].index], theirs["loglik"])


ONE_CORE = Python("one core", partial(each, starts=1), package="movejax")
BATCH = {
    "data": simulated,
    "ours": partial(each, starts=1),
    "fault": lower_on_a_track,
    "work": lambda answer: answer["rows"].sum(),
    "size": {"tracks": 1000, "rows": 1000},
    "seconds": 3,
}
BENCHMARKS = [
    Benchmark(
        name="hmmm",
        title="One HMMM fit",
        data=simulated,
        ours=partial(one, starts=1),
        default=one,
        peers=[R("TMB", "hmmm.R", some_tracks, lambda by_track: by_track["0"]["loglik"])],
        goal=25,
        size={"rows": 1000},
        others=[{"rows": 3000}, {"rows": 10_000}, {"rows": 100_000}],
        alone=[{"rows": 1_000_000}],
        quick=[{}, {"rows": 10_000}],
    ),
    Benchmark(
        name="batch",
        title="`fit_each`",
        default=each,
        goal=100,
        peers=[R("TMB", "hmmm.R", some_tracks, lambda by_track: pd.DataFrame(by_track).T)],
        others=[{"tracks": 100}, {"rows": 5000, "shortest": 100, "tracks": 300}],
        alone=[{"tracks": 10_000}],
        quick=[{"tracks": 50}, {"tracks": 10}],
        **BATCH,
    ),
    Benchmark(
        name="two-cores", title="`fit_each` on two cores", peers=[ONE_CORE], cores=2, quick=(), **BATCH
    ),
    Benchmark(
        name="gpu",
        title="`fit_each` on a GPU",
        peers=[ONE_CORE],
        goal=100,
        others=[{"tracks": 10_000}],
        platform="cuda",
        **BATCH,
    ),
]

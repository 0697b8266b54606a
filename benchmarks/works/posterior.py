"""The HMMM's posterior beside JAGS. The work done is the least effective sample size of any parameter."""

import numpy as np

import movejax as mj
from benchmarks.benchmark import Benchmark
from benchmarks.peers import R
from benchmarks.scenarios import SEAL
from movejax.fitting.bayes.draws import summarise

MOST_ERRORS_APART = 4


def sampling(track, size):
    model = mj.HMMM(2, first_step="zero", initial="uniform")
    return lambda: mj.sample(model, track, priors="paper").estimates


def summarised(draws):
    """JAGS's table, by the same estimators as ours."""
    return summarise(np.array(list(draws.values())), list(draws), ["theta" in name for name in draws])


def medians_differ(ours, theirs):
    ours = ours.loc[theirs.index]
    # The Monte Carlo error of a median is about 1.25 sd / √ess. Only angles can be far enough apart to wrap.
    error = 1.25 * ours["se"] * np.sqrt(1 / ours["ess"] + 1 / theirs["ess"])
    gaps = np.abs(np.angle(np.exp(1j * (ours["estimate"] - theirs["estimate"])))) / error
    if not (gaps <= MOST_ERRORS_APART).all():
        return f"medians of {gaps.idxmax()} are {gaps.max():.1f} Monte Carlo errors apart"


BENCHMARKS = [
    Benchmark(
        name="posterior",
        title="Posterior, as many effective draws",
        data=lambda seed, rows, jags_draws: mj.simulate(mj.HMMM(2), SEAL, rows, seed=seed),
        ours=sampling,
        peers=[R("JAGS", "posterior.R", lambda track: track.frame[["x", "y"]], summarised, package="rjags")],
        fault=medians_differ,
        work=lambda table: table["ess"].min(),
        goal=1000,
        seconds=3,
        size={"rows": 1000, "jags_draws": 4000},
        others=[{"rows": 200, "jags_draws": 8000}],
        quick=[{"rows": 200, "jags_draws": 2000}],
    )
]

"""The HMMM's posterior beside the same model in JAGS: do they agree, and how many effective draws a second?

taskset -c 1 python benchmarks/posterior.py [small] [seal] [cold]

The seal is read from ../shared; without it, a track of the same length is simulated.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from posterior_paper import MODEL, SHARED, on_the_papers_grid
from scenarios import SEAL
from timing import print_header, print_row, r_has, run_r
from whole_process import measure

import movejax as mj
from movejax.fitting.bayes.draws import summarise

JAGS_WARMUP = 500


def in_jags(track, draws):
    """Its table of estimates, by the same estimators as ours, and its seconds."""
    result = run_r("posterior.R", track.frame[["x", "y"]], JAGS_WARMUP, draws)
    names = list(result["draws"])
    table = summarise(np.array(list(result["draws"].values())), names, ["theta" in name for name in names])
    return table, result["seconds"]


def ours(track, seed):
    began = time.perf_counter()
    table = mj.sample(MODEL, track, priors="paper", seed=seed).estimates
    return table, time.perf_counter() - began


def compare(label, track, jags_draws):
    runs = [ours(track, seed) for seed in range(4)]
    rates = [table["ess"].min() / seconds for table, seconds in runs]
    peer, seconds = in_jags(track, jags_draws)
    table = mj.sample(MODEL, track, priors="paper", draws=10_000).estimates.loc[peer.index]
    peer_rate = peer["ess"].min() / seconds
    # The Monte Carlo error of a median is about 1.25 sd / √ess.
    error = 1.25 * table["se"] * np.sqrt(1 / table["ess"] + 1 / peer["ess"])
    gaps = np.angle(np.exp(1j * (table["estimate"] - peer["estimate"]))) / error
    print(f"\n{label}\n")
    print_header("Parameter", "Median (sd)", "JAGS", "Gap in Monte Carlo errors", "JAGS ess")
    for name in peer.index:
        both = (f"{own['estimate'][name]:.4f} ({own['se'][name]:.4f})" for own in (table, peer))
        print_row(name, *both, f"{gaps[name]:.1f}", f"{peer['ess'][name]:.0f}")
    print_header("Sampler", "Time", "Least ess", "A second", "Ratio")
    print_row("JAGS", f"{seconds:.1f} s", f"{peer['ess'].min():.0f}", f"{peer_rate:.2f}", "")
    for name, run in (("First call", 0), ("Repeat call, median of 3", 1 + np.argsort(rates[1:])[1])):
        cells = f"{runs[run][1]:.2f} s", f"{runs[run][0]['ess'].min():,.0f}", f"{rates[run]:,.0f}"
        print_row(name, *cells, f"{rates[run] / peer_rate:,.0f}×")


def whole_process(track):
    print_header("`movejax fit --bayes`", "Time", "Peak memory")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        track.frame.rename(columns={"x": "lon", "y": "lat"}).to_csv(folder / "seal.csv", index=False)
        command = [Path(sys.executable).with_name("movejax"), "fit", folder / "seal.csv", "--bayes"]
        for cache in ("cold", "warm"):
            print_row(f"Cache {cache}", *measure([*command, "--out", folder / "out"], folder / "cache"))


if __name__ == "__main__":
    jobs = sys.argv[1:] or ["small", "seal", "cold"]
    has_jags = jobs != ["cold"] and r_has("rjags")
    simulated = mj.simulate(mj.HMMM(2), SEAL, 1227, seed=7, step="6h", lonlat=(-60, 44))
    seal = on_the_papers_grid("greyseal") if SHARED.is_dir() else simulated
    if "small" in jobs and has_jags:
        compare("200 simulated fixes", mj.simulate(mj.HMMM(2), SEAL, 200, seed=1), 8000)
    if "seal" in jobs and has_jags:
        compare("The seal, 1,227 fixes", seal, 5000)
    if "cold" in jobs:
        whole_process(seal)

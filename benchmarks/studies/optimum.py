"""How often the default call reaches the best optimum known, on simulated data.

    python -m benchmarks.studies.optimum [--tracks 100] [--seed 0] [--only hmmm|step-turn]

The HMMM is held against the best of 100 starts and of a start at the truth; step/turn models against
the start at the truth. Parameters, lengths and units vary from track to track.
"""

import argparse
import time

import numpy as np

import movejax as mj
from benchmarks.scenarios import random_hmmm, random_step_turn


def study(name, model, draw, count, rng, extra_starts):
    hits, converged, starts, seconds = 0, 0, [], []
    for _ in range(count):
        truth, length = draw(rng), int(rng.choice([300, 500, 1000, 2000]))
        track = mj.simulate(model, truth, length, seed=rng.integers(2**31))
        began = time.perf_counter()
        fit = mj.fit(model, track)
        seconds.append(time.perf_counter() - began)
        best = mj.fit(model, track, start=truth, starts=1 + extra_starts, seed=1)
        hits += fit.loglik > best.loglik - 0.01 or not best.converged
        converged += fit.converged
        starts.append(fit.starts)
    print(
        f"{name}: {hits} of {count} reached the optimum, {converged} converged; "
        f"median {np.median(starts):.0f} starts and {1e3 * np.median(seconds):.0f} ms",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["hmmm", "step-turn"])
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    if options.only != "step-turn":
        study("HMMM, 2 states", mj.HMMM(2), random_hmmm, options.tracks, rng, 100)
    for states in (2, 3, 4, 5) if options.only != "hmmm" else ():
        draw = lambda rng, states=states: random_step_turn(rng, states)  # noqa: E731
        study(f"Step/turn, {states} states", mj.StepTurn(states), draw, options.tracks, rng, 0)

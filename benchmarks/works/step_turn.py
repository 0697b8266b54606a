"""Gamma steps and von Mises turns, with standard errors, beside moveHMM."""

from functools import partial

import movejax as mj
from benchmarks.benchmark import Benchmark, maximum
from benchmarks.peers import R
from benchmarks.scenarios import step_turn_track


def fitting(track, size, starts=None):
    def call():
        model = mj.StepTurn(size["states"], transitions=size["transitions"], initial="estimate")
        return maximum(mj.fit(model, track, starts=starts))

    return call


BENCHMARKS = [
    Benchmark(
        name="step-turn",
        title="Step/turn fit",
        data=lambda seed, rows, states, transitions: step_turn_track(seed, rows, states),
        ours=partial(fitting, starts=1),
        default=fitting,
        peers=[R("moveHMM", "step_turn.R", lambda track: track.frame[["x", "y", "temp"]])],
        goal=200,
        size={"rows": 1000, "states": 2, "transitions": "~ 1"},
        others=[
            {"transitions": "~ temp"},
            {"states": 3},
            {"states": 4},
            {"rows": 10_000},
            {"rows": 10_000, "transitions": "~ temp"},
        ],
        alone=[{"rows": 100_000}, {"rows": 1_000_000}],
    )
]

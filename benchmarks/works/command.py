"""`movejax fit` as a whole process, from the start of Python to its exit, with all its files and the report.

Each call is a new process, so a repeat is one with a warm cache. It fails unless the fit converges.
"""

from functools import partial

import movejax as mj
from benchmarks.benchmark import Benchmark
from benchmarks.scenarios import seals
from benchmarks.timing import movejax


def command(model, track, size):
    mj.write_tracks(track, "track.csv")
    return partial(movejax, "fit", "track.csv", "--model", model, "--out", "results")


BENCHMARKS = [
    Benchmark(
        name=f"command-{model}",
        title=f"`movejax fit --model {model} --out`",
        data=lambda seed, rows: seals(seed, rows, rows),
        ours=partial(command, model),
        seconds=10,
        limits=(8, 2.5),
        size={"rows": 1000},
        quick=[{}] if model == "hmmm" else (),
    )
    for model in ("hmmm", "step-turn")
]

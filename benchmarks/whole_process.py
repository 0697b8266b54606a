"""Time and peak memory of whole processes: the command, cold and warm, and a fit of a million rows.

taskset -c 1 python benchmarks/whole_process.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scenarios import SEAL
from timing import print_header, print_row

import movejax as mj

MILLION = """
import movejax as mj
from scenarios import step_turn_track
fit = mj.fit(mj.StepTurn(3, transitions="~ temp"), step_turn_track(1_000_000, seed=0, states=3))
assert fit.converged and len(fit.estimates) and len(fit.decode())
"""


def measure(command, cache):
    environment = os.environ | {"XDG_CACHE_HOME": str(cache), "PYTHONPATH": str(Path(__file__).parent)}
    began = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return f"{time.perf_counter() - began:.1f} s", f"{usage.ru_maxrss / 1e6:.2f} GB"


if __name__ == "__main__":
    print_header("Job", "Cache", "Time", "Peak memory")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        track = mj.simulate(mj.HMMM(2), SEAL, 1001, lonlat=(-60, 44)).frame
        track.rename(columns={"x": "lon", "y": "lat"}).to_csv(folder / "track.csv", index=False)
        fit = [
            Path(sys.executable).with_name("movejax"),
            "fit",
            folder / "track.csv",
            "--out",
            folder / "out",
        ]
        jobs = {
            "`movejax fit`, 1,000 steps": fit,
            "The same with `--model step-turn`": [*fit, "--model", "step-turn"],
            "Simulate, fit and decode 1,000,000 rows, 3 states, a covariate": [sys.executable, "-c", MILLION],
        }
        for number, (job, command) in enumerate(jobs.items()):
            for cache in ("cold", "warm"):
                print_row(job, cache, *measure(command, folder / f"cache{number}"))

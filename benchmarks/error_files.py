"""`movejax fit` on raw Argos files as a whole process with no cache, and the filter's cost by length.

taskset -c 1 python benchmarks/error_files.py
"""

import sys
import tempfile
import time
from pathlib import Path

from error_study import WALK
from timing import print_header, print_row
from whole_process import measure

import movejax as mj
from movejax.fitting.measurement.correction import rows_for
from movejax.models.problem import Problem

DATA = Path(__file__).resolve().parents[2] / "shared/data"
FILES = (
    "tracks/ellie.csv",
    "exports/wc_locations_fastloc_argos.csv",
    "exports/wc_locations_argos_class_z.csv",
)


def files():
    print_header("File", "Time", "Peak memory")
    for file in FILES:
        with tempfile.TemporaryDirectory() as cache:
            command = [Path(sys.executable).with_name("movejax"), "fit", DATA / file]
            print_row(Path(file).name, *measure(command, cache))


def lengths():
    print_header("Fixes", "Evaluations", "Value and gradient, a fix")
    for steps in (500, 5_000):
        truth = mj.simulate(
            mj.HMMM(2), WALK | {"sigma_x": 5, "sigma_y": 5}, steps, step="6h", lonlat=(-60, 44)
        )
        fixes = mj.add_error(truth, every="90min")
        problem = Problem(mj.HMMM(2), rows_for(mj.HMMM(2), fixes, "6h"))
        problem.surface.climb(problem.first_start({}), tolerance=1e12)
        began = time.perf_counter()
        evaluations = problem.surface.climb(problem.first_start({})).evaluations
        print_row(
            f"{len(fixes):,}",
            evaluations,
            f"{(time.perf_counter() - began) / evaluations / len(fixes) * 1e6:.1f} µs",
        )


if __name__ == "__main__":
    files()
    lengths()

"""Reading, saving, loading and exporting a long track: python benchmarks/files.py [ROWS] [read]

With `read`, only reading and regularising. Each measure of memory is that of a process of its own.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_header, print_row

import movejax as mj
from movejax.cli.demo import SEAL

READ = """
import re, sys, time, movejax as mj
began = time.perf_counter()
mj.read_tracks(sys.argv[1]).regularize()
print(time.perf_counter() - began, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def export_of(rows):
    """A hundred animals, fixed about every ten minutes, in seven columns."""
    rng, each = np.random.default_rng(0), rows // 100
    track = mj.simulate(mj.HMMM(2), SEAL, min(each, 10_000)).frame
    moves = np.resize(np.diff(track[["x", "y"]], axis=0), (100, each, 2)).cumsum(1).reshape(-1, 2) / 5000
    seconds = np.tile(np.arange(each) * 600, 100) + rng.integers(0, 30, rows)
    columns = {
        "id": pd.Categorical.from_codes(np.arange(100).repeat(each), [f"seal {n}" for n in range(100)]),
        "time": pd.to_datetime(1_577_836_800 + seconds, unit="s", utc=True),
        "lon": (moves[:, 0] - 60).round(6),
        "lat": (moves[:, 1] + 44).round(6),
        "temp": rng.normal(8, 3, rows).round(1),
        "satellites": rng.integers(4, 12, rows),
        "habitat": pd.Categorical.from_codes(rng.integers(0, 3, rows), ["shelf", "slope", "ice"]),
    }
    return pd.DataFrame(columns)


def measure(label, call, path):
    began = time.perf_counter()
    result = call(path)
    print_row(label, f"{time.perf_counter() - began:.2f} s", f"{path.stat().st_size / 1e6:,.1f} MB")
    return result


def main(rows, folder):
    source = folder / "tracks.csv"
    mj.write_tracks(export_of(rows), source)
    run = subprocess.run([sys.executable, "-c", READ, source], capture_output=True, text=True, check=True)
    seconds, kilobytes = map(float, run.stdout.split())
    print(f"Reading and regularising {rows:,} rows: {seconds:.1f} s, {kilobytes / 1e6:.2f} GB\n")
    if "read" in sys.argv:
        return
    fit = mj.fit(mj.HMMM(2), mj.read_tracks(source).regularize(), starts=1)
    states = fit.decode()
    print_header("Task", "Time", "File")
    measure("`fit.save`", fit.save, folder / "fit.json")
    measure("`mj.load`", mj.load, folder / "fit.json")
    for name in ("states.csv", "states.geojson", "states.gpkg"):
        measure(f"`mj.write_tracks` to `{name}`", lambda path: mj.write_tracks(states, path), folder / name)
    measure("pandas' `to_csv`", lambda path: states.to_csv(path, index=False), folder / "pandas.csv")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000, Path(name))

"""Time and peak memory at ten times the size: batches of tracks, and one pooled fit. Each is a new process.

taskset -c 1 python benchmarks/batch_scaling.py      then on two cores, with taskset -c 0,1
"""

import resource
import subprocess
import sys

import numpy as np
from scenarios import seal_tracks
from timing import print_header, print_row, timed

import movejax as mj

CALLS = {
    "fit_each": lambda tracks: mj.fit_each(mj.HMMM(2), tracks, starts=1).estimates,
    "fit": lambda tracks: mj.fit(mj.HMMM(2), tracks, starts=1).estimates,
}

if __name__ == "__main__":
    if sys.argv[1:]:
        name, tracks = sys.argv[1], seal_tracks(np.full(int(sys.argv[2]), 1001), 2027)
        _, first, repeat = timed(lambda: CALLS[name](tracks), 3)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print_row(f"`{name}`", f"{len(tracks.ids):,}", f"{repeat:.2f} s", f"{first:.1f} s", f"{peak:.2f} GB")
    else:
        print_header("Call", "Tracks of 1,000 steps", "Repeat call", "First call", "Peak memory")
        for name in CALLS:
            for count in ("1000", "10000"):
                subprocess.run([sys.executable, __file__, name, count], check=True)

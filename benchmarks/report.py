"""What plots and the report cost: on the command line, and on a million fixes.

taskset -c 1 python benchmarks/report.py
"""

import io
import sys
import tempfile
from pathlib import Path

from scenarios import SEAL
from timing import print_header, print_row, timed
from whole_process import measure

import movejax as mj

if __name__ == "__main__":
    model = mj.HMMM(2)
    print_header("Command, 1,000 steps", "Cache", "Time", "Peak memory")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        track = mj.simulate(model, SEAL, 1001, lonlat=(-60, 44)).frame
        track.rename(columns={"x": "lon", "y": "lat"}).to_csv(folder / "track.csv", index=False)
        fit = [Path(sys.executable).with_name("movejax"), "fit", folder / "track.csv"]
        with_report = [*fit, "--out", folder / "out"]
        print_row("`movejax fit --out`", "cold", *measure(with_report, folder))
        for name, command in (("`movejax fit --out`", with_report), ("`movejax fit`", fit)):
            runs = (measure(command, folder) for _ in range(3))
            print_row(name, "warm, best of 3", *min(runs, key=lambda run: float(run[0].split()[0])))

    print()
    print_header("Fixes", "`plot()` as PNG", "`report()`", "Page")
    for steps, tracks in ((1000, 1), (10_000, 100)):
        fit = mj.fit(model, mj.simulate(model, SEAL, steps, tracks, lonlat=(180, -30)), starts=1)
        _, _, plotting = timed(lambda fit=fit: fit.plot().savefig(io.BytesIO()))
        page, _, reporting = timed(fit.report)
        print_row(
            f"{steps * tracks:,}", f"{plotting:.1f} s", f"{reporting:.1f} s", f"{len(page) / 1e6:.1f} MB"
        )

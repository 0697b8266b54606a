"""What plots and the report cost, on a thousand fixes and on a million.

taskset -c 1 python benchmarks/report.py
"""

import io

from scenarios import SEAL
from timing import print_header, print_row, timed

import movejax as mj

if __name__ == "__main__":
    model = mj.HMMM(2)
    print_header("Fixes", "`plot()` as PNG", "`report()`", "Page")
    for steps, tracks in ((1000, 1), (10_000, 100)):
        fit = mj.fit(model, mj.simulate(model, SEAL, steps, tracks, lonlat=(180, -30)), starts=1)
        _, _, plotting = timed(lambda fit=fit: fit.plot().savefig(io.BytesIO()))
        page, _, reporting = timed(fit.report)
        print_row(
            f"{steps * tracks:,}", f"{plotting:.1f} s", f"{reporting:.1f} s", f"{len(page) / 1e6:.1f} MB"
        )

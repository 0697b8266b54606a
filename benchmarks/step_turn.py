"""Step/turn fits with standard errors, beside moveHMM.

taskset -c 1 python benchmarks/step_turn.py [ROWS ...]
"""

import sys

from scenarios import step_turn_track
from timing import print_header, print_row, r_has, ratio, run_r, timed

import movejax as mj


def fitted(track, formula, starts):
    fit = mj.fit(mj.StepTurn(2, transitions=formula, initial="estimate"), track, starts=starts)
    return fit.loglik, fit.estimates


if __name__ == "__main__":
    has_peer = r_has("moveHMM")
    print_header("Rows", "Transitions", "moveHMM", "One start", "Ratio", "Default", "Ratio", "First call")
    for rows in map(int, sys.argv[1:] or (1000, 10_000, 100_000)):
        track = step_turn_track(rows, seed=rows)
        for formula in ("~ 1", "~ temp"):
            (loglik, _), first, one = timed(lambda t=track, f=formula: fitted(t, f, 1))
            (best, _), _, default = timed(lambda t=track, f=formula: fitted(t, f, None))
            cells = ["-", one, "-", default, "-"]
            if has_peer:
                table = track.frame[["id", "x", "y", "temp"]].rename(columns={"id": "ID"})
                peer = run_r("step_turn.R", table, formula, 3 if rows < 5000 else 1)
                cells[::2] = (
                    peer["seconds"],
                    ratio(*peer.values(), one, loglik),
                    ratio(*peer.values(), default, best),
                )
            print_row(f"{rows:,}", f"`{formula}`", *cells, first)

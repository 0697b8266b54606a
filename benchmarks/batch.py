"""`fit_each` on two-state HMMM tracks with standard errors, beside TMB in a loop.

taskset -c 1 python benchmarks/batch.py [TRACKS [SEED]]      then on two cores, with taskset -c 0,1

TMB fits every tenth track, and its time is scaled by the rows.
"""

import resource
import sys
from functools import partial

import numpy as np
from scenarios import seal_tracks
from timing import print_header, print_row, r_has, ratio, run_r, timed

import movejax as mj


def fitted(tracks, starts):
    fits = mj.fit_each(mj.HMMM(2, first_step="zero"), tracks, starts=starts)
    return fits.table, fits.estimates


def cells(tracks, has_tmb):
    (table, _), first, one = timed(partial(fitted, tracks, 1), 3)
    sample = tracks.select(tracks.ids[::10])
    scale = len(tracks) / len(sample)
    default = timed(partial(fitted, sample, None), 0)[2] * scale
    if not has_tmb:
        return "-", one, "-", first, "-", default, "-"
    peer = run_r("hmmm.R", sample.frame[["id", "x", "y"]], 2)
    tmb, loglik = (peer["seconds"] * scale, sum(peer["loglik"])), table.loc[sample.ids, "loglik"].sum()
    return tmb[0], *(cell for time in (one, first, default) for cell in (time, ratio(*tmb, time, loglik)))


if __name__ == "__main__":
    count, seed = (*map(int, sys.argv[1:]), *(1000, 2027)[len(sys.argv) - 1 :])
    has_tmb, spread = r_has("TMB"), np.random.default_rng(seed).integers(100, 5001, count)
    print_header("Steps", "TMB", "One start", "Ratio", "First call", "Ratio", "Default starts", "Ratio")
    for name, steps in (("1,000", np.full(count, 1000)), ("100 to 5,000", spread)):
        print_row(name, *cells(seal_tracks(steps + 1, seed), has_tmb))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")

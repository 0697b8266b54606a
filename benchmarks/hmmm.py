"""The two-state HMMM with standard errors, beside the same model in TMB.

taskset -c 1 python benchmarks/hmmm.py [SEED]
"""

import sys

from scenarios import SEAL
from timing import print_header, print_row, r_has, ratio, run_r, timed

import movejax as mj


def fitted(track, starts):
    fit = mj.fit(mj.HMMM(2, first_step="zero"), track, starts=starts)
    return fit.loglik, fit.estimates


if __name__ == "__main__":
    seed, has_tmb = int(sys.argv[1]) if sys.argv[1:] else 2027, r_has("TMB")
    print_header("Steps", "TMB", "One start", "Ratio", "Default", "Ratio", "First call")
    for steps in (1000, 2000, 5000, 10_000, 20_000):
        track = mj.simulate(mj.HMMM(2), SEAL, steps + 1, seed=seed + steps)
        (loglik, _), first, one = timed(lambda track=track: fitted(track, 1))
        (best, _), _, default = timed(lambda track=track: fitted(track, None))
        if has_tmb:
            peer = run_r("hmmm.R", track.frame[["id", "x", "y"]], 7)
            tmb = peer["seconds"], peer["loglik"][0]
            print_row(
                f"{steps:,}",
                tmb[0],
                one,
                ratio(*tmb, one, loglik),
                default,
                ratio(*tmb, default, best),
                first,
            )
        else:
            print_row(f"{steps:,}", "-", one, "-", default, "-", first)

"""The error model against interpolating first, on simulated Argos tracks.

python -m benchmarks.studies.position_errors [TRACKS_A_SCENARIO]
"""

import sys

import numpy as np
import pandas as pd

import movejax as mj
from movejax.tracks.geometry import offsets

STEPS = 500
WALK = {"gamma": [0.8, 0.3], "theta": [0, 3.14], "transition": [[0.93, 0.07], [0.1, 0.9]]}
# σ in km a step, the kind of error, the mean time between fixes, and where the track begins.
SCENARIOS = {
    "classes": (5.5, "argos", "90min", (-60, 44)),
    "classes, slow animal": (2, "argos", "90min", (-60, 44)),
    "classes, sparse fixes": (5.5, "argos", "3h", (-60, 44)),
    "ellipses, date line at 80°N": (2, "ellipse", "90min", (180, 80)),
}


def km_apart(one, other):
    return np.abs(offsets(*(table["x"].to_numpy() + 1j * table["y"].to_numpy() for table in (one, other)))[0])


def judged(fit, truth, sigma):
    decoded, estimates = fit.decode(), fit.estimates["estimate"]
    true = truth.frame.set_index("time").reindex(decoded["time"], method="nearest")
    distance = km_apart(true, decoded)
    figures = {
        "gamma[1]": estimates["gamma[1]"],
        "gamma[2]": estimates["gamma[2]"],
        "sigma / true": estimates[["sigma_x", "sigma_y"]].mean() / sigma,
        "mean km": distance.mean(),
        "median km": np.median(distance),
        "states right": (decoded["state"].to_numpy() == true["state"].to_numpy()).mean(),
        "converged": fit.converged,
    }
    if "implausible" in decoded:
        north = (true["y"].to_numpy() - decoded["y"]) * 111.2
        figures["95% cover"] = (north.abs() < 1.96 * decoded["sd_y"]).mean()
    return figures


def main(count):
    for name, (sigma, error, every, origin) in SCENARIOS.items():
        records = {}
        for seed in range(count):
            parameters = WALK | {"sigma_x": sigma, "sigma_y": sigma}
            truth = mj.simulate(mj.HMMM(2), parameters, STEPS, seed=seed, step="6h", lonlat=origin)
            fixes = mj.add_error(truth, error, every=every, seed=seed)
            # As a user would get them: the reader takes out lone impossible jumps for every method.
            frame = fixes.frame.rename(columns={"x": "lon", "y": "lat"}).drop(columns=["true_x", "true_y"])
            fixes, filtered = mj.read_tracks(frame), mj.read_tracks(frame, max_speed=3)
            fits = {
                "error model": mj.fit(mj.HMMM(2), fixes, step="6h"),
                "corrected first": mj.fit(mj.HMMM(2), fixes.regularize("6h", max_gap=None)),
                "interpolated": mj.fit(mj.HMMM(2, error=None), fixes.regularize("6h", max_gap=None)),
                "speed filter": mj.fit(mj.HMMM(2, error=None), filtered.regularize("6h", max_gap=None)),
                "true positions": mj.fit(mj.HMMM(2), truth),
            }
            records |= {(method, seed): judged(fit, truth, sigma) for method, fit in fits.items()}
        table = pd.DataFrame(records).T.astype(float).groupby(level=0, sort=False).mean()
        print(name, table.round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 8)

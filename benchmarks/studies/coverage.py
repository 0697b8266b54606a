"""How often 95% intervals hold the true value, over simulated tracks fitted with the default call.

    python -m benchmarks.studies.coverage [--replicates 1000] [--states 2 3 4 5]

A fit that fails, or a parameter with no interval, counts as a miss.
"""

import argparse

import numpy as np
import pandas as pd

import movejax as mj
from benchmarks.scenarios import SEAL, step_turn_parameters


def study(name, model, truth, steps, replicates):
    given = {
        f"{block}{list(np.add(index, 1).tolist()) if index else ''}".replace(" ", ""): value
        for block, values in truth.items()
        for index, value in np.ndenumerate(values)
    }
    values, covered = pd.Series(given), 0
    for seed in range(replicates):
        table = mj.fit(model, mj.simulate(model, truth, steps, seed=seed)).estimates.loc[values.index]
        above, width = values - table["lower"], table["upper"] - table["lower"]
        is_angle = values.index.str.startswith(("theta", "turn.mean"))
        wrapped = (above % (2 * np.pi) <= width % (2 * np.pi)) | (width == 2 * np.pi)
        covered += np.where(is_angle, wrapped, (above >= 0) & (above <= width))
    share = pd.Series(covered / replicates, values.index)
    print(
        f"{name}, {steps:,} rows: {share.mean():.1%} on average, from {share.min():.1%} ({share.idxmin()}) "
        f"to {share.max():.1%} ({share.idxmax()})",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--states", type=int, nargs="*", default=[2, 3, 4, 5])
    options = parser.parse_args()
    study("HMMM", mj.HMMM(2), SEAL | {"gamma": [0.8, 0.25]}, 1000, options.replicates)
    for states in options.states:
        truth = {
            name: own for name, own in step_turn_parameters(states).items() if not name.startswith("beta")
        }
        truth["transition"] = 0.2 / states + 0.8 * np.eye(states)
        study(
            f"Step/turn, {states} states", mj.StepTurn(states), truth, 1000 * (states - 1), options.replicates
        )

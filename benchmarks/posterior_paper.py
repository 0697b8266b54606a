"""Posteriors for the seal, trout and shark, beside the DCRWS_NOME columns of Whoriskey et al. (2017).

python benchmarks/posterior_paper.py

The paper's angles turn the other way, so ours are mirrored here.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_header, print_row

import movejax as mj

SHARED = Path(__file__).resolve().parents[2] / "shared"
MODEL = mj.HMMM(2, units="degrees", first_step="zero", initial="uniform")
STEPS = {"greyseal": "6h", "laketrout": "15min", "blueshark": "12h"}
NAMES = [
    "theta[1]",
    "theta[2]",
    "gamma[1]",
    "gamma[2]",
    "sigma_x",
    "sigma_y",
    "transition[1,1]",
    "transition[2,1]",
]
# Median, 2.5% and 97.5%, from Tables 1 to 3. The shark's theta[2] is printed with the first two swapped.
PAPER = {
    "greyseal": [
        (-0.017, -0.060, 0.027), (1.831, 0.275, 5.980), (0.805, 0.759, 0.849), (0.048, 0.003, 0.128),
        (0.071, 0.068, 0.074), (0.050, 0.048, 0.053), (0.885, 0.835, 0.929), (0.204, 0.141, 0.292),
    ],
    "laketrout": [
        (0.119, 0.084, 0.155), (3.603, 3.206, 4.088), (0.821, 0.788, 0.853), (0.123, 0.075, 0.177),
        (0.001, 0.001, 0.001), (0.001, 0.001, 0.001), (0.643, 0.576, 0.705), (0.289, 0.214, 0.384),
    ],
    "blueshark": [
        (0.013, -0.040, 0.062), (-0.006, -0.881, 0.157), (0.932, 0.873, 0.987), (0.303, 0.188, 0.423),
        (0.046, 0.043, 0.049), (0.042, 0.038, 0.045), (0.880, 0.732, 0.955), (0.742, 0.437, 0.925),
    ],
}  # fmt: skip


def on_the_papers_grid(animal):
    tracks = mj.read_tracks(SHARED / f"data/tracks/{animal}.csv", duplicates="mean")
    return tracks.regularize(STEPS[animal], max_gap=None)


def as_in_the_paper(draws, cut):
    """With the angles mirrored, and the second running upwards from `cut`."""
    return draws[NAMES].assign(
        **{"theta[1]": -draws["theta[1]"], "theta[2]": (-draws["theta[2]"] - cut) % (2 * np.pi) + cut}
    )


def interval(values):
    return "{:.3f} ({:.3f}, {:.3f})".format(*values)


def show(title, draws, rows):
    print(f"\n{title}\n")
    print_header("Parameter", "movejax", "Paper", "Largest gap, in sd")
    for name, theirs in zip(NAMES, rows, strict=True):
        own = draws[name].quantile([0.5, 0.025, 0.975]).to_numpy()
        gap = max(np.abs(own - theirs).max() - 0.0005, 0) / draws[name].std()  # less the paper's rounding
        print_row(name, interval(own), interval(theirs), f"{gap:.2f}")


if __name__ == "__main__":
    if not SHARED.is_dir():
        sys.exit("The paper's tracks (../shared) are absent.")
    for animal, rows in PAPER.items():
        track, cut = on_the_papers_grid(animal), -np.pi if animal == "blueshark" else 0
        posterior = mj.sample(MODEL, track, priors="paper", draws=5000)
        show(f"{animal}. {posterior.message}", as_in_the_paper(posterior.draws, cut), rows)

    # The paper's prior for theta[2] runs from 0 to 2π, and a JAGS chain cannot pass between its ends.
    sides = [["paper", {"theta[2]": mj.Uniform(*ends)}] for ends in ((-np.pi, 0), (0, np.pi))]
    both = pd.concat(mj.sample(MODEL, track, priors=side, draws=5000).draws for side in sides)
    show("The shark, with as many draws from each side of theta[2] = 0", as_in_the_paper(both, cut), rows)
    print(f"\nThe posterior has {(posterior.draws['theta[2]'] < 0).mean():.1%} on the lesser side.")

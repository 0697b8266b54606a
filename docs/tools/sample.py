"""Simulate the manual's seal.csv, and draw the picture of its fit: python docs/tools/sample.py"""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import movejax as mj
from movejax.cli.demo import SEAL

DOCS = Path(__file__).parents[1]
SEALS, ROWS = 3, 330


def seals() -> pd.DataFrame:
    """Fixes every six hours, with a few missed and one long gap. Foraging dives are deeper and more."""
    rng = np.random.default_rng(0)
    frame = mj.simulate(mj.HMMM(2), SEAL, ROWS, SEALS, seed=3, step="6h", lonlat=(-58, 43)).frame
    foraging = frame.pop("state") == 2
    frame["temp"] = (5 + 3 * np.sin(frame.index / 25) + rng.normal(size=len(frame))).round(1)
    frame["depth"] = rng.gamma(4, np.where(foraging, 20, 6)).round(1)
    frame["dives"] = rng.poisson(np.where(foraging, 30, 18))
    frame["time"] = frame["time"].dt.strftime("%Y-%m-%d %H:%M")
    frame = frame.drop([60, 210, 211, *range(480, 492), 800])
    return frame.round({"x": 4, "y": 4}).rename(columns={"x": "lon", "y": "lat"})


if __name__ == "__main__":
    seals().to_csv(DOCS / "seal.csv", index=False)
    figure = mj.fit(mj.HMMM(states=["travel", "forage"]), DOCS / "seal.csv", step="6h").plot()
    figure.set_size_inches(11, 5.2)
    figure.savefig(DOCS / "picture.png", dpi=100)
    Image.open(DOCS / "picture.png").convert("RGB").quantize(96).save(DOCS / "picture.png", optimize=True)

"""Draw the README's picture, of a simulated seal: python docs/picture.py"""

from pathlib import Path

from PIL import Image

import movejax as mj
from movejax.cli.demo import SEAL

if __name__ == "__main__":
    model, path = mj.HMMM(states=["travel", "forage"]), Path(__file__).with_suffix(".png")
    figure = mj.fit(model, mj.simulate(model, SEAL, 400, seed=3, step="6h", lonlat=(-60, 44))).plot()
    figure.set_size_inches(11, 4.8)
    figure.savefig(path, dpi=100)
    Image.open(path).convert("RGB").quantize(96).save(path, optimize=True)

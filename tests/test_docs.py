"""The manual's Python examples run."""

import re
from pathlib import Path

import numpy as np
import pytest

import movejax as mj
from movejax.cli.demo import SEAL

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/{n}.md" for n in ("models", "formulas", "fitting", "extending"))]
)
def test_examples_run(page, tmp_path, monkeypatch):
    rng, frame = (
        np.random.default_rng(0),
        mj.simulate(mj.HMMM(2), SEAL, 500, 2, step="6h", lonlat=(-60, 44)).frame,
    )
    frame = frame.assign(temp=rng.normal(5, 3, 1000), depth=rng.gamma(4, 3, 1000))
    frame.rename(columns={"x": "lon", "y": "lat"}).to_csv(tmp_path / "seal.csv", index=False)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    tracks = mj.read_tracks("seal.csv")
    exec("\n".join(examples), {"mj": mj, "tracks": tracks, "other_tracks": tracks})

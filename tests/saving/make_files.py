"""Save a result of each kind, from simulated data: python tests/saving/make_files.py FOLDER [NAME...]

Run it once for a new format version, into a new folder. The files of a released version never change.
Beside each result goes what it answered when it was made.
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from jax.scipy.stats import norm

import movejax as mj
from movejax.cli.demo import SEAL


def seals(rows=80, count=2):
    frame = mj.simulate(mj.HMMM(["travel", "forage"]), SEAL, rows, count, step="6h", lonlat=(-60, 44)).frame
    rng = np.random.default_rng(0)
    frame = frame.assign(
        temp=rng.normal(5, 3, len(frame)).round(1), ice=rng.choice(["open", "pack"], len(frame))
    )
    return mj.read_tracks(
        frame.rename(columns={"state": "behaviour"}).round({"x": 4, "y": 4}), crs="EPSG:4326"
    )


def dives():
    """Interleaved series with zeros, categories, and bouts that outlast the first horizon."""
    rng, deep = np.random.default_rng(0), np.repeat(np.arange(4) % 2, [70, 5, 85, 9]).repeat(2)
    depth = (rng.gamma(6, 1 + 9 * deep) * (rng.random(len(deep)) > 0.1)).round(1)
    prey = np.where(rng.random(len(deep)) < 0.2 + 0.6 * deep, "fish", "none")
    return pd.DataFrame({"id": [7, 3] * (len(deep) // 2), "depth": depth, "prey": prey})


def counts():
    rng, group = np.random.default_rng(0), np.arange(120) // 20
    x = rng.uniform(0, 6, 120).round(2)
    return pd.DataFrame(
        {"id": group, "x1": x, "y1": rng.normal(np.sin(x) + rng.normal(size=6)[group], 0.5).round(2)}
    )


def grouped(p, data):
    y, group = data
    return (
        norm.logpdf(y, p["mu"] + p["u"][group], p["sd"][0]).sum() + norm.logpdf(p["u"], 0, p["sd"][1]).sum()
    )


CUSTOM = mj.Custom(grouped, {"mu": mj.real(0.0), "sd": mj.positive([1, 1]), "u": mj.random(np.zeros(6))})


def with_a_failure():
    frame = seals(100, 3).frame[:205]
    return mj.fit_each(mj.HMMM(2), mj.read_tracks(frame, crs="EPSG:4326"), starts=1)


def trained(model):
    return mj.train(seals(20, 4), "behaviour", model=model, search="none")


RESULTS = {
    "formulas": lambda: mj.fit(
        mj.StepTurn(["slow", "fast"], mj.Weibull(scale="~ ice"), transitions="~ poly(temp, 2)"),
        seals(),
        starts=1,
    ),
    "semi-markov": lambda: mj.fit(
        mj.HSMM(2, {"depth": mj.Gamma(), "prey": mj.Categorical()}, mj.Poisson()), dives(), starts=1
    ),
    "mixed": lambda: mj.fit(mj.HMM(1, {"y1": mj.Normal(mean="~ s(x1) + (1 | id)")}), counts(), starts=1),
    "argos": lambda: mj.fit(mj.HMMM(2), mj.add_error(seals(120, 1)), step="6h", starts=1),
    "custom": lambda: mj.fit(CUSTOM, (counts()["y1"].to_numpy(), counts()["id"].to_numpy())),
    "batch": with_a_failure,
    "posterior": lambda: mj.sample(mj.HMMM(2), seals(), draws=30),
    "bootstrap": lambda: mj.fit(mj.HMMM(2), seals(100, 1), starts=1).bootstrap(5),
    "trained": partial(trained, "hybrid"),
    **{f"trained-{model}": partial(trained, model) for model in ("hsmm", "svm", "network")},
}


def answers(result):
    """Numbers that depend on every part of a result."""
    tables = {"estimates": result.estimates}
    if isinstance(result, mj.CustomFit):
        tables["derived"] = result.derive(lambda p: p["mu"] + p["u"])
    elif hasattr(result, "decode"):
        tables["decoded"] = result.decode()[::9].filter(regex="^(p_|x$|y$)")
    if isinstance(result, mj.Fit) and result.specification.variables:
        tables["predicted"] = result.predict()
    return {name: table.select_dtypes(float).to_numpy().tolist() for name, table in tables.items()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name in sys.argv[2:] or RESULTS:
        result = RESULTS[name]()
        result.save(folder / f"{name}.json")
        (folder / f"{name}.answers").write_text(json.dumps(answers(result)) + "\n")
        print(result, end="\n\n")

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.cli.demo import SEAL

AWKWARD_IDS = ["<b>x</b>", "a$_$b"]
AWKWARD_STATES = ["_<i>$a^$", "休息&amp;"]


@pytest.fixture(scope="session")
def seal():
    """Two tracks that cross the date line."""
    return mj.fit(mj.HMMM(2), mj.simulate(mj.HMMM(2), SEAL, 500, 2, step="6h", lonlat=(179.9, -50)))


@pytest.fixture(scope="session")
def awkward():
    """A step/turn fit with covariates and further streams, in which every name could be markup."""
    rng = np.random.default_rng(0)
    truth = {
        "step.mean": [0.2, 2],
        "step.sd": [0.2, 1],
        "turn.mean": [3, 0],
        "turn.concentration": [0.3, 3],
        "transition": [[0.9, 0.1], [0.15, 0.85]],
    }
    tracks = mj.simulate(mj.StepTurn(2), truth, 500, 2, lonlat=(5, 55))
    frame, state = tracks.frame, tracks.frame["state"].to_numpy()
    frame = frame.assign(
        id=frame["id"].cat.rename_categories(AWKWARD_IDS),
        temp=rng.normal(10, 3, 1000),
        habitat=rng.choice(["$reef^$", "<u>mud"], 1000),
    )
    frame["<s>$n_$"] = rng.poisson(state**2 * np.exp(0.1 * (frame["temp"] - 10)))
    frame["mode"] = pd.Categorical(np.where(rng.random(1000) < 0.9 / state**2, "$_$", "<a>"))
    observe = {"<s>$n_$": mj.Poisson(mean="~ temp"), "mode": mj.Categorical()}
    model = mj.StepTurn(AWKWARD_STATES, observe=observe, transitions="~ habitat", initial="uniform")
    return mj.fit(model, replace(tracks, frame=frame), starts=1)

from dataclasses import replace
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.cli.demo import SEAL

AWKWARD_IDS = ["<b>x</b>", "a$_$b"]
AWKWARD_STATES = ["_<i>$a^$", "休息&amp;"]


@pytest.fixture(scope="session")
def saved():
    """Results of the kinds that are slow to fit."""
    return lambda name: mj.load(Path(__file__).parents[1] / f"saving/version_1/{name}.json")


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


@pytest.fixture(scope="session")
def batch():
    """Three tracks, of which the last is too short to fit."""
    tracks = mj.simulate(mj.HMMM(2), SEAL, 1000, 3, step="6h", lonlat=(-60, 44))
    frame = tracks.frame[:2005].assign(id=lambda own: own["id"].cat.rename_categories([*AWKWARD_IDS, "=1+1"]))
    return mj.fit_each(mj.HMMM(2), replace(tracks, frame=frame), starts=1)


@pytest.fixture(scope="session")
def labelled():
    """Four trips of slow and fast spells, the first with a gap of a day."""
    rng, fast = np.random.default_rng(0), np.tile(np.repeat([0, 1], 15), 16)
    path = np.cumsum(rng.gamma(6, (1 + 3 * fast) / 6000) * np.exp(1j * rng.normal(0, 0.3, 480).cumsum()))
    minutes = 5 * np.arange(480) + 1440 * (np.arange(480) >= 50)
    columns = {
        "id": np.repeat([*AWKWARD_IDS, "c", "d"], 120),
        "time": pd.Timestamp("2020-01-01") + pd.to_timedelta(minutes, "min"),
        "lon": np.append(0, path[:-1].real),
        "lat": np.append(0, path[:-1].imag),
        "doing": np.array(["<b>haul</b>", "st$e_$am"])[fast],
    }
    return mj.read_tracks(pd.DataFrame(columns))


@pytest.fixture(scope="session")
def trained(labelled):
    return mj.train(labelled, labels="doing", model="svm", search="none")


@pytest.fixture(scope="session")
def evaluation(labelled):
    return mj.evaluate(labelled, labels="doing", models=["svm", "network"], splits=2, search="none")


@pytest.fixture(scope="session")
def custom():
    def loglik(p, y):
        return -0.5 * (((y - p["<b>$mu_$"]) / p["sd"]) ** 2).sum() - y.size * jnp.log(p["sd"])

    model = mj.Custom(loglik, {"<b>$mu_$": mj.real(np.zeros(3)), "sd": mj.positive(1.0)})
    return mj.fit(model, np.random.default_rng(0).normal([1, 2, 3], size=(50, 3)))


@pytest.fixture(scope="session")
def posterior(custom):
    return mj.sample(
        custom.model, np.random.default_rng(0).normal([1, 2, 3], size=(50, 3)), draws=40, warmup=40
    )
